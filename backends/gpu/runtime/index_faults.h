#pragma once

// A kernel that meets a bad value writes it into its device's record, and goes on. The host looks
// at the record after the waits that a program makes anyway.

#include "headers/context.h"
#include "headers/fault_record.h"

namespace nvgpu {

FaultRecord* index_fault_of(int device);

// If a finished kernel met a bad value, throws that to Paddle, once.
void raise_index_fault(int device);
bool holds_index_fault(int device);
int64_t count_raised_faults();

// While one of a static graph's threads throws, the others may still be queueing optimizers. So the
// record stays as it is until the program's own thread comes back to the device.
void clear_fault_that_a_graph_raised(int device);

// Stops this thread from raising faults, which are then left for the program's own threads.
void leave_faults_to_other_threads();

}  // namespace nvgpu
