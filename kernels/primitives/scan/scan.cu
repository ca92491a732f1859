#include "kernels/primitives/scan/scan_columns.cuh"
#include "kernels/primitives/scan/scan_rows.cuh"

namespace nvgpu {
namespace {

struct LogAddExp {
  template <class A>
  __host__ __device__ static constexpr A identity() {
    return -infinity<A>();
  }
  // Out of line, since the kernels combine in a hundred places.
  template <class A>
  __device__ __attribute__((noinline)) A operator()(A a, A b) const {
    const A larger = maximum(a, b);
    return isinf(larger) ? larger : larger + log1p(exp(minimum(a, b) - larger));
  }
};

using Wide = Types<float, double, int64_t>;

// Calls visitor(combiner, types), with the types that have kernels of their own.
template <class Visitor>
void dispatch_op(ScanOp op, Visitor&& visitor) {
  switch (op) {
    case ScanOp::kSum: return visitor(Plus{}, Join<Inexact, Types<int64_t>>{});
    case ScanOp::kProduct: return visitor(Times{}, Join<Wide, Complexes>{});
    case ScanOp::kMaximum: return visitor(Larger{}, Wide{});
    case ScanOp::kMinimum: return visitor(Smaller{}, Wide{});
    case ScanOp::kLogSumExp: return visitor(LogAddExp{}, WideFloats{});
  }
}

// The other types are converted to one of those.
DType scanned_as(ScanOp op, DType dtype) {
  if (!is_floating(dtype) && !is_complex(dtype)) return DType::kInt64;
  return op == ScanOp::kSum ? dtype : compute_dtype(dtype);
}

Scalar identity_of(ScanOp op, DType dtype) {
  Scalar identity;
  dispatch_op(op, [&](auto combiner, auto) {
    dispatch<Join<Reals, Bools>>(compute_dtype(real_dtype(dtype)), [&](auto zero) {
      identity = combiner.template identity<Compute<decltype(zero)>>();
    });
  });
  return identity;
}

void scan_dense(Context& ctx, ScanOp op, const View& x, int axis, bool reverse, const View& out) {
  const int64_t length = x.shape[axis], outer = x.shape.range(0, axis).product();
  const Dims shape{outer, length, x.numel() / outer / length};
  dispatch_op(op, [&](auto combiner, auto types) {
    dispatch<decltype(types)>(x.dtype, [&](auto zero) {
      using Op = decltype(combiner);
      using T = decltype(zero);
      if (shape.back() == 1) return scanning::scan_rows<Op, T>(ctx, x, length, reverse, out);
      scanning::scan_columns<Op, T>(ctx, op, x.reshape(shape), reverse, out);
    });
  });
}

void scan_inclusive(Context& ctx, ScanOp op, const View& x, int axis, bool reverse,
                    const View& out) {
  if (out.empty() || out.shape[axis] == 1) return copy(ctx, x, out);
  const DType dtype = scanned_as(op, out.dtype);
  const View source = densified(ctx, converted(ctx, x, dtype));
  const bool is_direct = out.dtype == dtype && out.is_dense() &&
                         (same_elements(source, out) || !may_overlap(source, out));
  const View target = is_direct ? out : ctx.scratch(dtype, out.shape);
  scan_dense(ctx, op, source, axis, reverse, target);
  copy(ctx, target, out);
}

}  // namespace

void scan(Context& ctx, ScanOp op, const View& x, int axis, const View& out, ScanForm form) {
  if (out.empty()) return;
  if (!form.exclusive) return scan_inclusive(ctx, op, x, axis, form.reverse, out);
  const int64_t rest = out.shape[axis] - 1;
  scan_inclusive(ctx, op, x.slice(axis, form.reverse, rest), axis, form.reverse,
                 out.slice(axis, !form.reverse, rest));
  fill(ctx, identity_of(op, out.dtype), out.select(axis, form.reverse ? rest : 0));
}

View scanned(Context& ctx, ScanOp op, const View& x, int axis, ScanForm form) {
  const View out = ctx.scratch(x.dtype, x.shape);
  scan(ctx, op, x, axis, out, form);
  return out;
}

}  // namespace nvgpu
