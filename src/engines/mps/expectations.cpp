#include "engines/mps/expectations.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace psifos::mps {
namespace {

const Array& matrix_of(Axis axis) {
  static const std::array matrices{Array(target_matrix({.kind = GateKind::X})),
                                   Array(target_matrix({.kind = GateKind::Y})),
                                   Array(target_matrix({.kind = GateKind::Z}))};
  return matrices[axis == Axis::X ? 0 : axis == Axis::Y ? 1 : 2];
}

double loose_expectation(const QubitState& state, Axis axis) {
  const Array image = linalg::contract(matrix_of(axis).entries, state, 2);
  return linalg::inner_product(state, image.entries).real() / linalg::squared_norm(state);
}

double step_cost(double left, double right) {
  return 800 + 6 * left * right + 2 * linalg::contraction_cost(left * right * (left + right));
}

/// The contraction of bra, string and ket over the sites from a string's first on, kept after each of them.
class Environments {
 public:
  explicit Environments(Chain& chain) : chain_(chain) {}

  /// A factor's `qubit` is a site here.
  double expectation(const PauliString& string) {
    if (std::exchange(first_, string.front().qubit) != string.front().qubit) levels_.clear();
    auto factor = string.begin();
    for (std::size_t level = 0; factor != string.end(); ++level) {
      const auto axis = factor->qubit == first_ + level ? std::optional((factor++)->axis) : std::nullopt;
      if (level < levels_.size() && levels_[level].axis != axis) levels_.resize(level);
      if (level == levels_.size()) extend(axis);
    }
    double trace = 0;
    for (const Complex entry : chain_.algebra().diagonal(levels_[string.back().qubit - first_].overlaps))
      trace += entry.real();
    return trace;
  }

 private:
  struct Level {
    std::optional<Axis> axis;
    Tensor overlaps;  ///< The bra's bond in the rows, and the ket's in the columns.
    double entries_so_far = 0;
  };

  void extend(std::optional<Axis> axis) {
    const linalg::Algebra& algebra = chain_.algebra();
    const Tensor& tensor = chain_.at(first_ + levels_.size());
    const double bond = real(tensor.columns);
    const double held = (levels_.empty() ? 0 : levels_.back().entries_so_far) + bond * bond;
    chain_.meter().charge(step_cost(real(left_bond(tensor)), bond),
                          chain_.bytes() + (held + 2 * real(tensor.size())) * linalg::bytes_per_entry);
    const Tensor bra = levels_.empty() ? chain_.weighted(first_, tensor) : tensor;
    Tensor ket = levels_.empty()
                     ? bra
                     : algebra.product(levels_.back().overlaps, tensor.with_rows(left_bond(tensor)))
                           .with_rows(tensor.rows);
    if (axis) ket = algebra.transformed(matrix_of(*axis), ket);
    levels_.push_back({axis, algebra.product(bra, ket, linalg::Adjoint::Left), held});
  }

  Chain& chain_;
  std::size_t first_ = 0;
  std::vector<Level> levels_;
};

}  // namespace

std::vector<double> expectations(Chain& chain, std::span<const Wire> wire_of,
                                 std::span<const PauliString> strings) {
  std::vector<double> values(strings.size(), 1);
  std::vector<std::pair<PauliString, std::size_t>> on_sites;
  for (std::size_t index = 0; index < strings.size(); ++index) {
    PauliString linked;
    for (const auto& [qubit, axis] : strings[index]) {
      const Wire wire = wire_of[qubit];
      if (chain.is_loose(wire)) {
        values[index] *= loose_expectation(chain.loose_state(wire), axis);
      } else {
        linked.push_back({static_cast<Qubit>(chain.site_of(wire)), axis});
      }
    }
    std::ranges::sort(linked);
    if (!linked.empty() && values[index] != 0) on_sites.emplace_back(std::move(linked), index);
  }
  std::ranges::sort(on_sites);
  if (on_sites.empty()) return values;
  chain.settle();
  for (const auto& [string, index] : on_sites) chain.expose(string.back().qubit);
  Environments environments(chain);
  for (const auto& [string, index] : on_sites) values[index] *= environments.expectation(string);
  return values;
}

double expectation_cost(std::span<const PauliString> strings, std::span<const Wire> wire_of,
                        const Router& router, std::span<const double> bonds) {
  std::vector<double> up_to(bonds.size() + 1);
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    const double left = rank == 0 ? 1 : bonds[rank - 1];
    up_to[rank + 1] = up_to[rank] + (left * bonds[rank] == 1 ? 0 : step_cost(left, bonds[rank]));
  }
  double operations = 0;
  const PauliString* previous = nullptr;
  for (const PauliString& string : strings) {
    if (string.empty()) continue;
    std::size_t low = bonds.size();
    std::size_t high = 0;
    const auto reach = [&](const PauliFactor& factor) {
      low = std::min<std::size_t>(low, router.rank(wire_of[factor.qubit]));
      high = std::max<std::size_t>(high, router.rank(wire_of[factor.qubit]));
    };
    // Where only the last factor differs from the string before, the way there is taken to be shared.
    if (previous != nullptr && string.size() > 1 &&
        std::equal(string.begin(), string.end() - 1, previous->begin(), previous->end() - 1)) {
      reach(previous->back());
      reach(string.back());
    } else {
      std::ranges::for_each(string, reach);
    }
    operations += 200 + 60 * static_cast<double>(string.size()) + up_to[high + 1] - up_to[low];
    previous = &string;
  }
  return operations;
}

}  // namespace psifos::mps
