#pragma once

#include <cstdint>
#include <initializer_list>

namespace nvgpu {

// A shape, a set of strides or a list of axes. It never touches the heap.
class Dims {
 public:
  // Paddle's tensors have up to 9 dimensions, and ops such as tile view each as two.
  static constexpr int kCapacity = 20;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), values.end()) {}
  template <class T>
  Dims(const T* first, const T* last) {
    for (; first != last; ++first) push_back(*first);
  }
  static Dims filled(int size, int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int i) { return values_[i]; }
  int64_t operator[](int i) const { return values_[i]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_; }
  int64_t* end() { return values_ + size_; }
  const int64_t* begin() const { return values_; }
  const int64_t* end() const { return values_ + size_; }

  void push_back(int64_t value);
  void insert(int position, int64_t value);
  void erase(int position);

  // A copy with one entry changed.
  Dims with(int position, int64_t value) const;
  Dims range(int first, int last) const { return Dims(values_ + first, values_ + last); }
  int64_t product() const;

  bool operator==(const Dims& other) const;
  bool operator!=(const Dims& other) const { return !(*this == other); }

 private:
  int size_ = 0;
  int64_t values_[kCapacity] = {};
};

Dims join(const Dims& first, const Dims& second);
Dims dense_strides(const Dims& shape);

// Dense strides whose dimensions lie in memory in the same order as those of `model`.
Dims dense_strides_ordered_like(const Dims& shape, const Dims& model);

// NumPy's rule. Throws if the shapes do not fit.
Dims broadcast_shapes(const Dims& a, const Dims& b);

// Counts a negative axis from the end. A 0-d tensor accepts 0 and -1. Throws on any other.
int normalize_axis(int64_t axis, int rank);

// `shape` with 1 at each of `axes`, or everywhere if there are none.
Dims reduced_shape(const Dims& shape, const Dims& axes);

}  // namespace nvgpu
