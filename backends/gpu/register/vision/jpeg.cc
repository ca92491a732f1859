#include "backends/gpu/register/kernel.h"
#include "headers/vision/jpeg_kernel.h"
#include "paddle/phi/kernels/decode_jpeg_kernel.h"

namespace nvgpu {
namespace {

void DecodeJpeg(Call& call, const Tensor& x, const std::string& mode, Tensor* out) {
  std::string file(x.numel(), 0);
  if (!file.empty() && phi::is_cpu_place(x.place())) {
    std::copy_n(x.data<uint8_t>(), file.size(), file.begin());
  } else if (!file.empty()) {
    call.download(file.data(), view(x).data, file.size());
  }
  ops::decode_jpeg(call, file, mode, call.allocate_later(out));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(decode_jpeg, DecodeJpeg, DType::kUInt8) { input_stays_put(kernel); }
