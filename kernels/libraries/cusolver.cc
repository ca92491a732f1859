#include "kernels/libraries/cusolver.h"

#include <cusolverDn.h>

#include <algorithm>
#include <cfloat>
#include <map>
#include <mutex>
#include <vector>

#include "headers/math/matmul_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/tensor/creation_kernel.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::cusolver {
namespace {

SharedLibrary& solver_library = libraries::cusolver;
SharedLibrary& blas_library = libraries::cublas;

// A batched routine gives each matrix one block, so a few large ones are faster one by one.
constexpr int64_t kMostRowsPerBatchedMatrix = 96;
// The time of the batched LU grows as the cube of the rows, and that of one matrix by itself hardly
// faster than the rows. The two are level for about 7 matrices of 512 rows, or 29 of 1024.
constexpr int64_t kMostElementsPerBatchedLu = 192 * 192, kMostRowsForBatchedLu = 1024;
// The batched eigensolver's workspace is large even for small matrices.
constexpr int64_t kMostEigenproblemsPerCall = 256;
// The error that any SVD may have, in units in the last place of the largest singular value.
constexpr double kRoundingUnits = 4;

void check(cusolverStatus_t status, const char* function) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  fail(kind_of_library_failure(status == CUSOLVER_STATUS_ALLOC_FAILED), function,
       " failed with cuSOLVER's status ", static_cast<int>(status));
}

void check(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(kind_of_library_failure(status == CUBLAS_STATUS_ALLOC_FAILED), function,
       " failed: ", NVGPU_FUNCTION(blas_library, cublasGetStatusString)(status));
}

#define CUSOLVER(name, ...) check(NVGPU_FUNCTION(solver_library, name)(__VA_ARGS__), #name)
#define CUBLAS(name, ...) check(NVGPU_FUNCTION(blas_library, name)(__VA_ARGS__), #name)

char letter_of(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::kComplex64 ? 'C' : 'Z';
  return dtype == DType::kFloat32 ? 'S' : 'D';
}

// The older routines have a name for each dtype. All take their numbers by pointer, so the
// declaration of the float one, `Function`, serves the four.
template <class Function, class... Arguments>
void call_typed(SharedLibrary& library, const char* prefix, DType dtype, const char* routine,
                Arguments... arguments) {
  const std::string name = prefix + (letter_of(dtype) + std::string(routine));
  check(reinterpret_cast<Function*>(library.symbol(name.c_str()))(arguments...), name.c_str());
}

