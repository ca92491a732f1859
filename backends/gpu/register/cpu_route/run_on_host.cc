#include "backends/gpu/register/cpu_route/run_on_host.h"

#include "backends/gpu/register/cpu_route/exceptions.h"
#include "backends/gpu/register/cpu_route/sparse_copies.h"
#include "backends/gpu/register/kernel.h"
#include "backends/gpu/runtime/index_faults.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/phi/backends/context_pool.h"

namespace nvgpu::cpu_route {
namespace {

// A host generator whose numbers follow from the state of the device's, so that paddle.seed and
// set_rng_state replay them.
class DerivedGenerator {
 public:
  explicit DerivedGenerator(phi::Generator& device)
      : device_(device), host_(seed_from(device)), unused_(*host_.GetCPUEngine()) {}

  phi::Generator* get() { return &host_; }

  // An op that drew nothing must not change what later ops draw.
  void advance_device_if_used() {
    if (*host_.GetCPUEngine() != unused_) device_.IncrementOffset(1);
  }

 private:
  static uint64_t seed_from(phi::Generator& device) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // keeps nearby seeds' streams apart
    const phi::Generator::GeneratorState state = device.GetState();
    return state.seed + kGoldenRatio * state.offset;
  }

  phi::Generator& device_;
  phi::Generator host_;
  const std::mt19937_64 unused_;
};

// Puts a generator in the place of the process's CPU generator, for one scope.
class GlobalGeneratorScope {
 public:
  explicit GlobalGeneratorScope(phi::Generator& generator) : generator_(generator) { exchange(); }
  ~GlobalGeneratorScope() { exchange(); }

 private:
  void exchange() {
    std::swap(*generator_.GetCPUEngine(), *phi::DefaultCPUGenerator()->GetCPUEngine());
  }

  phi::Generator& generator_;
};

// Paddle's own is shared between threads, so it cannot be lent a generator.
phi::CPUContext host_context(phi::Generator* generator) {
  const phi::DeviceContext& shared = *phi::DeviceContextPool::Instance().Get(phi::CPUPlace());
  phi::CPUContext context;
  context.SetAllocator(&shared.GetAllocator());
  context.SetHostAllocator(&shared.GetHostAllocator());
  context.SetZeroAllocator(&shared.GetZeroAllocator());
  context.SetHostZeroAllocator(&shared.GetHostZeroAllocator());
  context.SetGenerator(generator);
  context.SetHostGenerator(generator);
  return context;
}

int device_of_inputs(const phi::KernelContext& arguments) {
  int device = -1;
  for (size_t i = 0; i < arguments.InputsSize(); ++i) {
    note_device(device, values_of(arguments.MutableInputAt(i)));
  }
  return device;
}

phi::Attribute widened(const phi::Attribute& attribute) {
  const auto* const dtype = paddle::get_if<phi::DataType>(&attribute);
  return dtype && is_half(*dtype) ? phi::DataType::FLOAT32 : attribute;
}

}  // namespace

void run_on_host(const char* op, const phi::Kernel& cpu_kernel, bool widens,
                 phi::KernelContext& arguments) {
  Call call(arguments.GetDeviceContext<phi::CustomContext>(), op, device_of_inputs(arguments));
  refuse_capture(call.stream, "it runs on the CPU");
  DerivedGenerator generator(*call.paddle().GetGenerator());
  phi::CPUContext host = host_context(generator.get());
  HostCopies dense_copies(call, host, widens);
  SparseCopies copies(dense_copies);

  phi::KernelContext on_host(&host);
  const phi::KernelArgsDef& signature = cpu_kernel.args_def();
  for (size_t i = 0; i < signature.input_defs().size(); ++i) {
    paddle::small_vector<const phi::TensorBase*> inputs;
    const auto [first, last] = arguments.InputRangeAt(i);
    for (int at = first; at < last; ++at) {
      inputs.push_back(copies.input(arguments.MutableInputAt(at)));
    }
    on_host.EmplaceBackInputs(std::move(inputs));
  }
  for (size_t i = 0; i < arguments.AttrsSize(); ++i) {
    on_host.EmplaceBackAttr(widens ? widened(arguments.AttrAt(i)) : arguments.AttrAt(i));
  }
  for (size_t i = 0; i < signature.output_defs().size(); ++i) {
    paddle::small_vector<phi::TensorBase*> outputs;
    const auto [first, last] = arguments.OutputRangeAt(i);
    for (int at = first; at < last; ++at) {
      outputs.push_back(copies.output(arguments.MutableOutputAt(at)));
    }
    on_host.EmplaceBackOutputs(std::move(outputs));
  }

  raise_index_fault(call.device);  // an earlier op's, whose result may be among the copies
  if (draws_from_global_generator(op)) {
    const GlobalGeneratorScope scope(*generator.get());
    cpu_kernel(&on_host);
  } else {
    cpu_kernel(&on_host);
  }
  generator.advance_device_if_used();
  copies.write_back();
  call.finish();
}

}  // namespace nvgpu::cpu_route
