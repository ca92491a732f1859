#pragma once

// Signals are [..., time], and their frames [..., frame, time within it]. Frames start `hop` apart.

#include "headers/context.h"

namespace nvgpu::ops {

// Each is the other's gradient. Times that no frame covers become zero.
void frame(Context& ctx, const View& signal, int64_t hop, const View& frames);
void overlap_add(Context& ctx, const View& frames, int64_t hop, const View& signal);

// The spectrum of each frame times `window`, as [..., frame, frequency] and scaled by `factor`.
void stft(Context& ctx, const View& signal, const View& window, int64_t hop, double factor,
          const View& spectra);
void stft_grad(Context& ctx, const View& dspectra, const View& window, int64_t hop, double factor,
               const View& dsignal);

}  // namespace nvgpu::ops
