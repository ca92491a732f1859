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

// `wanted` gets each function's symbol, and its name.
template <class Test>
std::vector<void**> entries_of(const link_map& library, Test wanted) {
  if (dynamic_entry<uintptr_t>(library, DT_FLAGS) & DF_BIND_NOW) return {};
  const auto* const calls = dynamic_entry<const ElfW(Rela)*>(library, DT_JMPREL);
  const size_t count = dynamic_entry<uintptr_t>(library, DT_PLTRELSZ) / sizeof *calls;
  const auto* const symbols = dynamic_entry<const ElfW(Sym)*>(library, DT_SYMTAB);
  const auto* const names = dynamic_entry<const char*>(library, DT_STRTAB);
  std::vector<void**> found;
  for (const auto* call = calls; call != calls + count; ++call) {
    const ElfW(Sym) & symbol = symbols[ELF64_R_SYM(call->r_info)];
    if (!wanted(symbol, names + symbol.st_name)) continue;
    found.push_back(reinterpret_cast<void**>(library.l_addr + call->r_offset));
  }
  return found;
}

struct Loaded {
  explicit Loaded(const char* library) : handle(dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) {
    if (handle) dlinfo(handle, RTLD_DI_LINKMAP, &map);
  }
  void* handle;
  link_map* map = nullptr;
};

}  // namespace

// Comparing the addresses of the library's own functions leaves their megabytes of names unread.
TableEntry::TableEntry(const char* library, const char* name) {
  const Loaded loaded(library);
  if (!loaded.map || !(function_ = dlsym(loaded.handle, name))) return;
  const uintptr_t address = reinterpret_cast<uintptr_t>(function_) - loaded.map->l_addr;
  const auto found = entries_of(*loaded.map, [&](const ElfW(Sym) & symbol, const char* its_name) {
    return symbol.st_shndx == SHN_UNDEF ? std::strcmp(its_name, name) == 0
                                        : symbol.st_value == address;
  });
  if (!found.empty()) entry_ = found.front();
}

std::vector<void**> imports_starting_with(const char* library, std::string_view start) {
  const Loaded loaded(library);
  if (!loaded.map) return {};
  return entries_of(*loaded.map, [&](const ElfW(Sym) & symbol, const char* name) {
    return symbol.st_shndx == SHN_UNDEF && std::strncmp(name, start.data(), start.size()) == 0;
  });
}

}  // namespace nvgpu
