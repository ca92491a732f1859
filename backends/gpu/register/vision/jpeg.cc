#include "backends/gpu/register/kernel.h"
#include "kernels/libraries/nvjpeg.h"
#include "paddle/phi/kernels/decode_jpeg_kernel.h"

namespace nvgpu {
namespace {

void DecodeJpeg(Call& call, const Tensor& x, const std::string& mode, Tensor* out) {
  require(mode == "unchanged" || mode == "gray" || mode == "rgb",
          "mode must be unchanged, gray or rgb, but is '", mode, "'");
  require(x.numel() > 0, "x is empty, and so not a whole JPEG file");
  std::string file(x.numel(), 0);
  if (phi::is_cpu_place(x.place())) {
    std::copy_n(x.data<uint8_t>(), file.size(), file.begin());
  } else {
    call.download(file.data(), view(x).data, file.size());
  }
  nvjpeg::decode(call, file, mode == "gray" ? 1 : mode == "rgb" ? 3 : 0, call.allocate_later(out));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(decode_jpeg, DecodeJpeg, DType::kUInt8) { input_stays_put(kernel); }
