#pragma once

// What a step of a fused group may compute: its name, and its value from the floats a, b and c.
// A truth is 1 or 0. Generated kernels and the precompiled one both use these.
#define NVGPU_FORMULAS(FORMULA)                       \
  FORMULA(add, a + b)                                 \
  FORMULA(subtract, a - b)                            \
  FORMULA(multiply, rounded_product(a, b))            \
  FORMULA(multiply_add, fmaf(a, b, c))                \
  FORMULA(divide, a / b)                              \
  FORMULA(maximum, nvgpu::maximum(a, b))              \
  FORMULA(minimum, nvgpu::minimum(a, b))              \
  FORMULA(power, Power{}(a, b))                       \
  FORMULA(clip, (HardTanh{b, c}(a)))                  \
  FORMULA(relu, Relu{}(a))                            \
  FORMULA(prelu, Prelu{}(a, b))                       \
  FORMULA(hard_sigmoid, (HardSigmoid{b, c}(a)))       \
  FORMULA(hard_swish, HardSwish{}(a))                 \
  FORMULA(gelu, Gelu{}(a))                            \
  FORMULA(tanh_gelu, TanhGelu{}(a))                   \
  FORMULA(sigmoid, Sigmoid{}(a))                      \
  FORMULA(silu, Silu{}(a))                            \
  FORMULA(mish, Mish{b}(a))                           \
  FORMULA(tanh, Tanh{}(a))                            \
  FORMULA(exp, Exp{}(a))                              \
  FORMULA(log, Log{}(a))                              \
  FORMULA(sqrt, Sqrt{}(a))                            \
  FORMULA(rsqrt, Rsqrt{}(a))                          \
  FORMULA(abs, Abs{}(a))                              \
  FORMULA(erf, Erf{}(a))                              \
  FORMULA(sin, Sin{}(a))                              \
  FORMULA(cos, Cos{}(a))                              \
  FORMULA(less, a < b)                                \
  FORMULA(less_equal, a <= b)                         \
  FORMULA(where, a != 0 ? b : c)                      \
  FORMULA(to_float16, static_cast<float>(float16(a))) \
  FORMULA(to_bfloat16, static_cast<float>(bfloat16(a)))