#define CUBLAS_TYPED(routine, dtype, ...) \
  call_typed<decltype(cublasS##routine)>(blas_library, "cublas", dtype, #routine, __VA_ARGS__)

// The device's handles, bound to the op's stream. One thread at a time may use them.
class Handles {
 public:
  explicit Handles(Context& ctx) : stream_(ctx.stream), own_(of(ctx.device)), lock_(own_.mutex) {
    Recording::spoil("it calls cuSOLVER");
  }

  cusolverDnHandle_t solver() {
    if (!own_.solver)
      make_room_for_library(), CUSOLVER(cusolverDnCreate, &own_.solver), await_library_setup();
    CUSOLVER(cusolverDnSetStream, own_.solver, stream_);
    return own_.solver;
  }

  cusolverDnParams_t settings() {
    if (!own_.settings) CUSOLVER(cusolverDnCreateParams, &own_.settings);
    return own_.settings;
  }

  cublasHandle_t blas() {
    if (!own_.blas)
      make_room_for_library(), CUBLAS(cublasCreate_v2, &own_.blas), await_library_setup();
    CUBLAS(cublasSetStream_v2, own_.blas, stream_);
    return own_.blas;
  }

 private:
  struct PerDevice {
    std::mutex mutex;
    cusolverDnHandle_t solver = nullptr;
    cusolverDnParams_t settings = nullptr;
    cublasHandle_t blas = nullptr;
  };

  static PerDevice& of(int device) {
    static std::mutex mutex;
    static auto& devices = *new std::map<int, PerDevice>;
    const std::lock_guard lock(mutex);
    return devices[device];
  }

  cudaStream_t stream_;
  PerDevice& own_;
  std::lock_guard<std::mutex> lock_;
};

// It only grows, so the matrices of a batch share it.
class Workspace {
 public:
  explicit Workspace(Context& ctx) : ctx_(ctx) {}

  void* on_device() {
    if (device_bytes > capacity_) memory_ = ctx_.scratch_bytes(capacity_ = device_bytes);
    return memory_;
  }
  void* on_host() {
    host_.resize(std::max(host_.size(), host_bytes));
    return host_.data();
  }

  size_t device_bytes = 0, host_bytes = 0;

 private:
  Context& ctx_;
  void* memory_ = nullptr;
  size_t capacity_ = 0;
  std::vector<char> host_;
};

#define ASK_FOR(workspace) &workspace.device_bytes, &workspace.host_bytes
#define USING(workspace) \
  workspace.on_device(), workspace.device_bytes, workspace.on_host(), workspace.host_bytes

cudaDataType_t type_of(const View& view) {
  if (is_complex(view.dtype)) return view.dtype == DType::kComplex64 ? CUDA_C_32F : CUDA_C_64F;
  return view.dtype == DType::kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

int as_int(int64_t size) {
  require(size <= INT32_MAX, "a size of ", size, " is more than the library takes");
  return static_cast<int>(size);
}

template <class T = float>
T* item(const View& stack, int64_t position) {
  return stack.select(0, position).as<T>();
}

// The address of each matrix, in device memory.
float** addresses(Context& ctx, const View& stack) {
  const View list = ctx.scratch(DType::kInt64, {stack.shape[0]});
  ops::arange(ctx, reinterpret_cast<int64_t>(stack.data), stack.strides[0] * size_of(stack.dtype),
              list);
  return list.as<float*>();
}

bool suits_batched_routine(const View& a) {
  return a.shape[0] > 1 && a.shape[1] <= kMostRowsPerBatchedMatrix * a.shape[0];
}

void require_convergence(Context& ctx, const View& info) {
  require(ops::integer_range(ctx, info).greatest == 0, "the iteration did not converge");
}

// By polar decomposition, which is several times as fast as QR iteration. It perturbs a matrix
// that is nearly singular, and this returns false if that was by more than rounding does.
bool try_polar_svd(Context& ctx, Workspace& workspace, const View& a, const View& u,
                   const View& values, const View& v, int* info) {
  Handles handles(ctx);
  const int64_t m = a.shape[0], n = a.shape[1];
  const int thin = u.shape[1] == n;
  double perturbation = 0;
  CUSOLVER(cusolverDnXgesvdp_bufferSize, handles.solver(), handles.settings(),
           CUSOLVER_EIG_MODE_VECTOR, thin, m, n, type_of(a), a.data, m, type_of(values),
           values.data, type_of(a), u.data, m, type_of(a), v.data, n, type_of(a),
           ASK_FOR(workspace));
  const cusolverStatus_t status = NVGPU_FUNCTION(solver_library, cusolverDnXgesvdp)(
      handles.solver(), handles.settings(), CUSOLVER_EIG_MODE_VECTOR, thin, m, n, type_of(a),
      a.data, m, type_of(values), values.data, type_of(a), u.data, m, type_of(a), v.data, n,
      type_of(a), USING(workspace), info, &perturbation);
  if (status != CUSOLVER_STATUS_SUCCESS || ctx.download(info) != 0) return false;
  const double largest =
      ctx.download(converted(ctx, values.slice(0, 0, 1), DType::kFloat64).as<double>());
  const double epsilon = values.dtype == DType::kFloat32 ? FLT_EPSILON : DBL_EPSILON;
  return largest > 0 && perturbation <= kRoundingUnits * epsilon * largest;
}

void svd_by_qr_iteration(Context& ctx, Workspace& workspace, const View& a, const View& u,
                         const View& values, void* v_adjoint, int* info) {
  Handles handles(ctx);
  const int64_t m = a.shape[0], n = a.shape[1];
  const signed char job = u.shape[1] == n ? 'S' : 'A';
  CUSOLVER(cusolverDnXgesvd_bufferSize, handles.solver(), handles.settings(), job, job, m, n,
           type_of(a), a.data, m, type_of(values), values.data, type_of(a), u.data, m, type_of(a),
           v_adjoint, n, type_of(a), ASK_FOR(workspace));
  CUSOLVER(cusolverDnXgesvd, handles.solver(), handles.settings(), job, job, m, n, type_of(a),
           a.data, m, type_of(values), values.data, type_of(a), u.data, m, type_of(a), v_adjoint, n,
           type_of(a), USING(workspace), info);
}

}  // namespace

void lu(Context& ctx, const View& a, const OptionalView& pivots, const View& info) {
  Handles handles(ctx);
  const int64_t batch = a.shape[0], m = a.shape[1], n = a.shape[2];
  if (m == n && suits_batched_routine(a) && n <= kMostRowsForBatchedLu &&
      n * n <= kMostElementsPerBatchedLu * batch) {
    return CUBLAS_TYPED(getrfBatched, a.dtype, handles.blas(), as_int(n), addresses(ctx, a), n,
                        pivots ? pivots->as<int>() : nullptr, info.as<int>(), as_int(batch));
  }
  const View wide_pivots = ctx.scratch(DType::kInt64, {batch, std::min(m, n)});
  Workspace workspace(ctx);
  CUSOLVER(cusolverDnXgetrf_bufferSize, handles.solver(), handles.settings(), m, n, type_of(a),
           a.data, m, type_of(a), ASK_FOR(workspace));
  for (int64_t i = 0; i < batch; ++i) {
    CUSOLVER(cusolverDnXgetrf, handles.solver(), handles.settings(), m, n, type_of(a), item(a, i),
             m, pivots ? item<int64_t>(wide_pivots, i) : nullptr, type_of(a), USING(workspace),
             item<int>(info, i));
  }
  if (pivots) copy(ctx, wide_pivots, *pivots);
}

void cholesky(Context& ctx, const View& a, const View& info) {
  Handles handles(ctx);
  const int64_t batch = a.shape[0], n = a.shape[1];
  if (suits_batched_routine(a)) {
    return call_typed<decltype(cusolverDnSpotrfBatched)>(
        solver_library, "cusolverDn", a.dtype, "potrfBatched", handles.solver(),
        CUBLAS_FILL_MODE_LOWER, as_int(n), addresses(ctx, a), n, info.as<int>(), as_int(batch));
  }
  Workspace workspace(ctx);
  CUSOLVER(cusolverDnXpotrf_bufferSize, handles.solver(), handles.settings(),
           CUBLAS_FILL_MODE_LOWER, n, type_of(a), a.data, n, type_of(a), ASK_FOR(workspace));
  for (int64_t i = 0; i < batch; ++i) {
    CUSOLVER(cusolverDnXpotrf, handles.solver(), handles.settings(), CUBLAS_FILL_MODE_LOWER, n,
             type_of(a), item(a, i), n, type_of(a), USING(workspace), item<int>(info, i));
  }
}

void solve_triangular(Context& ctx, const View& a, TriangularForm form, const View& b) {
  Handles handles(ctx);
  const int batch = as_int(b.shape[0]), n = as_int(b.shape[1]), columns = as_int(b.shape[2]);
  const bool row_major = a.strides[1] != 1;
  const auto fill = form.lower != row_major ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  const auto operation = row_major ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto diagonal = form.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  alignas(16) static constexpr float kOne32[] = {1, 0};
  alignas(16) static constexpr double kOne64[] = {1, 0};
  const float* const one =
      real_dtype(b.dtype) == DType::kFloat32 ? kOne32 : reinterpret_cast<const float*>(kOne64);
  if (suits_batched_routine(b)) {
    return CUBLAS_TYPED(trsmBatched, b.dtype, handles.blas(), CUBLAS_SIDE_LEFT, fill, operation,
                        diagonal, n, columns, one, addresses(ctx, a), n, addresses(ctx, b), n,
                        batch);
  }
  for (int i = 0; i < batch; ++i) {
    CUBLAS_TYPED(trsm_v2, b.dtype, handles.blas(), CUBLAS_SIDE_LEFT, fill, operation, diagonal, n,
                 columns, one, item(a, i), n, item(b, i), n);
  }
}

void qr(Context& ctx, const View& a, const View& q) {
  Handles handles(ctx);
  const int64_t batch = a.shape[0];
  const int m = as_int(a.shape[1]), n = as_int(a.shape[2]), k = std::min(m, n);
  const View tau = ctx.scratch(a.dtype, {batch, k});
  int* const info = ctx.scratch_array<int>(1);
  Workspace workspace(ctx);
  CUSOLVER(cusolverDnXgeqrf_bufferSize, handles.solver(), handles.settings(), m, n, type_of(a),
           a.data, m, type_of(a), tau.data, type_of(a), ASK_FOR(workspace));
  for (int64_t i = 0; i < batch; ++i) {
    CUSOLVER(cusolverDnXgeqrf, handles.solver(), handles.settings(), m, n, type_of(a), item(a, i),
             m, type_of(a), item(tau, i), type_of(a), USING(workspace), info);
  }
  if (q.empty()) return;

  const int columns = as_int(q.shape[2]);
  const std::string expand = is_complex(a.dtype) ? "ungqr" : "orgqr";
  copy(ctx, a.slice(2, 0, k), q.slice(2, 0, k));
  fill(ctx, 0, q.slice(2, k, columns - k));
  int count = 0;
  call_typed<decltype(cusolverDnSorgqr_bufferSize)>(
      solver_library, "cusolverDn", a.dtype, (expand + "_bufferSize").c_str(), handles.solver(), m,
      columns, k, item(q, 0), m, item(tau, 0), &count);
  float* const work = ctx.scratch(a.dtype, {count}).as<float>();
  for (int64_t i = 0; i < batch; ++i) {
    call_typed<decltype(cusolverDnSorgqr)>(solver_library, "cusolverDn", a.dtype, expand.c_str(),
                                           handles.solver(), m, columns, k, item(q, i), m,
                                           item(tau, i), work, count, info);
  }
}

void eig(Context& ctx, const View& a, const View& values, const OptionalView& vectors) {
  Handles handles(ctx);
  const int64_t n = a.shape[1];
  const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const View info = ctx.scratch(DType::kInt32, {a.shape[0]});
  Workspace workspace(ctx);
  for (int64_t i = 0; i < a.shape[0]; ++i) {
    void* const right = vectors ? item(*vectors, i) : nullptr;
    CUSOLVER(cusolverDnXgeev_bufferSize, handles.solver(), handles.settings(),
             CUSOLVER_EIG_MODE_NOVECTOR, job, n, type_of(a), item(a, i), n, type_of(values),
             item(values, i), type_of(a), nullptr, n, type_of(a), right, n, type_of(a),
             ASK_FOR(workspace));
    CUSOLVER(cusolverDnXgeev, handles.solver(), handles.settings(), CUSOLVER_EIG_MODE_NOVECTOR, job,
             n, type_of(a), item(a, i), n, type_of(values), item(values, i), type_of(a), nullptr, n,
             type_of(a), right, n, type_of(a), USING(workspace), item<int>(info, i));
    require_convergence(ctx, info.slice(0, i, 1));  // whose wait also frees the host's workspace
  }
}

void eigh(Context& ctx, const View& a, bool vectors, const View& values) {
  Handles handles(ctx);
  const int64_t batch = a.shape[0], n = a.shape[1];
  const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const View info = ctx.scratch(DType::kInt32, {batch});
  const int64_t most = std::clamp<int64_t>(INT32_MAX / (n * n), 1, kMostEigenproblemsPerCall);
  Workspace workspace(ctx);
  for (int64_t first = 0; first < batch; first += most) {
    const int64_t count = std::min(most, batch - first);
    CUSOLVER(cusolverDnXsyevBatched_bufferSize, handles.solver(), handles.settings(), job,
             CUBLAS_FILL_MODE_LOWER, n, type_of(a), item(a, first), n, type_of(values),
             item(values, first), type_of(a), ASK_FOR(workspace), count);
    CUSOLVER(cusolverDnXsyevBatched, handles.solver(), handles.settings(), job,
             CUBLAS_FILL_MODE_LOWER, n, type_of(a), item(a, first), n, type_of(values),
             item(values, first), type_of(a), USING(workspace), item<int>(info, first), count);
  }
  require_convergence(ctx, info);
}

void svd(Context& ctx, const View& a, const View& u, const View& values, const View& v) {
  const int64_t m = a.shape[1], n = a.shape[2];
  const View info = ctx.scratch(DType::kInt32, {a.shape[0]});
  const View spare = ctx.scratch(a.dtype, {n, m}).transpose(0, 1);
  Workspace workspace(ctx);
  for (int64_t i = 0; i < a.shape[0]; ++i) {
    const View matrix = a.select(0, i), left = u.select(0, i), right = v.select(0, i);
    copy(ctx, matrix, spare);
    if (try_polar_svd(ctx, workspace, spare, left, values.select(0, i), right,
                      item<int>(info, i))) {
      continue;
    }
    svd_by_qr_iteration(ctx, workspace, matrix, left, values.select(0, i), spare.data,
                        item<int>(info, i));
    copy(ctx, ops::conjugated(ctx, View::dense(spare.data, a.dtype, {n, n})), right);
  }
  require_convergence(ctx, info);
}

}  // namespace nvgpu::cusolver
