#pragma once

// Everything that depends on how Paddle's binary is built, and not only on its headers, is in this
// folder. Each such trick declares itself once, with a check that this Paddle is as it expects:
//
//   const Trick trick("size_gate", "hides channels-last memory", self_check);
//
// The checks run when the plugin loads, and `paddle-nvgpu doctor` lists their outcomes.

#include <mutex>
#include <vector>

namespace nvgpu {

class Trick {
 public:
  // `purpose` completes "the trick that ...". `self_check` must not use the device.
  Trick(const char* name, const char* purpose, bool (*self_check)());

  static const std::vector<const Trick*>& all();

  // Runs the check once. One that throws has failed.
  bool works() const;

  // Throws an error that names the trick, unless it works.
  void require() const;

  const char* const name;
  const char* const purpose;

 private:
  bool (*const self_check_)();
  mutable std::once_flag checked_;
  mutable bool works_ = false;
};

// Says on stderr which tricks fail their checks.
void report_failed_tricks();

}  // namespace nvgpu
