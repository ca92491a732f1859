#pragma once

// Views here are [batch, signal...], with one to three axes of signal.

#include "kernels/libraries/fourier.h"

namespace nvgpu::cufft {

// True if the library can describe the view's strides, and its address is aligned enough.
bool can_address(const View& view);

// `fourier` for views that pass can_address. Returns false, having done nothing, if the library
// has no plan for them.
bool try_transform(Context& ctx, const View& in, FourierSign sign, const View& out);

}  // namespace nvgpu::cufft
