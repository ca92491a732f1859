# Finds CUDA and enables the language. Defines cuda::headers and cuda::runtime.
# find_package(CUDAToolkit) is no use here: NVIDIA's wheels have no unversioned libraries.

probe(CUDA_DIR cuda-dir)
probe(ARCHITECTURES architectures "${NVGPU_ARCHS}")
probe(LIBRARY_INCLUDE_DIRS library-include-dirs)
message(STATUS "Building for sm_${ARCHITECTURES} with CUDA in ${CUDA_DIR}")

# Machine code for each, and PTX for the newest so that later GPUs can compile their own.
list(TRANSFORM ARCHITECTURES APPEND -real OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)
list(GET ARCHITECTURES -1 NEWEST_ARCHITECTURE)
list(APPEND CMAKE_CUDA_ARCHITECTURES ${NEWEST_ARCHITECTURE}-virtual)
# For tests: an older card's instructions, as machine code for the newest of these.
if(DEFINED ENV{NVGPU_INSTRUCTIONS_OF})
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  set(GENCODE "-gencode=arch=compute_$ENV{NVGPU_INSTRUCTIONS_OF},code=sm_${NEWEST_ARCHITECTURE}")
endif()

find_library(CUDART_STATIC libcudart_static.a REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${CUDA_DIR} PATH_SUFFIXES lib64 lib)
cmake_path(GET CUDART_STATIC PARENT_PATH CUDA_LIBRARY_DIR)
file(REAL_PATH ${CUDA_DIR}/bin/nvcc CMAKE_CUDA_COMPILER)  # conda's finds nothing through its link
# Without the first, the compiler check fails on the wheels, and without the second on a new glibc.
set(CMAKE_CUDA_FLAGS_INIT "\"-L${CUDA_LIBRARY_DIR}\" \"-I${PROJECT_SOURCE_DIR}/backends/extension/glibc\" \
-Wno-deprecated-gpu-targets ${GENCODE}")
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

add_library(cuda::headers INTERFACE IMPORTED)
target_include_directories(cuda::headers INTERFACE
  ${CUDA_DIR}/include ${CUDA_DIR}/include/cccl ${LIBRARY_INCLUDE_DIRS})

# Linked statically, so that it cannot clash with the one that PyTorch loads.
find_package(Threads REQUIRED)
add_library(cuda::runtime INTERFACE IMPORTED)
target_link_libraries(cuda::runtime INTERFACE ${CUDART_STATIC} Threads::Threads rt)
