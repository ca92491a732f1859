# Emulator builds under AddressSanitizer and UBSan. Nothing here is built unless it is asked for.
set_source_files_properties(${DEVICE_SOURCES} PROPERTIES LANGUAGE CXX)

# Compiles the given sources again, and takes the rest from the ordinary emulator build.
function(add_sanitized_emulator name)
  add_library(${name}_kernels OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name}_kernels PRIVATE common)
  # Stacks are left alone, since fibers switch them unseen, and UBSan checks local arrays instead.
  # Calls in place of inline checks, and fewer kinds of them, compile several times as fast.
  # Bools go unchecked, since idle lanes hold unset ones that are never stored.
  target_compile_options(${name}_kernels PRIVATE
    $<TARGET_PROPERTY:emulated_kernels,COMPILE_OPTIONS> -w
    "SHELL:-include backends/emulator/cuda_language.h"
    -fsanitize=address,undefined -fno-sanitize=bool,null,object-size,pointer-overflow,vptr
    -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope
    --param=asan-stack=0 --param=asan-instrumentation-with-call-threshold=0)

  # Of two definitions the linker keeps the first, which is the sanitized one.
  add_module(${name} _emulator ${name}_kernels nvgpu_emulated_kernels)
  target_link_options(${name} PRIVATE
    -fsanitize=address,undefined LINKER:--allow-multiple-definition)
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON LIBRARY_OUTPUT_DIRECTORY ${name})
  install(TARGETS ${name} DESTINATION paddle_nvgpu COMPONENT ${name} EXCLUDE_FROM_ALL)
endfunction()

file(GLOB_RECURSE PLANNER_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/primitives/*.cc)
add_sanitized_emulator(sanitized_all ${DEVICE_SOURCES} ${PLANNER_SOURCES})

# These three ops instantiate the primitives that are only headers.
add_sanitized_emulator(sanitized_primitives ${PRIMITIVE_SOURCES} ${PLANNER_SOURCES}
  ${PROJECT_SOURCE_DIR}/kernels/nn/softmax_kernel.cu
  ${PROJECT_SOURCE_DIR}/kernels/optim/sgd_kernel.cu
  ${PROJECT_SOURCE_DIR}/kernels/tensor/random_kernel.cu)
