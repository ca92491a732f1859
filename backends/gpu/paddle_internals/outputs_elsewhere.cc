// An eager op runs on the device if any input lies there. If the tensor that it is to write into
// lies elsewhere, Paddle gives that tensor new memory, so its views and its base never see the
// result. If the tensor is a strided view, the CPU is handed the device's memory, and crashes.
//
// Every in-place op passes its outputs to one function before its kernel and to another after it,
// and so does every op with `out=`. These are redirected, to put such a result back.

#include "backends/gpu/paddle_internals/outputs_elsewhere.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/register/places/moving.h"
#include "paddle/phi/api/include/tensor.h"
#include "paddle/phi/core/device_context.h"

struct _object;  // Python's

namespace nvgpu {
namespace {

using Tensor = phi::DenseTensor;
using Outputs = std::vector<Tensor*>;

bool has_moved(const Tensor& out, const Tensor& before) {
  return places::has_elements(before) && places::has_elements(out) && out.place() != before.place();
}

namespace in_place {

constexpr const char* kLibrary = "libphi_core.so";

// The first two swap a strided output for a new tensor and return it. The others copy back into it.
const Redirection<Tensor*(Tensor**)> before_one(
    kLibrary, "_ZN6paddle12experimental19ProcessStrideBackupEPPN3phi11DenseTensorE");
const Redirection<Outputs(Outputs*)> before_list(
    kLibrary,
    "_ZN6paddle12experimental19ProcessStrideBackupEPSt6vectorIPN3phi11DenseTensorESaIS4_EE");
const Redirection<void(phi::DeviceContext*, Tensor*, Tensor*)> after_one(
    kLibrary, "_ZN6paddle12experimental11TransStrideEPN3phi13DeviceContextEPNS1_11DenseTensorES5_");
const Redirection<void(phi::DeviceContext*, const Outputs&, const Outputs&)> after_list(
    kLibrary,
    "_ZN6paddle12experimental11TransStrideEPN3phi13DeviceContextERKSt6vectorIPNS1_"
    "11DenseTensorESaIS6_EESA_");

// Each dense output of this thread's op, with what it was before the kernel.
class Noted {
 public:
  void add(Tensor* out) {
    if (std::exchange(kernel_has_run_, false)) outputs_.clear();
    outputs_.emplace_back(out, *out);
  }

  // In the order in which they were added.
  Tensor take(Tensor* out) {
    const auto is_out = [&](const auto& output) { return output.first == out; };
    if (!std::exchange(kernel_has_run_, true)) {  // an op that threw has left its own in front
      const auto first = std::find_if(outputs_.rbegin(), outputs_.rend(), is_out);
      if (first != outputs_.rend()) outputs_.erase(outputs_.begin(), first.base() - 1);
    }
    if (outputs_.empty() || !is_out(outputs_.front())) return {};
    Tensor before = std::move(outputs_.front().second);
    outputs_.pop_front();
    return before;
  }

  void forget(const Tensor* out) {
    for (auto& [output, before] : outputs_) {
      if (output == out) before.clear();
    }
  }

 private:
  std::deque<std::pair<Tensor*, Tensor>> outputs_;
  bool kernel_has_run_ = false;
};
thread_local Noted noted;

Tensor* note(Tensor** out) {
  Tensor* const view = before_one.original()(out);
  if (!view && *out) noted.add(*out);
  return view;
}

void finish(phi::DeviceContext* context, Tensor* result, Tensor* view) {
  if (!result) return;
  if (!view) {
    const Tensor before = noted.take(result);
    if (has_moved(*result, before)) places::put_back(result, before);
  } else if (has_moved(*result, *view)) {
    const std::unique_ptr<Tensor> owned(result);
    places::put_back(result, *view);
    view->ShareDataWith(*result);
  } else {
    after_one.original()(context, result, view);
  }
}

Outputs note_each(Outputs* outputs) {
  Outputs views;
  views.reserve(outputs->size());
  for (Tensor*& out : *outputs) views.push_back(note(&out));
  return views;
}

// On a plugin's device, Paddle's own stops after the first view.
void finish_each(phi::DeviceContext* context, const Outputs& results, const Outputs& views) {
  for (size_t i = 0; i < views.size(); ++i) finish(context, results[i], views[i]);
}

const Trick trick("in_place_elsewhere", "lets an op write in place into a tensor on another place",
                  [] { return before_one && before_list && after_one && after_list; });

void install() {
  if (!trick.works()) return;
  before_one.point_at(note), before_list.point_at(note_each);
  after_one.point_at(finish), after_list.point_at(finish_each);
}

}  // namespace in_place

namespace given_out {

constexpr const char* kLibrary = "libpaddle.so";

using Handle = paddle::Tensor*;
template <class Handles>
using Reader = Redirection<paddle::optional<Handles>(_object* keywords)>;

// The first three find `out` among a call's keywords, and the last wraps each result for Python.
const Reader<Handle> read_one(kLibrary, "_ZN6paddle6pybind27GetInputOutTensorFromKwargsEP7_object");
const Reader<std::tuple<Handle, Handle>> read_two(
    kLibrary, "_ZN6paddle6pybind39GetPredefinedOutTupleTensorFromKwargs_2EP7_object");
const Reader<std::tuple<Handle, Handle, Handle>> read_three(
    kLibrary, "_ZN6paddle6pybind39GetPredefinedOutTupleTensorFromKwargs_3EP7_object");
const Redirection<_object*(const paddle::Tensor&, bool)> to_python(
    kLibrary, "_ZN6paddle6pybind10ToPyObjectERKNS_6TensorEb");

thread_local std::vector<std::pair<std::weak_ptr<Tensor>, Tensor>> noted;

// Paddle would have the kernel write such an `out` as if it were dense, so it gets a copy.
bool is_view_on_device(const Tensor& out) {
  return !places::is_on_host(out) && !out.meta().is_contiguous();
}

void note(Handle handle) {
  if (!handle || !handle->defined() || !handle->is_dense_tensor()) return;
  const auto out = std::static_pointer_cast<Tensor>(handle->impl());
  if (!places::has_elements(*out)) return;
  noted.emplace_back(out, *out);
  if (is_view_on_device(*out)) out->ShareDataWith(places::copied_to(out->place(), *out));
}

template <class... Handles>
void note(const std::tuple<Handles...>& handles) {
  std::apply([](auto... each) { (note(each), ...); }, handles);
}

template <auto& reader>
auto read(_object* keywords) {
  auto handles = reader.original()(keywords);
  if (handles) note(*handles);
  return handles;
}

_object* finish(const paddle::Tensor& result, bool none_if_empty) {
  if (!noted.empty()) {
    for (const auto& [held, before] : std::exchange(noted, {})) {
      const std::shared_ptr<Tensor> out = held.lock();
      if (!out || !(has_moved(*out, before) || is_view_on_device(before))) continue;
      places::put_back(out.get(), before);
    }
  }
  return to_python.original()(result, none_if_empty);
}

const Trick trick("out_elsewhere", "lets the `out` of an op lie on another place",
                  [] { return read_one && read_two && read_three && to_python; });

void install() {
  if (!trick.works()) return;
  read_one.point_at(read<read_one>);
  read_two.point_at(read<read_two>);
  read_three.point_at(read<read_three>);
  to_python.point_at(finish);
}

}  // namespace given_out
}  // namespace

void let_move(const Tensor* out) { in_place::noted.forget(out); }

void keep_outputs_where_they_lie() {
  in_place::install();
  given_out::install();
}

}  // namespace nvgpu
