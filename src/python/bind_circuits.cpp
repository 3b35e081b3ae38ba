#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/building.hpp"
#include "api/run.hpp"
#include "circuit/builder.hpp"
#include "circuit/expression_node.hpp"
#include "circuit/gate_table.hpp"
#include "circuit/noise.hpp"
#include "formats/circuit_file.hpp"
#include "formats/noise_file.hpp"
#include "formats/observables.hpp"
#include "psifos/errors.hpp"
#include "psifos/options.hpp"
#include "python/binding.hpp"

namespace psifos::python {
namespace {

using nb::arg;
using Qubits = std::vector<Qubit>;
using Strings = std::vector<std::string>;
using Values = std::vector<std::uint8_t>;

/// A class of its own, since a shared pointer would be unwrapped.
struct Formula {
  Expression tree;
};

using Number = std::variant<double, Formula>;

Angle angle_of(const Number& number) {
  if (const auto* value = std::get_if<double>(&number)) return {*value};
  return angle_from(std::get<Formula>(number).tree);
}

std::vector<Control> controls_of(const Qubits& qubits, const Values& values) {
  if (!values.empty() && values.size() != qubits.size())
    throw InputError(
        fmt::format("a gate has {} controls, but {} values for them", qubits.size(), values.size()));
  std::vector<Control> controls;
  for (std::size_t k = 0; k < qubits.size(); ++k)
    controls.push_back({qubits[k], values.empty() || values[k] != 0});
  return controls;
}

Matrix matrix_of(const Complex* entries, std::size_t rows, std::size_t columns) {
  if (rows != columns || rows == 0)
    throw InputError(fmt::format("a matrix is {} by {}, but must be square", rows, columns));
  Matrix matrix(rows);
  std::copy_n(entries, rows * columns, &matrix(0, 0));
  return matrix;
}

void bind_expression(nb::module_& module) {
  nb::class_<Formula>(module, "Expression", nb::is_final())
      .def_static("real", [](double value) { return Formula{make_constant(Value::of_number(value))}; })
      .def_static("integer",
                  [](const nb::int_& value) {
                    std::int64_t small = 0;
                    std::uint64_t large = 0;
                    if (!nb::try_cast(value, small) && !nb::try_cast(value, large))
                      throw InputError("an integer in an expression may have at most 64 bits");
                    return Formula{make_constant(Value::of_integer(Integer{small} + large))};
                  })
      .def_static(
          "load",
          [](const std::vector<Bit>& bits, std::string_view kind) {
            return Formula{make_load(bits, named_type(kind, bits.size()))};
          },
          arg("bits"), arg("kind") = "uint")
      .def("cast",
           [](const Formula& self, std::string_view kind, std::size_t width) {
             return Formula{checked_tree(make_cast(self.tree, named_type(kind, width)))};
           })
      .def("unary",
           [](const Formula& self, std::string_view name) {
             return Formula{checked_tree(make_operation(named_operator(name, true), self.tree))};
           })
      .def("binary", [](const Formula& self, std::string_view name, const Formula& right) {
        return Formula{checked_tree(make_operation(named_operator(name, false), self.tree, right.tree))};
      });
}

void bind_gates(nb::class_<Builder>& circuit) {
  const auto controls = arg("controls") = nb::tuple();
  const auto values = arg("control_values") = nb::tuple();
  circuit
      .def(
          "gate",
          [](Builder& self, std::string_view name, const Qubits& qubits, const std::vector<Number>& numbers,
             const Qubits& on, const Values& held, int power, std::optional<std::string_view> label) {
            std::vector<Angle> angles(numbers.size());
            std::ranges::transform(numbers, angles.begin(), angle_of);
            self.gate(name, qubits, angles, controls_of(on, held), power, label.value_or(name));
          },
          arg("name"), arg("qubits"), arg("angles") = nb::tuple(), controls, values, arg("power") = 1,
          arg("label") = nb::none())
      .def(
          "matrix",
          [](Builder& self, const Array<Complex, 2>& matrix, const Qubits& qubits, const Qubits& on,
             const Values& held, std::string_view label) {
            self.matrix(matrix_of(matrix.data(), matrix.shape(0), matrix.shape(1)), qubits,
                        controls_of(on, held), label);
          },
          arg("matrix"), arg("qubits"), controls, values, arg("label") = "")
      .def(
          "diagonal",
          [](Builder& self, const Array<Complex, 1>& entries, const Qubits& qubits, const Qubits& on,
             const Values& held) { self.diagonal(entries_of(entries), qubits, controls_of(on, held)); },
          arg("entries"), arg("qubits"), controls, values)
      .def(
          "pauli_rotation",
          [](Builder& self, std::string_view paulis, const Qubits& qubits, const Number& angle,
             const Qubits& on, const Values& held) {
            self.pauli_rotation(paulis, qubits, angle_of(angle), controls_of(on, held));
          },
          arg("paulis"), arg("qubits"), arg("angle"), controls, values)
      .def("prepare", [](Builder& self, const Array<Complex, 1>& amplitudes,
                         const Qubits& qubits) { self.prepare(entries_of(amplitudes), qubits); })
      .def("end_call",
           [](Builder& self, std::string_view label, const Qubits& qubits) { self.end_call(label, qubits); });
}

void bind_circuit(nb::module_& module) {
  nb::class_<Builder> circuit(module, "Circuit", nb::is_final());
  circuit.def(nb::init<std::uint32_t>(), arg("num_qubits"))
      .def_static(
          "parse",
          [](const nb::bytes& text, const std::string& name, const Options& options) {
            const std::string_view view = view_of(text);
            return without_lock([&] {
              return Builder(parse_circuit(view, name, options.format, options.limits, deadline_of(options)));
            });
          })
      .def_static(
          "read",
          [](const nb::bytes& path, const Options& options) {
            const std::string_view view = view_of(path);
            return without_lock([&] {
              return Builder(read_circuit(view, options.format, options.limits, deadline_of(options)));
            });
          })
      .def("copy", [](const Builder& self) { return self; })
      .def_prop_ro("num_qubits", &Builder::num_qubits)
      .def_prop_ro("parameters", &Builder::parameters)
      .def("add_register", &Builder::add_register)
      .def("add_variable", &Builder::add_variable)
      .def("add_parameter",
           [](Builder& self, const std::string& name) { return Formula{self.add_parameter(name)}; })
      .def("measure", &Builder::measure)
      .def("reset", &Builder::reset)
      .def("channel",
           [](Builder& self, const Channel& channel, const Qubits& qubits) { self.channel(channel, qubits); })
      .def("assign", [](Builder& self, const std::vector<Bit>& bits,
                        const Formula& value) { self.assign(bits, value.tree); })
      .def("begin_if", [](Builder& self, const Formula& condition) { self.begin_if(condition.tree); })
      .def("begin_else", &Builder::begin_else)
      .def("begin_loop", &Builder::begin_loop)
      .def("begin_repeat", &Builder::begin_repeat, arg("turns"))
      .def("leave", &Builder::leave, arg("depth") = 1)
      .def("end", &Builder::end);
  bind_gates(circuit);
}

void bind_noise(nb::module_& module) {
  nb::class_<Channel>(module, "Channel", nb::is_final())
      .def_static("kraus",
                  [](const Array<Complex, 3>& stack) {
                    const std::size_t rows = stack.shape(1);
                    const std::size_t columns = stack.shape(2);
                    std::vector<Matrix> kraus;
                    for (std::size_t k = 0; k < stack.shape(0); ++k)
                      kraus.push_back(matrix_of(stack.data() + k * rows * columns, rows, columns));
                    return kraus_channel(std::move(kraus));
                  })
      .def_static("paulis", [](const Strings& strings, const std::vector<double>& probabilities) {
        return pauli_channel(strings, probabilities);
      });

  nb::class_<noise::Model>(module, "NoiseModel", nb::is_final())
      .def(nb::init<>())
      .def_static("parse", [](const std::string& json) { return parse_noise(json, "noise"); })
      .def("add_readout_rule", add_readout_rule);
}

void bind_observable(nb::module_& module) {
  nb::class_<PauliSum>(module, "Observable", nb::is_final())
      .def_static("parse",
                  [](const std::string& text, std::uint32_t num_qubits) {
                    return PauliSum{read_observable(text, 1, num_qubits)};
                  })
      .def_static("from_terms", [](const std::vector<std::tuple<std::string, Qubits, double>>& terms) {
        PauliSum sum;
        for (const auto& [letters, qubits, coefficient] : terms)
          sum.terms.push_back({coefficient, pauli_string(letters, qubits)});
        return sum;
      });
}

}  // namespace

void bind_circuits(nb::module_& module) {
  bind_expression(module);
  bind_noise(module);
  bind_circuit(module);
  bind_observable(module);
  module.def("gate_table", [] {
    nb::dict table;
    for (const GateDefinition& gate : gate_table())
      table[nb::cast(gate.name)] = nb::make_tuple(gate.num_parameters, gate.num_qubits);
    return table;
  });
}

}  // namespace psifos::python
