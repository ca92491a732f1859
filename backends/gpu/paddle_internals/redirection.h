#pragma once

// Paddle's libraries call their own exported functions through the dynamic linker's table, so an
// entry there can be pointed at a function of ours.

#include <string_view>
#include <vector>

namespace nvgpu {

class TableEntry {
 public:
  // `symbol` is the mangled name of a function that `library` calls.
  TableEntry(const char* library, const char* symbol);

  // False if there is no such entry, or it is read-only.
  explicit operator bool() const { return entry_; }

 protected:
  void* function_ = nullptr;
  void** entry_ = nullptr;
};

template <class Function>
class Redirection : public TableEntry {
 public:
  using TableEntry::TableEntry;

  Function* original() const { return reinterpret_cast<Function*>(function_); }
  void point_at(Function* replacement) const { *entry_ = reinterpret_cast<void*>(replacement); }
};

// The writable entries of other libraries' functions whose mangled names start so.
std::vector<void**> imports_starting_with(const char* library, std::string_view start);

}  // namespace nvgpu
