#pragma once

// Convolutions are fastest on channels-last memory, but Paddle and its users take every result to
// be dense. So Paddle is always told dense strides, and a block of memory may itself know that its
// elements lie in another order. Kernels that take any strides work on it as it lies. Before any
// other use it is *settled*: reordered in place, so that all of its aliases follow.
//
// The block notices such a use because DenseTensor::data() asks it for its size, and because copies
// and collectives pass its address to the plugin.

#include <optional>

#include "backends/gpu/register/operands.h"
#include "headers/context.h"

namespace nvgpu::hidden_order {

// No order is hidden until this is called, which only the fix that guards `data_ptr` does.
void allow();

bool is_hidden(const Tensor& tensor);

// Where the elements of `tensor` really are, given where Paddle takes them to be. Without a Lease
// the two are made the same.
View as_stored(const Tensor& tensor, const View& as_declared);

// The same if `tensor` is dense and all of a block whose order is hidden, and otherwise nothing.
OptionalView whole_block(const Tensor& tensor);

void settle(const Tensor& tensor);

// Settles the block that holds `address`, if there is one, before what `stream` does next.
void settle_at(const void* address, CUstream_st* stream);

// A CUDA graph repeats its kernels whatever has been settled since, so no hidden order may cross
// either end of its capture.
void settle_all();
// How often that has been called.
uint64_t general_settlings();

// Paddle cannot tell its allocator that another stream uses a block that once hid its order.
void note_use(const void* address, CUstream_st* stream);

// How many blocks have been settled, for tests of what stays channels-last.
uint64_t settled_count();

// Lets one kernel that takes any strides use hidden orders. No thread settles a block meanwhile.
class Lease {
 public:
  Lease();
  ~Lease() { end(); }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  // First settles the operands whose elements no strides could describe.
  void begin(const Operands& operands, CUstream_st* stream);
  void end();

  // If it may, makes the new memory of `out` lie as if `axis` were its last.
  void hide(Tensor* out, int axis);

 private:
  void lock();

  CUstream_st* stream_ = nullptr;
  bool begun_ = false, locked_ = false;
};

}  // namespace nvgpu::hidden_order
