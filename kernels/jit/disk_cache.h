#pragma once

// Compiled kernels, kept between processes. docs/run-time-kernels.md gives the place and the bound.

#include <functional>
#include <optional>
#include <string>

namespace nvgpu::jit {

// What make() returned for this key, now or in any earlier process of this user. Of processes that
// ask together, one calls it. Whatever is wrong with the folder or its files only costs time.
std::string cached_on_disk(const std::string& key, const std::function<std::string()>& make);

// The same for a caller that will not wait.
std::optional<std::string> found_on_disk(const std::string& key);

}  // namespace nvgpu::jit
