#pragma once

// Every file of the binding must see the same casters.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <string_view>

#include "circuit/pauli.hpp"
#include "python/calls.hpp"

/// The module psifos._core, which psifos/_core.pyi documents.
namespace psifos::python {

namespace nb = nanobind;

/// An argument. An array of another type or layout is copied.
template <class Element, std::size_t Axes>
using Array = nb::ndarray<const Element, nb::ndim<Axes>, nb::c_contig, nb::device::cpu>;

template <class AnyArray>
auto entries_of(const AnyArray& array) {
  return std::span(array.data(), array.size());
}

/// A class of its own, since a vector would be converted to a list.
struct PauliSum {
  Observable terms;
};

inline std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// Text that may quote a file which is not UTF-8.
inline nb::str lenient_text(std::string_view text) {
  PyObject* made = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (made == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(made);
}

template <class Function>
auto without_lock(const Function& work) {
  const Call call;
  const nb::gil_scoped_release release;
  return work();
}

void bind_circuits(nb::module_& module);
void bind_sampling(nb::module_& module);

}  // namespace psifos::python
