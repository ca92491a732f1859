#pragma once

// A kernel that meets a bad index writes it into its device's record, and goes on. The host looks
// at the record after the waits that a program makes anyway.

#include "headers/context.h"
#include "headers/fault_record.h"

namespace nvgpu {

FaultRecord* index_fault_of(int device);

// If a finished kernel met a bad index, throws that to Paddle, once.
void raise_index_fault(int device);

// Stops this thread from raising bad indices, which are then left for the program's own threads.
void leave_faults_to_other_threads();

}  // namespace nvgpu
