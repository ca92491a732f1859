// The only library that Paddle opens itself. It uses no Paddle or CUDA symbol, since one that did
// not resolve would end the process. It opens the real plugin, or says in one line why not.

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;
using std::to_string;

constexpr int kArchitectures[] = {NVGPU_ARCHITECTURES};  // ascending; the last also has PTX
struct Edition {
  int release, driver, least_capability;
};
constexpr Edition kCuda12{12, 525, 70}, kCuda13{13, 580, 75};
constexpr Edition kEdition = CUDA_VERSION / 1000 == kCuda13.release ? kCuda13 : kCuda12;
constexpr const char* kOtherEditionFits = "; the CUDA 12 edition of paddle-nvgpu runs here";
constexpr int kNoDevice = 100;                             // CUDA_ERROR_NO_DEVICE
constexpr int kMajorAttribute = 75, kMinorAttribute = 76;  // of CUdevice_attribute

struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string loaded_backend, absence_reason;

fs::path paddle_folder() {
  fs::path found;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        const fs::path path = library->dlpi_name;
        if (path.filename() != "libpaddle.so") return 0;
        *static_cast<fs::path*>(result) = path.parent_path().parent_path();
        return 1;
      },
      &found);
  return found;
}

// The value of a line `name = 'value'` in Paddle's version module.
std::string paddle_fact(const std::string& name) {
  std::ifstream module(paddle_folder() / "version" / "__init__.py");
  for (std::string line; std::getline(module, line);) {
    const size_t open = line.find('\''), close = line.rfind('\'');
    if (line.rfind(name + " ", 0) == 0 && open != close) {
      return line.substr(open + 1, close - open - 1);
    }
  }
  return "of unknown version";
}

void check_paddle() {
  const std::string found =
      (paddle_fact("cuda_version") == "False" ? "paddlepaddle " : "paddlepaddle-gpu ") +
      paddle_fact("full_version");
  const std::string needed = NVGPU_PADDLE_DISTRIBUTION " " NVGPU_PADDLE_VERSION;
  if (found != needed) throw Unavailable("it was built for " + needed + ", but this is " + found);
}

template <class... Arguments>
int call_driver(void* driver, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  if (!function) throw Unavailable(std::string("the NVIDIA driver lacks ") + name);
  return function(arguments...);
}

bool has_code_for(int capability) {
  for (int built : kArchitectures) {
    if (built / 10 == capability / 10 && built <= capability) return true;
  }
  return capability >= std::end(kArchitectures)[-1];
}

// Some GPU must be usable. Another may be there only to drive a display.
void check_architectures(void* driver, int count) {
  int capability = 0;
  for (int device = 0; device < count; ++device) {
    int major = 0, minor = 0;
    call_driver(driver, "cuDeviceGetAttribute", &major, kMajorAttribute, device);
    call_driver(driver, "cuDeviceGetAttribute", &minor, kMinorAttribute, device);
    capability = 10 * major + minor;
    if (has_code_for(capability)) return;
  }
  const std::string gpu = "sm_" + to_string(capability);
  if (capability < kEdition.least_capability) {
    throw Unavailable("this GPU is " + gpu + ", and CUDA " + to_string(kEdition.release) +
                      " needs sm_" + to_string(kEdition.least_capability) +
                      (capability >= kCuda12.least_capability ? kOtherEditionFits : ""));
  }
  throw Unavailable("this build has no code for " + gpu +
                    "; reinstall with NVGPU_ARCHS=" + to_string(capability));
}

void check_gpu() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) throw Unavailable("no NVIDIA driver was found (libcuda.so.1)");
  int version = 0, count = 0;
  call_driver(driver, "cuDriverGetVersion", &version);
  if (version / 1000 < kEdition.release) {
    throw Unavailable("the NVIDIA driver supports CUDA " + to_string(version / 1000) + "." +
                      to_string(version % 1000 / 10) + ", and " + to_string(kEdition.release) +
                      ".0 (driver " + to_string(kEdition.driver) + ") is needed" +
                      (version / 1000 >= kCuda12.release ? kOtherEditionFits : ""));
  }
  const int status = call_driver(driver, "cuInit", 0u);
  if (status != 0 && status != kNoDevice) {
    throw Unavailable("the NVIDIA driver did not start (CUDA error " + to_string(status) + ")");
  }
  if (status == 0) call_driver(driver, "cuDeviceGetCount", &count);
  if (count == 0) throw Unavailable("the NVIDIA driver sees no GPU");
  check_architectures(driver, count);
}

bool emulation_requested() {
  const char* const setting = std::getenv("NVGPU_EMULATE");
  const std::string value = setting ? setting : "";
  if (value.empty() || value == "0" || value == "1") return value == "1";
  throw Unavailable("NVGPU_EMULATE is '" + value + "', and must be 0 or 1");
}

template <class Result, class... Arguments>
Result call_python(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
  if (!function) throw Unavailable(std::string("this process's Python lacks ") + name);
  return function(arguments...);
}

// Without the fixes to Paddle's Python some results would be wrong. Paddle holds the GIL here.
void arrange_fixes() {
  void* const module = call_python<void*>("PyImport_ImportModule", "paddle_nvgpu._startup");
  void* const function =
      module ? call_python<void*>("PyObject_GetAttrString", module, "arrange_fixes") : nullptr;
  void* const answer = function ? call_python<void*>("PyObject_CallNoArgs", function) : nullptr;
  const std::string obstacle = answer ? call_python<const char*>("PyUnicode_AsUTF8", answer)
                                      : "Python cannot import paddle_nvgpu";
  call_python<void>("PyErr_Clear");
  for (void* object : {module, function, answer}) call_python<void>("Py_DecRef", object);
  if (!obstacle.empty()) throw Unavailable("its fixes to Paddle cannot be applied: " + obstacle);
}

void open_backend(const std::string& backend, void* params) {
  Dl_info self;
  dladdr(reinterpret_cast<void*>(open_backend), &self);
  const fs::path library = fs::canonical(self.dli_fname).parent_path().parent_path() /
                           "paddle_nvgpu" / ("_" + backend + NVGPU_MODULE_SUFFIX);
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw Unavailable(dlerror());
  reinterpret_cast<void (*)(void*)>(dlsym(handle, "nvgpu_init_plugin"))(params);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Paddle skips a plugin that leaves `params` empty.
void InitPlugin(void* params) {
  try {
    check_paddle();
    const std::string backend = emulation_requested() ? "emulator" : "cuda";
    if (backend == "cuda") check_gpu();
    arrange_fixes();
    open_backend(backend, params);
    loaded_backend = backend;
  } catch (const std::exception& reason) {
    absence_reason = reason.what();
    std::fprintf(stderr, "paddle-nvgpu: the nvgpu device is absent: %s.\n", reason.what());
  }
}

// Both are empty until Paddle has called InitPlugin.
const char* nvgpu_loaded_backend() { return loaded_backend.c_str(); }
const char* nvgpu_absence_reason() { return absence_reason.c_str(); }
}
#pragma GCC visibility pop
