#include "backends/gpu/paddle_internals/pir_fingerprint.h"

#include <string_view>
#include <unordered_map>

#include "paddle/pir/include/core/program.h"

namespace nvgpu::pir_program {
namespace {

// PIR keeps one object for each kind of op, type and attribute, so an address stands for its value.
class Words {
 public:
  void add(const pir::Block& block) {
    add(block.args_size());
    for (const pir::Value argument : block.args()) define(argument);
    for (const auto& [name, argument] : block.kwargs()) add(name), define(argument);
    add(block.size());
    for (const pir::Operation& op : block) add(op);
  }

  size_t hash() const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(size_t)});
  }

 private:
  void add(size_t word) { words_.push_back(word); }
  void add(const void* address) { add(reinterpret_cast<size_t>(address)); }
  void add(const std::string& text) { add(std::hash<std::string>()(text)); }

  void add(const pir::Operation& op) {
    add(static_cast<void*>(op.info()));
    add(op.num_operands());
    for (uint32_t i = 0; i < op.num_operands(); ++i) add(numbers_[op.operand_source(i)]);
    add(op.attributes().size());
    for (const auto& [name, attribute] : op.attributes()) {
      // Programs that were built alike share an executor, wherever they were built.
      if (name != "op_callstack") add(name), add(attribute.storage());
    }
    add(op.num_results());
    for (uint32_t i = 0; i < op.num_results(); ++i) define(op.result(i));
    for (size_t i = 0; i < op.num_regions(); ++i) {
      add(op.region(i).size());
      for (const pir::Block& block : op.region(i)) add(block);
    }
  }

  void define(pir::Value value) {
    numbers_[value] = words_.size();
    add(value.type().storage());
  }

  std::vector<size_t> words_;
  // 0 for an operand that is absent.
  std::unordered_map<pir::Value, size_t> numbers_;
};

}  // namespace

size_t fingerprint(const pir::Program& program) {
  Words words;
  words.add(*program.block());
  return words.hash();
}

}  // namespace nvgpu::pir_program
