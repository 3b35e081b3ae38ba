#include <algorithm>
#include <cmath>
#include <map>

#include "base/buckets.hpp"
#include "circuit/observable_set.hpp"
#include "circuit/pauli_transfer.hpp"
#include "engines/sparse/state.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::sparse {
namespace {

/// A factor on a rotated qubit becomes up to three strings. Past this many, the table takes the rotations.
constexpr std::ptrdiff_t most_rotated_factors = 4;

/// Bounds the memory of the strings that rotated factors make.
constexpr std::size_t strings_at_once = 2048;

/// Of the norm, in powers of two, before it is brought back to about 1.
constexpr int largest_exponent = 8;

/// Some bits of a key, by word.
using Mask = std::vector<std::pair<std::size_t, std::uint64_t>>;

Mask mask_of(const PauliString& string, Axis left_out) {
  Mask mask;
  for (const auto& [qubit, axis] : string) {
    if (axis == left_out) continue;
    if (mask.empty() || mask.back().first != qubit / 64) mask.emplace_back(qubit / 64, 0);
    mask.back().second |= std::uint64_t{1} << (qubit % 64);
  }
  return mask;
}

/// Takes expectations in the table as it stands. Strings that flip the same qubits share one search.
class TableReader {
 public:
  explicit TableReader(const Table& table)
      : table_(table),
        hasher_(table, {}),
        buckets_(table.size(), table.size(),
                 [&](std::size_t entry) { return bucket_of(hasher_.hash(entry)); }),
        products_(table.size()) {}

  std::vector<double> expectations(std::span<const PauliString> strings) {
    std::map<Mask, std::vector<std::size_t>> groups;
    for (std::size_t index = 0; index < strings.size(); ++index) {
      groups[mask_of(strings[index], Axis::Z)].push_back(index);
    }
    std::vector<double> values(strings.size());
    for (const auto& group : groups) {
      pair_entries(group.first);
      const std::vector<std::size_t>& members = group.second;
      for_each_range(table_.context(), members.size(), 1, 50 + 2 * static_cast<double>(table_.size()),
                     [&](std::size_t member, std::size_t) {
                       values[members[member]] = signed_sum(strings[members[member]]);
                     });
      table_.context().tick(0);
    }
    return values;
  }

 private:
  std::size_t bucket_of(std::uint64_t hash) const { return (hash >> 32) * table_.size() >> 32; }

  /// Each entry's amplitude, times the conjugate of the one whose key differs by `flips`.
  void pair_entries(const Mask& flips) {
    std::vector<std::uint64_t> difference(table_.varying().size());
    for (const auto& [word, bits] : flips) difference[word] = bits;
    const auto partner_of = [&](std::size_t entry) -> Complex {
      if (flips.empty()) return table_.amplitude(entry);
      std::uint64_t hash = hasher_.hash(entry);
      for (const auto& [word, bits] : flips) {
        const std::uint64_t own = table_.word(entry, word) & table_.varying()[word];
        hash += KeyHasher::mix(own ^ bits, word) - KeyHasher::mix(own, word);
      }
      for (const std::uint32_t other : buckets_[bucket_of(hash)]) {
        std::size_t word = 0;
        while (word < difference.size() &&
               (table_.word(entry, word) ^ table_.word(other, word)) == difference[word])
          ++word;
        if (word == difference.size()) return table_.amplitude(other);
      }
      return 0;
    };
    for_each_range(table_.context(), table_.size(), 1024, 30, [&](std::size_t begin, std::size_t end) {
      for (std::size_t entry = begin; entry < end; ++entry) {
        products_[entry] = std::conj(partner_of(entry)) * table_.amplitude(entry);
      }
    });
  }

  double signed_sum(const PauliString& string) const {
    const Mask signs = mask_of(string, Axis::X);
    Complex sum = 0;
    for (std::size_t entry = 0; entry < products_.size(); ++entry) {
      std::uint64_t bits = 0;
      for (const auto& [word, mask] : signs) bits ^= table_.word(entry, word) & mask;
      sum += products_[entry] * (1.0 - 2 * __builtin_parityll(bits));
    }
    for (const PauliFactor& factor : string) {
      if (factor.axis == Axis::Y) sum = {-sum.imag(), sum.real()};
    }
    return sum.real();
  }

