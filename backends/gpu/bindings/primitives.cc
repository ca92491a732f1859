#include <pybind11/numpy.h>

#include <algorithm>

#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/register/call.h"
#include "headers/probes.h"
#include "kernels/primitives/base/index_width.h"

namespace nvgpu {
namespace {

namespace py = pybind11;

View upload(Call& call, const py::array& host, DType dtype) {
  require(
      host.ndim() == 1 && (host.flags() & py::array::c_style) && host.itemsize() == size_of(dtype),
      "expected a dense 1-d array with the element size of ", dtype);
  return View::dense(call.upload(host.data(), host.nbytes()), dtype, {host.size()});
}

const char* range_form_name(int64_t count) {
  constexpr const char* kNames[] = {"no launch", "one block", "32-bit", "64-bit"};
  return kNames[static_cast<int>(range_form(count))];
}

py::tuple count_visits(int64_t count, int64_t first, int64_t size) {
  Call call = call_on(0, "for_range");
  py::array_t<int32_t> visits(size);
  std::fill_n(visits.mutable_data(), size, 0);
  const View counters = upload(call, visits, DType::kInt32);
  const int32_t unset = 0;
  auto* const index_bytes = static_cast<int32_t*>(call.upload(&unset, sizeof unset));
  probes::count_visits(call, count, first, counters, index_bytes);
  call.download(visits.mutable_data(), counters.data, visits.nbytes());
  return py::make_tuple(visits, call.download(index_bytes));
}

void apply_atomically(const std::string& operation, const std::string& dtype_name, py::array cells,
                      const py::array_t<int64_t, py::array::c_style>& slots,
                      const py::array& values) {
  require(slots.size() == values.size(), slots.size(), " slots for ", values.size(), " values");
  require(std::all_of(slots.data(), slots.data() + slots.size(),
                      [&](int64_t slot) { return slot >= 0 && slot < cells.size(); }),
          "a slot is outside [0, ", cells.size(), ")");
  Call call = call_on(0, "atomic");
  const DType dtype = dtype_named(dtype_name.c_str());
  const View targets = upload(call, cells, dtype);
  probes::apply_atomically(call, operation, targets, upload(call, slots, DType::kInt64),
                           upload(call, values, dtype));
  call.download(cells.mutable_data(), targets.data, cells.nbytes());
}

const Bindings bindings([](py::module_& module) {
  using namespace py::literals;
  module.def("range_form", range_form_name, "count"_a, "How for_range covers this many elements.");
  module.def("for_range", count_visits, "count"_a, "first"_a, "size"_a,
             "How often each index in [first, first + size) ran, and the index type's size.");
  module.def("atomic", apply_atomically, "operation"_a, "dtype"_a, "cells"_a, "slots"_a, "values"_a,
             "Applies add, mul, min or max of each value to cells[slot], in place.");
  module.def("narrow_index_limit", narrow_index_limit);
  module.def("set_narrow_index_limit", set_narrow_index_limit, "limit"_a,
             "Lowers the size at which kernels leave 32-bit indices.");
});

}  // namespace
}  // namespace nvgpu
