#include "kernels/jit/elementwise.h"

#include <cstring>

#include "headers/dtype_sets.h"
#include "kernels/jit/embedded_headers.h"
#include "kernels/primitives/plans/loop_plan.h"

namespace nvgpu::jit {
namespace {

constexpr int kMaxScalars = 64;

// The start of loop::Arguments. The walks and the scalars follow it.
struct alignas(Walk) ArgumentsHead {
  uint32_t count;
  bool interleaved;
};

std::string includes() {
  std::string text;
  for (const Header& header : embedded_headers()) {
    if (strstr(header.name, "/functors/")) text += describe("#include \"", header.name, "\"\n");
  }
  return text +
         "#include \"kernels/device/early_start.cuh\"\n"
         "#include \"kernels/device/for_each.cuh\"\n"
         "#include \"kernels/device/scalar_constructor.h\"\n";
}

struct Launch {
  const Source& source;
  const Kernel* kernel;
  int lanes;
  size_t operands;
  const std::vector<Scalar>& scalars;
};

void launch_piece(Context& ctx, const LoopPiece& piece, const void* erased) {
  const Launch& launch = *static_cast<const Launch*>(erased);
  const ArgumentsHead head{piece.count, piece.interleaved};
  alignas(
      Walk) char bytes[sizeof head + kMaxOperands * sizeof(Walk) + kMaxScalars * sizeof(Scalar)];
  void* end = mempcpy(bytes, &head, sizeof head);
  end = mempcpy(end, piece.walks, launch.operands * sizeof(Walk));
  std::copy(launch.scalars.begin(), launch.scalars.end(), static_cast<Scalar*>(end));
  void* arguments[] = {bytes};
  const int64_t blocks = ceil_div(piece.count, kBlockSize * launch.lanes);
  const Kernel& kernel = launch.kernel ? *launch.kernel : Kernel::of(launch.source, ctx.device);
  kernel.launch(ctx, {blocks, kBlockSize, 0, /*starts_early=*/true}, arguments);
}

}  // namespace

std::string type_name(DType dtype) {
  require(kAllTypes.contains(dtype), "a generated kernel cannot compute in ", dtype);
  if (dtype == DType::kFloat32) return "float";
  if (dtype == DType::kFloat64) return "double";
  return describe(name_of(dtype), kIntegers.contains(dtype) ? "_t" : "");
}

Elementwise::Elementwise(const std::string& body, const std::vector<DType>& outputs,
                         const std::vector<DType>& inputs, int scalars)
    : dtypes_(outputs), outputs_(outputs.size()), scalars_(scalars) {
  dtypes_.insert(dtypes_.end(), inputs.begin(), inputs.end());
  require(!outputs.empty(), "a generated op needs an output");
  require(dtypes_.size() <= kMaxOperands && scalars_ <= kMaxScalars, "a generated op takes up to ",
          kMaxOperands, " tensors and ", kMaxScalars, " scalars, but got ", dtypes_.size(), " and ",
          scalars);

  LaneChoice choice(kMaxLanes);
  std::string members, parameters, roles;
  for (size_t i = 0; i < dtypes_.size(); ++i) {
    const bool is_output = i < outputs_;
    choice.consider(is_output ? Use::kWrite : Use::kRead, size_of(dtypes_[i]));
    parameters += describe(i ? ", " : "", type_name(compute_dtype(dtypes_[i])),
                           is_output ? describe("& y", i) : describe(" x", i - outputs_));
    roles += describe(", loop::Role<", type_name(dtypes_[i]),
                      is_output ? ", Use::kWrite>" : ", Use::kRead>");
  }
  for (int i = 0; i < scalars; ++i) members += describe("  Scalar s", i, ";\n");
  lanes_ = choice.lanes();

  // An op without members still has a byte, which pads the arguments by a word.
  const size_t size = sizeof(ArgumentsHead) + dtypes_.size() * sizeof(Walk) +
                      (scalars ? scalars * sizeof(Scalar) : alignof(Walk));
  // clang-format off
  source_.text = describe(
      includes(),
      "namespace nvgpu {\n"
      "struct Generated {\n",
      members,
      "  __device__ void operator()(", parameters, ") const {\n",
      body, "\n"
      "  }\n"
      "};\n"
      "using GeneratedLoop = loop::Engine<", lanes_, ", Generated, std::make_index_sequence<",
      dtypes_.size(), ">", roles, ">;\n"
      "static_assert(sizeof(GeneratedLoop::Parameter) == ", size, ");\n"
      "__global__ void __launch_bounds__(kBlockSize)\n"
      "generated_loop(const __grid_constant__ GeneratedLoop::Parameter arguments) {\n"
      "  await_earlier_kernels();\n"
      "  GeneratedLoop::run(arguments);\n"
      "}\n"
      "}\n");
  // clang-format on
  source_.kernel = "nvgpu::generated_loop";
}

void Elementwise::run(Context& ctx, const std::vector<View>& outputs,
                      const std::vector<View>& inputs, const std::vector<Scalar>& scalars,
                      const Kernel* kernel) const {
  require(outputs.size() == outputs_ && outputs_ + inputs.size() == dtypes_.size() &&
              scalars.size() == scalars_,
          "the op was generated for ", outputs_, " outputs, ", dtypes_.size() - outputs_,
          " inputs and ", scalars_, " scalars, but got ", outputs.size(), ", ", inputs.size(),
          " and ", scalars.size());
  LoopOperand operands[kMaxOperands];
  for (size_t i = 0; i < outputs_; ++i) {
    require(outputs[i].shape == outputs[0].shape, "the outputs must share a shape, but have ",
            outputs[0].shape, " and ", outputs[i].shape);
    operands[i] = {&outputs[i], Use::kWrite, dtypes_[i]};
  }
  for (size_t i = outputs_; i < dtypes_.size(); ++i) {
    operands[i] = {&inputs[i - outputs_], Use::kRead, dtypes_[i]};
  }
  const Launch launch{source_, kernel, lanes_, dtypes_.size(), scalars};
  run_loop(ctx, operands, dtypes_.size(), lanes_, launch_piece, &launch);
}

}  // namespace nvgpu::jit
