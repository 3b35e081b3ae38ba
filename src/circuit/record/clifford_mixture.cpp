#include "circuit/record/clifford_mixture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <unordered_set>
#include <utility>

#include "circuit/kraus.hpp"
#include "circuit/pauli_transfer.hpp"
#include "circuit/record/cheapest_combination.hpp"
#include "circuit/record/gates.hpp"

namespace psifos::record {
namespace {

/// Transfer matrices are row-major, with a row for each pattern that is observed and a column for its images.
using Transfer = std::vector<double>;

std::size_t num_patterns(std::size_t width) {
  return std::size_t{1} << (2 * width);
}

/// Clifford gates and resets take each pattern to at most one other. Entry p is 1 + that of p, with its sign,
/// or 0 for none.
using PatternMap = std::array<std::int8_t, 16>;

struct Generator {
  std::optional<CliffordStep> step;  ///< Unset for a reset.
  Qubit qubit = 0;
  PatternMap map = {};
};

PatternMap pattern_map(PauliTransfer transfer, std::span<const Qubit> positions, std::size_t width) {
  PatternMap map{};
  for (PauliPattern pattern = 0; pattern < num_patterns(width); ++pattern) {
    PauliPattern own = 0;
    PauliPattern others = pattern;
    for (std::size_t place = 0; place < positions.size(); ++place) {
      own |= PauliPattern{code_at(pattern, positions[place])} << (2 * place);
      others &= ~(PauliPattern{3} << (2 * positions[place]));
    }
    for (const PauliImage& image : transfer.images(own)) {
      PauliPattern whole = others;
      for (std::size_t place = 0; place < positions.size(); ++place)
        whole |= PauliPattern{code_at(image.pattern, place)} << (2 * positions[place]);
      map[pattern] = static_cast<std::int8_t>(std::lround(image.weight) * static_cast<long>(whole + 1));
    }
  }
  return map;
}

std::vector<Generator> generators(Qubit width) {
  using Step = CliffordStep::Kind;
  std::vector<Generator> all;
  const auto add = [&](const CliffordStep& step, const Gate& gate) {
    all.push_back({step, 0, pattern_map(PauliTransfer(gate), qubits_of(gate), width)});
  };
  for (Qubit qubit = 0; qubit < width; ++qubit) {
    add({Step::X, qubit, qubit}, {GateKind::X, {qubit}});
    add({Step::Z, qubit, qubit}, {GateKind::Z, {qubit}});
  }
  for (Qubit qubit = 0; qubit < width; ++qubit) {
    const Channel reset = as_channel(psifos::Reset{qubit});
    all.push_back({std::nullopt, qubit, pattern_map(PauliTransfer(reset), reset.qubits, width)});
    add({Step::H, qubit, qubit}, {GateKind::H, {qubit}});
    add({Step::S, qubit, qubit}, {GateKind::S, {qubit}});
  }
  if (width == 1) return all;
  add({Step::CX, 0, 1}, {GateKind::X, {1}, {{0}}});
  add({Step::CX, 1, 0}, {GateKind::X, {0}, {{1}}});
  add({Step::CZ, 0, 1}, {GateKind::Z, {1}, {{0}}});
  add({Step::Swap, 0, 1}, {GateKind::Swap, {0, 1}});
  return all;
}

/// Every channel that Clifford gates and resets make on one or two qubits, each by a shortest sequence.
class StabilizerChannels {
 public:
  explicit StabilizerChannels(Qubit width) : patterns_(num_patterns(width)), generators_(generators(width)) {
    Element& identity = elements_.emplace_back();
    std::iota(identity.map.begin(), identity.map.begin() + static_cast<std::ptrdiff_t>(patterns_), 1);
    const auto key = [](const PatternMap& map) { return std::string(map.begin() + 1, map.end()); };
    std::unordered_set<std::string> seen{key(identity.map)};
    for (std::size_t before = 0; before < elements_.size(); ++before) {
      for (std::size_t last = 0; last < generators_.size(); ++last) {
        Element next{.before = before, .last = last, .length = elements_[before].length + 1};
        for (std::size_t pattern = 0; pattern < patterns_; ++pattern) {
          const std::int8_t image = generators_[last].map[pattern];
          if (image == 0) continue;
          const std::int8_t earlier = elements_[before].map[position_of(image)];
          next.map[pattern] = image > 0 ? earlier : static_cast<std::int8_t>(-earlier);
        }
        if (seen.insert(key(next.map)).second) elements_.push_back(next);
      }
    }
  }

  /// Those that show in the transfer are tried first. They are few, and suffice unless errors cancel.
  std::optional<Mixture> mixture_for(const Transfer& transfer) const {
    if (std::optional<Mixture> mixture = mixture_for(transfer, true)) return mixture;
    return mixture_for(transfer, false);
  }

