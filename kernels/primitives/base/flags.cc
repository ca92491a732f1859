#include "headers/flags.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "headers/error.h"

namespace nvgpu {

bool environment_flag(const char* name, bool by_default) {
  const char* const value = std::getenv(name);
  if (!value || !*value) return by_default;
  const auto is_one_of = [value](std::initializer_list<const char*> words) {
    return std::any_of(words.begin(), words.end(),
                       [value](const char* word) { return strcasecmp(value, word) == 0; });
  };
  if (is_one_of({"1", "true", "t", "yes", "y", "on"})) return true;
  require(is_one_of({"0", "false", "f", "no", "n", "off"}), name, " is '", value,
          "', and must be 1, true, yes or on, or 0, false, no or off");
  return false;
}

}  // namespace nvgpu
