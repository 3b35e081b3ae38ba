#include "psifos/v1/circuit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "api/bridge.hpp"
#include "circuit/builder.hpp"
#include "circuit/parameters.hpp"
#include "formats/circuit_file.hpp"
#include "psifos/errors.hpp"

namespace psifos::v1 {
namespace {

std::vector<psifos::Control> core_controls(const Circuit::Controls& controls) {
  std::vector<psifos::Control> converted;
  for (const Control& control : controls) converted.push_back({control.qubit, control.value});
  return converted;
}

Matrix square_matrix(const std::vector<Complex>& entries) {
  const auto size = static_cast<std::size_t>(std::llround(std::sqrt(static_cast<double>(entries.size()))));
  if (size == 0 || size * size != entries.size())
    throw InputError(fmt::format("a matrix has {} entries, but must be square", entries.size()));
  Matrix square(size);
  std::ranges::copy(entries, &square(0, 0));
  return square;
}

std::vector<Bit> bits_from(Bit first, std::uint32_t size) {
  std::vector<Bit> bits(size);
  std::iota(bits.begin(), bits.end(), first);
  return bits;
}

}  // namespace

struct Channel::Contents {
  psifos::Channel channel;
};

struct Circuit::Contents {
  Builder builder;
  std::vector<std::string_view> open_blocks = {};  ///< By kind, the innermost last.

  /// The parameters that `add` brings in stay only if it succeeds.
  template <class Add>
  void all_or_nothing(const Add& add) {
    const std::size_t known = builder.parameters().size();
    try {
      add();
    } catch (const InputError&) {
      builder.drop_parameters_from(known);
      throw;
    }
  }

  void gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
            const Controls& controls, int power, std::string_view label) {
    all_or_nothing([&] {
      std::vector<psifos::Angle> resolved;
      resolved.reserve(angles.size());
      for (const Angle& angle : angles) resolved.push_back(Bridge::resolve(angle, builder));
      builder.gate(name, qubits, resolved, core_controls(controls), power, label);
    });
  }

  void end(std::string_view kind) {
    if (open_blocks.empty()) throw InputError(fmt::format("there is no {} to end", kind));
    if (open_blocks.back() != kind) {
      throw InputError(fmt::format("end_{} is called, but the innermost open block needs end_{}", kind,
                                   open_blocks.back()));
    }
    open_blocks.pop_back();
    builder.end();
  }
};

const psifos::Circuit& Bridge::core(const Circuit& circuit) {
  return circuit.contents_->builder.finished();
}

Channel::Channel(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Channel Channel::kraus(const std::vector<std::vector<Complex>>& matrices) {
  std::vector<Matrix> squares;
  for (const std::vector<Complex>& entries : matrices) {
    if (entries.size() != matrices.front().size()) {
      throw InputError(fmt::format("Kraus matrix {} has {} entries, but the first has {}", squares.size(),
                                   entries.size(), matrices.front().size()));
    }
    squares.push_back(square_matrix(entries));
  }
  return Channel(std::make_shared<const Contents>(Contents{kraus_channel(std::move(squares))}));
}

Channel Channel::paulis(const std::vector<std::string>& strings, const std::vector<double>& probabilities) {
  return Channel(std::make_shared<const Contents>(Contents{pauli_channel(strings, probabilities)}));
}

Circuit::Circuit(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

Circuit::Circuit(std::uint32_t num_qubits)
    : Circuit(std::make_shared<Contents>(Contents{Builder(num_qubits)})) {}

Circuit Circuit::parse(std::string_view text, const std::string& name, const Limits& limits) {
  return parse_as("auto", text, name, limits);
}

Circuit Circuit::read(const std::string& path, const Limits& limits) {
  return read_as("auto", path, limits);
}

Circuit Circuit::parse_as(std::string_view format, std::string_view text, const std::string& name,
                          const Limits& limits) {
  return Circuit(std::make_shared<Contents>(Contents{Builder(parse_circuit(text, name, format, limits))}));
}

Circuit Circuit::read_as(std::string_view format, const std::string& path, const Limits& limits) {
  return Circuit(std::make_shared<Contents>(Contents{Builder(read_circuit(path, format, limits))}));
}

Circuit::Contents& Circuit::edit() {
  return unshared(contents_);
}

std::uint32_t Circuit::num_qubits() const {
  return contents_->builder.num_qubits();
}

std::vector<std::string> Circuit::parameters() const {
  return contents_->builder.parameters();
}

Circuit Circuit::bind(const std::map<std::string, double>& values) const {
  check_parameters(contents_->builder.parameters(), values);
  Circuit bound = *this;
  for (const auto& [name, value] : values) bound.values_[name] = value;
  return bound;
}

std::vector<Bit> Circuit::add_register(std::string name, std::uint32_t size) {
  return bits_from(edit().builder.add_register(std::move(name), size), size);
}

std::vector<Bit> Circuit::add_variable(std::uint32_t size) {
  return bits_from(edit().builder.add_variable(size), size);
}

Angle Circuit::add_parameter(std::string name) {
  Angle angle = parameter(name);
  edit().builder.add_parameter(std::move(name));
  return angle;
}

Circuit& Circuit::gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                       const Controls& controls) {
  return gate(name, qubits, angles, controls, name);
}

Circuit& Circuit::inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                               const Controls& controls) {
  return inverse_gate(name, qubits, angles, controls, name);
}

