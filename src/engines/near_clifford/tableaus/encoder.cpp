#include "engines/near_clifford/tableaus/encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <map>
#include <optional>

#include "base/scoped_value.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"
#include "psifos/errors.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

namespace code = kernels::tableau;
using code::Op;

/// A term holds twice an address, and the ring and the variables share the addresses.
constexpr std::uint64_t most_bits = std::uint64_t{1} << 30;

/// An exponential draw from 53 bits is below 37.
double hazard_of(double chance) {
  return chance < 1 ? std::min(-std::log1p(-chance), 40.0) : 40;
}

template <class Table>
std::uint32_t size_of(const Table& table) {
  return static_cast<std::uint32_t>(table.size());
}

code::Step::Kind kernel_kind(CliffordStep::Kind kind) {
  using enum code::Step::Kind;
  constexpr code::Step::Kind kinds[] = {X, Z, H, S, CX, CZ, Swap};
  return kinds[static_cast<int>(kind)];
}

/// Conditional bodies are written after the code that all shots run, so a shot that skips one never sees it.
class Encoder {
 public:
  Encoder(const record::Circuit& circuit, const record::Census& census, const SamplerRequest& request)
      : request_(request) {
    if (census.longest_lookback > most_bits || circuit.num_variables > most_bits) {
      throw LimitError(fmt::format("a shot would keep {} classical bits, but it has room for {}",
                                   std::max<std::uint64_t>(census.longest_lookback, circuit.num_variables),
                                   most_bits));
    }
    result_.numbers.assign(circuit.num_qubits, idle);
    layout_.ring_bits = std::bit_ceil(std::max<std::uint32_t>(census.longest_lookback, 64));
    layout_.memory_words = words_for(std::size_t{layout_.ring_bits} + circuit.num_variables);
    layout_.reports_record = request.rows == record::RowKind::Measurements;
    layout_.first_observable = static_cast<std::uint64_t>(census.detectors);
    layout_.even_odds = request.even_odds;
    program_.width = static_cast<std::uint64_t>(census.row_bits(request.rows));
    counter_ = layout_.memory_words;
  }

  Encoding run(const record::Block& instructions) {
    write(instructions);
    layout_.finish = size_of(program_.code);
    program_.code.emplace_back();
    for (; !waiting_.empty(); waiting_.pop_front()) write_body(waiting_.front());
    layout_.words = HostFrame::words_of(layout_.num_qubits);
    return std::move(result_);
  }

  void operator()(const record::Cliffords& cliffords) {
    if (cliffords.steps.empty()) return;
    if (!continues(Op::Steps)) add({.op = Op::Steps, .first = size_of(program_.steps)});
    for (const CliffordStep& step : cliffords.steps) {
      program_.steps.push_back({kernel_kind(step.kind), number_of(step.first), number_of(step.second)});
      result_.row_products += visits_ * (step.is_pauli() ? 0 : step.first == step.second ? 1 : 2);
    }
    result_.instructions += visits_ * static_cast<double>(cliffords.steps.size()) / 4;
    program_.code.back().end = size_of(program_.steps);
  }

  void operator()(const record::Rotation& rotation) {
    add({.op = Op::Rotate, .value = std::cos(rotation.angle / 2), .other = std::sin(rotation.angle / 2)},
        rotation.axis);
  }

  void operator()(const record::Measurement& measurement) {
    add({.op = Op::Measure,
         .inverted = measurement.inverted,
         .target = address_of(measurement.destination),
         .value = hazard_of(measurement.misreading)},
        measurement.observable);
  }

  void operator()(const record::Reset& reset) { add({.op = Op::Reset}, PauliString{{reset.qubit, Axis::Z}}); }

  void operator()(const record::PauliNoise& noise) {
    const Errors errors = errors_of(*noise.errors);
    if (errors.chance <= 0 && !noise.heralded) return;
    for (std::size_t group = 0; group < noise.qubits.size(); group += noise.width) {
      const std::uint32_t qubits = size_of(program_.terms);
      for (std::size_t position = 0; position < noise.width; ++position)
        program_.terms.push_back(number_of(noise.qubits[group + position]));
      add_site(noise.heralded ? Op::Herald : Op::Noise, errors, qubits);
    }
  }

