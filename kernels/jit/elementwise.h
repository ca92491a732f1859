#pragma once

// A generated op on the engine of for_each, and so for any strides, broadcasts and sizes:
//
//   const jit::Elementwise op("y0 = Gelu{}(Times{}(x0, x1));", {out.dtype}, {a.dtype, b.dtype});
//   op.run(ctx, {out}, {a, b});

#include <vector>

#include "headers/context.h"
#include "kernels/jit/kernel.h"

namespace nvgpu::jit {

class Elementwise {
 public:
  // `body` is statements that set y0, y1, ... from x0, x1, ..., each in the type that its dtype
  // computes in. It may use every functor of kernels/device/functors, and the Scalars s0, s1, ...
  Elementwise(const std::string& body, const std::vector<DType>& outputs,
              const std::vector<DType>& inputs, int scalars = 0);

  const Source& source() const { return source_; }

  // The outputs have one shape, and the inputs broadcast to it. A caller that keeps the kernel of
  // `source` passes it, and saves a search.
  void run(Context& ctx, const std::vector<View>& outputs, const std::vector<View>& inputs,
           const std::vector<Scalar>& scalars = {}, const Kernel* kernel = nullptr) const;

 private:
  std::vector<DType> dtypes_;  // the outputs' first
  size_t outputs_, scalars_;
  int lanes_;
  Source source_;
};

// What generated source calls the elements of a tensor.
std::string type_name(DType dtype);

}  // namespace nvgpu::jit
