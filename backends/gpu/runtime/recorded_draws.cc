#include "backends/gpu/runtime/recorded_draws.h"

#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

thread_local RecordedDraws* in_this_thread = nullptr;

RandomStream draw_into(Call& call, const Tensor& base, uint64_t count) {
  const auto [seed, offset] = call.paddle().GetGenerator()->IncrementOffset(count);
  const uint64_t terms[] = {seed, offset};
  void* const target = view(base).data;
  upload_by_kernels(call, target, terms, sizeof terms);
  return {seed, offset, static_cast<const uint64_t*>(target)};
}

}  // namespace

void DrawnStreams::draw_again(Call& call) const {
  if (count > 0) draw_into(call, base, count);
}

RecordedDraws::RecordedDraws(Call& call) : generator_(call.paddle().GetGenerator()) {
  call.allocate(&drawn_.base, {2}, DType::kInt64);
  first_ = draw_into(call, drawn_.base, 0);
  in_this_thread = this;
}

RecordedDraws::~RecordedDraws() { in_this_thread = nullptr; }

RandomStream RecordedDraws::repeatable(const phi::Generator& generator, const RandomStream& drawn) {
  RecordedDraws* const self = Recording::current() ? in_this_thread : nullptr;
  if (self && self->generator_ == &generator && drawn.seed == self->first_.seed &&
      drawn.offset == self->first_.offset + self->drawn_.count) {
    return {0, self->drawn_.count++, self->first_.base};
  }
  Recording::spoil("it draws from a named generator, or while another thread draws");
  return drawn;
}

}  // namespace nvgpu
