#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>
#include <utility>

#include "support/record_reference.hpp"

namespace psifos::test {
namespace {

class RecordMaker {
 public:
  static constexpr std::uint32_t num_variables = 2;

  RecordMaker(const RecordRecipe& recipe, std::uint64_t seed) : recipe_(recipe), random_(seed) {}

  record::Block whole() {
    record::Block block;
    for (int i = 0; i < recipe_.instructions; ++i) {
      // The record must last to the end.
      room_ = most_records * (i + 1) / recipe_.instructions * 3 / 4 + 1;
      add(block, 0, false);
    }
    for (Qubit qubit = 0; qubit < recipe_.qubits && records_ < most_records; ++qubit, ++records_) {
      block.emplace_back(record::Measurement{{{qubit, static_cast<Axis>(below(3))}}});
      block.emplace_back(record::Detector{{.lookbacks = {1}}});
    }
    block.emplace_back(record::ObservablePart{0, parity()});
    return block;
  }

 private:
  static constexpr std::uint32_t most_records = 8;

  std::uint32_t below(std::uint32_t count) { return static_cast<std::uint32_t>(random_() % count); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  std::vector<Qubit> distinct_qubits(std::uint32_t count) {
    std::vector<Qubit> all(recipe_.qubits);
    std::iota(all.begin(), all.end(), 0);
    for (std::uint32_t i = 0; i < count; ++i) std::swap(all[i], all[i + below(recipe_.qubits - i)]);
    all.resize(count);
    return all;
  }

  PauliString string() {
    PauliString result;
    for (const Qubit qubit : distinct_qubits(one_in(2) ? 1 : 1 + below(recipe_.qubits)))
      result.push_back({qubit, static_cast<Axis>(below(3))});
    std::ranges::sort(result);
    return result;
  }

  record::Parity parity() {
    record::Parity result{.inverted = one_in(4)};
    for (std::uint32_t left = 1 + below(2); left > 0; --left) {
      if (records_ > 0 && !one_in(3)) {
        result.lookbacks.push_back(1 + below(records_));
      } else {
        result.variables.push_back(below(num_variables));
      }
    }
    return result;
  }

  /// Counts the bit if it goes to the record.
  bool may_record(bool conditional) {
    if (conditional || records_ >= std::min(room_, most_records)) return false;
    ++records_;
    return true;
  }

  record::Destination destination(bool conditional) {
    if (!one_in(4) && may_record(conditional)) return std::nullopt;
    return below(num_variables);
  }

  /// They add up to a little, to much, or to 1.
  std::vector<double> chances(std::uint32_t count) {
    std::vector<double> result(count);
    const bool alike = one_in(2);
    for (double& chance : result) chance = alike ? 1 : 0.05 + fraction();
    const double total = one_in(12) ? 1 : one_in(5) ? fraction() : 0.15 * fraction();
    const double sum = std::accumulate(result.begin(), result.end(), 0.0);
    for (double& chance : result) chance *= total / sum;
    return result;
  }

  record::Cliffords cliffords(bool paulis_alone) {
    record::Cliffords result;
    for (std::uint32_t left = 1 + below(paulis_alone ? 2 : 4); left > 0; --left) {
      const std::uint32_t kinds = paulis_alone ? 2 : recipe_.qubits == 1 ? 4 : 9;
      const std::uint32_t number = below(kinds);
      const auto kind = number < 7 ? static_cast<CliffordStep::Kind>(number) : CliffordStep::Kind::H;
      const std::vector<Qubit> qubits = distinct_qubits(kind < CliffordStep::Kind::CX ? 1 : 2);
      result.steps.push_back({kind, qubits.front(), qubits.back()});
    }
    return result;
  }

  record::PauliNoise pauli_noise(bool conditional) {
    const std::uint32_t width = recipe_.qubits > 1 && one_in(3) ? 2 : 1;
    const bool heralded = one_in(4) && may_record(conditional);
    const std::uint32_t strings = 1U << (2 * width);
    const bool all = one_in(3);
    const std::vector<double> weights = chances(all ? strings - 1 : 1 + below(3));
    std::vector<PauliTerm> errors;
    for (std::uint32_t i = 0; i < weights.size(); ++i) {
      const std::uint32_t number = all ? i + 1 : below(strings);
      errors.push_back({weights[i], {}});
      for (Qubit position = 0; position < width; ++position) {
        if (const std::uint32_t letter = (number >> (2 * position)) & 3)
          errors.back().string.push_back({position, static_cast<Axis>(letter - 1)});
      }
    }
    std::vector<Qubit> qubits = distinct_qubits(width);
    while (!heralded && one_in(3)) {
      for (const Qubit qubit : distinct_qubits(width)) qubits.push_back(qubit);
    }
    return {std::make_shared<const std::vector<PauliTerm>>(std::move(errors)), width, qubits, heralded};
  }

  record::Block body(int depth, bool conditional) {
    record::Block block;
    for (std::uint32_t left = 1 + below(conditional ? 2 : 4); left > 0; --left)
      add(block, depth, conditional);
    return block;
  }

  void add_repeat(record::Block& block, int depth, bool conditional) {
    const std::uint32_t turns = in_repeat_ ? 1 : 2 + below(2);
    const std::uint32_t before = records_;
    const std::uint32_t room = room_;
    // Each bit that the body records is recorded `turns` times.
    room_ = before + (std::min(room, most_records) - std::min({room, most_records, before})) / turns;
    const bool was_in_repeat = std::exchange(in_repeat_, true);
    block.emplace_back(record::Repeat{body(depth + 1, conditional), turns});
    in_repeat_ = was_in_repeat;
    room_ = room;
    records_ = before + (records_ - before) * turns;
  }

  void add(record::Block& block, int depth, bool conditional) {
    const bool plain = conditional && !recipe_.conditional_gates;
    const std::uint32_t kind = below(24);
    if (kind < 4 && recipe_.rotations && !plain) {
      const double eighth = (1 + 2.0 * below(4)) * std::numbers::pi / 4;
      block.emplace_back(record::Rotation{
          string(), one_in(2) ? eighth : 0.1 + 1.3 * fraction() - below(2) * std::numbers::pi});
    } else if (kind >= 4 && kind < 7 && !plain) {
      block.emplace_back(record::Measurement{one_in(12) ? PauliString() : string(), one_in(4),
                                             recipe_.noise && one_in(3) ? chances(1)[0] : 0,
                                             destination(conditional)});
    } else if (kind == 7 && !plain) {
      block.emplace_back(record::Reset{below(recipe_.qubits)});
    } else if ((kind == 8 || kind == 9) && recipe_.noise) {
      block.emplace_back(pauli_noise(conditional));
    } else if (kind == 10 && recipe_.noise && depth < 2) {
      record::Mixture mixture{chances(1 + below(3)), {}};
      while (mixture.bodies.size() < mixture.probabilities.size())
        mixture.bodies.push_back(body(depth + 1, true));
      block.emplace_back(std::move(mixture));
    } else if (kind == 11) {
      block.emplace_back(record::Store{parity(), one_in(2) ? std::optional(parity()) : std::nullopt,
                                       destination(conditional)});
    } else if ((kind == 12 || kind == 13) && depth < 2) {
      block.emplace_back(record::When{parity(), body(depth + 1, true)});
    } else if (kind == 14 && depth < 2) {
      add_repeat(block, depth, conditional);
    } else if (kind == 15 && !conditional) {
      block.emplace_back(record::Detector{parity()});
    } else if (kind == 16 && !conditional) {
      block.emplace_back(record::ObservablePart{below(2), parity()});
    } else {
      block.emplace_back(cliffords(plain || (conditional && one_in(2))));
    }
  }

  RecordRecipe recipe_;
  std::mt19937_64 random_;
  std::uint32_t records_ = 0;
  std::uint32_t room_ = 0;  ///< How long the record may grow for now.
  bool in_repeat_ = false;
};

/// Qubit q becomes `places[q]`.
struct Scatterer {
  const std::vector<Qubit>& places;

