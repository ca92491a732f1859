#include "headers/error.h"

#include <cstdio>

namespace nvgpu {

void append(std::string& text, const char* part) { text += part; }
void append(std::string& text, const std::string& part) { text += part; }
void append(std::string& text, DType part) { text += name_of(part); }
void append(std::string& text, int64_t part) { text += std::to_string(part); }

void append(std::string& text, double part) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%g", part);
  text += digits;
}

void append(std::string& text, const Dims& part) {
  text += '[';
  for (int i = 0; i < part.size(); ++i) text += (i ? ", " : "") + std::to_string(part[i]);
  text += ']';
}

}  // namespace nvgpu
