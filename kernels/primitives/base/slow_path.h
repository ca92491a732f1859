#pragma once

// Tells the user when an op is right, but far slower than they would expect.

#include <string>

#include "headers/context.h"

namespace nvgpu {

// Prints a line, the first time for each subject.
void warn_once(const std::string& subject, const std::string& reason);

// Less work than this is over before anyone could notice.
constexpr double kFewestProductsToWarnOf = 1 << 26;

template <class... Parts>
void warn_of_slow_path(const Context& ctx, double products, const Parts&... reason) {
  if (products < kFewestProductsToWarnOf) return;
  warn_once(describe(ctx.op, " is slow"), describe(reason...));
}

}  // namespace nvgpu
