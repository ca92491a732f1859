#pragma once

namespace nvgpu {

// Stops this thread from raising bad indices, which are then left for the program's own threads.
void leave_faults_to_other_threads();

}  // namespace nvgpu
