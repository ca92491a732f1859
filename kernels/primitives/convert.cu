#include <cuda_fp8.h>

#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct FromFloat8 {
  __nv_fp8_interpretation_t format;
  __device__ float operator()(uint8_t bits) const {
    return widen(bit_cast<float16>(__nv_cvt_fp8_to_halfraw(bits, format)));
  }
};

struct ToFloat8 {
  __nv_fp8_interpretation_t format;
  __device__ uint8_t operator()(float x) const {
    return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, format);
  }
};

using Common = Join<Floats, Indices, Types<uint8_t, bool>>;

bool is_float8(DType dtype) { return dtype == DType::kFloat8E4M3 || dtype == DType::kFloat8E5M2; }

__nv_fp8_interpretation_t float8_format(DType dtype) {
  return dtype == DType::kFloat8E4M3 ? __NV_E4M3 : __NV_E5M2;
}

template <class From, class To>
bool try_convert(Context& ctx, const View& source, const View& target) {
  bool done = false;
  auto from_source = [&](auto from) {
    using Source = decltype(from);
    auto to_target = [&](auto to) {
      if constexpr (!std::is_same_v<Source, decltype(to)>) {
        map_as<decltype(to), Source>(ctx, Identity{}, target, source);
        done = true;
      }
    };
    visit_dtype(To{}, target.dtype, to_target);
  };
  visit_dtype(From{}, source.dtype, from_source);
  return done;
}

bool try_convert_directly(Context& ctx, const View& source, const View& target) {
  using RareIntegers = Types<int8_t, int16_t, uint16_t, uint32_t, uint64_t>;
  return try_convert<Common, Common>(ctx, source, target) ||
         try_convert<RareIntegers, Types<int64_t>>(ctx, source, target) ||
         try_convert<Types<int64_t>, RareIntegers>(ctx, source, target) ||
         try_convert<Types<uint64_t>, Types<double>>(ctx, source, target) ||
         try_convert<Types<double>, Types<uint64_t>>(ctx, source, target) ||
         try_convert<Complexes, Join<Complexes, Bools>>(ctx, source, target) ||
         try_convert<WideFloats, Complexes>(ctx, source, target);
}

// Rare pairs go through a type that loses nothing, in place of 200 more kernels.
DType stepping_stone(DType from, DType to) {
  if (is_float8(from) || is_float8(to)) return DType::kFloat32;
  const auto is_inexact = [](DType dtype) { return is_floating(dtype) || is_complex(dtype); };
  const bool past_int64 =
      (from == DType::kUInt64 && is_inexact(to)) || (to == DType::kUInt64 && is_inexact(from));
  return past_int64 || is_complex(to) ? DType::kFloat64 : DType::kInt64;
}

}  // namespace

void convert_elements(Context& ctx, const View& source, const View& target) {
  if (try_convert_directly(ctx, source, target)) return;
  if (is_complex(source.dtype)) return copy(ctx, source.real(), target);
  if (is_float8(source.dtype) && target.dtype == DType::kFloat32) {
    return map_as<float, uint8_t>(ctx, FromFloat8{float8_format(source.dtype)}, target,
                                  as_bits(source));
  }
  if (is_float8(target.dtype) && source.dtype == DType::kFloat32) {
    return map_as<uint8_t, float>(ctx, ToFloat8{float8_format(target.dtype)}, as_bits(target),
                                  source);
  }
  copy(ctx, converted(ctx, source, stepping_stone(source.dtype, target.dtype)), target);
}

}  // namespace nvgpu
