#include "headers/error.h"
#include "headers/vision/jpeg_kernel.h"
#include "kernels/libraries/nvjpeg.h"

namespace nvgpu {

void ops::decode_jpeg(Context& ctx, std::string_view file, std::string_view mode,
                      const LateOutput& out) {
  require(mode == "unchanged" || mode == "gray" || mode == "rgb",
          "mode must be unchanged, gray or rgb, but is '", std::string(mode), "'");
  require(!file.empty(), "x is empty, and so not a whole JPEG file");
  nvjpeg::decode(ctx, file, mode == "gray" ? 1 : mode == "rgb" ? 3 : 0, out);
}

}  // namespace nvgpu
