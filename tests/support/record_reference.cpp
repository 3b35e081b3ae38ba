#include "support/record_reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <vector>

namespace psifos::test {
namespace {

/// A sum of Pauli strings.
using PauliSum = std::vector<std::pair<Complex, PauliString>>;

struct ClassicalBits {
  std::vector<bool> record;
  std::vector<bool> variables;
  std::vector<bool> detectors = {};
  std::vector<bool> observables = {};

  auto operator<=>(const ClassicalBits&) const = default;

  bool value(const record::Parity& parity) const {
    bool odd = parity.inverted;
    for (const std::uint64_t lookback : parity.lookbacks) odd ^= record.at(record.size() - lookback);
    for (const record::Variable variable : parity.variables) odd ^= variables.at(variable);
    return odd;
  }

  ClassicalBits with(const record::Destination& destination, bool bit) const {
    ClassicalBits result = *this;
    if (destination) result.variables.at(*destination) = bit;
    if (!destination) result.record.push_back(bit);
    return result;
  }
};

/// Each density matrix's trace is the chance of its bits.
using Ensemble = std::map<ClassicalBits, Matrix>;

double trace_of(const Matrix& density) {
  double sum = 0;
  for (std::size_t i = 0; i < density.size(); ++i) sum += density(i, i).real();
  return sum;
}

void add_to(Ensemble& ensemble, const ClassicalBits& bits, const Matrix& density, double weight = 1) {
  if (weight <= 0 || trace_of(density) < 1e-22) return;
  Matrix& sum = ensemble.try_emplace(bits, density.size()).first->second;
  for (std::size_t row = 0; row < sum.size(); ++row) {
    for (std::size_t column = 0; column < sum.size(); ++column)
      sum(row, column) += weight * density(row, column);
  }
}

/// (A M)^dagger.
Matrix adjoint_of_product(const PauliSum& a, const Matrix& m) {
  Matrix result(m.size());
  for (const auto& [coefficient, string] : a) {
    for (std::size_t from = 0; from < m.size(); ++from) {
      std::size_t to = from;
      Complex factor = coefficient;
      for (const auto& [qubit, axis] : string) {
        if (axis != Axis::X && ((from >> qubit) & 1) != 0) factor = -factor;
        if (axis == Axis::Y) factor *= Complex(0, 1);
        if (axis != Axis::Z) to ^= std::size_t{1} << qubit;
      }
      for (std::size_t k = 0; k < m.size(); ++k) result(k, to) += std::conj(factor * m(from, k));
    }
  }
  return result;
}

Matrix conjugated(const PauliSum& a, const Matrix& density) {
  return adjoint_of_product(a, adjoint_of_product(a, density));
}

PauliSum sum_for(const CliffordStep& step) {
  using enum CliffordStep::Kind;
  const auto one = [&](Axis axis) { return PauliString{{step.first, axis}}; };
  const auto two = [&](Axis a, Axis b) { return PauliString{{step.first, a}, {step.second, b}}; };
  constexpr double root = 1 / std::numbers::sqrt2;
  if (step.is_pauli()) return {{1, one(step.kind == X ? Axis::X : Axis::Z)}};
  if (step.kind == H) return {{root, one(Axis::X)}, {root, one(Axis::Z)}};
  if (step.kind == S) return {{{0.5, 0.5}, {}}, {{0.5, -0.5}, one(Axis::Z)}};
  if (step.kind == Swap) {
    return {
        {0.5, {}}, {0.5, two(Axis::X, Axis::X)}, {0.5, two(Axis::Y, Axis::Y)}, {0.5, two(Axis::Z, Axis::Z)}};
  }
  const Axis axis = step.kind == CX ? Axis::X : Axis::Z;
  return {{0.5, {}}, {0.5, one(Axis::Z)}, {0.5, {{step.second, axis}}}, {-0.5, two(Axis::Z, axis)}};
}

Matrix projected(const PauliString& observable, bool outcome, const Matrix& density) {
  return conjugated({{0.5, {}}, {outcome ? -0.5 : 0.5, observable}}, density);
}

Ensemble after(const record::Block& block, Ensemble ensemble);

/// Adds to `next` what an instruction makes of one member of an ensemble.
struct OneMember {
  const ClassicalBits& bits;
  const Matrix& density;
  Ensemble& next;

  void follow(const record::Block& block, double weight = 1) const {
    for (const auto& [later, state] : after(block, {{bits, density}})) add_to(next, later, state, weight);
  }

