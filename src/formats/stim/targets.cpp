#include "formats/stim/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace psifos::stim {
namespace {

std::uint32_t read_index(Scanner& scanner, std::string_view what) {
  return static_cast<std::uint32_t>(scanner.whole_number(what, INT32_MAX));
}

Target read_target(Scanner& scanner) {
  Target target{.at = scanner.position()};
  if (scanner.take("rec[")) {
    target.kind = Target::Kind::Lookback;
    if (!scanner.take("-")) scanner.expected("'-', as in rec[-1] for the latest measurement");
    target.value = read_index(scanner, "the number of measurements to look back");
  } else if (scanner.take("sweep[")) {
    target.kind = Target::Kind::SweepBit;
    target.value = read_index(scanner, "a sweep bit's number");
  } else {
    target.inverted = scanner.take("!");
    if (const std::size_t letter = std::string_view("XYZxyz").find(scanner.peek());
        letter != std::string_view::npos) {
      target.kind = Target::Kind::Pauli;
      target.axis = static_cast<Axis>(letter % 3);
      scanner.advance();
    } else if (!target.inverted && !scanner.at_digit()) {
      scanner.expected("a target, such as 5, !5, X5, rec[-1] or sweep[0]");
    }
    target.value = read_index(scanner, "a qubit's number");
  }
  if (target.is_bit() && !scanner.take("]")) scanner.expected("']'");
  return target;
}

/// What the rule allows, if the target breaks it.
std::string_view broken_rule(TargetRule rule, const Target& target) {
  const bool is_qubit = target.kind == Target::Kind::Qubit;
  const bool is_plain = is_qubit && !target.inverted;
  const bool is_pauli = target.kind == Target::Kind::Pauli;
  const bool is_lookback = target.kind == Target::Kind::Lookback;
  switch (rule) {
    case TargetRule::Qubits:
    case TargetRule::NamedQubits:
      return is_plain ? "" : "only qubits, such as 5";
    case TargetRule::InvertibleQubits:
      return is_qubit ? "" : "only qubits, such as 5 or !5";
    case TargetRule::QubitsOrBits:
      return is_plain || target.is_bit() ? "" : "only qubits and bits, such as 5, rec[-1] or sweep[0]";
    case TargetRule::ZerosAndOnes:
      return is_plain && target.value < 2 ? "" : "only 0 and 1";
    case TargetRule::Products:
      return is_pauli ? "" : "only Paulis, such as X1*Z2";
    case TargetRule::Lookbacks:
      return is_lookback ? "" : "only measurements, such as rec[-1]";
    case TargetRule::LookbacksOrPaulis:
      return is_lookback || is_pauli ? "" : "only measurements and Paulis, such as rec[-1] or X5";
    case TargetRule::None:
      break;
  }
  return "no targets";
}

void check_groups(std::span<const Target> targets, const Named& instruction, const Scanner& scanner) {
  const std::size_t width = instruction.definition->width;
  if (targets.size() % width != 0) {
    scanner.fail(targets.back().at, fmt::format("{} takes targets in groups of {}, but is given {}",
                                                instruction.name, width, targets.size()));
  }
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const Target& target = targets[index];
    for (const Target& earlier : targets.subspan(index - index % width, index % width)) {
      if (earlier.kind != target.kind || earlier.value != target.value || earlier.inverted != target.inverted)
        continue;
      scanner.fail(target.at, fmt::format("{} is given {} twice in one group, whose targets must differ",
                                          instruction.name,
                                          target.is_bit() ? "a bit" : fmt::format("qubit {}", target.value)));
    }
  }
}

}  // namespace

std::vector<Target> read_targets(Scanner& scanner, const Named& instruction, bool spaced) {
  const TargetRule rule = instruction.definition->targets;
  if (rule == TargetRule::NamedQubits) {
    if (scanner.at_digit() || scanner.word().empty()) scanner.expected("a name for the qubits");
    spaced = scanner.skip_blanks();
  }
  std::vector<Target> targets;
  for (; !scanner.at_line_end() && scanner.peek() != '#' && scanner.peek() != '}';
       spaced = scanner.skip_blanks()) {
    const Position gap = scanner.position();
    const bool joined = scanner.take("*");
    if (joined && rule != TargetRule::Products)
      scanner.fail(gap, fmt::format("'*' makes a Pauli product, which {} does not take", instruction.name));
    if (joined && targets.empty()) scanner.fail(gap, "'*' must stand between two Paulis");
    if (!joined && !spaced) scanner.expected("a space or the end of the line");
    scanner.skip_blanks();
    const std::string_view start = scanner.rest();
    Target& target = targets.emplace_back(read_target(scanner));
    target.joined = joined;
    if (const std::string_view allowed = broken_rule(rule, target); !allowed.empty()) {
      scanner.fail(target.at, fmt::format("{} is given {}, but takes {}", instruction.name,
                                          in_quotes(scanner.since(start)), allowed));
    }
    scanner.sources().check_limit(target.at, &Limits::operations, targets.size());
  }
  check_groups(targets, instruction, scanner);
  return targets;
}

Multiplied multiply(std::span<const Target> factors) {
  PauliString written;
  int quarter_turns = 0;
  for (const Target& factor : factors) {
    written.push_back({factor.value, factor.axis});
    if (factor.inverted) quarter_turns ^= 2;
  }
  if (written.size() > 1) std::ranges::stable_sort(written, {}, &PauliFactor::qubit);
  PauliString string;
  for (const PauliFactor& factor : written) {
    if (string.empty() || string.back().qubit != factor.qubit) {
      string.push_back(factor);
    } else if (string.back().axis == factor.axis) {
      string.pop_back();
    } else {
      // XY = iZ, and so on in a cycle.
      const int left = static_cast<int>(string.back().axis);
      const int right = static_cast<int>(factor.axis);
      quarter_turns = (quarter_turns + ((left + 1) % 3 == right ? 1 : 3)) % 4;
      string.back().axis = static_cast<Axis>(3 - left - right);
    }
  }
  return {{std::move(string), quarter_turns >= 2}, quarter_turns % 2 == 1};
}

std::vector<Product> products_of(std::span<const Target> targets, const Named& instruction,
                                 const Scanner& scanner) {
  const Definition& definition = *instruction.definition;
  std::vector<Product> products;
  if (definition.targets == TargetRule::ZerosAndOnes) {
    for (const Target& target : targets) products.push_back({{}, target.value == 1});
    return products;
  }
  while (!targets.empty()) {
    std::size_t size = definition.width;
    while (size < targets.size() && targets[size].joined) ++size;
    Multiplied result = multiply(targets.first(size));
    if (result.anti_hermitian) {
      scanner.fail(
          targets.front().at,
          fmt::format("this product is i times a Pauli, but {} needs a Hermitian one", instruction.name));
    }
    if (definition.targets != TargetRule::Products) {
      for (PauliFactor& factor : result.product.string) factor.axis = definition.basis;
    }
    products.push_back(std::move(result.product));
    targets = targets.subspan(size);
  }
  return products;
}

}  // namespace psifos::stim
