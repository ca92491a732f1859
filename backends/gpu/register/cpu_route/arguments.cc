#include "backends/gpu/register/cpu_route/arguments.h"

#include <algorithm>

#include "backends/gpu/register/cpu_route/sparse_copies.h"

namespace nvgpu::cpu_route {
namespace {

// Moves one argument from the frame to the context.
using Reader = void (*)(CallFrame&, phi::KernelContext&);

void add(phi::KernelContext& to, const phi::TensorBase& input) { to.EmplaceBackInput(&input); }
template <class Input>
void add(phi::KernelContext& to, const paddle::optional<Input>& input) {
  to.EmplaceBackInput(input.get_ptr());
}
template <class Input>
void add(phi::KernelContext& to, const std::vector<const Input*>& inputs) {
  to.EmplaceBackInputs({inputs.begin(), inputs.end()});
}
void add(phi::KernelContext& to, const paddle::optional<Tensors>& inputs) {
  inputs && !inputs->empty() ? add(to, *inputs) : to.EmplaceBackInput(nullptr);
}
void add(phi::KernelContext& to, phi::TensorBase* output) { to.EmplaceBackOutput(output); }
void add(phi::KernelContext& to, const std::vector<Tensor*>& outputs) {
  to.EmplaceBackOutputs({outputs.begin(), outputs.end()});
}

template <class T>
void read_tensor(CallFrame& frame, phi::KernelContext& to) {
  add(to, frame.next<T>());
}

template <class T>
void read_attribute(CallFrame& frame, phi::KernelContext& to) {
  to.EmplaceBackAttr(frame.next<T>());
}

template <class... Types>
Reader reader_among(std::type_index type) {
  Reader found = nullptr;
  ((found = type == typeid(Types) ? read_tensor<Types> : found), ...);
  return found;
}

Reader reader(const phi::TensorArgDef& tensor) {
  return reader_among<Tensor, OptionalTensor, Tensors, paddle::optional<Tensors>,
                      std::vector<const phi::TensorBase*>, Tensor*, std::vector<Tensor*>, Coo, Csr,
                      paddle::optional<Coo>, Coo*, Csr*, Rows, paddle::optional<Rows>,
                      std::vector<const Rows*>, Rows*, Array, std::vector<const Array*>, Array*>(
      tensor.type_index);
}

Reader reader(const phi::AttributeArgDef& attribute) {
  using Type = phi::AttributeType;
  switch (attribute.type_index) {
    case Type::BOOL: return read_attribute<bool>;
    case Type::INT32: return read_attribute<int>;
    case Type::INT64: return read_attribute<int64_t>;
    case Type::FLOAT32: return read_attribute<float>;
    case Type::FLOAT64: return read_attribute<double>;
    case Type::STRING: return read_attribute<std::string>;
    case Type::BOOLS: return read_attribute<std::vector<bool>>;
    case Type::INT32S: return read_attribute<std::vector<int>>;
    case Type::INT64S: return read_attribute<std::vector<int64_t>>;
    case Type::FLOAT32S: return read_attribute<std::vector<float>>;
    case Type::FLOAT64S: return read_attribute<std::vector<double>>;
    case Type::STRINGS: return read_attribute<std::vector<std::string>>;
    case Type::SCALAR: return read_attribute<phi::Scalar>;
    case Type::SCALARS: return read_attribute<std::vector<phi::Scalar>>;
    case Type::INT_ARRAY: return read_attribute<phi::IntArray>;
    case Type::DATA_TYPE: return read_attribute<phi::DataType>;
    case Type::DATA_LAYOUT: return read_attribute<phi::DataLayout>;
    default: return nullptr;
  }
}

// Paddle requires this order of every kernel's parameters.
std::vector<Reader> readers(const phi::KernelArgsDef& signature) {
  std::vector<Reader> all;
  for (const auto& input : signature.input_defs()) all.push_back(reader(input));
  for (const auto& attribute : signature.attribute_defs()) all.push_back(reader(attribute));
  for (const auto& output : signature.output_defs()) all.push_back(reader(output));
  return all;
}

}  // namespace

bool is_readable(const phi::KernelArgsDef& signature) {
  const std::vector<Reader> all = readers(signature);
  return std::count(all.begin(), all.end(), nullptr) == 0;
}

bool has_widenable_tensors(const phi::KernelArgsDef& signature) {
  const auto widens = [](const phi::TensorArgDef& tensor) {
    return reader_among<Tensor, OptionalTensor, Tensors, paddle::optional<Tensors>,
                        std::vector<const phi::TensorBase*>, Tensor*, std::vector<Tensor*>, Rows,
                        paddle::optional<Rows>, std::vector<const Rows*>, Rows*>(
               tensor.type_index) != nullptr;
  };
  return std::all_of(signature.input_defs().begin(), signature.input_defs().end(), widens) &&
         std::all_of(signature.output_defs().begin(), signature.output_defs().end(), widens);
}

phi::KernelContext read_arguments(const phi::KernelArgsDef& signature, CallFrame& frame) {
  phi::KernelContext arguments(frame.next<phi::DeviceContext*>());
  for (const Reader read : readers(signature)) read(frame, arguments);
  return arguments;
}

}  // namespace nvgpu::cpu_route
