// Paddle's in-place pass spares inputs and parameters, but takes the result of an in-place op on
// one, or of `detach`, for a temporary. So while it runs, all such results count as persistable.

#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/graph_mends.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/pir/include/core/builtin_attribute.h"
#include "paddle/pir/include/core/operation.h"

namespace nvgpu {
namespace {

constexpr char kPersistable[] = "persistable";

const autograd::Override<void(void*, pir::Operation*)> run_pass(
    "_ZTV11InplacePass", "_ZN11InplacePass3RunEPN3pir9OperationE");

// A batch norm updates its statistics, which no later op reads.
bool updates_a_tensor(const pir::Operation& op) {
  const auto is_in_place = op.attribute<pir::BoolAttribute>("is_inplace");
  return is_in_place && is_in_place.data() &&
         op.attribute<pir::StrAttribute>("op_name").AsString() != "pd_op.batch_norm_";
}

void run(void* pass, pir::Operation* program) {
  std::vector<std::pair<pir::Operation*, pir::Attribute>> before;
  program->Walk([&](pir::Operation* op) {
    if (!updates_a_tensor(*op)) return;
    before.emplace_back(op, op->attribute(kPersistable));
    const std::vector<pir::Attribute> all(op->num_results(),
                                          pir::BoolAttribute::get(op->ir_context(), true));
    op->set_attribute(kPersistable, pir::ArrayAttribute::get(op->ir_context(), all));
  });
  run_pass.original()(pass, program);
  for (const auto& [op, attribute] : before) {
    attribute ? op->set_attribute(kPersistable, attribute) : op->erase_attribute(kPersistable);
  }
}

const Trick trick("updated_tensors", "keeps a graph from reusing a tensor that it has updated",
                  [] { return bool(run_pass); });

}  // namespace

void protect_updated_tensors() {
  if (trick.works()) run_pass.point_at(run);
}

}  // namespace nvgpu