  void operator()(const record::Mixture& mixture) {
    Errors errors{size_of(program_.errors)};
    for (const double probability : mixture.probabilities) add_error(errors, probability, 0, 0);
    if (errors.chance <= 0) return;
    normalise(errors);
    add_site(Op::Noise, errors, code::runs_code);
    std::uint32_t error = errors.first;
    for (std::size_t index = 0; index < mixture.bodies.size(); ++index) {
      if (mixture.probabilities[index] <= 0) continue;
      waiting_.push_back({&mixture.bodies[index], visits_ * mixture.probabilities[index], counter_,
                          size_of(program_.code) - 1, size_of(program_.sites) - 1, error++});
    }
  }

  void operator()(const record::Store& store) {
    if (store.factor) add({.op = Op::Hold}, *store.factor);
    add({.op = store.factor ? Op::StoreAnd : Op::Store, .target = address_of(store.destination)},
        store.value);
  }

  void operator()(const record::When& when) {
    add({.op = Op::Branch}, when.condition);
    waiting_.push_back({&when.body, visits_ / 2, counter_, size_of(program_.code) - 1});
  }

  void operator()(const record::Repeat& repeat) {
    if (repeat.turns > std::uint64_t{1} << 53)
      throw LimitError(fmt::format("a loop has {} turns, but a shot can take 2^53", repeat.turns));
    const auto turns = static_cast<double>(repeat.turns);
    const ScopedValue more_often(visits_, visits_ * turns);
    const ScopedValue deeper(counter_, counter_ + 1);
    layout_.memory_words = std::max(layout_.memory_words, counter_);
    const std::uint32_t start = size_of(program_.code);
    write(repeat.body);
    add({.op = Op::Loop, .first = counter_ - 1, .target = start, .value = turns});
  }

  void operator()(const record::Detector& detector) {
    if (!layout_.reports_record) add({.op = Op::Detect}, detector.parity);
  }

  void operator()(const record::ObservablePart& part) {
    if (!layout_.reports_record) add({.op = Op::Observe, .target = part.index}, part.parity);
  }

 private:
  static constexpr Qubit idle = UINT32_MAX;

  /// A range of the program's errors.
  struct Errors {
    std::uint32_t first = 0;
    std::uint32_t end = first;
    double chance = 0;
  };

  struct Body {
    const record::Block* block;
    double visits;
    std::uint32_t counter;
    std::uint32_t caller;  ///< A Branch, or a Noise with this site and error.
    std::uint32_t site = 0;
    std::uint32_t error = 0;
  };

  void write(const record::Block& block) {
    latest_entry_ = size_of(program_.code);
    for (const record::Instruction& instruction : block) {
      std::visit(*this, instruction);
      check_size();
      if (++written_ % 4096 == 0) request_.tick();
    }
  }

  void write_body(const Body& body) {
    visits_ = body.visits;
    counter_ = body.counter;
    const std::uint32_t start = size_of(program_.code);
    write(*body.block);
    code::Instruction rest = program_.code[body.caller];
    if (rest.op == Op::Branch) {
      program_.code[body.caller].target = start;
      return add({.op = Op::Jump, .target = body.caller + 1});
    }
    program_.errors[body.error].first = start;
    rest.first = body.site + 1;
    rest.other = program_.sites[body.site].hazard_so_far;
    rest.value = program_.sites[rest.end - 1].hazard_so_far - rest.other;
    add(rest);
  }

  void check_size() const {
    // No table then has more entries than 32 bits can number.
    const double room = std::min(static_cast<double>(request_.memory_limit), 0x1p33);
    if (table_bytes(program_) <= room) return;
    throw LimitError(
        fmt::format("the code for the shots' tableaus needs more than {:.4g} MiB", room / 0x1p20));
  }

  /// Whether the last instruction is of this kind, and nothing jumps past it.
  bool continues(Op op) const {
    return program_.code.size() > latest_entry_ && program_.code.back().op == op;
  }

