cmake_minimum_required(VERSION 3.24)
project(paddle_nvgpu LANGUAGES CXX)

set(NVGPU_ARCHS "" CACHE STRING "Compute capabilities, such as 80;90 (default: the local GPU's)")
option(NVGPU_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/paddle.cmake)
include(cmake/ccache.cmake)
include(cmake/cuda.cmake)
include(cmake/sources.cmake)
include(cmake/embed.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG") # for host code, which only passes arguments on
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# For tools/dist.py: the libraries to link in place of the compiler's own libstdc++.
if(DEFINED ENV{NVGPU_LIBSTDCXX})
  string(REPLACE ";" "\" \"" CMAKE_CXX_STANDARD_LIBRARIES "\"$ENV{NVGPU_LIBSTDCXX}\"")
  add_link_options(LINKER:--exclude-libs,libstdc++.a)
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${NVGPU_WERROR})
# The emulator defines CUDA's own function names, which no other library in the process may see.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

add_library(common INTERFACE)
target_include_directories(common INTERFACE ${PROJECT_SOURCE_DIR})
# Before glibc 2.34, the last two were libraries of their own.
target_link_libraries(common INTERFACE cuda::headers pthread rt)
target_compile_options(common INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-unknown-pragmas>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all;-Xcompiler=-Wall,-Wno-unknown-pragmas>")

add_library(cuda_kernels OBJECT ${DEVICE_SOURCES})
target_link_libraries(cuda_kernels PRIVATE common)
if(90 IN_LIST ARCHITECTURES AND NOT GENCODE) # wgmma exists only in the variant for Hopper alone
  set_source_files_properties(kernels/nn/attention/hopper.cu PROPERTIES
    COMPILE_OPTIONS -gencode=arch=compute_90a,code=sm_90a)
endif()
add_subdirectory(backends/emulator)

add_library(host OBJECT ${HOST_SOURCES} ${EMBEDDED_SOURCE})
target_link_libraries(host PRIVATE common)
# cuDNN's front end is slow to optimise further. The last flag lets the linker drop its unused
# functions, which name symbols that we lack.
probe(CUDNN_FRONTEND_DIR cudnn-frontend-dir)
set_source_files_properties(kernels/libraries/cudnn_attention.cc PROPERTIES
  COMPILE_OPTIONS "-isystem;${CUDNN_FRONTEND_DIR};-O1;-ffunction-sections")

# The kernels, with no Paddle or Python in them. Linking all of one into a program proves that.
add_library(nvgpu_kernels STATIC $<TARGET_OBJECTS:cuda_kernels> $<TARGET_OBJECTS:host>)
target_link_libraries(nvgpu_kernels INTERFACE cuda::runtime ${CMAKE_DL_LIBS})
add_library(nvgpu_emulated_kernels STATIC
  $<TARGET_OBJECTS:emulated_kernels> $<TARGET_OBJECTS:emulator> $<TARGET_OBJECTS:host>)
target_link_libraries(nvgpu_emulated_kernels INTERFACE ${CMAKE_DL_LIBS})
set_target_properties(nvgpu_kernels nvgpu_emulated_kernels PROPERTIES LINKER_LANGUAGE CXX)

add_executable(without_paddle examples/without_paddle.cc)
target_link_libraries(without_paddle PRIVATE
  common $<LINK_LIBRARY:WHOLE_ARCHIVE,nvgpu_emulated_kernels>)
target_link_options(without_paddle PRIVATE LINKER:--gc-sections)

# Paddle's headers are slow to optimise, and this code only forwards arguments.
add_library(paddle_glue OBJECT ${PADDLE_SOURCES})
target_link_libraries(paddle_glue PRIVATE common paddle::phi pybind11::headers Python::Module)
target_compile_options(paddle_glue PRIVATE -O1)
# Parsing these would be most of each file's compile time.
target_precompile_headers(paddle_glue PRIVATE backends/gpu/register/kernel.h
  <paddle/phi/backends/context_pool.h> <paddle/phi/infermeta/unary.h>)
# Paddle's op_utils.h includes glog, which its wheel lacks, and uses nothing of it.
file(CONFIGURE OUTPUT empty_glog/glog/logging.h CONTENT "")
set_source_files_properties(backends/gpu/paddle_internals/folded_relu.cc PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/empty_glog)

add_library(bindings OBJECT ${BINDING_SOURCES})
target_link_libraries(bindings PRIVATE
  common paddle::phi numpy::headers pybind11::headers Python::Module)
target_compile_options(bindings PRIVATE -O1)
target_precompile_headers(bindings PRIVATE backends/gpu/bindings/python_tensors.h)

probe(WHEEL_FOLDERS library-folders)
set(LIBRARY_PATHS paddle/base paddle/libs paddle_nvgpu ${WHEEL_FOLDERS})
list(TRANSFORM LIBRARY_PATHS PREPEND $ORIGIN/../)

# The linker sends these calls of CUDA through that file.
set(ORDERED_CALLS_FILE backends/gpu/runtime/ordered_calls.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ORDERED_CALLS_FILE})
file(STRINGS ${ORDERED_CALLS_FILE} ORDERED_CALLS REGEX "^AFTER_")
list(TRANSFORM ORDERED_CALLS REPLACE "^AFTER_[A-Z]+\\((.*)\\)$" "LINKER:--wrap=\\1")

