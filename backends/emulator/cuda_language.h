#pragma once

// What nvcc gives every .cu file without an include. The emulator build forces this in.

#define NVGPU_EMULATOR
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(...)

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>

#include <cstring>

#include "backends/emulator/device_math.h"
#include "backends/emulator/execution.h"
#include "backends/emulator/tensor_cores.h"

inline void __syncthreads() { nvgpu::emulator::wait_for_block(); }
inline void __syncwarp(unsigned mask = ~0u) { nvgpu::emulator::meet_warp(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_system() {}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t word = 0;
  memcpy(&word, &value, sizeof value);
  const auto& offers = nvgpu::emulator::meet_warp(mask, word);
  const int lane = (nvgpu::emulator::lane() & ~(width - 1)) | (source & (width - 1));
  word = offers.present >> lane & 1 ? offers.values[lane] : ~uint64_t{0};
  memcpy(&value, &word, sizeof value);
  return value;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = 32) {
  // A lane may read from an earlier group of `width`, but not from a later one.
  const int lane = nvgpu::emulator::lane(), source = lane ^ lane_mask;
  return __shfl_sync(mask, value, source / width > lane / width ? lane : source);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = nvgpu::emulator::lane() % width;
  return __shfl_sync(mask, value, lane >= delta ? lane - delta : lane, width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = nvgpu::emulator::lane() % width;
  return __shfl_sync(mask, value, lane + delta < unsigned(width) ? lane + delta : lane, width);
}

inline unsigned __match_any_sync(unsigned mask, uint64_t value) {
  const auto& offers = nvgpu::emulator::meet_warp(mask, value);
  unsigned matches = 0;
  for (int lane = 0; lane < 32; ++lane) matches |= unsigned(offers.values[lane] == value) << lane;
  return matches & offers.present;
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const auto& offers = nvgpu::emulator::meet_warp(mask, vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= unsigned(offers.values[lane] & 1) << lane;
  return votes & offers.present;
}
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline bool __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }

// Only one thread runs at a time, so plain updates are atomic.
template <class T, class V>
T atomicExch(T* target, V value) {
  const T old = *target;
  *target = value;
  return old;
}
template <class T, class V>
T atomicAdd(T* target, V value) {
  return atomicExch(target, *target + static_cast<T>(value));
}
template <class T, class V>
T atomicOr(T* target, V value) {
  return atomicExch(target, *target | value);
}
template <class T, class V>
T atomicMax(T* target, V value) {
  return atomicExch(target, max(*target, static_cast<T>(value)));
}
template <class T, class V>
T atomicMin(T* target, V value) {
  return atomicExch(target, min(*target, static_cast<T>(value)));
}
template <class T, class V>
T atomicCAS(T* target, V expected, V wanted) {
  nvgpu::emulator::yield_to_warp();
  return *target == static_cast<T>(expected) ? atomicExch(target, wanted) : *target;
}
