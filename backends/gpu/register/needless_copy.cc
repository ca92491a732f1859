#include "backends/gpu/register/needless_copy.h"

#include <dlfcn.h>
#include <unwind.h>

#include <string_view>
#include <unordered_map>

#include "backends/gpu/register/nn/channels.h"

namespace nvgpu {
namespace {

// No argument tells these copies from the others, so the stack must: they are Trans2Contiguous,
// called straight from autograd. If the names change, the copies are simply made.
enum class Frame { kOther, kCopy, kAutograd };

// Trans2Contiguous lies at most this far above, even with nothing inlined.
constexpr int kMostFrames = 8;

// Their kernels give a reused buffer the order of the gradient in it. Others would write it
// densely.
constexpr const char* kReusingNodes[] = {
    "Add",  "Subtract", "Relu",  "Relu6", "LeakyRelu", "Hardswish", "Hardsigmoid",
    "Silu", "Sigmoid",  "Swish", "Tanh",  "Mish",      "Elu",       "GroupNorm"};

// `name` is mangled.
Frame frame_named(std::string_view name) {
  if (name.find("_ZN6paddle12experimental16Trans2Contiguous") == 0) return Frame::kCopy;
  if (name.find("_ad_func") != name.npos) return Frame::kAutograd;
  for (const char* op : kReusingNodes) {
    const std::string node = describe(op, "GradNode");
    if (name.find(describe("_ZN", node.size(), node, "cl")) == 0) return Frame::kAutograd;
  }
  return Frame::kOther;
}

Frame classify(uintptr_t address) {
  // dladdr takes a millisecond in a library of Paddle's size.
  thread_local std::unordered_map<uintptr_t, Frame> known;
  const auto [entry, is_new] = known.try_emplace(address, Frame::kOther);
  Dl_info info;
  if (is_new && dladdr(reinterpret_cast<void*>(address), &info) && info.dli_sname) {
    entry->second = frame_named(info.dli_sname);
  }
  return entry->second;
}

struct Walk {
  int depth = 0;
  Frame callee = Frame::kOther;
  bool found = false;

  static _Unwind_Reason_Code step(_Unwind_Context* context, void* state) {
    Walk& walk = *static_cast<Walk*>(state);
    const Frame frame = classify(_Unwind_GetIP(context) - 1);
    if (walk.callee == Frame::kCopy) {
      walk.found = frame == Frame::kAutograd;
      return _URC_END_OF_STACK;
    }
    walk.callee = frame;
    return ++walk.depth < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  }
};

}  // namespace

bool is_needless_copy(const Tensor& x) {
  if (x.dims().size() < 4 || !x.initialized() || !is_channels_last_activation(view(x)))
    return false;
  Walk walk;
  _Unwind_Backtrace(Walk::step, &walk);
  return walk.found;
}

}  // namespace nvgpu
