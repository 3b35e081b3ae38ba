#include "engines/stabilizer/tableau.hpp"

#include <algorithm>

#include "execute/host_loops.hpp"

namespace psifos::stabilizer {
namespace {

/// After a gate G, the row of P is the old row of G^dagger P G.
PSIFOS_WIDE_VECTORS void apply_to_rows(Rows rows, std::span<const CliffordStep> steps) {
  for (const CliffordStep& step : steps) {
    const std::size_t x1 = Tableau::x_row(step.first);
    const std::size_t z1 = Tableau::z_row(step.first);
    const std::size_t x2 = Tableau::x_row(step.second);
    const std::size_t z2 = Tableau::z_row(step.second);
    switch (step.kind) {
      case CliffordStep::Kind::X:
        rows.phases[z1] += 2;
        break;
      case CliffordStep::Kind::Z:
        rows.phases[x1] += 2;
        break;
      case CliffordStep::Kind::H:
        rows.exchange(x1, z1);
        break;
      case CliffordStep::Kind::S:
        rows.multiply(x1, z1);
        rows.phases[x1] += 3;
        break;
      case CliffordStep::Kind::CX:
        rows.multiply(x1, x2);
        rows.multiply(z2, z1);
        break;
      case CliffordStep::Kind::CZ:
        rows.multiply(x1, z2);
        rows.multiply(x2, z1);
        break;
      case CliffordStep::Kind::Swap:
        rows.exchange(x1, x2);
        rows.exchange(z1, z2);
        break;
    }
  }
}

/// Multiplies by row `by` each earlier row that has an X at `pivot`, except one, and counts them.
PSIFOS_WIDE_VECTORS std::size_t multiply_crossing_rows(Rows rows, std::size_t by, std::size_t pivot,
                                                       std::size_t except) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < by; ++row) {
    if (!get_bit({rows[row], rows.words}, pivot) || row == except) continue;
    rows.multiply(row, by);
    ++count;
  }
  return count;
}

}  // namespace

void apply_steps(Rows rows, std::span<const CliffordStep> steps) {
  apply_to_rows(rows, steps);
}

// One row past the last is scratch.
Tableau::Tableau(std::uint32_t num_qubits)
    : num_qubits_(num_qubits),
      words_(words_for(num_qubits)),
      bits_(2 * words_ * z_row(num_qubits)),
      phases_(z_row(num_qubits)) {
  const Rows rows{bits_.data(), phases_.data(), words_};
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    set_bit({rows[x_row(qubit)], words_}, qubit, true);
    set_bit({rows[z_row(qubit)] + words_, words_}, qubit, true);
  }
}

double Tableau::bytes(std::uint32_t num_qubits) {
  return static_cast<double>(z_row(num_qubits)) * static_cast<double>(16 * words_for(num_qubits) + 1);
}

void Tableau::apply(std::span<const CliffordStep> steps) {
  apply_to_rows({bits_.data(), phases_.data(), words_}, steps);
}

std::optional<bool> Tableau::certain_outcome(Qubit qubit) const {
  if (lowest_bit(bits(z_row(qubit)), words_)) return std::nullopt;
  return phase(z_row(qubit)) == 2;
}

double Tableau::expectation(const PauliString& string) const {
  std::vector<std::uint64_t> product(2 * words_);
  unsigned power = 0;
  const auto multiply = [&](std::size_t row) {
    power += phase(row) + multiply_strings(product.data(), bits(row), words_);
  };
  for (const auto& [qubit, axis] : string) {
    if (axis != Axis::Z) multiply(x_row(qubit));
    if (axis != Axis::X) multiply(z_row(qubit));
    if (axis == Axis::Y) ++power;  // Y is i X Z.
  }
  if (lowest_bit(product.data(), words_)) return 0;
  return power % 4 == 0 ? 1 : -1;
}

// Let B be the measured row, signed by the outcome, and A a Z that anticommutes with it. V = (A + B)/sqrt 2
// is Clifford and takes |0...0> to its projection, so each row R becomes V R V. That is R B A if R
// anticommutes with A alone, -R B A if with B alone, and -R if with both. Only X_q anticommutes with B.
std::size_t Tableau::collapse(Qubit qubit, bool outcome) {
  const std::optional<std::size_t> pivot = lowest_bit(bits(z_row(qubit)), words_);
  if (!pivot) return 0;
  const Rows rows{bits_.data(), phases_.data(), words_};
  const std::size_t product = x_row(num_qubits_);
  std::copy_n(rows[z_row(qubit)], 2 * words_, rows[product]);
  rows[product][words_ + *pivot / 64] ^= std::uint64_t{1} << (*pivot % 64);
  phases_[product] = phases_[z_row(qubit)] + (outcome ? 2 : 0);

  const std::size_t partner = x_row(qubit);
  const std::size_t multiplied = multiply_crossing_rows(rows, product, *pivot, partner);
  if (!get_bit({rows[partner], words_}, *pivot)) rows.multiply(partner, product);
  phases_[partner] += 2;
  return multiplied;
}

bool Tableau::operator==(const Tableau& other) const {
  if (num_qubits_ != other.num_qubits_) return false;
  const std::size_t rows = x_row(num_qubits_);
  for (std::size_t row = 0; row < rows; ++row) {
    if (phase(row) != other.phase(row)) return false;
  }
  return std::equal(bits_.data(), bits_.data() + 2 * words_ * rows, other.bits_.data());
}

}  // namespace psifos::stabilizer
