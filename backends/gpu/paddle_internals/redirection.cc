#include "backends/gpu/paddle_internals/redirection.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace nvgpu {
namespace {

// The loader has already added the library's address to those in its dynamic section.
template <class T>
T dynamic_entry(const link_map& library, int tag) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return reinterpret_cast<T>(entry->d_un.d_ptr);
  }
  return {};
}

// Comparing the addresses of the library's own functions leaves their megabytes of names unread.
void** entry_of(const link_map& library, const char* name, const void* function) {
  if (dynamic_entry<uintptr_t>(library, DT_FLAGS) & DF_BIND_NOW) return nullptr;
  const auto* const calls = dynamic_entry<const ElfW(Rela)*>(library, DT_JMPREL);
  const size_t count = dynamic_entry<uintptr_t>(library, DT_PLTRELSZ) / sizeof *calls;
  const auto* const symbols = dynamic_entry<const ElfW(Sym)*>(library, DT_SYMTAB);
  const auto* const names = dynamic_entry<const char*>(library, DT_STRTAB);
  const uintptr_t wanted = reinterpret_cast<uintptr_t>(function) - library.l_addr;
  for (const auto* call = calls; call != calls + count; ++call) {
    const ElfW(Sym) & symbol = symbols[ELF64_R_SYM(call->r_info)];
    const bool is_it = symbol.st_shndx == SHN_UNDEF ? std::strcmp(names + symbol.st_name, name) == 0
                                                    : symbol.st_value == wanted;
    if (is_it) return reinterpret_cast<void**>(library.l_addr + call->r_offset);
  }
  return nullptr;
}

}  // namespace

TableEntry::TableEntry(const char* library, const char* symbol) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) return;
  function_ = dlsym(handle, symbol);
  if (function_) entry_ = entry_of(*map, symbol, function_);
}

}  // namespace nvgpu
