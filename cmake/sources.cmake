# The source lists. A new file in one of these folders is built with no edit here.

file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*_kernel.cu)
file(GLOB_RECURSE PRIMITIVE_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/primitives/*.cu)
file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/libraries/*.cu)
# The algorithms that an op chooses between, such as kernels/nn/attention/tiled.cu.
file(GLOB ALGORITHM_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/*/*.cu)

# Compiled twice: by nvcc for the GPU, and by the C++ compiler for the emulator.
set(DEVICE_SOURCES ${KERNEL_SOURCES} ${PRIMITIVE_SOURCES} ${LIBRARY_SOURCES} ${ALGORITHM_SOURCES})
list(REMOVE_DUPLICATES DEVICE_SOURCES)

# Compiled once, and linked into both builds.
file(GLOB_RECURSE HOST_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cc)
file(GLOB_RECURSE PADDLE_SOURCES CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/backends/gpu/paddle_internals/*.cc
  ${PROJECT_SOURCE_DIR}/backends/gpu/register/*.cc
  ${PROJECT_SOURCE_DIR}/backends/gpu/runtime/*.cc)
file(GLOB BINDING_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/gpu/bindings/*.cc)

file(GLOB EMULATOR_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/emulator/*.cc)
file(GLOB EMULATED_NCCL_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/emulator/nccl/*.cc)