# Each build is both the plugin that the loader opens and a Python module.
function(add_module target module)
  add_library(${target} MODULE ${PROJECT_SOURCE_DIR}/backends/gpu/bindings/entry/module.cc)
  target_compile_definitions(${target} PRIVATE NVGPU_MODULE_NAME=${module})
  target_link_libraries(${target} PRIVATE
    common paddle_glue bindings ${ARGN} paddle::phi pybind11::headers Python::Module)
  target_link_options(${target} PRIVATE ${ORDERED_CALLS}
    LINKER:--exclude-libs,libcudart_static.a LINKER:-Bsymbolic-functions LINKER:--gc-sections
    LINKER:--disable-new-dtags) # so that the wheels come before LD_LIBRARY_PATH
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${module} SUFFIX ${MODULE_SUFFIX} LINKER_LANGUAGE CXX
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${LIBRARY_PATHS}")
endfunction()
add_module(_cuda _cuda nvgpu_kernels)
add_module(_emulator _emulator nvgpu_emulated_kernels)
add_dependencies(_emulator emulated_nccl)
install(TARGETS _cuda DESTINATION paddle_nvgpu COMPONENT cuda)
install(TARGETS _emulator DESTINATION paddle_nvgpu COMPONENT emulator)
add_subdirectory(backends/emulator/sanitized)

add_library(nvgpu_loader MODULE backends/gpu/loader/loader.cc)
target_link_libraries(nvgpu_loader PRIVATE common ${CMAKE_DL_LIBS})
list(JOIN ARCHITECTURES "," ARCHITECTURE_LIST)
target_compile_definitions(nvgpu_loader PRIVATE
  NVGPU_ARCHITECTURES=${ARCHITECTURE_LIST}
  NVGPU_MODULE_SUFFIX="${MODULE_SUFFIX}"
  NVGPU_PADDLE_DISTRIBUTION="${PADDLE_DISTRIBUTION}"
  NVGPU_PADDLE_VERSION="${PADDLE_VERSION}")

# The install prefix is a site-packages folder, or the root of a wheel.
install(TARGETS nvgpu_loader DESTINATION paddle_custom_device COMPONENT shared)
install(FILES python/paddle_nvgpu.pth python/_paddle_nvgpu_hook.py DESTINATION . COMPONENT shared)
install(DIRECTORY python/paddle_nvgpu DESTINATION . COMPONENT shared PATTERN __pycache__ EXCLUDE)
install(SCRIPT cmake/remove_old_modules.cmake COMPONENT shared)
