#include "backends/gpu/register/vision/sliding_window.h"
#include "headers/vision/patches_kernel.h"
#include "paddle/phi/kernels/unfold_grad_kernel.h"
#include "paddle/phi/kernels/unfold_kernel.h"

// Paddle's headers for these two hold their CPU bodies as well.
namespace phi {
template <class T, class Context>
void FoldKernel(const Context&, const DenseTensor&, nvgpu::Ints, nvgpu::Ints, nvgpu::Ints,
                nvgpu::Ints, nvgpu::Ints, DenseTensor*);
template <class T, class Context>
void FoldGradKernel(const Context&, const DenseTensor&, const DenseTensor&, nvgpu::Ints,
                    nvgpu::Ints, nvgpu::Ints, nvgpu::Ints, nvgpu::Ints, DenseTensor*);
}  // namespace phi

namespace nvgpu {
namespace {

Dims columns_shape(const Dims& images, const SlidingWindow& window) {
  require(images.size() == 4, "shape ", images, " is not that of a batch of images");
  return {images[0], images[1] * window.taps.product(), window.places(images).product()};
}

void Unfold(Call& call, const Tensor& x, Ints taps, Ints strides, Ints paddings, Ints dilations,
            Tensor* out) {
  const SlidingWindow window = window_of(dims(taps), strides, paddings, dilations);
  ops::unfold(call, view(x), window, call.allocate(out, columns_shape(shape_of(x), window)));
}

void UnfoldGrad(Call& call, const Tensor& x, const Tensor& dout, Ints taps, Ints strides,
                Ints paddings, Ints dilations, Tensor* dx) {
  ops::fold(call, view(dout), window_of(dims(taps), strides, paddings, dilations),
            call.allocate(dx, shape_of(x)));
}

// Paddle's fold pads the bottom and right as it does the top and left, whatever it is told.
std::vector<int> top_and_left(std::vector<int> paddings) {
  if (paddings.size() == 4) paddings.resize(2);
  return paddings;
}

void Fold(Call& call, const Tensor& x, Ints sizes, Ints taps, Ints strides, Ints paddings,
          Ints dilations, Tensor* out) {
  const SlidingWindow window = window_of(dims(taps), strides, top_and_left(paddings), dilations);
  const Dims columns = shape_of(x);
  require(columns.size() == 3 && window.taps.product() > 0, "x of shape ", columns,
          " does not hold patches of size ", window.taps);
  const Dims images = join({columns[0], columns[1] / window.taps.product()}, dims(sizes));
  require(columns == columns_shape(images, window), "x of shape ", columns,
          " does not hold the patches of shape ", images);
  ops::fold(call, view(x), window, call.allocate(out, images));
}

void FoldGrad(Call& call, const Tensor&, const Tensor& dout, Ints, Ints taps, Ints strides,
              Ints paddings, Ints dilations, Tensor* dx) {
  Unfold(call, dout, taps, strides, top_and_left(paddings), dilations, dx);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(unfold, Unfold, kFloats) {}
NVGPU_VIEW_KERNEL(unfold_grad, UnfoldGrad, kFloats) {}
NVGPU_VIEW_KERNEL(fold, Fold, kInexact) {}
NVGPU_VIEW_KERNEL(fold_grad, FoldGrad, kInexact) {}
