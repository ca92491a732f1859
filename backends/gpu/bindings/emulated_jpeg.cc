// Pillow, which Paddle requires, stands in for nvJPEG on the emulator.

#include "backends/gpu/bindings/bindings.h"
#include "kernels/libraries/nvjpeg.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

namespace py = pybind11;

void decode(Context& ctx, std::string_view file, int channels, const LateOutput& out) {
  std::string pixels;
  int64_t height = 0, width = 0;
  {
    const py::gil_scoped_acquire lock;
    try {
      const py::object stream = py::module_::import("io").attr("BytesIO")(py::bytes(file));
      const py::object image =
          py::module_::import("PIL.Image").attr("open")(stream, "r", py::make_tuple("JPEG"));
      channels = channels ? channels : py::len(image.attr("getbands")()) == 1 ? 1 : 3;
      pixels = py::bytes(image.attr("convert")(channels == 1 ? "L" : "RGB").attr("tobytes")());
      height = image.attr("height").cast<int64_t>(), width = image.attr("width").cast<int64_t>();
    } catch (const py::error_already_set&) {
      fail(ErrorKind::kInvalidArgument, "x is not a whole JPEG file");
    }
  }
  const View decoded = View::dense(ctx.upload(pixels.data(), pixels.size()), DType::kUInt8,
                                   {height, width, channels});
  copy(ctx, decoded.move_axis(2, 0), out.allocate({channels, height, width}));
}

const Bindings bindings([](py::module_&) {
  if (kEmulated) nvjpeg::stand_in = decode;
});

}  // namespace
}  // namespace nvgpu
