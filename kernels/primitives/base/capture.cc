#include "kernels/primitives/base/capture.h"

#include <algorithm>

#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {

Capture::Capture(CUstream_st* stream) {
  current_ = this;
  in_this_thread_ = true;
  captured_stream_ = stream;
}

void Capture::end() {
  if (current_ != this) return;
  captured_stream_ = nullptr;
  in_this_thread_ = false;
  current_ = nullptr;
}

// cudaFree waits for a replay that is still running.
Capture::~Capture() {
  end();
  for (void* memory : kept_) cudaFree(memory);
}

// Paddle's pool for the graph would not do: an earlier op of each replay may use the same memory.
void* Capture::keep(const void* source, size_t size) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, size), "allocate a graph's constant");
  kept_.push_back(memory);
  check_cuda(cudaMemcpyAsync(memory, source, size, cudaMemcpyHostToDevice, cudaStreamPerThread),
             "copy a graph's constant");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "copy a graph's constant");
  return memory;
}

RandomStream Capture::next_random_stream(void* generator, Draw draw) {
  auto found = std::find_if(generators_.begin(), generators_.end(),
                            [&](const Generator& known) { return known.identity == generator; });
  if (found == generators_.end()) {
    const uint64_t zeros[2] = {};
    auto* const base = static_cast<uint64_t*>(keep(zeros, sizeof zeros));
    found = generators_.insert(found, {generator, draw, base, 0});
  }
  return {0, found->streams++, found->base};
}

void Capture::advance_generators(CUstream_st* stream) const {
  for (const Generator& generator : generators_) {
    const RandomStream first = generator.draw(generator.identity, generator.streams);
    const uint64_t base[] = {first.seed, first.offset};
    check_cuda(cudaMemcpyAsync(generator.base, base, sizeof base, cudaMemcpyHostToDevice, stream),
               "seed a graph");
  }
}

void refuse_capture(CUstream_st* stream, const char* why) {
  Recording::spoil(why);
  if (!Capture::of(stream)) return;
  fail(ErrorKind::kUnsupported, "this cannot be captured in a CUDA graph, because ", why);
}

}  // namespace nvgpu
