#include "backends/gpu/register/kernel.h"
#include "headers/indexing/message_passing_kernel.h"
#include "paddle/phi/kernels/send_u_recv_grad_kernel.h"
#include "paddle/phi/kernels/send_u_recv_kernel.h"
#include "paddle/phi/kernels/send_ue_recv_grad_kernel.h"
#include "paddle/phi/kernels/send_ue_recv_kernel.h"
#include "paddle/phi/kernels/send_uv_grad_kernel.h"
#include "paddle/phi/kernels/send_uv_kernel.h"

namespace nvgpu {
namespace {

using ops::MessageOp;

ops::Edges edges_of(const Tensor& sources, const Tensor& targets) {
  require(sources.numel() == targets.numel(), "there are ", sources.numel(), " sources and ",
          targets.numel(), " targets");
  return {view(sources).flatten(), view(targets).flatten()};
}

MessageOp message_op(const std::string& name) {
  require(name == "ADD" || name == "MUL", "there is no message_op '", name, "'");
  return name == "ADD" ? MessageOp::kAdd : MessageOp::kMultiply;
}

// The shape of `rows` messages that join rows of `x` and `y`.
Dims joined_shape(const Dims& x, const Dims& y, int64_t rows) {
  require(x.size() == y.size() && !x.empty(), "rows of shapes ", x, " and ", y,
          " cannot be joined");
  return broadcast_shapes(x.with(0, rows), y.with(0, rows));
}

// Without a positive size, there are as many nodes as `x` has rows.
void receive(Call& call, const ops::Messages& messages, const ops::Edges& edges,
             const std::string& reduce_op, const phi::IntArray& size, Tensor* out,
             Tensor* arrivals) {
  const Dims& shape = messages.x.shape;
  const int64_t nodes = size.size() > 0 && size[0] > 0 ? size[0] : shape[0];
  const SegmentPooling kind = pooling_named(reduce_op);
  OptionalView counts;
  if (arrivals && kind == SegmentPooling::kMean) {
    counts = call.allocate(arrivals, {nodes}, DType::kInt32);
  }
  ops::send_and_receive(
      call, messages, edges, kind,
      call.allocate(out, joined_shape(shape, messages.y.value_or(messages.x).shape, nodes)),
      counts);
}

void SendURecv(Call& call, const Tensor& x, const Tensor& sources, const Tensor& targets,
               const std::string& reduce_op, const phi::IntArray& size, Tensor* out,
               Tensor* arrivals) {
  receive(call, {view(x), {}, {}}, edges_of(sources, targets), reduce_op, size, out, arrivals);
}

void SendURecvGrad(Call& call, const Tensor& x, const Tensor& sources, const Tensor& targets,
                   const OptionalTensor& out, const OptionalTensor&, const Tensor& dout,
                   const std::string& reduce_op, Tensor* dx) {
  ops::send_and_receive_grad(call, {view(x), {}, {}}, edges_of(sources, targets),
                             pooling_named(reduce_op), view(out), view(dout),
                             call.allocate(dx, shape_of(x)), {});
}

void SendUERecv(Call& call, const Tensor& x, const Tensor& y, const Tensor& sources,
                const Tensor& targets, const std::string& op, const std::string& reduce_op,
                const phi::IntArray& size, Tensor* out, Tensor* arrivals) {
  require(shape_of(y)[0] == sources.numel(), "y of shape ", shape_of(y),
          " does not have a row for each of ", sources.numel(), " edges");
  receive(call, {view(x), view(y), message_op(op)}, edges_of(sources, targets), reduce_op, size,
          out, arrivals);
}

void SendUERecvGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& sources,
                    const Tensor& targets, const OptionalTensor& out, const OptionalTensor&,
                    const Tensor& dout, const std::string& op, const std::string& reduce_op,
                    Tensor* dx, Tensor* dy) {
  ops::send_and_receive_grad(call, {view(x), view(y), message_op(op)}, edges_of(sources, targets),
                             pooling_named(reduce_op), view(out), view(dout),
                             call.allocate_if_wanted(dx), call.allocate_if_wanted(dy));
}

void SendUV(Call& call, const Tensor& x, const Tensor& y, const Tensor& sources,
            const Tensor& targets, const std::string& op, Tensor* out) {
  ops::send_uv(call, view(x), view(y), edges_of(sources, targets), message_op(op),
               call.allocate(out, joined_shape(shape_of(x), shape_of(y), sources.numel())));
}

void SendUVGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& sources,
                const Tensor& targets, const Tensor& dout, const std::string& op, Tensor* dx,
                Tensor* dy) {
  ops::send_uv_grad(call, view(x), view(y), edges_of(sources, targets), message_op(op), view(dout),
                    call.allocate_if_wanted(dx), call.allocate_if_wanted(dy));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(send_u_recv, SendURecv, kFloats, kIndices) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(send_u_recv_grad, SendURecvGrad, kFloats, kIndices) {}
NVGPU_KERNEL(send_ue_recv, SendUERecv, kFloats, kIndices) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT32);
}
NVGPU_KERNEL(send_ue_recv_grad, SendUERecvGrad, kFloats, kIndices) {}
NVGPU_KERNEL(send_uv, SendUV, kFloats, kIndices) {}
NVGPU_KERNEL(send_uv_grad, SendUVGrad, kFloats, kIndices) {}
