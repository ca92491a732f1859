#include "headers/nn/rotary_kernel.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/numbers/pack.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

// A thread reads its sines and cosines once for this many heads.
constexpr int kHeadsPerThread = 4;

template <class A>
struct Angles {
  A *cos, *sin;
  int64_t pairs;
  double base;

  __device__ void operator()(int64_t i) const {
    const double angle = i / pairs * pow(base, -static_cast<double>(i % pairs) / pairs);
    cos[i] = ::cos(angle), sin[i] = ::sin(angle);
  }
};

struct Steps {
  int64_t of[3];
  explicit Steps(const View& view) : of{view.strides[0], view.strides[1], view.strides[2]} {}
  __device__ int64_t to(int64_t a, int64_t b, int64_t c) const {
    return a * of[0] + b * of[1] + c * of[2];
  }
};

// A thread takes two packs of N, which hold N whole pairs.
template <class T, int N>
struct Turn {
  using A = Compute<T>;
  const T* x;
  T* out;
  const void *cos, *sin;
  const int64_t* positions;
  Steps x_steps, out_steps, cos_steps, sin_steps;
  int64_t length, table_length;
  int heads, width, table_shift;
  bool are_tables_wide, pairs_neighbours, is_gradient;
  FaultRecorder faults;

  __device__ A entry(const void* table, int64_t at) const {
    return are_tables_wide ? static_cast<const A*>(table)[at]
                           : widen(static_cast<const T*>(table)[at]);
  }

  template <int kPartner>
  __device__ void turn(int64_t batch, int64_t token, int first_head, const int (&columns)[2],
                       int64_t row) const {
    A cosines[2 * N], sines[2 * N];
#pragma unroll
    for (int i = 0; i < 2 * N; ++i) {
      const int own = columns[i / N] + i % N, j = i ^ kPartner, partner = columns[j / N] + j % N;
      cosines[i] = entry(cos, cos_steps.to(batch, row, own >> table_shift));
      const A sine =
          entry(sin, sin_steps.to(batch, row, (is_gradient ? partner : own) >> table_shift));
      sines[i] = ((i & kPartner) == 0) != is_gradient ? -sine : sine;
    }
    Pack<T, N> packs[kHeadsPerThread][2];
#pragma unroll
    for (int at = 0; at < 2 * kHeadsPerThread; ++at) {
      const int head = min(first_head + at / 2, heads - 1);
      packs[at / 2][at % 2] = load_pack<N>(x + x_steps.to(batch, token, head) + columns[at % 2]);
    }
#pragma unroll
    for (int at = 0; at < 2 * kHeadsPerThread; ++at) {
      if (first_head + at / 2 >= heads) break;
      Pack<T, N> turned;
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const int i = at % 2 * N + lane, j = i ^ kPartner;
        turned[lane] = convert<T>(widen(packs[at / 2][at % 2][lane]) * cosines[i] +
                                  widen(packs[at / 2][j / N][j % N]) * sines[i]);
      }
      store_pack(out + out_steps.to(batch, token, first_head + at / 2) + columns[at % 2], turned);
    }
  }

  template <class Index>
  __device__ void operator()(Index i) const {
    const Index threads = width / (2 * N), groups = ceil_div(heads, kHeadsPerThread);
    const Index tokens = i / threads / groups, batch = tokens / static_cast<Index>(length),
                token = tokens % static_cast<Index>(length);
    const int thread = i % threads, first_head = i / threads % groups * kHeadsPerThread;
    int64_t row = positions ? positions[tokens] : token;
    if (row < 0 || row >= table_length) faults.index(row, 0, table_length), row = 0;
    if (pairs_neighbours)
      return turn<1>(batch, token, first_head, {2 * N * thread, 2 * N * thread + N}, row);
    turn<N>(batch, token, first_head, {N * thread, N * thread + width / 2}, row);
  }
};

bool holds_packs(const View& view, int lanes) {
  bool does = view.is_aligned_to(lanes * size_of(view.dtype)) && view.shape[3] % (2 * lanes) == 0;
  for (int axis = 0; axis < 3; ++axis) does &= view.strides[axis] % lanes == 0;
  return does;
}

void turn(Context& ctx, const View& given, const Rotation& rotation, bool is_gradient,
          const View& out) {
  const Dims& shape = given.shape;
  require(given.rank() == 4 && shape[3] % 2 == 0,
          "the input must have 4 axes, the last of even size, but has ", shape);
  if (given.empty()) return;
  const Dims& table = rotation.cos.shape;
  const bool is_shared = rotation.pairs_neighbours && 2 * table[2] == shape[3];
  require(table == rotation.sin.shape && (table[2] == shape[3] || is_shared) &&
              table[1] >= (rotation.positions ? 1 : shape[1]),
          "sin and cos of shapes ", rotation.sin.shape, " and ", table, " do not fit the input's ",
          shape);
  const View x = given.strides[3] == 1 ? given : densified(ctx, given);
  const bool is_narrow = rotation.cos.dtype == x.dtype && rotation.sin.dtype == x.dtype;
  const auto usable = [&](const View& values) {
    return converted(ctx, values, is_narrow ? x.dtype : compute_dtype(x.dtype))
        .broadcast_to(table.with(0, shape[0]));
  };
  const View cos = usable(rotation.cos), sin = usable(rotation.sin);
  const int64_t* const positions =
      rotation.positions
          ? densified(
                ctx,
                converted(ctx, *rotation.positions, DType::kInt64).broadcast_to(shape.range(0, 2)))
                .as<int64_t>()
          : nullptr;
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto run = [&](auto lanes) {
      for_range(
          ctx, shape[0] * shape[1] * ceil_div(shape[2], kHeadsPerThread) * (shape[3] / (2 * lanes)),
          Turn<T, lanes>{x.as<T>(), out.as<T>(), cos.data, sin.data, positions, Steps(x),
                         Steps(out), Steps(cos), Steps(sin), shape[1], table[1],
                         static_cast<int>(shape[2]), static_cast<int>(shape[3]), is_shared,
                         !is_narrow, rotation.pairs_neighbours, is_gradient, FaultRecorder(ctx)});
    };
    constexpr int kLanes = sizeof(T) < sizeof(double) ? 4 : 1;
    if (holds_packs(x, kLanes) && holds_packs(out, kLanes))
      return run(std::integral_constant<int, kLanes>{});
    run(std::integral_constant<int, 1>{});
  });
}

}  // namespace

Rotation ops::usual_rotation(Context& ctx, int64_t length, int64_t width, double base,
                             DType dtype) {
  const View tables = ctx.scratch(compute_dtype(dtype), {2, 1, length, width / 2});
  const View cos = tables.select(0, 0), sin = tables.select(0, 1);
  dispatch<WideFloats>(tables.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(ctx, cos.numel(), Angles<A>{cos.as<A>(), sin.as<A>(), width / 2, base});
  });
  return {cos, sin, std::nullopt, true};
}

void ops::rotate(Context& ctx, const View& x, const Rotation& rotation, const View& out) {
  turn(ctx, x, rotation, false, out);
}

void ops::rotate_grad(Context& ctx, const View& dout, const Rotation& rotation, const View& dx) {
  turn(ctx, dout, rotation, true, dx);
}

}  // namespace nvgpu
