#include "circuit/clifford.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>
#include <stdexcept>

namespace psifos {
namespace {

using Kind = CliffordStep::Kind;

/// How far an entry may be from a Clifford matrix's. It admits pi/2 written with 15 digits.
constexpr double rounding = 2e-14;

bool near(Complex a, Complex b) {
  return std::norm(a - b) <= rounding * rounding;
}

/// X^x Z^z, up to a phase.
struct Pauli {
  std::size_t x = 0;
  std::size_t z = 0;

  double sign(std::size_t column) const { return std::popcount(z & column) % 2 == 0 ? 1 : -1; }
};

bool has(std::size_t mask, Qubit qubit) {
  return ((mask >> qubit) & 1) != 0;
}

/// The Pauli that a matrix is, if it is one at all. `entry` gives the matrix by row and column.
template <class Entry>
Pauli guess_pauli(std::size_t size, const Entry& entry) {
  Pauli pauli;
  while (pauli.x + 1 < size && std::norm(entry(pauli.x, 0)) < 0.5) ++pauli.x;
  const Complex first = std::conj(entry(pauli.x, 0));
  for (std::size_t bit = 1; bit < size; bit *= 2) {
    if ((entry(pauli.x ^ bit, bit) * first).real() < 0) pauli.z |= bit;
  }
  return pauli;
}

bool is_multiple(const Matrix& matrix, Complex factor, const Pauli& pauli) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      const Complex expected = row == (column ^ pauli.x) ? factor * pauli.sign(column) : 0;
      if (!near(matrix(row, column), expected)) return false;
    }
  }
  return true;
}

/// Peels steps off the end of a matrix until it maps every X and Z to itself, which leaves a Pauli.
/// The steps are guesses. Only the last comparison decides, so no other matrix can pass as Clifford.
class Synthesis {
 public:
  explicit Synthesis(Matrix matrix)
      : matrix_(std::move(matrix)), num_qubits_(static_cast<Qubit>(std::countr_zero(matrix_.size()))) {}

  std::optional<CliffordCircuit> run() {
    for (Qubit qubit = 0; qubit < num_qubits_; ++qubit) {
      restore_x(qubit);
      restore_z(qubit);
    }
    const Pauli rest = guess_pauli(matrix_.size(), matrix_);
    const Complex phase = matrix_(rest.x, 0);
    if (!near(std::abs(phase), 1) || !is_multiple(matrix_, phase, rest)) return std::nullopt;
    for (Qubit qubit = 0; qubit < num_qubits_; ++qubit) {
      if (has(rest.x, qubit)) peeled_.push_back({Kind::X, qubit, qubit});
      if (has(rest.z, qubit)) peeled_.push_back({Kind::Z, qubit, qubit});
    }
    return CliffordCircuit{{peeled_.rbegin(), peeled_.rend()}, phase / std::abs(phase)};
  }

 private:
  /// M P M^dagger.
  Pauli image(const Pauli& pauli) const {
    return guess_pauli(matrix_.size(), [&](std::size_t row, std::size_t column) {
      Complex sum = 0;
      for (std::size_t k = 0; k < matrix_.size(); ++k) {
        sum += matrix_(row, k ^ pauli.x) * pauli.sign(k) * std::conj(matrix_(column, k));
      }
      return sum;
    });
  }

  void restore_x(Qubit qubit) {
    const Pauli x{.x = std::size_t{1} << qubit};
    const Pauli start = image(x);
    const std::size_t choices = (start.x != 0 ? start.x : start.z) >> qubit;
    if (choices == 0) return;
    const Qubit pivot = qubit + static_cast<Qubit>(std::countr_zero(choices));
    if (start.x == 0) peel(Kind::H, pivot, pivot);
    if (pivot != qubit) peel(Kind::Swap, qubit, pivot);
    const std::size_t flips = image(x).x;
    for (Qubit other = qubit + 1; other < num_qubits_; ++other) {
      if (has(flips, other)) peel(Kind::CX, qubit, other);
    }
    const std::size_t signs = image(x).z;
    for (Qubit other = qubit; other < num_qubits_; ++other) {
      if (has(signs, other)) peel(other == qubit ? Kind::S : Kind::CZ, qubit, other);
    }
  }

  void restore_z(Qubit qubit) {
    const Pauli z = image({.z = std::size_t{1} << qubit});
    for (Qubit other = qubit + 1; other < num_qubits_; ++other) {
      if (has(z.x & z.z, other)) peel(Kind::S, other, other);
      if (has(z.x, other)) peel(Kind::H, other, other);
      if (has(z.x | z.z, other)) peel(Kind::CX, other, qubit);
    }
    if (has(z.x, qubit)) {
      for (const Kind kind : {Kind::H, Kind::S, Kind::H}) peel(kind, qubit, qubit);
    }
  }

