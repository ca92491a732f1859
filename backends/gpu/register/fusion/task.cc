#include "backends/gpu/register/fusion/task.h"

#include <mutex>
#include <unordered_map>

#include "backends/gpu/register/kernel.h"

namespace phi {
template <class Context>
void NvgpuFusedKernel(const Context&, const nvgpu::Tensors& inputs, int64_t task,
                      std::vector<DenseTensor*> outputs);
}

namespace nvgpu {
namespace {

std::mutex tasks_mutex;
auto& tasks = *new std::unordered_map<int64_t, const Task*>;
std::atomic<int64_t> next_number{0};

const Task& task_numbered(int64_t number) {
  const std::lock_guard lock(tasks_mutex);
  const auto found = tasks.find(number);
  require(found != tasks.end(), "the model that this program was compiled for no longer exists");
  return *found->second;
}

void NvgpuFused(Call& call, const Tensors& inputs, int64_t number, Task::Targets outputs) {
  task_numbered(number).run(call, views(inputs), outputs);
}

}  // namespace

Task::Task() : number(next_number++) {
  const std::lock_guard lock(tasks_mutex);
  tasks[number] = this;
}

Task::~Task() {
  const std::lock_guard lock(tasks_mutex);
  tasks.erase(number);
}

}  // namespace nvgpu

NVGPU_VIEW_KERNEL(nvgpu_fused, NvgpuFused, DType::kFloat32) {
  kernel->InputAt(0).SetDataType(phi::DataType::UNDEFINED);
  output_dtype_varies(kernel);
}
