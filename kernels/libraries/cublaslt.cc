#include "kernels/libraries/cublaslt.h"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "headers/flags.h"
#include "kernels/libraries/plan_cache.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::cublaslt {
namespace {

SharedLibrary& library = libraries::cublaslt;

#define CUBLASLT(name, ...) check(NVGPU_FUNCTION(library, name)(__VA_ARGS__), #name)

// What NVIDIA recommends for Hopper. Only what the chosen kernel needs is allocated.
constexpr uint64_t kMostWorkspaceBytes = 32 << 20;
// Per thread. A model with changing shapes makes new plans for ever.
constexpr size_t kMostPlans = 4096;
// No kernel gains from more, and each distinct value makes another plan.
constexpr uintptr_t kMostAlignment = 16;

void check(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(kind_of_library_failure(status == CUBLAS_STATUS_ALLOC_FAILED), function,
       " failed: ", NVGPU_FUNCTION(library, cublasLtGetStatusString)(status));
}

cublasLtHandle_t handle_of(int device) {
  static std::mutex mutex;
  static auto& handles = *new std::map<int, cublasLtHandle_t>;
  const std::lock_guard lock(mutex);
  cublasLtHandle_t& handle = handles[device];
  if (!handle) make_room_for_library(), CUBLASLT(cublasLtCreate, &handle), await_library_setup();
  return handle;
}

// Paddle's flag and default. Its CPU build lacks the flag, so only the variable can set it.
bool tf32_allowed() { return environment_flag("FLAGS_cublas_allow_tf32", false); }

cudaDataType_t cuda_dtype(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return CUDA_R_16F;
    case DType::kBFloat16: return CUDA_R_16BF;
    case DType::kFloat32: return CUDA_R_32F;
    case DType::kFloat64: return CUDA_R_64F;
    case DType::kFloat8E4M3: return CUDA_R_8F_E4M3;
    case DType::kComplex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

cublasComputeType_t compute_type(DType dtype, bool uses_tf32) {
  if (real_dtype(dtype) == DType::kFloat64) return CUBLAS_COMPUTE_64F;
  return uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

bool is_row_major(const View& view) {
  const int row = view.rank() - 2, column = row + 1;
  return (view.shape[column] == 1 || view.strides[column] == 1) &&
         (view.shape[row] == 1 || view.strides[row] >= view.shape[column]);
}

// A view as the column-major matrix that lies in its memory: for a row-major one, its transpose.
struct Matrix {
  int64_t transposed, rows, columns, leading, batch_stride, alignment;

  explicit Matrix(const View& view) : transposed(!is_row_major(view)) {
    const int inner = transposed ? 1 : 2, outer = 3 - inner;
    rows = view.shape[inner];
    columns = view.shape[outer];
    leading = columns > 1 ? view.strides[outer] : rows;
    batch_stride = view.shape[0] > 1 ? view.strides[0] : 0;
    const uintptr_t addresses = reinterpret_cast<uintptr_t>(view.data) |
                                (leading | batch_stride) * size_of(view.dtype) | kMostAlignment;
    alignment = addresses & -addresses;  // the lowest bit that is set
  }
};

// cuBLAS is column-major, so it computes out' = b' a'.
struct Problem {
  int64_t device, dtype, out_dtype, batches, epilogue, uses_tf32;
  Matrix first, second, out;

  // Every field has 64 bits, so there is no padding to compare.
  bool operator<(const Problem& other) const { return std::memcmp(this, &other, sizeof other) < 0; }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

Owned<cublasLtMatrixLayout_t> make_layout(const Matrix& matrix, DType dtype, int32_t batches) {
  cublasLtMatrixLayout_t layout;
  CUBLASLT(cublasLtMatrixLayoutCreate, &layout, cuda_dtype(dtype), matrix.rows, matrix.columns,
           matrix.leading);
  Owned<cublasLtMatrixLayout_t> owned(layout, NVGPU_FUNCTION(library, cublasLtMatrixLayoutDestroy));
  CUBLASLT(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches,
           sizeof batches);
  CUBLASLT(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
           &matrix.batch_stride, sizeof matrix.batch_stride);
  return owned;
}

cublasLtEpilogue_t epilogue_for(const GemmOptions& options) {
  if (options.rectify) return options.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return options.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

// A relu must keep a NaN, which cuBLAS does not promise. Over 13,000 half-precision problems on
// Hopper this family of kernels always did, and those for unaligned matrices mostly did not.
bool relu_keeps_nan(const Problem& problem, const cublasLtMatmulAlgo_t& algorithm) {
  constexpr int32_t kHoppersOwnFamily = 66;
  int32_t family = 0;
  size_t written;
  CUBLASLT(cublasLtMatmulAlgoConfigGetAttribute, &algorithm, CUBLASLT_ALGO_CONFIG_ID, &family,
           sizeof family, &written);
  return architecture_of(problem.device) == kHopper && family == kHoppersOwnFamily;
}

struct Operands {
  const void *first, *second, *bias;
  void *out, *workspace;
  double factor;
  bool accumulates;
};

class Plan {
 public:
  Plan(const Problem& problem, const void* bias)
      : dtype_(static_cast<DType>(problem.dtype)),
        handle_(handle_of(problem.device)),
        operation_(nullptr, NVGPU_FUNCTION(library, cublasLtMatmulDescDestroy)),
        first_(make_layout(problem.first, dtype_, problem.batches)),
        second_(make_layout(problem.second, dtype_, problem.batches)),
        out_(make_layout(problem.out, static_cast<DType>(problem.out_dtype), problem.batches)) {
    cublasLtMatmulDesc_t operation;
    CUBLASLT(cublasLtMatmulDescCreate, &operation, compute_type(dtype_, problem.uses_tf32),
             cuda_dtype(compute_dtype(static_cast<DType>(problem.out_dtype))));
    operation_.reset(operation);
    set(CUBLASLT_MATMUL_DESC_TRANSA, problem.first.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, problem.second.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, static_cast<cublasLtEpilogue_t>(problem.epilogue));
    if (bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    choose_kernel(problem);
    const bool rectifies = problem.epilogue & CUBLASLT_EPILOGUE_RELU;
    if (found_ && rectifies && !relu_keeps_nan(problem, choice_.algo)) found_ = 0;
  }

  explicit operator bool() const { return found_ != 0; }
  size_t workspace_bytes() const { return choice_.workspaceSize; }

  cublasStatus_t run(cudaStream_t stream, const Operands& on) {
    if (on.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, on.bias);
    // Each pair is a real or a complex number.
    const float singles[2][2] = {{float(on.factor), 0}, {on.accumulates ? 1.0f : 0, 0}};
    const double doubles[2][2] = {{on.factor, 0}, {on.accumulates ? 1.0 : 0, 0}};
    const auto factor = [&](int i) -> const void* {
      if (real_dtype(dtype_) == DType::kFloat64) return doubles[i];
      return singles[i];
    };
    return NVGPU_FUNCTION(library, cublasLtMatmul)(
        handle_, operation_.get(), factor(0), on.first, first_.get(), on.second, second_.get(),
        factor(1), on.out, out_.get(), on.out, out_.get(), &choice_.algo, on.workspace,
        choice_.workspaceSize, stream);
  }

  // Without accumulating, and with it. A kernel may turn out to refuse either.
  bool has_run[2] = {};

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    CUBLASLT(cublasLtMatmulDescSetAttribute, operation_.get(), attribute, &value, sizeof value);
  }

  void choose_kernel(const Problem& problem) {
    cublasLtMatmulPreference_t preference;
    CUBLASLT(cublasLtMatmulPreferenceCreate, &preference);
    const Owned<cublasLtMatmulPreference_t> owned(
        preference, NVGPU_FUNCTION(library, cublasLtMatmulPreferenceDestroy));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      CUBLASLT(cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t(problem.first.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, uint32_t(problem.second.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t(problem.out.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t(problem.out.alignment));
    // The other schemes round the partial sums of a split product to the output's type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    const cublasStatus_t status = NVGPU_FUNCTION(library, cublasLtMatmulAlgoGetHeuristic)(
        handle_, operation_.get(), first_.get(), second_.get(), out_.get(), out_.get(), preference,
        1, &choice_, &found_);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) found_ = 0;
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "cublasLtMatmulAlgoGetHeuristic");
  }

  DType dtype_;
  cublasLtHandle_t handle_;
  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> first_, second_, out_;
  cublasLtMatmulHeuristicResult_t choice_{};
  int found_ = 0;
};

}  // namespace

bool is_matrix(const View& view) {
  return is_row_major(view) || is_row_major(view.transpose(view.rank() - 2, view.rank() - 1));
}

bool try_gemm(Context& ctx, const View& a, const View& b, const View& out,
              const GemmOptions& options) {
  const bool uses_tf32 = a.dtype == DType::kFloat32 && (options.allow_tf32 || tf32_allowed());
  const Problem problem{ctx.device,
                        static_cast<int64_t>(a.dtype),
                        static_cast<int64_t>(out.dtype),
                        out.shape[0],
                        epilogue_for(options),
                        uses_tf32,
                        Matrix(b),
                        Matrix(a),
                        Matrix(out)};
  for (const Matrix& matrix : {problem.first, problem.second, problem.out}) {
    if (std::max({matrix.rows, matrix.columns, matrix.leading}) > INT32_MAX) return false;
  }
  const void* const bias = options.bias ? options.bias->data : nullptr;
  if (bias && (is_complex(out.dtype) || !options.bias->is_dense() ||
               reinterpret_cast<uintptr_t>(bias) % kMostAlignment != 0)) {
    return false;
  }

  // A plan holds the bias's address, so threads cannot share one.
  thread_local PlanCache<std::shared_ptr<Plan>, kMostPlans, Problem> plans;
  const std::shared_ptr<Plan> plan = plans.get(problem, [&] {
    const auto made = std::make_shared<Plan>(problem, bias);
    return *made ? made : nullptr;
  });
  if (!plan) return false;
  void* const workspace = ctx.scratch_bytes(plan->workspace_bytes());
  const Operands operands{
      b.data, a.data, bias, out.data, workspace, options.factor, options.accumulate};
  if (bool& has_run = plan->has_run[options.accumulate]; has_run) {
    launch_queue::run_or_push(ctx, [plan, operands, stream = ctx.stream] {
      check(plan->run(stream, operands), "cublasLtMatmul");
    });
  } else {
    const cublasStatus_t status = plan->run(ctx.stream, operands);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, "cublasLtMatmul");
    has_run = true;
  }
  Recording::add_library_call(
      ctx, [&] { check(plan->run(ctx.stream, operands), "cublasLtMatmul"); }, {});
  return true;
}

}  // namespace nvgpu::cublaslt