  /// Multiplies on the left by the inverse of a step.
  void peel(Kind kind, Qubit first, Qubit second) {
    peeled_.push_back({kind, first, second});
    const std::size_t a = std::size_t{1} << first;
    const std::size_t b = std::size_t{1} << second;
    for (std::size_t row = a; row < matrix_.size(); row = (row + 1) | a) {
      const bool both = has(row, second);
      for (std::size_t column = 0; column < matrix_.size(); ++column) {
        Complex& entry = matrix_(row, column);
        if (kind == Kind::H) {
          Complex& low = matrix_(row ^ a, column);
          const Complex sum = low + entry;
          entry = (low - entry) / std::numbers::sqrt2;
          low = sum / std::numbers::sqrt2;
        }
        if (kind == Kind::S) entry *= Complex(0, -1);
        if (kind == Kind::CZ && both) entry = -entry;
        if (kind == Kind::CX && both) std::swap(entry, matrix_(row ^ b, column));
        if (kind == Kind::Swap && !both) std::swap(entry, matrix_(row ^ a ^ b, column));
      }
    }
  }

  Matrix matrix_;
  Qubit num_qubits_;
  std::vector<CliffordStep> peeled_;
};

/// A quick test that every Clifford matrix passes.
bool has_one_modulus(const Matrix& matrix) {
  double largest = 0;
  for (const Complex entry : matrix.entries()) largest = std::max(largest, std::norm(entry));
  return std::ranges::all_of(matrix.entries(), [&](Complex entry) {
    return std::min(std::norm(entry), largest - std::norm(entry)) < 1e-9;
  });
}

/// The steps number the gate's targets first, then its controls.
std::optional<CliffordCircuit> decompose(const Gate& gate) {
  const Matrix target = target_matrix(gate);
  if (is_multiple(target, 1, {})) return CliffordCircuit{};
  // Two controls can only make a CZ between themselves, and three nothing at all.
  const std::size_t controls = gate.controls.size();
  if (controls > 2 || (controls == 2 && !is_multiple(target, -1, {})) || !has_one_modulus(target)) {
    return std::nullopt;
  }
  std::size_t active = 0;
  for (std::size_t i = 0; i < controls; ++i) active += gate.controls[i].value ? target.size() << i : 0;
  Matrix whole(target.size() << controls);
  for (std::size_t i = 0; i < whole.size(); ++i) whole(i, i) = 1;
  for (std::size_t row = 0; row < target.size(); ++row) {
    for (std::size_t column = 0; column < target.size(); ++column) {
      whole(active + row, active + column) = target(row, column);
    }
  }
  return Synthesis(std::move(whole)).run();
}

/// Everything that a gate's matrix depends on, unless it carries one.
struct Signature {
  std::uint64_t shape = UINT64_MAX;
  std::array<double, 4> numbers = {};

  bool operator==(const Signature&) const = default;
};

/// Circuits repeat a few gates, and finding one here is hundreds of times faster than decomposing it.
/// The result lasts until the thread's next call.
const std::optional<CliffordCircuit>& remembered_form(const Gate& gate) {
  struct Slot {
    Signature signature;
    std::optional<CliffordCircuit> form;
  };
  constexpr int set_bits = 6;
  constexpr std::size_t ways = 4;
  thread_local std::array<std::array<Slot, ways>, 1 << set_bits> sets;

  // A leading 1 keeps the number of controls; with over two, their values do not matter.
  std::uint64_t controls = 1;
  for (std::size_t i = 0; i < std::min<std::size_t>(gate.controls.size(), 3); ++i) {
    controls = 2 * controls + (gate.controls[i].value ? 1 : 0);
  }
  Signature signature{controls << 8 | static_cast<std::uint64_t>(gate.kind), {gate.power}};
  std::uint64_t hash = signature.shape;
  for (std::size_t i = 0; i < gate.angles.size(); ++i) {
    signature.numbers.at(i + 1) = gate.angles[i].value;
    hash = std::rotl(hash, 21) ^ std::bit_cast<std::uint64_t>(gate.angles[i].value);
  }
  auto& set = sets[(hash * 0x9e3779b97f4a7c15) >> (64 - set_bits)];
  for (const Slot& slot : set) {
    if (slot.signature == signature) return slot.form;
  }
  std::rotate(set.begin(), set.end() - 1, set.end());
  set[0] = {gate.kind == GateKind::Matrix ? Signature{} : signature, decompose(gate)};
  return set[0].form;
}

}  // namespace

bool is_clifford(const Gate& gate) {
  return remembered_form(gate).has_value();
}

void append(CliffordCircuit& circuit, const Gate& gate) {
  const std::optional<CliffordCircuit>& form = remembered_form(gate);
  if (!form) throw std::invalid_argument("a gate that is not Clifford was asked for its steps");
  const auto operand = [&](Qubit local) {
    return local < gate.targets.size() ? gate.targets[local]
                                       : gate.controls[local - gate.targets.size()].qubit;
  };
  for (const CliffordStep& step : form->steps) {
    circuit.steps.push_back({step.kind, operand(step.first), operand(step.second)});
  }
  if (form->phase != 1.0) circuit.phase *= form->phase;
}

}  // namespace psifos
