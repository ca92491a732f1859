// The functions of cuDNN that we and its front end call. Defining them here, hidden from the rest
// of the process, lets cuDNN be opened on first use. The front end's own way to do that also opens
// the CUDA runtime, and fails on a machine that has two versions of it.

#include <cudnn_graph.h>
#include <dlfcn.h>

#include <cstdlib>

#include "kernels/libraries/shared_library.h"

namespace {

nvgpu::SharedLibrary& library = nvgpu::libraries::cudnn;

// cuDNN opens its parts by name, so another cuDNN on LD_LIBRARY_PATH would supply them.
void open_parts_beside_it() {
  if (!std::getenv("LD_LIBRARY_PATH")) return;
  const std::string whole = library.path("cudnnCreate");
  const std::string folder = whole.substr(0, whole.rfind('/') + 1);
  for (const char* part : {"graph", "engines_precompiled", "engines_runtime_compiled",
                           "engines_tensor_ir", "heuristic"}) {
    dlopen(nvgpu::describe(folder, "libcudnn_", part, ".so.9").c_str(), RTLD_LAZY);
  }
}

nvgpu::SharedLibrary& whole_library() {
  [[maybe_unused]] static const bool is_open = (open_parts_beside_it(), true);
  return library;
}

}  // namespace

size_t cudnnGetVersion() { return NVGPU_FUNCTION(whole_library(), cudnnGetVersion)(); }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return NVGPU_FUNCTION(whole_library(), cudnnGetErrorString)(status);
}

void cudnnGetLastErrorString(char* message, size_t capacity) {
  NVGPU_FUNCTION(whole_library(), cudnnGetLastErrorString)(message, capacity);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return NVGPU_FUNCTION(whole_library(), cudnnCreate)(handle);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return NVGPU_FUNCTION(whole_library(), cudnnSetStream)(handle, stream);
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  return NVGPU_FUNCTION(whole_library(), cudnnGetStream)(handle, stream);
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendCreateDescriptor)(type, descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendDestroyDescriptor)(descriptor);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendSetAttribute)(descriptor, name, type, count,
                                                                   values);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t capacity,
                                       int64_t* count, void* values) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendGetAttribute)(descriptor, name, type, capacity,
                                                                   count, values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendFinalize)(descriptor);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t arguments) {
  return NVGPU_FUNCTION(whole_library(), cudnnBackendExecute)(handle, plan, arguments);
}
