#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/merge.hpp"
#include "api/option_table.hpp"
#include "api/run.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "circuit/builder.hpp"
#include "circuit/noise.hpp"
#include "formats/plan_writers.hpp"
#include "formats/result_writers.hpp"
#include "formats/shard_reader.hpp"
#include "formats/small_demand.hpp"
#include "machine/machine.hpp"
#include "psifos/errors.hpp"
#include "python/binding.hpp"
#include "python/interrupts.hpp"
#include "result/outcomes.hpp"
#include "result/shard_record.hpp"
#include "result/subsystems.hpp"

namespace psifos::python {
namespace {

using nb::arg;

/// What psifos._core.Result wraps.
struct BoundResult {
  Result result;
  nb::object state = nb::none();

  std::size_t size() const { return result.rows.size(); }
  std::size_t num_observables() const { return size() == 0 ? 0 : at(0).expectations.size(); }

  const Row& at(std::size_t row) const {
    if (row >= size()) throw nb::index_error("the result has no such row");
    return result.rows[row];
  }
};

template <class Element>
nb::object new_array(const nb::tuple& shape, const char* type, std::span<Element>& entries) {
  nb::object array = nb::module_::import_("numpy").attr("empty")(shape, type);
  const auto view = nb::cast<nb::ndarray<Element, nb::c_contig>>(array, false);
  entries = {view.data(), view.size()};
  return array;
}

/// A read-only array that keeps the result alive.
template <class Element>
nb::object view(const BoundResult& owner, const Element* first, std::initializer_list<std::size_t> shape) {
  return nb::cast(nb::ndarray<nb::numpy, const Element>(first, shape, nb::find(owner)));
}

/// By row and observable.
nb::object table_of(const BoundResult& bound, double Expectation::*member) {
  std::span<double> entries;
  nb::object array = new_array(nb::make_tuple(bound.size(), bound.num_observables()), "float64", entries);
  auto next = entries.begin();
  for (std::size_t row = 0; row < bound.size(); ++row) {
    for (const Expectation& each : bound.at(row).expectations) *next++ = each.*member;
  }
  return array;
}

/// By row, observable and parameter; an empty list stands for zeros.
nb::object table_of(const BoundResult& bound, std::vector<double> Expectation::*member) {
  if (bound.result.plan.gradient_method.empty()) return nb::none();
  const std::size_t width = bound.result.parameters.size();
  std::span<double> entries;
  nb::object array =
      new_array(nb::make_tuple(bound.size(), bound.num_observables(), width), "float64", entries);
  std::ranges::fill(entries, 0.0);
  for (std::size_t row = 0; row < bound.size(); ++row) {
    for (const Expectation& each : bound.at(row).expectations) {
      std::ranges::copy(each.*member, entries.begin());
      entries = entries.subspan(width);
    }
  }
  return array;
}

nb::str key_of(std::span<const std::uint64_t> outcome, const Result& result, std::string& text) {
  text.clear();
  append_key(text, outcome, result.registers);
  return nb::str(text.data(), text.size());
}

nb::object counts_in(const BoundResult& bound, std::size_t row) {
  const std::optional<Distribution> table = counts_of(bound.at(row));
  if (!table) return nb::none();
  nb::dict counts;
  std::string text;
  for (std::size_t k = 0; k < table->size(); ++k)
    counts[key_of(table->outcome(k), bound.result, text)] = static_cast<std::uint64_t>(table->weight(k));
  return counts;
}

nb::list keys_of(const BoundResult& bound, const Array<std::uint64_t, 2>& outcomes) {
  std::size_t width = 0;
  for (const Register& each : bound.result.registers) width += each.size;
  const std::size_t words = words_for(width);
  if (outcomes.shape(1) != words)
    throw InputError(
        fmt::format("an outcome has {} words, but this result's have {}", outcomes.shape(1), words));
  nb::list keys;
  std::string text;
  for (std::size_t k = 0; k < outcomes.shape(0); ++k)
    keys.append(key_of({outcomes.data() + k * words, words}, bound.result, text));
  return keys;
}

nb::object shots_in(const BoundResult& bound, std::size_t row) {
  const std::optional<ShotTable>& shots = bound.at(row).shots;
  if (!shots) return nb::none();
  return view(bound, shots->row(0).data(), {shots->shots(), words_for(shots->width())});
}

nb::object probabilities_in(const BoundResult& bound, std::size_t row) {
  const std::optional<Distribution>& table = bound.at(row).probabilities;
  if (!table) return nb::none();
  return nb::make_tuple(view(bound, table->outcome(0).data(), {table->size(), words_for(table->width())}),
                        view(bound, table->weights().data(), {table->size()}));
}

/// By row, shot and word.
nb::object all_shots_in(const BoundResult& bound) {
  const std::optional<ShotTable>& first = bound.at(0).shots;
  if (!first) throw nb::value_error("the result has no shots");
  const std::size_t words = words_for(first->width());
  if (bound.size() == 1) return view(bound, first->row(0).data(), {1, first->shots(), words});
  std::span<std::uint64_t> entries;
  nb::object array = new_array(nb::make_tuple(bound.size(), first->shots(), words), "uint64", entries);
  auto next = entries.begin();
  for (const Row& row : bound.result.rows)
    next = std::copy_n(row.shots.value().row(0).data(), first->shots() * words, next);
  return array;
}

/// The row, the words and the probability of each outcome that can occur.
nb::tuple all_probabilities_in(const BoundResult& bound) {
  const std::optional<Distribution>& first = bound.at(0).probabilities;
  if (!first) throw nb::value_error("the result has no probabilities");
  const std::size_t width = words_for(first->width());
  std::size_t count = 0;
  for (const Row& row : bound.result.rows) count += row.probabilities.value().size();
  std::span<std::int64_t> rows;
  std::span<std::uint64_t> words;
  std::span<double> weights;
  nb::tuple arrays = nb::make_tuple(new_array(nb::make_tuple(count), "int64", rows),
                                    new_array(nb::make_tuple(count, width), "uint64", words),
                                    new_array(nb::make_tuple(count), "float64", weights));
  std::size_t at = 0;
  for (std::size_t row = 0; row < bound.size(); ++row) {
    const Distribution& table = bound.at(row).probabilities.value();
    std::ranges::fill(rows.subspan(at, table.size()), static_cast<std::int64_t>(row));
    std::copy_n(table.outcome(0).data(), table.size() * width, words.subspan(at * width).begin());
    std::ranges::copy(table.weights(), weights.subspan(at).begin());
    at += table.size();
  }
  return arrays;
}

/// The size and kind of one row's error, or of the largest.
nb::tuple error_in(const BoundResult& bound, std::optional<std::size_t> row) {
  double largest = 0;
  ErrorKind its_kind = ErrorKind::None;
  for (std::size_t k = row.value_or(0); k < (row ? *row + 1 : bound.size()); ++k) {
    const Row& own = bound.at(k);
    const auto [size, kind] = bound.result.is_sweep ? overall_error(own) : overall_error(bound.result);
    if (kind == ErrorKind::None || (its_kind != ErrorKind::None && size <= largest)) continue;
    largest = size;
    its_kind = kind;
  }
  if (its_kind == ErrorKind::None) return nb::make_tuple(0.0, nb::none());
  return nb::make_tuple(largest, its_kind == ErrorKind::Bound ? "bound" : "standard_error");
}

nb::dict amplitudes_in(const BoundResult& bound, std::size_t row) {
  nb::dict amplitudes;
  const std::vector<Complex>& found = bound.at(row).small_outputs.amplitudes;
  for (std::size_t k = 0; k < found.size(); ++k)
    amplitudes[basis_state_text(bound.result.small_demand->basis_states, k).c_str()] = found[k];
  return amplitudes;
}

nb::list density_matrices_in(const BoundResult& bound, std::size_t row) {
  nb::list matrices;
  for (const Matrix& matrix : bound.at(row).small_outputs.density_matrices) {
    std::span<Complex> entries;
    matrices.append(new_array(nb::make_tuple(matrix.size(), matrix.size()), "complex128", entries));
    std::ranges::copy(matrix.entries(), entries.begin());
  }
  return matrices;
}

/// The values, and their errors.
nb::tuple entropies_in(const BoundResult& bound, std::size_t row) {
  const SmallOutputs& found = bound.at(row).small_outputs;
  std::vector<double> errors;
  for (const double entropy : found.entropies) {
    const Subsystem& qubits = bound.result.small_demand->entropies[errors.size()];
    errors.push_back(entropy_error(entropy, qubits.size(), found.error));
  }
  return nb::make_tuple(found.entropies, errors);
}

nb::dict truncation_in(const BoundResult& bound, std::optional<std::size_t> row) {
  const Truncation truncation = row ? bound.at(*row).truncation : overall_truncation(bound.result);
  nb::dict figures;
  if (truncation.max_bond) figures["max_bond"] = *truncation.max_bond;
  if (truncation.fidelity) figures["fidelity"] = *truncation.fidelity;
  if (truncation.terms) figures["terms"] = *truncation.terms;
  if (truncation.dropped_norm) figures["dropped_norm"] = *truncation.dropped_norm;
  return figures;
}

nb::dict dict_of(const Caps& caps) {
  nb::dict set;
  if (caps.max_bond > 0) set["max_bond"] = caps.max_bond;
  if (caps.cutoff > 0) set["cutoff"] = caps.cutoff;
  if (caps.max_terms > 0) set["max_terms"] = caps.max_terms;
  return set;
}

nb::list convergence_of(const BoundResult& bound) {
  nb::list runs;
  for (const Result& run : bound.result.convergence) runs.append(BoundResult{run});
  return runs;
}

nb::list unfinished_of(const BoundResult& bound) {
  nb::list list;
  for (const Caps& caps : bound.result.unfinished) list.append(dict_of(caps));
  return list;
}

nb::str written(const BoundResult& bound, void (*write)(const Result&, const TextSink&)) {
  return lenient_text(without_lock([&] {
    std::string text;
    write(bound.result, [&](std::string_view piece) { text += piece; });
    return text;
  }));
}

void bind_result(nb::module_& module) {
  nb::class_<BoundResult>(module, "Result", nb::is_final())
      .def_prop_ro("seed", [](const BoundResult& self) { return self.result.seed; })
      .def_prop_ro("is_sweep", [](const BoundResult& self) { return self.result.is_sweep; })
      .def_prop_ro("num_rows", &BoundResult::size)
      .def_prop_ro(
          "partial",
          [](const BoundResult& bound) { return bound.result.shard && !bound.result.shard->slicing.empty(); })
      .def_prop_ro("registers",
                   [](const BoundResult& self) {
                     nb::list list;
                     for (const Register& each : self.result.registers)
                       list.append(nb::make_tuple(each.name, each.size));
                     return list;
                   })
      .def_prop_ro("parameters", [](const BoundResult& self) { return self.result.parameters; })
      .def_prop_ro("seconds",
                   [](const BoundResult& self) {
                     nb::dict seconds;
                     seconds["plan"] = self.result.seconds.plan;
                     seconds["execute"] = self.result.seconds.execute;
                     seconds["total"] = self.result.seconds.total;
                     return seconds;
                   })
      .def_ro("state", &BoundResult::state)
      .def("plan_json",
           [](const BoundResult& self) {
             return plan::to_json(self.result.plan)
                 .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
           })
      .def("plan_text", [](const BoundResult& self) { return lenient_text(plan::to_text(self.result.plan)); })
      .def("json", [](const BoundResult& self) { return written(self, write_json); })
      .def("text", [](const BoundResult& self) { return written(self, write_text); })
      .def("values", [](const BoundResult& self) { return table_of(self, &Expectation::value); })
      .def("errors", [](const BoundResult& self) { return table_of(self, &Expectation::error); })
      .def("gradients", [](const BoundResult& self) { return table_of(self, &Expectation::gradient); })
      .def("gradient_errors",
           [](const BoundResult& self) { return table_of(self, &Expectation::gradient_errors); })
      .def("row_parameters",
           [](const BoundResult& self, std::size_t row) {
             const SharedValues& values = self.at(row).parameters;
             return std::vector(values.begin(), values.end());
           })
      .def("error", error_in, arg("row") = nb::none())
      .def("shots", shots_in)
      .def("all_shots", all_shots_in)
      .def("counts", counts_in)
      .def("probabilities", probabilities_in)
      .def("all_probabilities", all_probabilities_in)
      .def("amplitudes", amplitudes_in)
      .def("density_matrices", density_matrices_in)
      .def("entropies", entropies_in)
      .def("truncation", truncation_in, arg("row") = nb::none())
      .def("caps", [](const BoundResult& self) { return dict_of(self.result.caps); })
      .def("convergence", convergence_of)
      .def("unfinished", unfinished_of)
      .def("keys", keys_of);
}

/// A copy, since Python may write to the array while the result lives.
SharedValues values_of(const Array<double, 2>& table) {
  return SharedValues(std::vector(table.data(), table.data() + table.size()));
}

/// Makes the array that the run writes its state to.
template <class Real>
nb::object state_array(std::uint32_t num_qubits, bool fills, RunRequest& request) {
  const double bytes = std::ldexp(sizeof(std::complex<Real>), static_cast<int>(num_qubits));
  const auto available = static_cast<double>(machine::host().memory_bytes);
  if (bytes > available) {
    throw LimitError(fmt::format("an array of the state of {} qubits needs {}, and {} is available",
                                 num_qubits, format_bytes(bytes), format_bytes(available)));
  }
  constexpr bool is_single = std::is_same_v<Real, float>;
  StateBuffer& buffer =
      request.final_state.emplace(StateBuffer{.size = std::size_t{1} << num_qubits,
                                              .precision = is_single ? Precision::Single : Precision::Double,
                                              .untouched = true});
  if (!fills) return nb::none();
  std::span<std::complex<Real>> entries;
  nb::object array = new_array(nb::make_tuple(buffer.size), is_single ? "complex64" : "complex128", entries);
  buffer.data = entries.data();
  return array;
}

BoundResult run_circuit(const Builder& builder, Options options,
                        const std::vector<const PauliSum*>& observables,
                        const std::optional<Array<double, 2>>& values, const noise::Model* model, bool state,
                        bool explains, nb::handle warn, const std::optional<Array<Complex, 1>>& initial,
                        const std::optional<std::vector<std::string>>& columns, double seconds_spent,
                        const std::optional<Array<double, 2>>& cotangents) {
  const Call call;
  const Stopwatch stopwatch;
  const Circuit& circuit = builder.finished();
  RunRequest request{.one_row_is_no_sweep = true, .seconds_spent = seconds_spent};
  for (const PauliSum* sum : observables) {
    if (sum == nullptr) throw nb::type_error("an observable is None");
    request.observables.push_back(sum->terms);
  }
  if (model != nullptr) request.noise = std::make_shared<const noise::Model>(*model);
  if (initial) request.initial_state = entries_of(*initial);
  if (values)
    request.sweep = SweepTable{columns ? *columns : circuit.parameters, values->shape(0), values_of(*values)};
  if (cotangents) request.cotangents = values_of(*cotangents);
  BoundResult bound;
  if (state) {
    const auto make = options.precision == Precision::Single ? state_array<float> : state_array<double>;
    bound.state = make(circuit.num_qubits, !explains, request);
  }

  bound.result = interruptibly(warn, [&](const Callbacks& callbacks) {
    return (explains ? explain : run)(circuit, options, callbacks, std::move(request));
  });
  bound.result.seconds.total = stopwatch.seconds();
  return bound;
}

/// Each shard has a name, and its JSON unless the name is its file's.
BoundResult merge_given(const std::vector<std::tuple<nb::bytes, std::optional<std::string>>>& given,
                        nb::handle warn) {
  std::vector<NamedShard> shards;
  shards.reserve(given.size());
  for (const auto& each : given) shards.push_back({std::string(view_of(std::get<0>(each))), {}});
  BoundResult bound;
  bound.result = interruptibly(warn, [&](const Callbacks& callbacks) {
    for (std::size_t k = 0; k < shards.size(); ++k) {
      const std::optional<std::string>& json = std::get<1>(given[k]);
      shards[k].result = json ? shard::parse(*json, shards[k].name) : shard::read_file(shards[k].name);
    }
    return merge_shards(shards, callbacks);
  });
  return bound;
}

void raise_in_python(const std::exception_ptr& thrown, void* /*unused*/) {
  const auto raise = [](const char* type, const Error& error) {
    const nb::object python_type = nb::module_::import_("psifos.errors").attr(type);
    PyErr_SetObject(python_type.ptr(), lenient_text(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Exiting&) {
    PyErr_SetNone(PyExc_SystemExit);  // It ends a thread without a word.
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const LimitError& error) {
    raise("LimitError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const WriteError& error) {
    raise("WriteError", error);
  } catch (const Stopped& error) {
    raise("Stopped", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options", nb::is_final())
      .def(nb::init<>())
      .def("set", [](Options& self, std::string_view name, const nb::bytes& value) {
        set_option(self, name, view_of(value));
      });
  module.def("option_table", [] {
    nb::list table;
    for (const OptionDefinition& definition : option_table()) {
      const OptionText& text = definition.text;
      table.append(nb::make_tuple(text.name, text.value, text.help, text.when_unset, text.repeats));
    }
    return table;
  });
}

void bind(nb::module_& module) {
  // A daemon thread's objects outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  install_fork_handlers();
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function(end_other_calls, nb::call_guard<nb::gil_scoped_release>()));

  module.attr("__version__") = PSIFOS_VERSION;
  bind_options(module);
  bind_circuits(module);
  bind_result(module);
  bind_sampling(module);
  module.def("add_module_folder",
             [](const nb::bytes& path) { machine::add_module_folder(std::string(view_of(path))); });
  module.def("merge", merge_given);
  module.def("run", run_circuit, arg("circuit"), arg("options"), arg("observables") = nb::tuple(),
             arg("rows") = nb::none(), arg("noise") = nb::none(), arg("state") = false,
             arg("explain") = false, arg("warn") = nb::none(), arg("initial") = nb::none(),
             arg("columns") = nb::none(), arg("seconds_spent") = 0.0, arg("cotangents") = nb::none());
}

}  // namespace
}  // namespace psifos::python

NB_MODULE(_core, module) {
  psifos::python::bind(module);
}
