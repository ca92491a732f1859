#include "backends/gpu/register/cpu_route/exceptions.h"

#include <algorithm>

namespace nvgpu::cpu_route {
namespace {

// clang-format off
constexpr std::string_view kPlumbing[] = {
    // The executor's own.
    "array_length", "assert", "check_model_nan_inf", "data", "fetch", "fetch_array",
    "fetch_barrier", "full_int_array", "seed", "shadow_output", "shape_broadcast",
    // Files.
    "load", "load_combine", "load_sr", "read_file", "save", "save_combine",
    "save_combine_tensor", "save_sr",
    // Memory and its layout.
    "check_memory_continue", "coalesce_tensor", "distributed_fused_lamb_init",
    "onednn_to_paddle_layout", "set", "share_data", "share_data_sr",
    // Other processes.
    "all_gather", "all_reduce", "all_to_all", "barrier", "broadcast", "c_allreduce_max",
    "c_allreduce_min", "c_allreduce_prod", "c_allreduce_sum", "c_broadcast", "c_concat",
    "c_identity", "c_scatter", "c_softmax_with_cross_entropy", "c_softmax_with_cross_entropy_grad",
    "c_split", "global_gather", "global_scatter", "mp_allreduce_sum", "p_recv", "p_recv_array",
    "p_send", "p_send_array", "partial_allgather", "partial_recv", "partial_send", "reduce",
    "reduce_scatter", "sync_calc_stream"};

constexpr std::string_view kNotInFloat32[] = {
    // The result depends on the number format.
    "check_numerics",
    // The float32 kernel would not update the master weights of half parameters.
    "adagrad_dense_param_sparse_grad", "adam_dense_param_sparse_grad",
    "adamw_dense_param_sparse_grad", "dgc_momentum", "lamb_sr", "rmsprop_dense_param_sparse_grad",
    "sgd_dense_param_sparse_grad", "sgd_sparse_param_sparse_grad"};

constexpr std::string_view kGlobalGenerator[] = {"uniform_random_batch_size_like"};
// clang-format on

template <size_t size>
bool contains(const std::string_view (&names)[size], std::string_view name) {
  return std::find(names, names + size, name) != names + size;
}

}  // namespace

bool is_plumbing(std::string_view op) { return contains(kPlumbing, op); }

bool may_widen(std::string_view op) { return !contains(kNotInFloat32, op); }

bool draws_from_global_generator(std::string_view op) { return contains(kGlobalGenerator, op); }

}  // namespace nvgpu::cpu_route
