#include "headers/flags.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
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

int64_t environment_mebibytes(const char* name, uint32_t by_default) {
  const char* const text = getenv(name);
  uint32_t mebibytes = by_default;
  if (text && *text) {
    const auto [end, error] = std::from_chars(text, text + strlen(text), mebibytes);
    require(error == std::errc() && *end == '\0', name, " is '", text,
            "', and must be a whole number of mebibytes");
  }
  return int64_t{mebibytes} << 20;
}

}  // namespace nvgpu
