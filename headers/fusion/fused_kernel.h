#pragma once

// A group of ops that runs as one generated kernel. The compiler in python/paddle_nvgpu/compiler
// describes it, with no sizes, so one group serves inputs of any shape.

#include <memory>
#include <string>
#include <vector>

#include "headers/nn/conv_kernel.h"

namespace nvgpu::fusion {

// Another way to see a tensor. Axes may be negative.
struct ViewChange {
  enum class Kind {
    kReshape,    // the shape, where 0 keeps a size and -1 takes the rest
    kTranspose,  // the order
    kSlice,      // axis, start, end
    kSelect,     // axis, position
    kPart,       // axis, which, of how many equal parts
    kFlatten,    // the first axis and the last
    kSqueeze,    // the axes that go if their size is 1, or none for all
    kUnsqueeze,  // the axis
  };
  Kind kind;
  Dims numbers;
};

struct Operand {
  int tensor;
  std::vector<ViewChange> changes;
};

// It may be a copy in scratch memory, if no strides describe it.
View view_of(Context& ctx, const std::vector<View>& tensors, const Operand& operand);

// The op that the group is built around, if it has one. It reads the first operands.
struct Anchor {
  enum class Kind {
    kNone,
    kConv,            // x and a weight, as in conv_kernel.h, in two dimensions
    kTransposedConv,  // the same with one group, and with windows that neither overlap nor part
    kMatmul,          // x and a matrix
    kAttention,       // q, k, v and perhaps a mask, all [batch, head, ...]. No step follows it
  };
  Kind kind = Kind::kNone;
  // What a product rounds its factors to. It sums in float.
  DType dtype = DType::kFloat32;
  // Top, bottom, left and right, or none for what Paddle calls "SAME".
  Dims padding;
  Dims strides, dilations;
  int64_t groups = 1;
  // The shapes of x and the result have their channels last.
  bool channels_last = false;
  // Multiplies attention's scores. Its result is [batch, query, head, width].
  float scale = 1;
};

// Indexed [batch, channel, height, width], whatever the anchor's format.
View with_channels_second(const Anchor& anchor, const View& image);
// In the anchor's format, as `input` is.
Dims convolved_shape(const Anchor& anchor, const View& input, const View& weight);
// `x` has its channels second.
Convolution convolution_of(const Anchor& anchor, const View& x, const View& weight,
                           const ConvPolicy& policy);

// One value, in float, whose arguments are earlier steps. They broadcast.
struct Step {
  enum class Kind { kOperand, kNumber, kAnchor, kFormula, kSum, kMean, kMax };
  Kind kind;
  // For kOperand the one argument is an operand.
  std::vector<int> arguments;
  // From kernels/device/formula_list.h.
  std::string formula;
  float number = 0;
  // What a reduction leaves with size 1. None means all.
  Dims axes;
  // What a number broadcasts to.
  Dims shape = {};

  bool reduces() const { return kind >= Kind::kSum; }
};

struct Group {
  std::vector<Operand> operands;
  Anchor anchor;
  // The last is the result. A group with an anchor has no reductions.
  std::vector<Step> steps;
  DType dtype;
  // The result is a reduction's, without the reduced axes.
  bool drops_axes = false;
};

// The most operand steps and number steps in a group.
extern const int kOperandLimit, kNumberLimit;

class Kernels;

class FusedOp {
 public:
  // Throws if the group is malformed.
  explicit FusedOp(Group group);
  ~FusedOp();

  const Group& group() const { return group_; }

  // Runs the steps one by one until the kernel has been compiled. Any thread may call it.
  void run(Context& ctx, const std::vector<View>& tensors, const ConvPolicy& policy,
           const LateOutput& out) const;

 private:
  Group group_;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace nvgpu::fusion
