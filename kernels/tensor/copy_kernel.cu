#include "headers/tensor/copy_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {

void ops::full(Context& ctx, const Scalar& value, const View& out) { fill(ctx, value, out); }

void ops::assign(Context& ctx, const View& x, const View& out) { copy(ctx, x, out); }

void ops::expand_grad(Context& ctx, const View& dout, const View& dx) { sum_to(ctx, dout, dx); }

}  // namespace nvgpu
