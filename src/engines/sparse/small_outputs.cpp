#include <algorithm>
#include <numeric>

#include "engines/sparse/state.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"
#include "execute/spectrum.hpp"

namespace psifos::sparse {
namespace {

/// The entries of a table, sorted into those that agree on some qubits.
struct Classes {
  std::vector<std::uint32_t> entries;  ///< Class by class.
  std::vector<std::size_t> number_of;  ///< By entry.
  std::size_t count = 0;

  /// By `qubits`, or else by all the others.
  Classes(const Table& table, std::span<const Qubit> qubits, bool by_others)
      : entries(table.size()), number_of(table.size()) {
    std::vector<std::uint64_t> mask(table.varying().size(), by_others ? UINT64_MAX : 0);
    for (const Qubit qubit : qubits) set_bit(mask, qubit, !by_others);
    const auto precedes = [&](std::uint32_t left, std::uint32_t right) {
      for (std::size_t word = 0; word < mask.size(); ++word) {
        const std::uint64_t one = table.word(left, word) & mask[word];
        const std::uint64_t other = table.word(right, word) & mask[word];
        if (one != other) return one < other;
      }
      return false;
    };
    std::iota(entries.begin(), entries.end(), 0);
    std::ranges::stable_sort(entries, precedes);
    for (std::size_t place = 0; place < entries.size(); ++place) {
      if (place == 0 || precedes(entries[place - 1], entries[place])) ++count;
      number_of[entries[place]] = count - 1;
    }
    table.context().tick(0);
  }
};

/// The table is a matrix with a row for each value of `row_of`, and a column for each class. This is that
/// matrix times its adjoint.
Matrix overlaps_of_rows(const Table& table, std::span<const std::size_t> row_of, std::size_t rows,
                        const Classes& columns) {
  const auto entries = static_cast<double>(rows) * static_cast<double>(rows);
  require_memory(table.context(), table.bytes() + 2 * sizeof(Complex) * entries,
                 "a density matrix of the sparse state");
  Matrix overlaps(rows);
  std::size_t since_tick = 0;
  for (auto first = columns.entries.begin(); first != columns.entries.end();) {
    const auto end = std::find_if(first, columns.entries.end(), [&](std::uint32_t entry) {
      return columns.number_of[entry] != columns.number_of[*first];
    });
    for (auto left = first; left != end; ++left) {
      for (auto right = first; right != end; ++right)
        overlaps(row_of[*left], row_of[*right]) +=
            table.amplitude(*left) * std::conj(table.amplitude(*right));
      since_tick += static_cast<std::size_t>(end - first);
      if (since_tick < (1U << 22)) continue;
      table.context().tick(0);
      since_tick = 0;
    }
    first = end;
  }
  return overlaps;
}

/// Makes U M U^dagger of M, for a U on the qubit that is `bit` of an index.
void turn_qubit(Matrix& matrix, std::size_t bit, const std::array<Complex, 4>& u) {
  const auto mix = [](Complex& zero, Complex& one, const std::array<Complex, 4>& by) {
    const Complex new_zero = by[0] * zero + by[1] * one;
    one = by[2] * zero + by[3] * one;
    zero = new_zero;
  };
  const std::array conjugate{std::conj(u[0]), std::conj(u[1]), std::conj(u[2]), std::conj(u[3])};
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      if (((row | column) & bit) != 0) continue;
      for (const std::size_t each : {column, column | bit})
        mix(matrix(row, each), matrix(row | bit, each), u);
      for (const std::size_t each : {row, row | bit})
        mix(matrix(each, column), matrix(each, column | bit), conjugate);
    }
  }
}

}  // namespace

// Pending unitaries stay pending in all three, so the table does not grow.

std::vector<Complex> SparseState::chosen_amplitudes(const ShotTable& basis_states) {
  table_.settle();
  const std::size_t words = words_for(pending_.size());
  std::vector<std::uint64_t> sharp(words);
  std::vector<std::uint64_t> flips(words);
  for (Qubit qubit = 0; qubit < pending_.size(); ++qubit) {
    set_bit(sharp, qubit, !is_rotated(qubit));
    set_bit(flips, qubit, is_flipped(qubit));
  }
  const auto share_of = [&](std::size_t entry, std::span<const std::uint64_t> basis_state) {
    for (std::size_t word = 0; word < words; ++word) {
      if (((table_.word(entry, word) ^ flips[word] ^ basis_state[word]) & sharp[word]) != 0) return Complex();
    }
    Complex share = phase_ * table_.amplitude(entry);
    for (Qubit qubit = 0; qubit < pending_.size(); ++qubit)
      share *= pending_[qubit][(get_bit(basis_state, qubit) ? 2 : 0) + (table_.bit(entry, qubit) ? 1 : 0)];
    return share;
  };
  std::vector<Complex> chosen(basis_states.shots());
  for_each_range(table_.context(), chosen.size(), 1, amplitude_operations(),
                 [&](std::size_t row, std::size_t) {
                   for (std::size_t entry = 0; entry < table_.size(); ++entry)
                     chosen[row] += share_of(entry, basis_states.row(row));
                 });
  return chosen;
}

Matrix SparseState::reduced_density_matrix(std::span<const Qubit> qubits) {
  table_.settle();
  std::vector<std::size_t> row_of(table_.size());
  for (std::size_t entry = 0; entry < row_of.size(); ++entry) row_of[entry] = table_.value(entry, qubits);
  Matrix matrix =
      overlaps_of_rows(table_, row_of, std::size_t{1} << qubits.size(), Classes(table_, qubits, true));
  for (std::size_t place = 0; place < qubits.size(); ++place) {
    if (pending_[qubits[place]] != identity)
      turn_qubit(matrix, std::size_t{1} << place, pending_[qubits[place]]);
    table_.context().tick(0);
  }
  return matrix;
}

std::vector<double> SparseState::schmidt_weights(std::span<const Qubit> qubits) {
  table_.settle();
  Classes fewer(table_, qubits, false);
  Classes more(table_, qubits, true);
  if (more.count < fewer.count) std::swap(fewer, more);
  return spectrum(overlaps_of_rows(table_, fewer.number_of, fewer.count, more), table_.context());
}

double SparseState::amplitude_operations() const {
  double rotated = 0;
  for (Qubit qubit = 0; qubit < pending_.size(); ++qubit) rotated += is_rotated(qubit) ? 1 : 0;
  const auto size = static_cast<double>(table_.size());
  return 2 * size + 4 * std::min(size, std::exp2(rotated)) * static_cast<double>(pending_.size());
}

MatrixCosts SparseState::costs_of(const SmallDemand& demand) const {
  const auto size = static_cast<double>(table_.size());
  MatrixCosts costs;
  const auto add_reading = [&](double rows) {
    costs.operations += size * (20 * std::log2(2 * size) + 3 * rows);
  };
  for (const Subsystem& qubits : demand.entropies) {
    const double rows = std::min(size, std::exp2(std::min(qubits.size(), pending_.size() - qubits.size())));
    add_reading(rows);
    costs.add_spectrum(rows);
  }
  for (const Subsystem& qubits : demand.density_matrices) {
    add_reading(std::min(size, std::exp2(qubits.size())));
    costs.add_matrix(std::exp2(qubits.size()));
  }
  if (demand.has_subsystems()) costs.bytes += 28 * size;
  costs.operations += static_cast<double>(demand.basis_states.shots()) * amplitude_operations();
  return costs;
}

}  // namespace psifos::sparse