  Qubit number_of(Qubit qubit) {
    Qubit& number = result_.numbers[qubit];
    if (number == idle) number = layout_.num_qubits++;
    return number;
  }

  std::uint32_t address_of(const record::Destination& destination) const {
    return destination ? layout_.ring_bits + *destination : code::to_record;
  }

  void add(const code::Instruction& instruction) {
    program_.code.push_back(instruction);
    result_.instructions += visits_;
  }

  void add(code::Instruction instruction, const PauliString& string) {
    const PauliRows pauli(string);
    instruction.power = static_cast<std::uint8_t>(pauli.power);
    instruction.first = size_of(program_.terms);
    for (const std::uint32_t row : pauli.rows) program_.terms.push_back(x_row(number_of(row / 2)) + row % 2);
    instruction.end = size_of(program_.terms);
    result_.row_products += visits_ * static_cast<double>(pauli.rows.size() + 1);
    add(instruction);
  }

  void add(code::Instruction instruction, const record::Parity& parity) {
    instruction.inverted = parity.inverted;
    instruction.first = size_of(program_.terms);
    for (const std::uint64_t lookback : parity.lookbacks) program_.terms.push_back(2 * lookback);
    for (const record::Variable variable : parity.variables)
      program_.terms.push_back(2 * address_of(variable) + 1);
    instruction.end = size_of(program_.terms);
    result_.instructions += visits_ * (instruction.end - instruction.first) / 4;
    add(instruction);
  }

  void add_error(Errors& errors, double probability, std::uint32_t first, std::uint32_t end) {
    if (probability <= 0) return;
    program_.errors.push_back({errors.chance += probability, first, end});
    ++errors.end;
  }

  void normalise(const Errors& errors) {
    for (std::uint32_t error = errors.first; error < errors.end; ++error)
      program_.errors[error].share_so_far /= errors.chance;
  }

  Errors errors_of(const std::vector<PauliTerm>& paulis) {
    const auto [known, is_new] = channels_.try_emplace(&paulis, Errors{size_of(program_.errors)});
    if (!is_new) return known->second;
    for (const PauliTerm& pauli : paulis) {
      const std::uint32_t first = size_of(program_.terms);
      const PauliRows factors(pauli.string);
      program_.terms.insert(program_.terms.end(), factors.rows.begin(), factors.rows.end());
      add_error(known->second, pauli.coefficient, first, size_of(program_.terms));
    }
    normalise(known->second);
    return known->second;
  }

  /// Sites in a row share an instruction, which a shot with no error there passes in one step.
  void add_site(Op op, const Errors& errors, std::uint32_t qubits) {
    // A larger sum would round small hazards away.
    constexpr double largest_hazard = 4;
    constexpr double instructions_for_error = 10;
    if (op == Op::Herald || !continues(op) || program_.code.back().value > largest_hazard)
      add({.op = op, .first = size_of(program_.sites), .target = size_of(program_.code) + 1});
    code::Instruction& instruction = program_.code.back();
    instruction.value += hazard_of(errors.chance);
    program_.sites.push_back({instruction.value, errors.first, errors.end, qubits});
    instruction.end = size_of(program_.sites);
    result_.instructions += visits_ * errors.chance * instructions_for_error;
  }

  const SamplerRequest& request_;
  Encoding result_;
  kernels::TableauProgram& program_ = result_.program;
  code::Layout& layout_ = program_.layout;
  std::map<const void*, Errors> channels_;
  std::deque<Body> waiting_;
  double visits_ = 1;          ///< How often a shot comes to the instruction in hand.
  std::uint32_t counter_ = 0;  ///< The word of memory for a loop that starts here.
  std::uint32_t latest_entry_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace

Encoding encode(const record::Circuit& circuit, const record::Census& census, const SamplerRequest& request) {
  return Encoder(circuit, census, request).run(circuit.instructions);
}

double table_bytes(const kernels::TableauProgram& program) {
  const auto bytes = [](const auto& table) { return static_cast<double>(table.size() * sizeof(table[0])); };
  return bytes(program.code) + bytes(program.steps) + bytes(program.terms) + bytes(program.sites) +
         bytes(program.errors);
}

}  // namespace psifos::near_clifford::tableaus
