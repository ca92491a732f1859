#pragma once

// What the host tells the kernel of for_each.cuh about its operands.

#include "kernels/device/offsets.h"
#include "kernels/device/sizes.h"

namespace nvgpu {

enum class Use : uint8_t { kRead, kWrite, kUpdate, kAddress, kOffset };

// How a thread reaches its lanes of one operand.
enum class Access : uint8_t {
  kDensePack,    // one pack, at the loop position itself
  kStridedPack,  // one pack, at a computed offset
  kConstant,     // one element serves all lanes
  kScattered,    // an offset per lane
};

// One operand's path through one piece of a loop.
struct Walk {
  // Beyond this the host loops over a dimension. It keeps the kernel's arguments small.
  static constexpr int kMaxRank = 6;

  char* data;
  Access access;
  int inner_rank;
  // How many elements ahead to prefetch, or 0.
  uint32_t lookahead;
  int32_t outer_stride;
  // Innermost first. The outermost dimension needs no division.
  int32_t strides[kMaxRank - 1];
  FastDivisor sizes[kMaxRank - 1];
};

// Enough lanes to fill a pack of the narrowest operand, while a store stays within one pack and a
// load within two.
class LaneChoice {
 public:
  constexpr explicit LaneChoice(int allowed) : allowed_(allowed) {}

  constexpr void consider(Use use, int element_size) {
    if (use == Use::kOffset) return;
    const int per_pack = kPackBytes / element_size;
    if (per_pack > wanted_) wanted_ = per_pack;
    const int limit = use == Use::kRead ? 2 * per_pack : per_pack;
    if (use != Use::kAddress && limit < allowed_) allowed_ = limit;
  }
  constexpr int lanes() const { return wanted_ < allowed_ ? wanted_ : allowed_; }

 private:
  int wanted_ = 1, allowed_;
};

}  // namespace nvgpu
