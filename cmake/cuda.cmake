# Finds CUDA 13 and enables the language. Defines cuda::headers and cuda::runtime.
# find_package(CUDAToolkit) is no use here: NVIDIA's wheels have no unversioned libraries.

probe(CUDA_DIR cuda-dir)
probe(ARCHITECTURES architectures "${NVGPU_ARCHS}")
probe(LIBRARY_INCLUDE_DIRS library-include-dirs)
message(STATUS "Building for sm_${ARCHITECTURES} with CUDA in ${CUDA_DIR}")

# Machine code for each, and PTX for the newest so that later GPUs can compile their own.
list(TRANSFORM ARCHITECTURES APPEND -real OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)
list(GET ARCHITECTURES -1 NEWEST_ARCHITECTURE)
list(APPEND CMAKE_CUDA_ARCHITECTURES ${NEWEST_ARCHITECTURE}-virtual)

find_library(CUDART_STATIC libcudart_static.a REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${CUDA_DIR} PATH_SUFFIXES lib64 lib)
cmake_path(GET CUDART_STATIC PARENT_PATH CUDA_LIBRARY_DIR)
set(CMAKE_CUDA_COMPILER ${CUDA_DIR}/bin/nvcc)
set(CMAKE_CUDA_FLAGS_INIT "\"-L${CUDA_LIBRARY_DIR}\"") # or the compiler check fails on the wheels
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

add_library(cuda::headers INTERFACE IMPORTED)
target_include_directories(cuda::headers INTERFACE
  ${CUDA_DIR}/include ${CUDA_DIR}/include/cccl ${LIBRARY_INCLUDE_DIRS})

# Linked statically, so that it cannot clash with the one that PyTorch loads.
find_package(Threads REQUIRED)
add_library(cuda::runtime INTERFACE IMPORTED)
target_link_libraries(cuda::runtime INTERFACE ${CUDART_STATIC} Threads::Threads rt)
