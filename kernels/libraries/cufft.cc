#include "kernels/libraries/cufft.h"

#include <cufftXt.h>

#include <memory>
#include <mutex>
#include <set>

#include "kernels/libraries/plan_cache.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::cufft {
namespace {

SharedLibrary& library = libraries::cufft;

#define CUFFT(name, ...) check(NVGPU_FUNCTION(library, name)(__VA_ARGS__), #name)

// Each holds its twiddle factors in device memory, and signals of changing length never repeat.
constexpr size_t kMostPlans = 256;

void check(cufftResult status, const char* function) {
  if (status == CUFFT_SUCCESS) return;
  fail(kind_of_library_failure(status == CUFFT_ALLOC_FAILED), function, " failed with cufftResult ",
       static_cast<int>(status));
}

// The library's account of strides: each signal is a corner of a larger dense array, whose
// elements are `stride` apart.
struct Layout {
  long long embedding[kMostFourierAxes] = {}, stride = 1, distance = 0;
};

std::optional<Layout> layout_of(const View& view) {
  Layout layout;
  const int last = view.rank() - 1;
  if (view.shape[last] > 1) layout.stride = view.strides[last];
  if (layout.stride <= 0) return std::nullopt;
  int64_t step = layout.stride;
  for (int axis = last; axis >= 1; --axis) {
    const bool steps_outside = axis > 1 && view.shape[axis - 1] > 1;
    const int64_t outer = steps_outside ? view.strides[axis - 1] : step * view.shape[axis];
    if (outer % step != 0 || outer / step < view.shape[axis]) return std::nullopt;
    layout.embedding[axis - 1] = outer / step;
    step = outer;
  }
  layout.distance = view.shape[0] > 1 ? view.strides[0] : step;
  const bool interleaved = layout.distance > 0 && layout.distance * view.shape[0] <= layout.stride;
  if (layout.distance < step && !interleaved) return std::nullopt;
  return layout;
}

const Dims& signal_shape(const View& in, const View& out) {
  return is_complex(in.dtype) ? out.shape : in.shape;
}

cufftType transform_type(const View& in, const View& out) {
  const bool wide = real_dtype(in.dtype) == DType::kFloat64;
  if (!is_complex(in.dtype)) return wide ? CUFFT_D2Z : CUFFT_R2C;
  if (!is_complex(out.dtype)) return wide ? CUFFT_Z2D : CUFFT_C2R;
  return wide ? CUFFT_Z2Z : CUFFT_C2C;
}

struct Plan {
  Plan() { CUFFT(cufftCreate, &handle); }
  Plan(const Plan&) = delete;
  ~Plan() { NVGPU_FUNCTION(library, cufftDestroy)(handle); }

  cufftHandle handle;
  size_t workspace_bytes = 0;
};

// Null if the library refuses.
std::shared_ptr<Plan> make_plan(const View& in, const View& out) {
  const Dims& shape = signal_shape(in, out);
  std::vector<long long> sizes(shape.begin() + 1, shape.end());
  Layout from = *layout_of(in), to = *layout_of(out);
  const bool dense = in.is_dense() && out.is_dense();
  auto plan = std::make_shared<Plan>();
  CUFFT(cufftSetAutoAllocation, plan->handle, 0);  // the workspace comes from Paddle's allocator
  const cufftResult status = NVGPU_FUNCTION(library, cufftMakePlanMany64)(
      plan->handle, static_cast<int>(sizes.size()), sizes.data(), dense ? nullptr : from.embedding,
      from.stride, from.distance, dense ? nullptr : to.embedding, to.stride, to.distance,
      transform_type(in, out), shape[0], &plan->workspace_bytes);
  if (status == CUFFT_INVALID_SIZE || status == CUFFT_NOT_SUPPORTED) return nullptr;
  check(status, "cufftMakePlanMany64");
  await_library_setup();
  return plan;
}

std::shared_ptr<Plan> plan_for(int device, const View& in, const View& out) {
  PlanKey key{device, transform_type(in, out)};
  for (const Dims* part : {&signal_shape(in, out), &in.strides, &out.strides}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  auto& plans = PlanCache<std::shared_ptr<Plan>, kMostPlans>::of(&library);
  return plans.get(key, [&] { return make_plan(in, out); });
}

}  // namespace

bool can_address(const View& view) {
  // Real data must be aligned as complex data is.
  return view.is_aligned_to(2 * size_of(real_dtype(view.dtype))) && layout_of(view);
}

bool try_transform(Context& ctx, const View& in, FourierSign sign, const View& out) {
  static std::mutex mutex;  // a plan holds its stream and workspace between these calls
  const std::lock_guard lock(mutex);
  const std::shared_ptr<Plan> plan = plan_for(ctx.device, in, out);
  if (!plan) return false;
  // A CUDA graph reads the plan's memory on each replay, long after the cache has let go of it.
  static auto& in_graphs = *new std::set<std::shared_ptr<Plan>>;
  Recording::spoil("it calls cuFFT");
  if (Capture::of(ctx.stream)) in_graphs.insert(plan);
  CUFFT(cufftSetStream, plan->handle, ctx.stream);
  if (plan->workspace_bytes > 0) {
    CUFFT(cufftSetWorkArea, plan->handle, ctx.scratch_bytes(plan->workspace_bytes));
  }
  CUFFT(cufftXtExec, plan->handle, in.data, out.data,
        sign == FourierSign::kMinus ? CUFFT_FORWARD : CUFFT_INVERSE);
  return true;
}

}  // namespace nvgpu::cufft
