#pragma once

namespace nvgpu {

struct ScanForm {
  bool exclusive = false;  // each result leaves its own element out
  bool reverse = false;    // from the last element to the first
};

}  // namespace nvgpu
