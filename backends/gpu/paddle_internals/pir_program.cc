#include "backends/gpu/paddle_internals/pir_program.h"

#include <unordered_map>

#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/runtime/devices.h"
#include "headers/error.h"
#include "paddle/fluid/pir/dialect/operator/interface/infermeta.h"
#include "paddle/fluid/pir/dialect/operator/interface/op_yaml_info.h"
#include "paddle/fluid/pir/dialect/operator/ir/op_attribute.h"
#include "paddle/fluid/pir/utils/general_functions.h"
#include "paddle/pir/include/core/builder.h"
#include "paddle/pir/include/core/builtin_attribute.h"
#include "paddle/pir/include/core/builtin_op.h"
#include "paddle/pir/include/core/builtin_type.h"
#include "paddle/pir/include/core/dialect.h"
#include "paddle/pir/include/core/op_trait.h"
#include "paddle/pir/include/pass/pass_registry.h"

namespace nvgpu::pir_program {

namespace dialect = paddle::dialect;

class FusedOp : public pir::Op<FusedOp, dialect::OpYamlInfoInterface, dialect::InferMetaInterface> {
 public:
  using Op::Op;
  static const char* name() { return "nvgpu.fused"; }
  static constexpr uint32_t attributes_num = 3;
  static inline const char* attributes_name[] = {"task", "dtype", "place"};
  void VerifySig() {}

  // The last two attributes choose the kernel, whatever the inputs are and wherever they lie.
  static OpInfoTuple GetOpInfo() {
    const char* const list = "pir::VectorType<paddle::dialect::DenseTensorType>";
    return {{dialect::OpInputInfo("inputs", list, false, false, false, false)},
            {dialect::OpAttributeInfo("task", "pir::Int64Attribute", ""),
             dialect::OpAttributeInfo("dtype", "paddle::dialect::DataTypeAttribute", ""),
             dialect::OpAttributeInfo("place", "paddle::dialect::PlaceAttribute", "")},
            {dialect::OpOutputInfo("outputs", list, false, false)},
            dialect::OpRunTimeInfo("", {}, "nvgpu_fused", {"inputs", "task"}, {"dtype"}, {"place"},
                                   {}, {}),
            "nvgpu_fused"};
  }

  // The kernel gives its outputs their shapes.
  static void InferMeta(phi::InferMetaContext*) {}
  static std::vector<pir::Type> InferMeta(const std::vector<pir::Value>&, pir::AttributeMap*) {
    return {};
  }
};

class Dialect : public pir::Dialect {
 public:
  explicit Dialect(pir::IrContext* context);
  static const char* name() { return "nvgpu"; }
};

}  // namespace nvgpu::pir_program

IR_DECLARE_EXPLICIT_TYPE_ID(nvgpu::pir_program::FusedOp)
IR_DEFINE_EXPLICIT_TYPE_ID(nvgpu::pir_program::FusedOp)
IR_DECLARE_EXPLICIT_TYPE_ID(nvgpu::pir_program::Dialect)
IR_DEFINE_EXPLICIT_TYPE_ID(nvgpu::pir_program::Dialect)

