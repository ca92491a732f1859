#pragma once

// Follows Paddle's all.h. Ops that were written for Paddle 2 make their outputs with these, which
// Paddle 3.3 declares but no longer has.

namespace paddle {

inline Tensor::Tensor(const Place& place, const std::vector<int64_t>& shape)
    : Tensor(experimental::empty(shape, DataType::FLOAT32, place)) {}
inline Tensor::Tensor(const Place& place) : Tensor(place, {}) {}

}  // namespace paddle
