#include "kernels/primitives/base/cards.h"

#include <cstdlib>
#include <cstring>

#include "headers/error.h"

namespace nvgpu {
namespace {

constexpr size_t kKibibyte = 1 << 10, kGibibyte = 1 << 30;

constexpr Card kCards[] = {
    {"T4", 75, 40, 1024, 64 * kKibibyte, 15 * kGibibyte},
    {"V100", 70, 80, 2048, 96 * kKibibyte, 16 * kGibibyte},
    {"RTX3060", 86, 28, 1536, 99 * kKibibyte, 12 * kGibibyte},
    {"RTX5070", 120, 48, 1536, 99 * kKibibyte, 12 * kGibibyte},
};

const Card* card_named(const char* name) {
  if (!name || !*name) return nullptr;
  std::string known;
  for (const Card& each : kCards) {
    if (std::strcmp(name, each.name) == 0) return &each;
    known += describe(known.empty() ? "" : ", ", each.name);
  }
  fail(ErrorKind::kInvalidArgument, "NVGPU_EMULATED_CARD is '", name, "', and must be one of ",
       known);
}

}  // namespace

const Card* imitated_card() {
  static const Card* const chosen = card_named(std::getenv("NVGPU_EMULATED_CARD"));
  return chosen;
}

}  // namespace nvgpu