namespace nvgpu::pir_program {
namespace {

pir::IrContext* context() { return pir::IrContext::Instance(); }

const std::map<std::string, pir::Type>& element_types() {
  static const std::map<std::string, pir::Type> types{
      {"bool", pir::BoolType::get(context())},
      {"uint8", pir::UInt8Type::get(context())},
      {"int8", pir::Int8Type::get(context())},
      {"int16", pir::Int16Type::get(context())},
      {"int32", pir::Int32Type::get(context())},
      {"int64", pir::Int64Type::get(context())},
      {"float16", pir::Float16Type::get(context())},
      {"bfloat16", pir::BFloat16Type::get(context())},
      {"float32", pir::Float32Type::get(context())},
      {"float64", pir::Float64Type::get(context())}};
  return types;
}

Type plain_type(pir::Type type) {
  const auto tensor = type ? type.dyn_cast<pir::DenseTensorType>() : nullptr;
  if (!tensor || tensor.dims().size() < 0) return {};
  Type plain{"other", common::vectorize(tensor.dims())};
  for (const auto& [name, element] : element_types()) {
    if (element == tensor.dtype()) plain.dtype = name;
  }
  return plain;
}

pir::Type paddle_type(const Type& type) {
  return pir::DenseTensorType::get(context(), element_types().at(type.dtype),
                                   common::make_ddim(type.shape));
}

Attribute plain_attribute(pir::Attribute attribute) {
  if (!attribute) return {};
  if (const auto flag = attribute.dyn_cast<pir::BoolAttribute>()) return flag.data();
  if (const auto whole = attribute.dyn_cast<pir::Int32Attribute>()) return int64_t{whole.data()};
  if (const auto whole = attribute.dyn_cast<pir::Int64Attribute>()) return whole.data();
  if (const auto real = attribute.dyn_cast<pir::FloatAttribute>()) return double{real.data()};
  if (const auto real = attribute.dyn_cast<pir::DoubleAttribute>()) return real.data();
  if (const auto text = attribute.dyn_cast<pir::StrAttribute>()) return text.AsString();
  if (const auto list = attribute.dyn_cast<dialect::IntArrayAttribute>()) {
    return list.data().GetData();
  }
  if (const auto place = attribute.dyn_cast<dialect::PlaceAttribute>()) {
    return std::string(phi::AllocationTypeStr(place.data().GetType()));
  }
  const auto array = attribute.dyn_cast<pir::ArrayAttribute>();
  if (!array) return {};
  std::vector<int64_t> numbers;
  for (const pir::Attribute item : array.AsVector()) {
    const Attribute plain = plain_attribute(item);
    if (!std::holds_alternative<int64_t>(plain)) return {};
    numbers.push_back(std::get<int64_t>(plain));
  }
  return numbers;
}

class Block final : public Program {
 public:
  Block(pir::Block& block, paddle::framework::Scope* scope) : block_(block), scope_(scope) {
    for (const pir::Value argument : block.args()) add(argument);
    for (const auto& [name, argument] : block.kwargs()) add(argument);
    for (pir::Operation& op : block) {
      ops_.push_back(&op);
      for (const pir::Value result : op.results()) add(result);
    }
  }

  std::vector<Op> ops() const override {
    std::vector<Op> all;
    for (pir::Operation* const op : ops_) {
      Op plain{
          op->name(), {}, {}, {}, {}, op->num_regions() > 0, op->HasTrait<pir::SideEffectTrait>()};
      for (const pir::Value input : op->operands_source()) plain.inputs.push_back(number_of(input));
      for (const pir::Value result : op->results()) plain.outputs.push_back(number_of(result));
      collect_captured(*op, plain.captured);
      for (const auto& [name, attribute] : op->attributes()) {
        // These hold users' text, in any encoding.
        if (name == "op_callstack" || name == "struct_name" || name == "message") continue;
        plain.attributes[name] = plain_attribute(attribute);
      }
      all.push_back(std::move(plain));
    }
    return all;
  }

  std::vector<Type> types() const override {
    std::vector<Type> all;
    for (const pir::Value value : values_) all.push_back(plain_type(value.type()));
    return all;
  }

  std::optional<Variables> variables() const override {
    return scope_ ? std::optional(Variables(scope_)) : std::nullopt;
  }

  std::vector<int> insert_fused(int before, const std::vector<int>& inputs, int64_t task,
                                int device, const std::vector<Type>& types) override {
    pir::Builder builder(context(), &block_);
    builder.set_insertion_point(ops_.at(before));
    std::vector<pir::Value> listed;
    for (const int input : inputs) listed.push_back(values_.at(input));
    const pir::AttributeMap attributes{
        {"task", builder.int64_attr(task)},
        {"dtype", dialect::DataTypeAttribute::get(context(), phi::DataType::FLOAT32)},
        {"place", dialect::PlaceAttribute::get(context(), phi::CustomPlace(kDeviceType, device))}};
    const pir::Value list = builder.Build<pir::CombineOp>(listed).out();
    std::vector<pir::Type> members;
    for (const Type& type : types) members.push_back(paddle_type(type));
    pir::Operation* const op =
        builder.Build({list}, attributes, {pir::VectorType::get(context(), members)},
                      context()->GetRegisteredOpInfo(FusedOp::name()));
    std::vector<int> results;
    for (const pir::Value result : builder.Build<pir::SplitOp>(op->result(0)).outputs()) {
      results.push_back(add(result));
    }
    return results;
  }

  void set_input(int op, int position, int value) override {
    ops_.at(op)->operand(position).set_source(values_.at(value));
  }

