#include "kernels/primitives/base/slow_path.h"

#include <cstdio>
#include <mutex>
#include <set>

namespace nvgpu {

void warn_once(const std::string& subject, const std::string& reason) {
  static std::mutex mutex;
  static auto& known = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (!known.insert(subject).second) return;
  std::fprintf(stderr, "paddle-nvgpu: %s, since %s\n", subject.c_str(), reason.c_str());
}

}  // namespace nvgpu