  const Table& table_;
  KeyHasher hasher_;
  Buckets buckets_;
  std::vector<Complex> products_;
};

/// A string as a sum of strings on the qubits that vary in the table.
Observable seen_from_table(const PauliString& string, const Table& table,
                           const std::function<PauliTransfer&(Qubit)>& pending) {
  Observable sum{{1, {}}};
  for (const auto& [qubit, axis] : string) {
    const std::optional<bool> constant = table.constant(qubit);
    const std::span<const PauliImage> images = pending(qubit).images(pattern_of(axis, 0));
    Observable longer;
    for (const PauliImage& image : images) {
      const auto image_axis = static_cast<Axis>(image.pattern - 1);
      if (constant && image_axis != Axis::Z) continue;
      for (PauliTerm& term : sum) {
        PauliTerm& copy = longer.emplace_back(&image == &images.back() ? std::move(term) : term);
        copy.coefficient *= constant == true ? -image.weight : image.weight;
        if (!constant) copy.string.push_back({qubit, image_axis});
      }
    }
    sum = std::move(longer);
  }
  return sum;
}

}  // namespace

std::vector<Qubit> SparseState::qubits_to_expose(std::span<const PauliString> strings) const {
  std::vector<bool> hidden(pending_.size());
  for (Qubit qubit = 0; qubit < hidden.size(); ++qubit)
    hidden[qubit] = is_rotated(qubit) && !table_.constant(qubit);
  const auto is_hidden = [&](const PauliFactor& factor) -> bool { return hidden[factor.qubit]; };
  std::vector<Qubit> qubits;
  for (const PauliString& string : strings) {
    std::ptrdiff_t excess = std::ranges::count_if(string, is_hidden) - most_rotated_factors;
    for (auto factor = string.begin(); excess > 0; ++factor) {
      if (!is_hidden(*factor)) continue;
      hidden[qubits.emplace_back(factor->qubit)] = false;
      --excess;
    }
  }
  return qubits;
}

std::vector<double> SparseState::expectations(std::span<const PauliString> strings) {
  table_.settle();
  for (const Qubit qubit : qubits_to_expose(strings)) flush(qubit, unlimited);
  table_.settle();
  require_memory(table_.context(), table_.bytes() + reading_bytes * static_cast<double>(table_.size()),
                 "taking expectations in the sparse state");

  std::map<Qubit, PauliTransfer> transfers;
  const auto pending = [&](Qubit qubit) -> PauliTransfer& {
    if (const auto found = transfers.find(qubit); found != transfers.end()) return found->second;
    const Pending& entries = pending_[qubit];
    const Matrix matrix(2, {entries[0], entries[1], entries[2], entries[3]});
    const Gate gate{.kind = GateKind::Matrix, .targets = {qubit}, .matrix = std::make_shared<Matrix>(matrix)};
    return transfers.emplace(qubit, PauliTransfer(gate)).first->second;
  };
  TableReader reader(table_);
  const double norm = reader.expectations(std::vector<PauliString>(1)).front();
  std::vector<double> values;
  while (values.size() < strings.size()) {
    std::vector<Observable> sums;
    for (std::size_t index = values.size(); index < strings.size() && sums.size() < strings_at_once;
         ++index) {
      sums.push_back(seen_from_table(strings[index], table_, pending));
    }
    const ObservableSet set(sums);
    for (const double value : set.sum(reader.expectations(set.strings()))) values.push_back(value / norm);
  }
  // Trajectories ask before their Kraus operators can take the norm out of range. A power of two rounds
  // nothing.
  if (const int exponent = std::ilogb(norm) / 2; std::abs(exponent) > largest_exponent) {
    const double factor = std::ldexp(1.0, -exponent);
    table_.enqueue({{0, 1}, {factor, factor}}, {0}, {});
  }
  return values;
}

double SparseState::expectation_operations(std::span<const PauliString> strings, double flip_patterns) const {
  const auto size = static_cast<double>(table_.size());
  double factors = 0;
  double table_strings = 0;
  double searches = flip_patterns;
  for (const PauliString& string : strings) {
    const auto rotated = std::ranges::count_if(string, [&](const PauliFactor& factor) {
      return is_rotated(factor.qubit) && !table_.constant(factor.qubit);
    });
    factors += static_cast<double>(string.size());
    table_strings += std::pow(3, std::min(rotated, most_rotated_factors));
    searches += std::exp2(std::min(rotated, most_rotated_factors)) - 1;
  }
  return 100 * factors + table_strings * (500 + 2 * size) + (searches + 1) * 30 * size;
}

}  // namespace psifos::sparse