  void set_dtype(int value, const std::string& dtype) override {
    pir::Value changed = values_.at(value);
    changed.set_type(paddle_type({dtype, plain_type(changed.type()).shape}));
    pir::Operation* const op = changed.defining_op();
    if (op && op->name() == "pd_op.data") {
      const auto named = dtype == "float16" ? phi::DataType::FLOAT16 : phi::DataType::BFLOAT16;
      op->set_attribute("dtype", dialect::DataTypeAttribute::get(context(), named));
    }
  }

  void keep_on_host(int op) override {
    ops_.at(op)->set_attribute("place", dialect::PlaceAttribute::get(context(), phi::CPUPlace()));
  }

  void erase_if_unused(int op) override {
    if (ops_.at(op)->use_empty()) std::exchange(ops_[op], nullptr)->Erase();
  }

  // A list's type repeats those of its members, and a fetch's that of what it fetches.
  void settle_types() {
    for (pir::Operation& op : block_) {
      if (op.name() == "pd_op.fetch") op.result(0).set_type(op.operand_source(0).type());
      if (!op.isa<pir::CombineOp>()) continue;
      std::vector<pir::Type> members;
      for (const pir::Value member : op.operands_source()) members.push_back(member.type());
      op.result(0).set_type(pir::VectorType::get(context(), members));
    }
  }

 private:
  int add(pir::Value value) {
    values_.push_back(value);
    return numbers_[value] = values_.size() - 1;
  }

  int number_of(pir::Value value) const {
    const auto found = value && value.type() ? numbers_.find(value) : numbers_.end();
    return found == numbers_.end() ? -1 : found->second;
  }

  void collect_captured(pir::Operation& outer, std::vector<int>& captured) const {
    for (size_t i = 0; i < outer.num_regions(); ++i) {
      for (pir::Block& block : outer.region(i)) {
        for (pir::Operation& op : block) {
          for (const pir::Value input : op.operands_source()) {
            if (const int number = number_of(input); number >= 0) captured.push_back(number);
          }
          collect_captured(op, captured);
        }
      }
    }
  }

  pir::Block& block_;
  paddle::framework::Scope* scope_;
  std::vector<pir::Operation*> ops_;
  std::vector<pir::Value> values_;
  std::unordered_map<pir::Value, int> numbers_;
};

class Pass final : public pir::Pass {
 public:
  explicit Pass(const std::function<void(Program&)>& compile)
      : pir::Pass(kPassName, /*opt_level=*/0), compile_(compile) {}

  bool CanApplyOn(pir::Operation* op) const override { return op->isa<pir::ModuleOp>(); }

  void Run(pir::Operation* module) override {
    Block block(module->dyn_cast<pir::ModuleOp>().block(),
                Has(kParamScopeAttr) ? pir::GetScopeImpl(this) : nullptr);
    compile_(block);
    block.settle_types();
  }

 private:
  const std::function<void(Program&)>& compile_;
};

// PIR tells kinds apart by the addresses of objects in Paddle's binary, which we must share.
bool shares_type_ids() {
  const Type type{"float16", {-1, 3}};
  const Type again = plain_type(paddle_type(type));
  return again.dtype == type.dtype && again.shape == type.shape &&
         plain_attribute(pir::Int32Attribute::get(context(), 3)) == Attribute(int64_t{3});
}

const Trick trick("pir_program", "lets the compiler read and change Paddle's programs",
                  shares_type_ids);

}  // namespace

Dialect::Dialect(pir::IrContext* context)
    : pir::Dialect(name(), context, pir::TypeId::get<Dialect>()) {
  RegisterOps<FusedOp>();
}

Tensor* Variables::find(const std::string& name) const {
  paddle::framework::Variable* const variable = pir::ScopeFindVar(scope_, name);
  if (!variable || !pir::VarIsType<Tensor>(variable)) return nullptr;
  return pir::VarGetMutable<Tensor>(variable);
}

void register_pass(std::function<void(Program&)> compile) {
  trick.require();
  context()->GetOrRegisterDialect<Dialect>();
  // It may hold Python's objects, which must not be destroyed after Python.
  const auto* const kept = new std::function(std::move(compile));
  pir::PassRegistry::Instance().Insert(kPassName, [kept] { return std::make_unique<Pass>(*kept); });
}

}  // namespace nvgpu::pir_program
