#include "kernels/jit/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "headers/error.h"
#include "kernels/jit/embedded_headers.h"
#include "kernels/libraries/shared_library.h"

#define NVRTC(name, ...) check(NVGPU_FUNCTION(library, name)(__VA_ARGS__), #name)

namespace nvgpu::jit::nvrtc {
namespace {

SharedLibrary& library = libraries::nvrtc;

// NVRTC or the prelude has what kernels take from these, so they are given as empty files.
constexpr const char* kStandardHeaders[] = {
    "cassert", "cmath",    "cstddef", "cstdint",     "cstring",           "limits",
    "math.h",  "stdint.h", "utility", "type_traits", "cuda_runtime_api.h"};

void check(nvrtcResult status, const char* call) {
  if (status == NVRTC_SUCCESS) return;
  fail(ErrorKind::kDevice, call, " failed: ", NVGPU_FUNCTION(library, nvrtcGetErrorString)(status));
}

std::string version() {
  int major, minor;
  NVRTC(nvrtcVersion, &major, &minor);
  return describe(major, ".", minor);
}

std::string path_of_library() { return library.path("nvrtcVersion"); }

// The newest architecture that NVRTC knows and that a GPU of `architecture` can run.
int nearest_known(int architecture) {
  int count;
  NVRTC(nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(count);
  NVRTC(nvrtcGetSupportedArchs, known.data());
  const auto later = std::upper_bound(known.begin(), known.end(), architecture);
  require(later != known.begin(), "NVRTC ", version(), " cannot compile for sm_", architecture);
  return later[-1];
}

// A GPU that is newer than NVRTC gets PTX, which its driver compiles.
bool gets_machine_code(int architecture) { return nearest_known(architecture) == architecture; }

std::vector<std::string> options(int architecture) {
  return {describe("-arch=", gets_machine_code(architecture) ? "sm_" : "compute_",
                   nearest_known(architecture)),
          "-std=c++17", "-DNDEBUG", "--device-as-default-execution-space",
          "--pre-include=kernels/jit/nvrtc_prelude.cuh"};
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const {
    NVGPU_FUNCTION(library, nvrtcDestroyProgram)(&program);
  }
};
using Program = std::unique_ptr<_nvrtcProgram, DestroyProgram>;

Program create_program(const Source& source) {
  std::vector<const char*> names(std::begin(kStandardHeaders), std::end(kStandardHeaders));
  std::vector<const char*> texts(names.size(), "");
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program;
  NVRTC(nvrtcCreateProgram, &program, source.text.c_str(), "generated.cu", names.size(),
        texts.data(), names.data());
  return Program(program);
}

template <class GetSize, class Get>
std::string fetch(const Program& program, GetSize get_size, Get get) {
  size_t size;
  check(get_size(program.get(), &size), "reading NVRTC's output");
  std::string bytes(size, '\0');
  check(get(program.get(), bytes.data()), "reading NVRTC's output");
  return bytes;
}

#define FETCH(program, what)                                    \
  fetch(program, NVGPU_FUNCTION(library, nvrtcGet##what##Size), \
        NVGPU_FUNCTION(library, nvrtcGet##what))

}  // namespace

void load() {
  [[maybe_unused]] static const void* const builtins = [] {
    const std::string path = path_of_library();
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    // If it is not there, NVRTC searches by itself and reports what it misses.
    return dlopen(describe(folder, "libnvrtc-builtins.so.", version()).c_str(), RTLD_LAZY);
  }();
}

std::string identity(int architecture) {
  // NVRTC does not tell its patch release, but each has a library of another size.
  struct stat file{};
  stat(path_of_library().c_str(), &file);
  std::string text = describe("NVRTC ", version(), " of ", file.st_size, " bytes");
  for (const std::string& option : options(architecture)) text += " " + option;
  return text;
}

Binary compile(const Source& source, int architecture) {
  load();
  const Program program = create_program(source);
  NVRTC(nvrtcAddNameExpression, program.get(), source.kernel.c_str());
  const std::vector<std::string> words = options(architecture);
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  const nvrtcResult status =
      NVGPU_FUNCTION(library, nvrtcCompileProgram)(program.get(), pointers.size(), pointers.data());
  if (status != NVRTC_SUCCESS) {
    fail(status == NVRTC_ERROR_COMPILATION ? ErrorKind::kInvalidArgument : ErrorKind::kDevice,
         "NVRTC could not compile ", source.kernel, ":\n", FETCH(program, ProgramLog).c_str());
  }
  const char* symbol;
  NVRTC(nvrtcGetLoweredName, program.get(), source.kernel.c_str(), &symbol);
  return {symbol, gets_machine_code(architecture) ? FETCH(program, CUBIN) : FETCH(program, PTX)};
}

}  // namespace nvgpu::jit::nvrtc
