#include "backends/gpu/register/task.h"

#include <mutex>
#include <unordered_map>

namespace nvgpu {
namespace {

std::mutex tasks_mutex;
auto& tasks = *new std::unordered_map<int64_t, const Task*>;
std::atomic<int64_t> next_number{0};

}  // namespace

const Task& Task::numbered(int64_t number) {
  const std::lock_guard lock(tasks_mutex);
  const auto found = tasks.find(number);
  require(found != tasks.end(), "the model that this program was compiled for no longer exists");
  return *found->second;
}

Task::Task() : number(next_number++) {
  const std::lock_guard lock(tasks_mutex);
  tasks[number] = this;
}

Task::~Task() {
  const std::lock_guard lock(tasks_mutex);
  tasks.erase(number);
}

}  // namespace nvgpu