  void move(record::Block& block) const {
    for (record::Instruction& instruction : block) std::visit(*this, instruction);
  }

  void move(PauliString& string) const {
    for (PauliFactor& factor : string) factor.qubit = places[factor.qubit];
    std::ranges::sort(string);
  }

  void operator()(record::Cliffords& cliffords) const {
    for (CliffordStep& step : cliffords.steps) step = {step.kind, places[step.first], places[step.second]};
  }

  void operator()(record::PauliNoise& noise) const {
    for (Qubit& qubit : noise.qubits) qubit = places[qubit];
  }

  void operator()(record::Mixture& mixture) const {
    for (record::Block& body : mixture.bodies) move(body);
  }

  void operator()(record::Rotation& rotation) const { move(rotation.axis); }
  void operator()(record::Measurement& measurement) const { move(measurement.observable); }
  void operator()(record::Reset& reset) const { reset.qubit = places[reset.qubit]; }
  void operator()(record::When& when) const { move(when.body); }
  void operator()(record::Repeat& repeat) const { move(repeat.body); }
  void operator()(record::ObservablePart& part) const { move(part.tracked); }
  void operator()(record::Store& /*store*/) const {}
  void operator()(record::Detector& /*detector*/) const {}
};

}  // namespace

record::Circuit random_record_circuit(const RecordRecipe& recipe, std::uint64_t seed) {
  return {recipe.qubits, RecordMaker::num_variables, RecordMaker(recipe, seed).whole()};
}

record::Circuit scattered(const record::Circuit& circuit, std::uint32_t num_qubits, std::uint64_t seed) {
  using enum CliffordStep::Kind;
  std::mt19937_64 random(seed);
  std::vector<Qubit> places(num_qubits);
  std::iota(places.begin(), places.end(), 0);
  for (std::uint32_t i = 0; i < num_qubits; ++i)
    std::swap(places[i], places[i + random() % (num_qubits - i)]);
  // Controlled gates change nothing on |0...0> but how a tableau writes it.
  record::Cliffords opening;
  for (std::uint32_t i = 0; i < 4 * num_qubits; ++i) {
    const auto first = static_cast<Qubit>(random() % num_qubits);
    const auto second = static_cast<Qubit>((first + 1 + random() % (num_qubits - 1)) % num_qubits);
    opening.steps.push_back({i % 2 == 0 ? CX : CZ, first, second});
  }
  for (std::uint32_t i = circuit.num_qubits; i + 1 < num_qubits; ++i) {
    opening.steps.push_back({H, places[i], places[i]});
    opening.steps.push_back({CX, places[i], places[i + 1]});
  }
  record::Circuit result{num_qubits, circuit.num_variables, circuit.instructions};
  Scatterer{places}.move(result.instructions);
  result.instructions.insert(result.instructions.begin(), std::move(opening));
  return result;
}

}  // namespace psifos::test
