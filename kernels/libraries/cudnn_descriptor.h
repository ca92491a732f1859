#pragma once

// cuDNN's graph interface, in which every object is a descriptor with attributes.

#include <cudnn_graph.h>

#include <memory>

#include "headers/context.h"

namespace nvgpu::cudnn {

// `action` completes "cuDNN could not ...".
void check(cudnnStatus_t status, const char* action);

// This thread's handle for the context's device, set to the context's stream.
cudnnHandle_t handle_for(const Context& ctx);

// Copies share one descriptor, which keeps alive those that it was given as attributes.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const;

  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                  const void* values);
  Descriptor& set(cudnnBackendAttributeName_t name, int64_t value) {
    return set(name, CUDNN_TYPE_INT64, 1, &value);
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Dims& values) {
    return set(name, CUDNN_TYPE_INT64, values.size(), values.begin());
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part);
  void keep_alive(const Descriptor& other);

  // Reads up to `capacity` values, and returns how many there are.
  int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t capacity,
               void* values) const;

  Descriptor& finalize();
  // False if cuDNN has no way to do what the descriptor asks.
  bool try_finalize();

 private:
  struct Node;
  std::shared_ptr<Node> node_;
};

// Runs an execution plan. Tensor `ids[i]` of its graph lies at `pointers[i]`.
cudnnStatus_t execute(cudnnHandle_t handle, const Descriptor& plan, int count, const int64_t* ids,
                      void* const* pointers, void* workspace);

cudnnDataType_t data_type(DType dtype);

}  // namespace nvgpu::cudnn
