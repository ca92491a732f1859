#pragma once

// The generated text of a group's steps, and the arguments that it reads.

#include <functional>

#include "kernels/fusion/job.h"

namespace nvgpu::fusion {

// The expression for a step that is no formula. `ordinal` counts the earlier steps of its kind.
using Leaf = std::function<std::string(const Step& step, int at, int ordinal)>;

// Statements that define `v<target>` for each target, and the values of the steps that they need.
std::string statements(const Group& group, const std::vector<int>& targets, const Leaf& leaf);

// What a source begins with: the formulas, and a header in kernels/device/fusion.
std::string includes(const char* engine);

// A line for the body of a generated Form.
std::string constant(const char* name, int64_t value);
std::string alias(const char* name, const std::string& type);

// False if an offset would not fit the kernels' integers.
bool is_narrow(const View& view);

// `view` has four axes.
Strided strided(const View& view);
bool is_packed(const View& view, int lanes);
// `view` itself if it is so already, and otherwise a copy in scratch memory.
View aligned_and_dense(Context& ctx, const View& view, DType dtype);
std::string access_type(DType dtype, bool packed);

// The steps after a product or a convolution.
class EpilogueOf {
 public:
  // The kernel takes the channels in parts of `part_columns`, which may end within a pack.
  EpilogueOf(const Job& job, int64_t part_columns);

  bool is_suitable() const { return is_suitable_; }
  const StepArguments& arguments() const { return arguments_; }
  // Which tensors are packed, for the kernel's key.
  int packing() const { return packing_; }
  // Defines `Finish`.
  std::string text() const;

 private:
  const Job& job_;
  StepArguments arguments_{};
  int packing_ = 0;
  bool is_suitable_ = true;
};

// [batch, height, width, channel] of what has the anchor's format. A matrix gets leading axes.
View with_channels_last(const Anchor& anchor, const View& view);

Window window_of(const Anchor& anchor, const View& x, const View& weight);

}  // namespace nvgpu::fusion
