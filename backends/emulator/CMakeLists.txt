# A folder of its own, because a source file's language is set per folder.
set_source_files_properties(${DEVICE_SOURCES} PROPERTIES LANGUAGE CXX)

add_library(emulated_kernels OBJECT ${DEVICE_SOURCES})
target_link_libraries(emulated_kernels PRIVATE common)
# -O1 compiles in half the time of -O2. Integers wrap and pointers alias as they do on the GPU.
# GCC cannot see that idle lanes are never stored, and would call them uninitialised.
target_compile_options(emulated_kernels PRIVATE
  -O1 -UNDEBUG -fwrapv -fno-strict-aliasing -Wno-maybe-uninitialized -Wno-uninitialized)
# The first makes C++ into CUDA. Parsing the others would be a third of the time.
target_precompile_headers(emulated_kernels PRIVATE
  <backends/emulator/cuda_language.h> <algorithm> <limits> <vector> <headers/context.h>)

add_library(emulator OBJECT ${EMULATOR_SOURCES})
target_link_libraries(emulator PRIVATE common)

# Opened in place of NCCL, so that the code that calls NCCL is the same in both builds.
add_library(emulated_nccl MODULE ${EMULATED_NCCL_SOURCES})
target_link_libraries(emulated_nccl PRIVATE common)
target_compile_options(emulated_nccl PRIVATE -O1 -fwrapv)
install(TARGETS emulated_nccl DESTINATION paddle_nvgpu COMPONENT emulator)
