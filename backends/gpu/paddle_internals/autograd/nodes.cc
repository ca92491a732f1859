#include "backends/gpu/paddle_internals/autograd/nodes.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace nvgpu::autograd {
namespace {

// The two words that head a node's table, and its six functions.
constexpr int kTableSize = 8;

bool make_writable(void** entry) {
  const uintptr_t page_size = sysconf(_SC_PAGESIZE);
  const uintptr_t page = reinterpret_cast<uintptr_t>(entry) / page_size * page_size;
  return mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) == 0;
}

}  // namespace

void* exported(const std::string& symbol) {
  static void* const library = dlopen("libpaddle.so", RTLD_LAZY | RTLD_NOLOAD);
  return library ? dlsym(library, symbol.c_str()) : nullptr;
}

VirtualEntry::VirtualEntry(const std::string& table, const std::string& method)
    : function_(exported(method)) {
  void** const first = static_cast<void**>(exported(table));
  if (!first || !function_) return;
  void** const found = std::find(first, first + kTableSize, function_);
  if (found != first + kTableSize && make_writable(found)) entry_ = found;
}

Override<Run> run_of(const std::string& node_class) {
  const std::string name = mangled(node_class);
  return {"_ZTV" + name,
          "_ZN" + name + "clERN6paddle12small_vectorISt6vectorINS0_6TensorESaIS3_EELj15EEEbb"};
}

}  // namespace nvgpu::autograd
