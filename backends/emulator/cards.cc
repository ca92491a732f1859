#include "backends/emulator/cards.h"

#include <cstdlib>
#include <cstring>

#include "backends/emulator/loaded_kernel.h"
#include "headers/error.h"

namespace nvgpu::emulator {
namespace {

constexpr size_t kKibibyte = 1 << 10, kGibibyte = 1 << 30;

// With so few multiprocessors, small tensors already reach the paths that split work among them.
constexpr Card kUsualCard{"", 90, 4, 2048, kMostSharedBytes, 16 * kGibibyte};
constexpr Card kCards[] = {
    {"T4", 75, 40, 1024, 64 * kKibibyte, 15 * kGibibyte},
    {"RTX3060", 86, 28, 1536, kMostSharedBytes, 12 * kGibibyte},
    {"RTX5070", 120, 48, 1536, kMostSharedBytes, 12 * kGibibyte},
};

const Card& card_named(const char* name) {
  if (!name || !*name) return kUsualCard;
  std::string known;
  for (const Card& each : kCards) {
    if (std::strcmp(name, each.name) == 0) return each;
    known += describe(known.empty() ? "" : ", ", each.name);
  }
  fail(ErrorKind::kInvalidArgument, "NVGPU_EMULATED_CARD is '", name, "', and must be one of ",
       known);
}

}  // namespace

const Card& card() {
  static const Card& chosen = card_named(std::getenv("NVGPU_EMULATED_CARD"));
  return chosen;
}

}  // namespace nvgpu::emulator
