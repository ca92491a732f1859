#pragma once

#include "headers/flags.h"
#include "headers/nn/conv_kernel.h"
#include "paddle/phi/backends/context_pool.h"

namespace nvgpu {

// A deployed model should give the CPU's answers, so it uses TF32 only when asked.
inline ConvPolicy conv_policy(bool is_deployed) {
  return {phi::AllowTF32Cudnn() && environment_flag("FLAGS_cudnn_allow_tf32", !is_deployed) &&
              environment_flag("NVIDIA_TF32_OVERRIDE", true),
          environment_flag("FLAGS_cudnn_deterministic", false),
          environment_flag("FLAGS_cudnn_exhaustive_search", false), is_deployed};
}

}  // namespace nvgpu
