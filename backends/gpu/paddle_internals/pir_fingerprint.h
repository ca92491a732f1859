#pragma once

#include <cstddef>

namespace pir {
class Program;
}

namespace nvgpu::pir_program {

// A hash of the ops, their attributes, their types and their connections, for this process only.
size_t fingerprint(const pir::Program& program);

}  // namespace nvgpu::pir_program
