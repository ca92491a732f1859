#pragma once

// Atomic updates of any element type, in global or shared memory. Integers wrap.
// Minimum and maximum pass a NaN on.

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/pack.cuh"

namespace nvgpu {

// Replaces *target by change(*target), with a compare-and-swap on the word that holds it.
// A narrow element's neighbours go back exactly as they were read.
template <class T, class Change>
__device__ void atomic_update(T* target, Change change) {
  using Whole = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  using Part = std::conditional_t<sizeof(T) == 8, unsigned long long, Word<sizeof(T)>>;
  const size_t byte = reinterpret_cast<uintptr_t>(target) % sizeof(Whole);
  Whole* const word = reinterpret_cast<Whole*>(reinterpret_cast<char*>(target) - byte);
  const int shift = sizeof(T) < sizeof(Whole) ? 8 * byte : 0;
  const Whole mask = static_cast<Whole>(static_cast<Part>(~Part{0})) << shift;

  // Words are compared, not values: a NaN never equals itself, and would loop for ever.
  for (Whole seen = *static_cast<volatile Whole*>(word);;) {
    const T changed = convert<T>(change(widen(bit_cast<T>(static_cast<Part>(seen >> shift)))));
    const Whole wanted = (seen & ~mask) | (static_cast<Whole>(bit_cast<Part>(changed)) << shift);
    if (wanted == seen) return;
    const Whole found = atomicCAS(word, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

template <class T>
__device__ void atomic_add(T* target, Compute<T> value) {
  if constexpr (kIsComplex<T>) {
    atomicAdd(&target->re, value.re);
    atomicAdd(&target->im, value.im);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(target),
              static_cast<unsigned long long>(value));
  } else if constexpr (sizeof(T) >= 4) {
    atomicAdd(target, value);
  } else {
    atomic_update(target, [=](Compute<T> old) { return Plus{}(old, value); });
  }
}

template <class T>
__device__ void atomic_mul(T* target, Compute<T> value) {
  static_assert(sizeof(T) <= 8);
  atomic_update(target, [=](Compute<T> old) { return Times{}(old, value); });
}

template <class T>
using NativeInteger = std::conditional_t<sizeof(T) == 8, long long, int>;

template <class T>
__device__ void atomic_max(T* target, Compute<T> value) {
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
    atomicMax(reinterpret_cast<NativeInteger<T>*>(target), static_cast<NativeInteger<T>>(value));
  } else {
    atomic_update(target, [=](Compute<T> old) { return maximum(old, value); });
  }
}

template <class T>
__device__ void atomic_min(T* target, Compute<T> value) {
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
    atomicMin(reinterpret_cast<NativeInteger<T>*>(target), static_cast<NativeInteger<T>>(value));
  } else {
    atomic_update(target, [=](Compute<T> old) { return minimum(old, value); });
  }
}

// The atomic form of one of the combiners in math.cuh.
template <class Combiner, class T>
__device__ void atomic_combine(T* target, Compute<T> value) {
  if constexpr (std::is_same_v<Combiner, Plus>) {
    atomic_add(target, value);
  } else if constexpr (std::is_same_v<Combiner, Times>) {
    atomic_mul(target, value);
  } else if constexpr (std::is_same_v<Combiner, Larger>) {
    atomic_max(target, value);
  } else {
    static_assert(std::is_same_v<Combiner, Smaller>);
    atomic_min(target, value);
  }
}

}  // namespace nvgpu
