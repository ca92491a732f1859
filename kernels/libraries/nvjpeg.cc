#include "kernels/libraries/nvjpeg.h"

#include <nvjpeg.h>

#include <map>
#include <mutex>

#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::nvjpeg {
namespace {

void check(nvjpegStatus_t status, const char* function) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  require(status != NVJPEG_STATUS_BAD_JPEG && status != NVJPEG_STATUS_JPEG_NOT_SUPPORTED &&
              status != NVJPEG_STATUS_INCOMPLETE_BITSTREAM,
          "x is not a whole JPEG file of a kind that nvJPEG reads");
  fail(kind_of_library_failure(status == NVJPEG_STATUS_ALLOCATOR_FAILURE), function,
       " failed with nvJPEG's status ", static_cast<int>(status));
}

#define NVJPEG(name, ...) check(NVGPU_FUNCTION(libraries::nvjpeg, name)(__VA_ARGS__), #name)

struct Handles {
  nvjpegHandle_t library = nullptr;
  nvjpegJpegState_t state = nullptr;
};

}  // namespace

void decode(Context& ctx, std::string_view file, int channels, const LateOutput& out) {
  Recording::spoil("it decodes a file");
  if (stand_in) return stand_in(ctx, file, channels, out);
  static std::mutex mutex;
  static auto& devices = *new std::map<int, Handles>;
  const std::lock_guard lock(mutex);
  auto& [library, state] = devices[ctx.device];
  if (!library) make_room_for_library(), NVJPEG(nvjpegCreateSimple, &library);
  if (!state) NVJPEG(nvjpegJpegStateCreate, library, &state), await_library_setup();

  const auto* const bytes = reinterpret_cast<const unsigned char*>(file.data());
  int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
  nvjpegChromaSubsampling_t subsampling;
  NVJPEG(nvjpegGetImageInfo, library, bytes, file.size(), &components, &subsampling, widths,
         heights);
  require(components == 1 || components == 3, "a JPEG file must have 1 or 3 channels, but has ",
          components);
  const View planes = out.allocate({channels ? channels : components, heights[0], widths[0]});
  nvjpegImage_t image{};
  for (int i = 0; i < planes.shape[0]; ++i)
    image.channel[i] = planes.select(0, i).as<unsigned char>(), image.pitch[i] = widths[0];
  NVJPEG(nvjpegDecode, library, state, bytes, file.size(),
         planes.shape[0] == 1 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGB, &image, ctx.stream);
  ctx.download(planes.as<unsigned char>());  // the next file would overwrite the state's buffers
}

}  // namespace nvgpu::nvjpeg
