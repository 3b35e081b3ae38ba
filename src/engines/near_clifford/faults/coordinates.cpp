#include "engines/near_clifford/faults/coordinates.hpp"

#include <algorithm>
#include <bit>

namespace psifos::near_clifford::faults {

Coordinates::Coordinates(std::uint32_t num_qubits, Effort& effort)
    : effort_(effort),
      num_qubits_(num_qubits),
      words_(std::max<std::size_t>(words_for(num_qubits), 1)),
      dormant_(words_, UINT64_MAX) {
  const double bytes = stabilizer::Tableau::bytes(num_qubits);
  effort.require_room_for(2 * bytes, fmt::format("a tableau of {} qubits", num_qubits));
  effort.spend(bytes / 4);
  bits_.resize(2 * words_ * qubit_rows());
  phases_.resize(qubit_rows());
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    set_bit({rows()[stabilizer::Tableau::x_row(qubit)], words_}, qubit, true);
    set_bit({rows()[stabilizer::Tableau::z_row(qubit)] + words_, words_}, qubit, true);
  }
}

void Coordinates::apply(std::span<const CliffordStep> steps) {
  effort_.spend(static_cast<double>(steps.size() * (10 + words_)));
  stabilizer::apply_steps(rows(), steps);
}

void Coordinates::load(std::size_t row, PauliView pauli) {
  effort_.spend(static_cast<double>((pauli.size() + 1) * (10 + words_)));
  if (row >= phases_.size()) {
    bits_.resize(2 * words_ * (row + 1));
    phases_.resize(row + 1);
  }
  std::fill_n(rows()[row], 2 * words_, 0);
  phases_[row] = 0;
  for (const PauliFactor& factor : pauli) {
    if (factor.axis != Axis::Z) rows().multiply(row, stabilizer::Tableau::x_row(factor.qubit));
    if (factor.axis != Axis::X) rows().multiply(row, stabilizer::Tableau::z_row(factor.qubit));
    if (factor.axis == Axis::Y) ++phases_[row];
  }
}

bool Coordinates::anticommute(std::size_t a, std::size_t b) const {
  effort_.spend(static_cast<double>(3 + words_));
  std::uint64_t crossings = 0;
  for (std::size_t word = 0; word < words_; ++word)
    crossings ^= (x_bits(a)[word] & z_bits(b)[word]) ^ (z_bits(a)[word] & x_bits(b)[word]);
  return std::popcount(crossings) % 2 != 0;
}

std::optional<std::size_t> Coordinates::dormant_flip(std::size_t row) const {
  for (std::size_t word = 0; word < words_; ++word) {
    const std::uint64_t flips = x_bits(row)[word] & dormant_[word];
    if (flips != 0) return 64 * word + static_cast<std::size_t>(std::countr_zero(flips));
  }
  return std::nullopt;
}

std::uint32_t Coordinates::activations(std::span<const std::size_t> some_rows, std::uint32_t most) const {
  std::vector<std::uint64_t> echelon;
  std::vector<std::size_t> pivots;
  for (const std::size_t row : some_rows) {
    if (pivots.size() == most) break;
    effort_.spend(static_cast<double>((pivots.size() + 2) * (3 + words_)));
    echelon.resize((pivots.size() + 1) * words_);
    const std::span flips = std::span(echelon).last(words_);
    for (std::size_t word = 0; word < words_; ++word) flips[word] = x_bits(row)[word] & dormant_[word];
    for (std::size_t i = 0; i < pivots.size(); ++i) {
      if (!get_bit(flips, pivots[i])) continue;
      for (std::size_t word = 0; word < words_; ++word) flips[word] ^= echelon[i * words_ + word];
    }
    if (const auto pivot = stabilizer::lowest_bit(flips.data(), words_)) pivots.push_back(*pivot);
  }
  return static_cast<std::uint32_t>(pivots.size());
}

ActivePauli Coordinates::on_active(std::size_t row) const {
  ActivePauli pauli;
  for (std::size_t bit = 0; bit < active_.size(); ++bit) {
    pauli.x |= std::uint32_t{has_x(row, active_[bit])} << bit;
    pauli.z |= std::uint32_t{has_z(row, active_[bit])} << bit;
  }
  pauli.negative = (phases_[row] & 2) != 0;
  return pauli;
}

void Coordinates::activate(std::size_t row, std::size_t coordinate) {
  isolate(row, coordinate);
  active_.push_back(coordinate);
  set_bit(dormant_, coordinate, false);
}

void Coordinates::collapse(std::size_t row, std::size_t coordinate) {
  isolate(row, coordinate);
  hadamard(coordinate);
}

std::size_t Coordinates::deactivate(std::size_t row, std::uint32_t pivot) {
  const std::size_t coordinate = active_[pivot];
  phases_[row] &= 1;
  if (!has_x(row, coordinate)) hadamard(coordinate);
  collapse(row, coordinate);
  active_.erase(active_.begin() + pivot);
  set_bit(dormant_, coordinate, true);
  return coordinate;
}

/// The change of basis is a Pauli that the coordinate controls, so it leaves alone the amplitudes with a 0
/// there. It takes the row, which flips the coordinate, to X on it.
void Coordinates::isolate(std::size_t row, std::size_t coordinate) {
  const stabilizer::Rows all = rows();
  std::vector<std::size_t> support;
  for (std::size_t word = 0; word < words_; ++word) {
    if ((all[row][word] | all[row][words_ + word]) != 0) support.push_back(word);
  }
  std::size_t products = 0;
  for (std::size_t other = 0; other < phases_.size(); ++other) {
    if (other == row) continue;
    std::uint64_t crossings = 0;
    for (const std::size_t word : support)
      crossings ^=
          (all[other][word] & all[row][words_ + word]) ^ (all[other][words_ + word] & all[row][word]);
    const bool anticommutes = __builtin_parityll(crossings) != 0;
    if (has_x(other, coordinate)) {
      all.multiply(other, row);
      set_bit({all[other], words_}, coordinate, true);
      phases_[other] += anticommutes ? 2 : 0;
      ++products;
    }
    set_bit({all[other] + words_, words_}, coordinate, anticommutes);
  }
  std::fill_n(all[row], 2 * words_, 0);
  set_bit({all[row], words_}, coordinate, true);
  phases_[row] = 0;
  effort_.spend(static_cast<double>(phases_.size() * (6 + support.size()) + products * (10 + words_)));
}

void Coordinates::hadamard(std::size_t coordinate) {
  const stabilizer::Rows all = rows();
  for (std::size_t row = 0; row < phases_.size(); ++row) {
    const bool x = has_x(row, coordinate);
    const bool z = has_z(row, coordinate);
    if (x && z) phases_[row] += 2;
    if (x == z) continue;
    set_bit({all[row], words_}, coordinate, z);
    set_bit({all[row] + words_, words_}, coordinate, x);
  }
  effort_.spend(3 * static_cast<double>(phases_.size()));
}

}  // namespace psifos::near_clifford::faults