  void operator()(const record::Cliffords& cliffords) const {
    Matrix state = density;
    for (const CliffordStep& step : cliffords.steps) state = conjugated(sum_for(step), state);
    add_to(next, bits, state);
  }

  void operator()(const record::Rotation& rotation) const {
    const double half = rotation.angle / 2;
    add_to(next, bits, conjugated({{std::cos(half), {}}, {{0, -std::sin(half)}, rotation.axis}}, density));
  }

  void operator()(const record::Measurement& measurement) const {
    for (const bool outcome : {false, true}) {
      const Matrix state = projected(measurement.observable, outcome, density);
      if (trace_of(state) < 1e-13 * trace_of(density)) continue;
      const bool bit = outcome != measurement.inverted;
      add_to(next, bits.with(measurement.destination, bit), state, 1 - measurement.misreading);
      add_to(next, bits.with(measurement.destination, !bit), state, measurement.misreading);
    }
  }

  void operator()(const record::Reset& reset) const {
    const PauliString z{{reset.qubit, Axis::Z}};
    add_to(next, bits, projected(z, false, density));
    add_to(next, bits, conjugated({{1, {{reset.qubit, Axis::X}}}}, projected(z, true, density)));
  }

  void operator()(const record::PauliNoise& noise) const {
    if (noise.qubits.size() != noise.width) {
      record::Block groups;
      for (auto first = noise.qubits.begin(); first != noise.qubits.end(); first += noise.width)
        groups.emplace_back(
            record::PauliNoise{noise.errors, noise.width, {first, first + noise.width}, noise.heralded});
      return follow(groups);
    }
    double none = 1;
    for (PauliTerm error : *noise.errors) {
      for (PauliFactor& factor : error.string) factor.qubit = noise.qubits.at(factor.qubit);
      add_to(next, noise.heralded ? bits.with({}, true) : bits, conjugated({{1, error.string}}, density),
             error.coefficient);
      none -= error.coefficient;
    }
    if (none > 1e-14) add_to(next, noise.heralded ? bits.with({}, false) : bits, density, none);
  }

  void operator()(const record::Mixture& mixture) const {
    double none = 1;
    for (std::size_t i = 0; i < mixture.bodies.size(); ++i) {
      follow(mixture.bodies[i], mixture.probabilities[i]);
      none -= mixture.probabilities[i];
    }
    if (none > 1e-14) add_to(next, bits, density, none);
  }

  void operator()(const record::Store& store) const {
    const bool bit = bits.value(store.value) && (!store.factor || bits.value(*store.factor));
    add_to(next, bits.with(store.destination, bit), density);
  }

  void operator()(const record::When& when) const {
    follow(bits.value(when.condition) ? when.body : record::Block());
  }

  void operator()(const record::Repeat& repeat) const {
    record::Block turns;
    for (std::uint64_t turn = 0; turn < repeat.turns; ++turn)
      turns.insert(turns.end(), repeat.body.begin(), repeat.body.end());
    follow(turns);
  }

  void operator()(const record::Detector& detector) const {
    ClassicalBits later = bits;
    later.detectors.push_back(bits.value(detector.parity));
    add_to(next, later, density);
  }

  void operator()(const record::ObservablePart& part) const {
    ClassicalBits later = bits;
    later.observables.resize(std::max<std::size_t>(later.observables.size(), part.index + 1));
    if (bits.value(part.parity)) later.observables[part.index].flip();
    add_to(next, later, density);
  }
};

Ensemble after(const record::Block& block, Ensemble ensemble) {
  for (const record::Instruction& instruction : block) {
    Ensemble next;
    for (const auto& [bits, density] : ensemble) std::visit(OneMember{bits, density, next}, instruction);
    ensemble = std::move(next);
  }
  return ensemble;
}

}  // namespace

Probabilities reference_rows(const record::Circuit& circuit, record::RowKind kind) {
  Matrix zero(std::size_t{1} << circuit.num_qubits);
  zero(0, 0) = 1;
  const ClassicalBits cleared{{}, std::vector<bool>(circuit.num_variables)};
  Probabilities rows;
  for (const auto& [bits, density] : after(circuit.instructions, {{cleared, zero}})) {
    std::vector<bool> row = bits.record;
    if (kind == record::RowKind::Parities) {
      row = bits.detectors;
      row.insert(row.end(), bits.observables.begin(), bits.observables.end());
    }
    std::string digits;
    for (auto bit = row.rbegin(); bit != row.rend(); ++bit) digits += *bit ? '1' : '0';
    rows[digits] += trace_of(density);
  }
  return rows;
}

}  // namespace psifos::test