 private:
  struct Element {
    PatternMap map = {};
    std::size_t before = 0;  ///< The element that generator `last` follows.
    std::size_t last = 0;
    int length = 0;
  };

  static std::size_t position_of(std::int8_t image) { return static_cast<std::size_t>(std::abs(image) - 1); }

  bool shows_in(const Transfer& transfer, const PatternMap& map) const {
    for (std::size_t pattern = 0; pattern < patterns_; ++pattern) {
      if (map[pattern] == 0 || position_of(map[pattern]) == pattern) continue;
      if (transfer[pattern * patterns_ + position_of(map[pattern])] == 0) return false;
    }
    return true;
  }

  Column column_of(const Element& element) const {
    Column column;
    bool is_pauli = true;
    for (std::size_t pattern = 0; pattern < patterns_; ++pattern) {
      const std::int8_t image = element.map[pattern];
      is_pauli = is_pauli && image != 0 && position_of(image) == pattern;
      if (image != 0)
        column.entries.push_back({pattern * patterns_ + position_of(image), image > 0 ? 1.0 : -1.0});
    }
    column.cost = is_pauli ? 0 : 1 + 0.01 * element.length;
    return column;
  }

  void append_element(Block& block, std::size_t index) const {
    if (index == 0) return;
    append_element(block, elements_[index].before);
    const Generator& generator = generators_[elements_[index].last];
    if (generator.step) return append_step(block, *generator.step);
    block.emplace_back(Reset{generator.qubit});
  }

  std::optional<Mixture> mixture_for(const Transfer& transfer, bool only_those_that_show) const {
    std::vector<std::size_t> tried;
    std::vector<Column> columns;
    for (std::size_t index = 0; index < elements_.size(); ++index) {
      if (only_those_that_show && !shows_in(transfer, elements_[index].map)) continue;
      tried.push_back(index);
      columns.push_back(column_of(elements_[index]));
    }
    const std::optional<std::vector<double>> weights = cheapest_combination(columns, transfer);
    if (!weights) return std::nullopt;
    // The identity is first, and takes what the others leave.
    const double total = std::max(std::accumulate(weights->begin(), weights->end(), 0.0), 1.0);
    Mixture mixture;
    for (std::size_t column = 1; column < tried.size(); ++column) {
      if ((*weights)[column] == 0) continue;
      mixture.probabilities.push_back((*weights)[column] / total);
      append_element(mixture.bodies.emplace_back(), tried[column]);
    }
    return mixture;
  }

  std::size_t patterns_;
  std::vector<Generator> generators_;
  std::vector<Element> elements_;
};

std::optional<Mixture> one_qubit_mixture(const Transfer& transfer) {
  static const StabilizerChannels channels(1);
  return channels.mixture_for(transfer);
}

/// Two quick tests that spare most other channels the search: no observable grows, and what each qubit sees
/// alone is such a mixture too.
bool may_be_two_qubit_mixture(const Transfer& transfer) {
  constexpr std::size_t patterns = 16;
  for (std::size_t row = 0; row < patterns; ++row) {
    double norm = 0;
    for (std::size_t column = 0; column < patterns; ++column)
      norm += std::abs(transfer[row * patterns + column]);
    if (norm > 1 + 1e-10) return false;
  }
  for (const std::size_t stride : {1U, 4U}) {
    Transfer own(patterns);
    for (std::size_t entry = 0; entry < own.size(); ++entry)
      own[entry] = transfer[stride * (entry / 4 * patterns + entry % 4)];
    if (!one_qubit_mixture(own)) return false;
  }
  return true;
}

}  // namespace

std::optional<Mixture> as_clifford_mixture(const Channel& channel) {
  const std::size_t width = channel.qubits.size();
  if (width > 2) return std::nullopt;
  const std::size_t patterns = num_patterns(width);
  PauliTransfer images(channel);
  Transfer transfer(patterns * patterns);
  for (PauliPattern pattern = 0; pattern < patterns; ++pattern) {
    for (const PauliImage& image : images.images(pattern))
      transfer[pattern * patterns + image.pattern] = image.weight;
  }
  if (width == 1) return one_qubit_mixture(transfer);
  if (!may_be_two_qubit_mixture(transfer)) return std::nullopt;
  static const StabilizerChannels channels(2);
  return channels.mixture_for(transfer);
}

Mixture placed_on(Mixture mixture, std::span<const Qubit> qubits) {
  for (Block& body : mixture.bodies) {
    for (Instruction& instruction : body) {
      if (auto* reset = std::get_if<Reset>(&instruction)) {
        reset->qubit = qubits[reset->qubit];
        continue;
      }
      for (CliffordStep& step : std::get<Cliffords>(instruction).steps)
        step = {step.kind, qubits[step.first], qubits[step.second]};
    }
  }
  return mixture;
}

}  // namespace psifos::record
