#include "backends/gpu/register/packed_sequences.h"

#include <algorithm>

#include "kernels/primitives/copy.h"

namespace nvgpu {

PackedSequences::PackedSequences(const Tensor& tensor) {
  const size_t total = tensor.dims().size() > 0 ? tensor.dims()[0] : 0;
  ends_ = tensor.lod().empty() ? std::vector<size_t>{0, total} : tensor.lod().back();
  require(!ends_.empty() && ends_[0] == 0 && ends_.back() == total &&
              std::is_sorted(ends_.begin(), ends_.end()),
          "the level of detail does not divide the rows of a tensor of shape ", shape_of(tensor));
}

View PackedSequences::lengths(Call& call) const {
  std::vector<int64_t> each;
  for (int64_t i = 0; i < count(); ++i) each.push_back(ends_[i + 1] - ends_[i]);
  return View::dense(call.upload(each.data(), count() * sizeof(int64_t)), DType::kInt64, {count()});
}

View PackedSequences::padded(Call& call, const View& packed) const {
  size_t longest = 0;
  for (int64_t i = 0; i < count(); ++i) longest = std::max(longest, ends_[i + 1] - ends_[i]);
  const View result = call.scratch(packed.dtype, join({count()}, packed.shape.with(0, longest)));
  fill(call, 0, result);
  copy_each(call, rows_of_packed(packed), rows_of_padded(result));
  return result;
}

void PackedSequences::pack(Call& call, const View& padded, const View& packed) const {
  copy_each(call, rows_of_padded(padded), rows_of_packed(packed));
}

std::vector<View> PackedSequences::rows_of_padded(const View& padded) const {
  std::vector<View> rows;
  for (int64_t i = 0; i < count(); ++i) {
    rows.push_back(padded.select(0, i).slice(0, 0, ends_[i + 1] - ends_[i]));
  }
  return rows;
}

std::vector<View> PackedSequences::rows_of_packed(const View& packed) const {
  std::vector<View> rows;
  for (int64_t i = 0; i < count(); ++i)
    rows.push_back(packed.slice(0, ends_[i], ends_[i + 1] - ends_[i]));
  return rows;
}

}  // namespace nvgpu
