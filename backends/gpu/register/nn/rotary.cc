#include "backends/gpu/register/undeclared.h"
#include "headers/nn/rotary_kernel.h"
#include "headers/tensor/copy_kernel.h"

namespace nvgpu {
namespace {

View as_table(const Tensor& tensor, int64_t width) {
  const View table = view(tensor);
  const bool is_matrix = table.rank() == 2 || (table.rank() == 4 && table.shape[2] == 1);
  require(is_matrix && table.shape.back() == width, "sin and cos must have shape [length, ", width,
          "] or [1, length, 1, ", width, "], but one has ", table.shape);
  return table.rank() == 2 ? table.unsqueeze(0) : table.select(2, 0);
}

struct Turned {
  const Tensor* input;
  Tensor* output;
};

// Paddle's name for the pairing of neighbours is the opposite of everyone else's.
template <auto op>
void turn_each(Call& call, std::initializer_list<Turned> tensors, const OptionalTensor& sin,
               const OptionalTensor& cos, const OptionalTensor& positions, bool pairs_neighbours,
               bool is_time_major, float base) {
  const auto batch_first = [&](const View& x) { return is_time_major ? x.transpose(0, 1) : x; };
  std::optional<Rotation> rotation;
  for (const auto& [input, output] : tensors) {
    if (!input || !output) continue;
    require(input->dims().size() == 4, "q, k and v must have 4 axes, but one has ",
            shape_of(*input));
    const View x = batch_first(view(*input));
    if (!rotation) {
      rotation = sin && cos ? Rotation{as_table(*cos, x.shape[3]), as_table(*sin, x.shape[3]),
                                       view(positions), pairs_neighbours}
                            : ops::usual_rotation(call, x.shape[1], x.shape[3], base, x.dtype);
    }
    op(call, x, *rotation, batch_first(call.allocate(output, shape_of(*input), x.dtype)));
  }
}

void FusedRope(Call& call, const Tensor& q, const OptionalTensor& k, const OptionalTensor& v,
               const OptionalTensor& sin, const OptionalTensor& cos,
               const OptionalTensor& positions, bool neox, bool is_time_major, float base,
               Tensor* q_out, Tensor* k_out, Tensor* v_out) {
  turn_each<ops::rotate>(call, {{&q, q_out}, {k.get_ptr(), k_out}, {v.get_ptr(), v_out}}, sin, cos,
                         positions, neox, is_time_major, base);
}

void FusedRopeGrad(Call& call, const OptionalTensor& sin, const OptionalTensor& cos,
                   const OptionalTensor& positions, const Tensor& dq_out,
                   const OptionalTensor& dk_out, const OptionalTensor& dv_out, bool neox,
                   bool is_time_major, float base, Tensor* dq, Tensor* dk, Tensor* dv) {
  turn_each<ops::rotate_grad>(call, {{&dq_out, dq}, {dk_out.get_ptr(), dk}, {dv_out.get_ptr(), dv}},
                              sin, cos, positions, neox, is_time_major, base);
}

// Only the last features turn. They come in as neighbours, and go out as two halves.
struct PartialRope {
  Rotation rotation;
  int64_t still, turned;

  PartialRope(const Tensor& x, const Tensor& cos, const Tensor& sin)
      : rotation{as_table(cos, shape_of(cos).back()), as_table(sin, shape_of(cos).back()),
                 std::nullopt, false},
        still(shape_of(x).back() - rotation.cos.shape[2]),
        turned(rotation.cos.shape[2]) {
    require(x.dims().size() == 4 && still >= 0 && turned % 2 == 0, "x of shape ", shape_of(x),
            " does not fit cos of shape ", shape_of(cos));
  }
  View start(const View& x) const { return x.slice(3, 0, still); }
  View end(const View& x) const { return x.slice(3, still, turned); }
  View as_halves(const View& x) const {
    return x.reshape(join(x.shape.range(0, 3), {2, turned / 2}));
  }
  View as_neighbours(const View& x) const {
    return x.reshape(join(x.shape.range(0, 3), {turned / 2, 2})).transpose(3, 4);
  }
};

void FusedPartialRope(Call& call, const Tensor& x, const Tensor& cos, const Tensor& sin,
                      Tensor* out) {
  const PartialRope rope(x, cos, sin);
  const View input = view(x), result = call.allocate(out, input.shape);
  if (result.empty()) return;
  ops::assign(call, rope.start(input), rope.start(result));
  ops::assign(call, rope.as_neighbours(rope.end(input)), rope.as_halves(rope.end(result)));
  ops::rotate(call, rope.end(result), rope.rotation, rope.end(result));
}

void FusedPartialRopeGrad(Call& call, const Tensor& cos, const Tensor& sin, const Tensor& dout,
                          Tensor* dx) {
  const PartialRope rope(dout, cos, sin);
  const View incoming = view(dout), result = call.allocate(dx, incoming.shape);
  if (result.empty()) return;
  const View halves = call.scratch(incoming.dtype, rope.end(incoming).shape);
  ops::assign(call, rope.start(incoming), rope.start(result));
  ops::rotate_grad(call, rope.end(incoming), rope.rotation, halves);
  ops::assign(call, rope.as_halves(halves), rope.as_neighbours(rope.end(result)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_VIEW_KERNEL(fused_rotary_position_embedding, FusedRope, kFloats) {}
NVGPU_UNDECLARED_VIEW_KERNEL(fused_rotary_position_embedding_grad, FusedRopeGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_partial_rope, FusedPartialRope, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_partial_rope_grad, FusedPartialRopeGrad, kFloats) {}
