#pragma once

// What a step of a fused group may compute: its name, and its value from the floats a, b and c.
// A truth is 1 or 0. Generated kernels and the precompiled one both use these.
#define NVGPU_FORMULAS(FORMULA)                         \
  FORMULA(add, a + b)                                   \
  FORMULA(subtract, a - b)                              \
  FORMULA(multiply, rounded_product(a, b))              \
  FORMULA(multiply_add, fmaf(a, b, c))                  \
  FORMULA(divide, a / b)                                \
  FORMULA(maximum, nvgpu::maximum(a, b))                \
  FORMULA(minimum, nvgpu::minimum(a, b))                \
  FORMULA(power, Power{}(a, b))                         \
  FORMULA(clip, (HardTanh{b, c}(a)))                    \
  FORMULA(relu, Relu{}(a))                              \
  FORMULA(prelu, Prelu{}(a, b))                         \
  FORMULA(hard_sigmoid, (HardSigmoid{b, c}(a)))         \
  FORMULA(hard_swish, HardSwish{}(a))                   \
  FORMULA(gelu, Gelu{}(a))                              \
  FORMULA(tanh_gelu, TanhGelu{}(a))                     \
  FORMULA(sigmoid, Sigmoid{}(a))                        \
  FORMULA(silu, Silu{}(a))                              \
  FORMULA(mish, Mish{b}(a))                             \
  FORMULA(tanh, Tanh{}(a))                              \
  FORMULA(exp, Exp{}(a))                                \
  FORMULA(log, Log{}(a))                                \
  FORMULA(sqrt, Sqrt{}(a))                              \
  FORMULA(rsqrt, Rsqrt{}(a))                            \
  FORMULA(abs, Abs{}(a))                                \
  FORMULA(erf, Erf{}(a))                                \
  FORMULA(sin, Sin{}(a))                                \
  FORMULA(cos, Cos{}(a))                                \
  FORMULA(less, a < b)                                  \
  FORMULA(less_equal, a <= b)                           \
  FORMULA(where, a != 0 ? b : c)                        \
  FORMULA(to_float16, static_cast<float>(float16(a)))   \
  FORMULA(to_bfloat16, static_cast<float>(bfloat16(a))) \
  FORMULA(first, a)                                     \
  NVGPU_GRADIENT_FORMULAS(FORMULA)

// Here a is the gradient of an op's result, and b whichever of its input and its result Paddle
// saves.
#define NVGPU_GRADIENT_FORMULAS(FORMULA)                        \
  FORMULA(relu_grad, GradUnlessFlat<Relu>{}(b, a))              \
  FORMULA(relu6_grad, (GradUnlessFlat<HardTanh>{{0, 6}}(b, a))) \
  FORMULA(leaky_relu_grad, b < 0 ? a * c : a)                   \
  FORMULA(prelu_grad, PreluGrad{}(a, b, c))                     \
  FORMULA(prelu_alpha_grad, PreluAlphaGrad{}(a, b))             \
  FORMULA(mish_grad, a* Mish{c}.slope(b))                       \
  FORMULA(hard_sigmoid_grad, (a * HardSigmoid{c, 0}.slope(b)))  \
  FORMULA(hard_swish_grad, a* HardSwish{}.slope(b))             \
  FORMULA(gelu_grad, a* Gelu{}.slope(b))                        \
  FORMULA(tanh_gelu_grad, a* TanhGelu{}.slope(b))               \
  FORMULA(sigmoid_grad, a* Sigmoid{}.slope(b))                  \
  FORMULA(silu_grad, a* Silu{}.slope(b))                        \
  FORMULA(tanh_grad, a* Tanh{}.slope(b))                        \
  FORMULA(sqrt_grad, a* Sqrt{}.slope(b))                        \
  FORMULA(rsqrt_grad, a* Rsqrt{}.slope(b))                      \
  FORMULA(reciprocal_grad, a* Reciprocal{}.slope(b))            \
  FORMULA(erf_grad, a* Erf{}.slope(b))                          \
  FORMULA(sin_grad, a* Sin{}.slope(b))                          \
  FORMULA(cos_grad, a* Cos{}.slope(b))                          \
  FORMULA(abs_grad, AbsGrad{}(b, a))                            \
  FORMULA(maximum_grad, GradIfLarger{}(a, b, c))
