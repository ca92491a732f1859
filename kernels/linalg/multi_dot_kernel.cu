#include <map>

#include "headers/linalg/multi_dot_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "kernels/libraries/gemm.h"

namespace nvgpu {
namespace {

// Finds the cheapest order by dynamic programming over runs of matrices, first to last inclusive.
class Chain {
 public:
  Chain(Context& ctx, const std::vector<View>& matrices) : ctx_(ctx), matrices_(matrices) {
    const int count = matrices.size();
    for (int length = 2; length <= count; ++length) {
      for (int first = 0, last = length - 1; last < count; ++first, ++last) {
        Run& best = runs_[{first, last}];
        for (int split = first; split < last; ++split) {
          const double cost = runs_[{first, split}].cost + runs_[{split + 1, last}].cost +
                              1.0 * shape(first, last).product() * matrices[split].shape[1];
          if (split == first || cost < best.cost) best = {cost, split, {}};
        }
      }
    }
  }

  void multiply(int first, int last, const View& out) {
    const int split = runs_[{first, last}].split;
    gemm(ctx_, product(first, split), product(split + 1, last), out);
  }

  void propagate(int first, int last, const View& dout,
                 const std::vector<OptionalView>& gradients) {
    if (first == last) return;
    const int split = runs_[{first, last}].split;
    const auto gradient = [&](int from, int to) {
      return from == to ? gradients[from] : OptionalView(ctx_.scratch(dout.dtype, shape(from, to)));
    };
    const OptionalView left = gradient(first, split), right = gradient(split + 1, last);
    ops::matmul_grad(ctx_, product(first, split), product(split + 1, last), dout, false, false,
                     left, right);
    if (left) propagate(first, split, *left, gradients);
    if (right) propagate(split + 1, last, *right, gradients);
  }

 private:
  struct Run {
    double cost = 0;
    int split = 0;
    OptionalView product;
  };

  Dims shape(int first, int last) const {
    return {matrices_[first].shape[0], matrices_[last].shape[1]};
  }

  View product(int first, int last) {
    if (first == last) return matrices_[first];
    OptionalView& known = runs_[{first, last}].product;
    if (!known) {
      known = ctx_.scratch(matrices_[0].dtype, shape(first, last));
      multiply(first, last, *known);
    }
    return *known;
  }

  Context& ctx_;
  const std::vector<View>& matrices_;
  std::map<std::pair<int, int>, Run> runs_;
};

}  // namespace

void ops::multi_dot(Context& ctx, const std::vector<View>& matrices, const View& out) {
  Chain(ctx, matrices).multiply(0, matrices.size() - 1, out);
}

void ops::multi_dot_grad(Context& ctx, const std::vector<View>& matrices, const View& dout,
                         const std::vector<OptionalView>& gradients) {
  Chain(ctx, matrices).propagate(0, matrices.size() - 1, dout, gradients);
}

}  // namespace nvgpu
