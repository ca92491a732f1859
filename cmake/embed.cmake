# Puts the headers that generated kernels and users' extensions include into the library, so that
# they always match it.

file(GLOB_RECURSE EMBEDDED_HEADERS CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels/device/*.h
  ${PROJECT_SOURCE_DIR}/kernels/device/*.cuh
  ${PROJECT_SOURCE_DIR}/kernels/jit/*.cuh
  ${PROJECT_SOURCE_DIR}/backends/extension/*.h)
list(APPEND EMBEDDED_HEADERS
  ${PROJECT_SOURCE_DIR}/headers/scalar.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/cuda_language.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/device_math.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/execution.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/intrinsics.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/kernel_library.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/loaded_kernel.h
  ${PROJECT_SOURCE_DIR}/backends/emulator/tensor_cores.h)

set(EMBEDDED_SOURCE ${PROJECT_BINARY_DIR}/embedded_headers.cc)
add_custom_command(OUTPUT ${EMBEDDED_SOURCE}
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/embed.py
    ${EMBEDDED_SOURCE} ${PROJECT_SOURCE_DIR} ${EMBEDDED_HEADERS}
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/embed.py ${EMBEDDED_HEADERS}
  COMMENT "Embedding the headers of generated kernels"
  VERBATIM)
