#pragma once

// Indexing by tensors, as NumPy does it. gather, gather_nd, index_select, index_put, index_add,
// scatter and scatter_nd_add differ only in how they spell their Selection.

#include <vector>

#include "headers/context.h"

namespace nvgpu {

// x[:, ..., :, indices[0], indices[1], ...], with `axis` whole dimensions in front.
struct Selection {
  int axis;
  Dims shape{};  // every index broadcasts to it
  std::vector<View> indices{};

  int end_axis() const { return axis + static_cast<int>(indices.size()); }

  // `shape` takes the place of the indexed dimensions.
  Dims result_shape(const Dims& indexed) const;
};

// What becomes of an element that values are sent to.
enum class Put {
  kAssign,        // the last of them
  kAdd,           // itself plus their sum
  kReplaceBySum,  // their sum
};

namespace ops {

// The leading axes' selection by integer tensors and masks. A mask makes it wait for the device.
Selection selection_of(Context& ctx, const std::vector<View>& indices, const Dims& indexed);

// `out` must be dense.
void select(Context& ctx, const View& x, const Selection& selection, const View& out);
void select_grad(Context& ctx, const View& dout, const Selection& selection, const View& dx);

// `values` broadcasts to the selection's result, and `x` to `out`, which it may be.
void put(Context& ctx, const View& x, const Selection& selection, const View& values, Put mode,
         const View& out);
void put_grad(Context& ctx, const View& dout, const Selection& selection, Put mode,
              const OptionalView& dx, const OptionalView& dvalues);

}  // namespace ops
}  // namespace nvgpu
