#pragma once

// Layer and RMS normalisation of the rows of a matrix. The scale and the bias may have a float
// type other than the matrix's.

#include "headers/context.h"
#include "headers/nn/spread.h"

namespace nvgpu {

// One value per row, dense and in the compute type.
struct RowStatistics {
  // RMS norm has none.
  OptionalView mean;
  View spread;
  Spread kind = Spread::kInverseDeviation;
};

namespace ops {

void layer_norm(Context& ctx, const View& x, const OptionalView& scale, const OptionalView& bias,
                double epsilon, const RowStatistics& statistics, const View& out);

void layer_norm_grad(Context& ctx, const View& x, const OptionalView& scale, const View& dout,
                     double epsilon, const RowStatistics& statistics, const OptionalView& dx,
                     const OptionalView& dscale, const OptionalView& dbias);

}  // namespace ops
}  // namespace nvgpu
