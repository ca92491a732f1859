// Some ops, such as `index_select` and the gradient of `index_put`, forbid any change to their
// indices, so that these keep their dtype. That also leaves them on their place, and the CPU's
// kernel would read the device's memory. The two functions that prepare inputs are redirected, to
// allow a change of place. A kernel that reads an input wherever it lies has declared so.

#include "backends/gpu/paddle_internals/indices_elsewhere.h"

#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/phi/api/include/tensor.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu {
namespace {

// Paddle ships no header for this.
struct Changes {
  bool none, of_dtype, of_place, of_layout;
};
constexpr Changes kOfPlaceOnly{false, false, true, false};

template <class Prepared, class Input>
using Preparer =
    Redirection<Prepared(const Input&, const phi::TensorArgDef&, const Changes&, bool takes_views)>;
using List = std::vector<paddle::Tensor>;

const Preparer<std::shared_ptr<phi::DenseTensor>, paddle::Tensor> prepare_one(
    "libphi_core.so",
    "_ZN6paddle12experimental11PrepareDataERKNS_6TensorERKN3phi12TensorArgDefERKNS0_"
    "13TransformFlagEb");
const Preparer<std::unique_ptr<std::vector<phi::DenseTensor>>, List> prepare_list(
    "libphi_core.so",
    "_ZN6paddle12experimental11PrepareDataERKSt6vectorINS_6TensorESaIS2_EERKN3phi12TensorArgDefERKN"
    "S0_13TransformFlagEb");

template <auto& preparer, class Input>
auto prepare(const Input& input, const phi::TensorArgDef& wanted, const Changes& allowed,
             bool takes_views) {
  const bool must_move = allowed.none && wanted.backend != phi::Backend::ALL_BACKEND;
  return preparer.original()(input, wanted, must_move ? kOfPlaceOnly : allowed, takes_views);
}

const Trick trick("indices_elsewhere", "lets an op's indices lie on another place than its data",
                  [] { return prepare_one && prepare_list; });

}  // namespace

void bring_indices_along() {
  if (!trick.works()) return;
  prepare_one.point_at(prepare<prepare_one, paddle::Tensor>);
  prepare_list.point_at(prepare<prepare_list, List>);
}

}  // namespace nvgpu
