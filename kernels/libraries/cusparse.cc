#include "kernels/libraries/cusparse.h"

#include <cusparse.h>

#include <map>
#include <memory>
#include <mutex>

#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::cusparse {
namespace {

void check(cusparseStatus_t status, const char* function) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  fail(kind_of_library_failure(status == CUSPARSE_STATUS_ALLOC_FAILED), function,
       " failed: ", NVGPU_FUNCTION(libraries::cusparse, cusparseGetErrorString)(status));
}

#define CUSPARSE(name, ...) check(NVGPU_FUNCTION(libraries::cusparse, name)(__VA_ARGS__), #name)

cudaDataType_t type_of(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::kComplex64 ? CUDA_C_32F : CUDA_C_64F;
  return dtype == DType::kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

auto dense_matrix(const View& x) {
  cusparseDnMatDescr_t matrix;
  CUSPARSE(cusparseCreateDnMat, &matrix, x.shape[0], x.shape[1], x.shape[1], x.data,
           type_of(x.dtype), CUSPARSE_ORDER_ROW);
  return std::shared_ptr<cusparseDnMatDescr>(
      matrix, NVGPU_FUNCTION(libraries::cusparse, cusparseDestroyDnMat));
}

auto dense_vector(const View& x) {
  cusparseDnVecDescr_t vector;
  CUSPARSE(cusparseCreateDnVec, &vector, x.numel(), x.data, type_of(x.dtype));
  return std::shared_ptr<cusparseDnVecDescr>(
      vector, NVGPU_FUNCTION(libraries::cusparse, cusparseDestroyDnVec));
}

}  // namespace

void product(Context& ctx, const View& starts, const View& columns, const View& values,
             const View& x, const View& out) {
  static std::mutex mutex;
  static auto& handles = *new std::map<int, cusparseHandle_t>;
  const std::lock_guard lock(mutex);
  Recording::spoil("it calls cuSPARSE");
  cusparseHandle_t& handle = handles[ctx.device];
  if (!handle) make_room_for_library(), CUSPARSE(cusparseCreate, &handle), await_library_setup();
  CUSPARSE(cusparseSetStream, handle, ctx.stream);

  const cudaDataType_t type = type_of(x.dtype);
  cusparseSpMatDescr_t a;
  CUSPARSE(cusparseCreateCsr, &a, out.shape[0], x.shape[0], values.numel(), starts.data,
           columns.data, values.data, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_64I,
           CUSPARSE_INDEX_BASE_ZERO, type);
  const std::shared_ptr<cusparseSpMatDescr> owner(
      a, NVGPU_FUNCTION(libraries::cusparse, cusparseDestroySpMat));
  alignas(16) static constexpr float kNarrowOne[] = {1, 0};
  alignas(16) static constexpr double kWideOne[] = {1, 0}, kZero[] = {0, 0};
  const void* const one =
      real_dtype(x.dtype) == DType::kFloat32 ? static_cast<const void*>(kNarrowOne) : kWideOne;
  constexpr auto kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes = 0;
  if (x.shape[1] == 1) {
    const auto in = dense_vector(x), result = dense_vector(out);
    CUSPARSE(cusparseSpMV_bufferSize, handle, kAsItIs, one, a, in.get(), kZero, result.get(), type,
             CUSPARSE_SPMV_CSR_ALG2, &bytes);
    CUSPARSE(cusparseSpMV, handle, kAsItIs, one, a, in.get(), kZero, result.get(), type,
             CUSPARSE_SPMV_CSR_ALG2, ctx.scratch_bytes(bytes));
    return;
  }
  const auto in = dense_matrix(x), result = dense_matrix(out);
  CUSPARSE(cusparseSpMM_bufferSize, handle, kAsItIs, kAsItIs, one, a, in.get(), kZero, result.get(),
           type, CUSPARSE_SPMM_CSR_ALG2, &bytes);
  CUSPARSE(cusparseSpMM, handle, kAsItIs, kAsItIs, one, a, in.get(), kZero, result.get(), type,
           CUSPARSE_SPMM_CSR_ALG2, ctx.scratch_bytes(bytes));
}

}  // namespace nvgpu::cusparse
