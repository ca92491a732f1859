#pragma once

// Every dtype is sorted as unsigned keys of its own width, so that kernels are compiled once per
// width and not per dtype and direction.

#include "kernels/device/numbers/element.cuh"
#include "kernels/primitives/sort/sort_rows.h"

namespace nvgpu::sorting {

// From an element's bits to a key that is smaller for an element that comes earlier, and back.
template <class Key>
class KeyCode {
 public:
  KeyCode(DType dtype, Order order)
      : infinity_(infinity_bits(dtype)), flip_(order == Order::kDescending ? kLast : 0) {}

  __device__ Key encode(Key bits) const {
    if (!infinity_) return bits ^ kSign ^ flip_;
    const Key magnitude = bits & (kSign - 1);
    const Key number = bits & kSign ? kSign - magnitude : kSign + magnitude;
    return (magnitude > infinity_ ? kLast : number) ^ flip_;
  }

  // Both zeros share a key, as do all NaNs, so those are read again from `origin`.
  __device__ Key decode(Key key, const Key* origin) const {
    key ^= flip_;
    if (!infinity_) return key ^ kSign;
    if (key == kSign || key == kLast) return *origin;
    return key > kSign ? key - kSign : (kSign - key) | kSign;
  }

 private:
  static constexpr Key kLast = std::numeric_limits<Key>::max();
  static constexpr Key kSign = kLast / 2 + 1;

  static uint64_t infinity_bits(DType dtype) {
    switch (dtype) {
      case DType::kFloat16: return 0x7c00;
      case DType::kBFloat16: return 0x7f80;
      case DType::kFloat32: return 0x7f80'0000;
      case DType::kFloat64: return 0x7ff0'0000'0000'0000;
      default: return 0;
    }
  }

  Key infinity_;  // 0 for integers
  Key flip_;
};

// A task as kernels see it.
template <class Key>
struct KeyedRows {
  explicit KeyedRows(const Task& task)
      : elements(task.x.as<Key>()),
        values(task.values.as<Key>()),
        positions(task.positions.as<int64_t>()),
        count(task.rows()),
        length(task.length()),
        kept(task.kept()),
        code(task.x.dtype, task.order) {}

  __device__ void store(int64_t row, int64_t rank, Key key, int64_t position) const {
    values[row * kept + rank] = code.decode(key, elements + row * length + position);
    positions[row * kept + rank] = position;
  }

  const Key* elements;
  Key* values;
  int64_t* positions;
  int64_t count, length, kept;
  KeyCode<Key> code;
};

// The same, for methods that compare. An entry has a key in its upper half and a position in its
// lower, so no two of a row are equal and any way of sorting them is stable.
template <class KeyType, class EntryType>
class Rows : public KeyedRows<KeyType> {
 public:
  using Key = KeyType;
  using Entry = EntryType;
  static constexpr Entry kPadding = ~Entry{0};  // after every real entry

  explicit Rows(const Task& task) : KeyedRows<Key>(task) {}

  __device__ Entry entry(Key bits, int64_t position) const {
    return Entry{this->code.encode(bits)} << kHalfBits | (position & kLowerHalf);
  }
  __device__ void store(int64_t row, int64_t rank, Entry entry) const {
    KeyedRows<Key>::store(row, rank, entry >> kHalfBits, entry & kLowerHalf);
  }

 private:
  static constexpr int kHalfBits = 4 * sizeof(Entry);
  static constexpr Entry kLowerHalf = kPadding >> kHalfBits;
};

// Calls visitor(rows) with the narrowest entries that hold the task's keys and positions.
template <class Visitor>
void dispatch_rows(const Task& task, Visitor&& visitor) {
  const int size = size_of(task.x.dtype);
  if (size == 8) return visitor(Rows<uint64_t, __uint128_t>(task));
  if (size == 4) return visitor(Rows<uint32_t, uint64_t>(task));
  if (task.length() > UINT16_MAX) return visitor(Rows<uint16_t, uint64_t>(task));
  visitor(Rows<uint16_t, uint32_t>(task));
}

}  // namespace nvgpu::sorting
