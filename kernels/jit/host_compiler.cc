#include "kernels/jit/host_compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "headers/error.h"
#include "kernels/jit/embedded_headers.h"

namespace nvgpu::jit::host_compiler {
namespace {

// As in backends/emulator/CMakeLists.txt, but optimised further, since these kernels run whole
// models.
constexpr const char* kOptions[] = {"-xc++",
                                    "-std=gnu++17",
                                    "-O2",
                                    "-fwrapv",
                                    "-fno-strict-aliasing",
                                    "-w",
                                    "-shared",
                                    "-fPIC",
                                    "-fvisibility=hidden",
                                    "-Wl,--no-undefined",
                                    "-I.",
                                    "-include",
                                    "kernels/jit/emulator_prelude.cuh"};

// The prelude has what kernels take from these, so they are given as empty files.
constexpr const char* kCudaHeaders[] = {"cuda_runtime_api.h", "vector_types.h"};

class Workshop {
 public:
  Workshop() {
    std::string name = std::filesystem::temp_directory_path() / "nvgpu-kernel-XXXXXX";
    if (!mkdtemp(name.data()))
      fail(ErrorKind::kDevice, "cannot make ", name, ": ", strerror(errno));
    folder_ = name;
  }
  Workshop(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void write(const char* name, const std::string& text) const {
    const std::filesystem::path path = folder_ / name;
    std::filesystem::create_directories(path.parent_path());
    if (!(std::ofstream(path) << text << std::flush)) {
      fail(ErrorKind::kDevice, "cannot write ", path.c_str());
    }
  }

  // Empty if there is no such file.
  std::string read(const char* name) const {
    std::ifstream file(folder_ / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // Runs the compiler in the folder, and returns what it printed.
  std::string run(std::vector<const char*> arguments) const {
    // Before glibc 2.29, posix_spawn cannot change the folder itself.
    arguments.insert(arguments.begin(), {"/usr/bin/env", "-C", folder_.c_str(), "g++"});
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const std::string log = folder_ / "log";
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    const int error = posix_spawn(&child, arguments[0], &actions, nullptr,
                                  const_cast<char**>(arguments.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) fail(ErrorKind::kDevice, "cannot start g++: ", strerror(error));
    constexpr int kNotFound = 127;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (WEXITSTATUS(status) == kNotFound) {
      fail(ErrorKind::kDevice, "the emulator needs g++ for generated kernels: ", read("log"));
    }
    return read("log");
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace

std::string identity() {
  static const std::string text = [] {
    std::string all = Workshop().run({"--version"}) + Workshop().run({"-dumpmachine"});
    for (const char* option : kOptions) all += describe(" ", option);
    return all;
  }();
  return text;
}

Binary compile(const Source& source) {
  const Workshop workshop;
  for (const char* name : kCudaHeaders) workshop.write(name, "");
  for (const Header& header : embedded_headers()) workshop.write(header.name, header.text);
  workshop.write("generated.cu",
                 describe(source.text, "\nNVGPU_EXPORT_KERNEL(", source.kernel, ")\n"));
  std::vector<const char*> arguments(std::begin(kOptions), std::end(kOptions));
  arguments.insert(arguments.end(), {"generated.cu", "-o", "generated.so"});
  const std::string log = workshop.run(arguments);
  const Binary binary{"nvgpu_kernel", workshop.read("generated.so")};
  require(!binary.code.empty(), "g++ could not compile ", source.kernel, ":\n", log);
  return binary;
}

}  // namespace nvgpu::jit::host_compiler