Circuit& Circuit::gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                       const Controls& controls, std::string_view label) {
  edit().gate(name, qubits, angles, controls, 1, label);
  return *this;
}

Circuit& Circuit::inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                               const Controls& controls, std::string_view label) {
  edit().gate(name, qubits, angles, controls, -1, label);
  return *this;
}

Circuit& Circuit::matrix(const std::vector<Complex>& entries, const Qubits& qubits, const Controls& controls,
                         std::string_view label) {
  if (qubits.size() >= 32 || entries.size() != std::size_t{1} << (2 * qubits.size())) {
    throw InputError(fmt::format("a matrix on {0} qubits has {1} entries, but needs 4^{0}", qubits.size(),
                                 entries.size()));
  }
  edit().builder.matrix(square_matrix(entries), qubits, core_controls(controls), label);
  return *this;
}

Circuit& Circuit::diagonal(const std::vector<Complex>& entries, const Qubits& qubits,
                           const Controls& controls) {
  edit().builder.diagonal(entries, qubits, core_controls(controls));
  return *this;
}

Circuit& Circuit::pauli_rotation(std::string_view paulis, const Qubits& qubits, const Angle& angle,
                                 const Controls& controls) {
  Builder& builder = edit().builder;
  contents_->all_or_nothing([&] {
    builder.pauli_rotation(paulis, qubits, Bridge::resolve(angle, builder), core_controls(controls));
  });
  return *this;
}

Circuit& Circuit::prepare(const std::vector<Complex>& amplitudes, const Qubits& qubits) {
  edit().builder.prepare(amplitudes, qubits);
  return *this;
}

Circuit& Circuit::end_call(std::string_view label, const Qubits& qubits) {
  edit().builder.end_call(label, qubits);
  return *this;
}

Circuit& Circuit::measure(Qubit qubit, Bit bit) {
  edit().builder.measure(qubit, bit);
  return *this;
}

Circuit& Circuit::reset(Qubit qubit) {
  edit().builder.reset(qubit);
  return *this;
}

Circuit& Circuit::channel(const Channel& noise, const Qubits& qubits) {
  edit().builder.channel(noise.contents_->channel, qubits);
  return *this;
}

Circuit& Circuit::assign(const std::vector<Bit>& bits, const Expression& value) {
  Builder& builder = edit().builder;
  contents_->all_or_nothing([&] { builder.assign(bits, Bridge::resolve(value, builder)); });
  return *this;
}

Circuit& Circuit::begin_if(const std::vector<Bit>& bits, std::uint64_t value) {
  if (bits.empty() || bits.size() > 64)
    throw InputError(fmt::format("a condition reads {} bits, but must read 1 to 64", bits.size()));
  if (bits.size() < 64 && value >> bits.size() != 0)
    throw InputError(fmt::format("a condition asks for {}, which {} bits cannot hold", value, bits.size()));
  edit().builder.begin_if(bits_equal(bits, value));
  contents_->open_blocks.emplace_back("if");
  return *this;
}

Circuit& Circuit::begin_if(const Expression& condition) {
  Builder& builder = edit().builder;
  contents_->all_or_nothing([&] { builder.begin_if(Bridge::resolve(condition, builder)); });
  contents_->open_blocks.emplace_back("if");
  return *this;
}

Circuit& Circuit::begin_else() {
  edit().builder.begin_else();
  return *this;
}

Circuit& Circuit::end_if() {
  edit().end("if");
  return *this;
}

Circuit& Circuit::begin_loop() {
  edit().builder.begin_loop();
  contents_->open_blocks.emplace_back("loop");
  return *this;
}

Circuit& Circuit::leave(std::uint32_t depth) {
  edit().builder.leave(depth);
  return *this;
}

Circuit& Circuit::end_loop() {
  edit().end("loop");
  return *this;
}

Circuit& Circuit::begin_repeat(std::uint64_t turns) {
  edit().builder.begin_repeat(turns);
  contents_->open_blocks.emplace_back("repeat");
  return *this;
}

Circuit& Circuit::end_repeat() {
  edit().end("repeat");
  return *this;
}

}  // namespace psifos::v1
