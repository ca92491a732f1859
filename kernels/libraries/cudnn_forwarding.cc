// The functions of cuDNN that we and its front end call. Defining them here, hidden from the rest
// of the process, lets cuDNN be opened on first use. The front end's own way to do that also opens
// the CUDA runtime, and fails on a machine that has two versions of it.

#include <cudnn_graph.h>

#include "kernels/libraries/shared_library.h"

namespace {
nvgpu::SharedLibrary library("libcudnn.so.9", "nvidia-cudnn-cu13");
}

size_t cudnnGetVersion() { return NVGPU_FUNCTION(library, cudnnGetVersion)(); }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return NVGPU_FUNCTION(library, cudnnGetErrorString)(status);
}

void cudnnGetLastErrorString(char* message, size_t capacity) {
  NVGPU_FUNCTION(library, cudnnGetLastErrorString)(message, capacity);
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return NVGPU_FUNCTION(library, cudnnCreate)(handle);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return NVGPU_FUNCTION(library, cudnnSetStream)(handle, stream);
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  return NVGPU_FUNCTION(library, cudnnGetStream)(handle, stream);
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  return NVGPU_FUNCTION(library, cudnnBackendCreateDescriptor)(type, descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return NVGPU_FUNCTION(library, cudnnBackendDestroyDescriptor)(descriptor);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  return NVGPU_FUNCTION(library, cudnnBackendSetAttribute)(descriptor, name, type, count, values);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t capacity,
                                       int64_t* count, void* values) {
  return NVGPU_FUNCTION(library, cudnnBackendGetAttribute)(descriptor, name, type, capacity, count,
                                                           values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return NVGPU_FUNCTION(library, cudnnBackendFinalize)(descriptor);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t arguments) {
  return NVGPU_FUNCTION(library, cudnnBackendExecute)(handle, plan, arguments);
}
