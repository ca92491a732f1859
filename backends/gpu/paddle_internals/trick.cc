#include "backends/gpu/paddle_internals/trick.h"

#include <cstdio>

#include "headers/error.h"

namespace nvgpu {
namespace {

std::vector<const Trick*>& tricks() {
  static auto* const all = new std::vector<const Trick*>;
  return *all;
}

std::string complaint(const Trick& trick) {
  return describe("this build of Paddle fails the check of '", trick.name, "', which ",
                  trick.purpose);
}

}  // namespace

Trick::Trick(const char* name, const char* purpose, bool (*self_check)())
    : name(name), purpose(purpose), self_check_(self_check) {
  tricks().push_back(this);
}

const std::vector<const Trick*>& Trick::all() { return tricks(); }

bool Trick::works() const {
  std::call_once(checked_, [this] {
    try {
      works_ = self_check_();
    } catch (const std::exception&) {
      works_ = false;
    }
  });
  return works_;
}

void Trick::require() const {
  if (!works()) fail(ErrorKind::kUnsupported, complaint(*this));
}

void report_failed_tricks() {
  for (const Trick* trick : tricks()) {
    if (!trick->works()) std::fprintf(stderr, "paddle-nvgpu: %s.\n", complaint(*trick).c_str());
  }
}

}  // namespace nvgpu
