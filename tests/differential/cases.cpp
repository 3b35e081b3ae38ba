#include "differential/cases.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "circuit/expression_node.hpp"
#include "circuit/nesting.hpp"
#include "near_clifford/noisy_circuits.hpp"
#include "noise/mixed_reference.hpp"
#include "observables/expected.hpp"
#include "support/random_circuits.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

using enum GateKind;

const GateMix joining{.kinds = {RZZ, RXX, RZX, ISwap}, .max_controls = 0};

class Drawing {
 public:
  Drawing(std::uint64_t seed, std::uint32_t most_qubits) : random(seed), most_qubits_(most_qubits) {}

  void general() {
    choose_width(1);
    add(random.gates(width, random.below(8 * width)));
  }

  void clifford() {
    choose_width(2);
    add(random.clifford_gates(width, random.below(12 * width)));
  }

  void clifford_then_general() {
    choose_width(8);
    add(random.clifford_gates(width, 30 * width));
    add(random.gates(width, 1 + random.below(4), {.kinds = {U, RZZ, T}, .max_controls = 1}));
  }

  void sparse() {
    choose_width(4);
    for (std::uint32_t round = 1 + random.below(3); round > 0; --round) {
      add(random.gates(width, 2, {.kinds = {H, RY, U}, .max_controls = 0}));
      add(random.gates(width, 5 * width, {.kinds = {X, X, X, Y, T, Phase, Swap, RZZ}, .powers = false}));
    }
  }

  void shallow() {
    choose_width(6);
    for (std::uint32_t layer = 2 + random.below(3); layer > 0; --layer) {
      for (Qubit left = layer % 2; left + 1 < width; left += 2) add_within({left, left + 1}, 4);
    }
  }

  /// Wide enough that light cones apart beat their union.
  void observed_chain() {
    width = 17;
    for (Qubit layer = 0; layer < 2; ++layer) {
      for (Qubit qubit = 0; qubit < width; ++qubit) add_within({qubit}, 1, {.kinds = {U}, .powers = false});
      for (Qubit left = layer; left + 1 < width; left += 2) add_within({left, left + 1}, 1, joining);
    }
    for (Qubit qubit = 0; qubit < width; ++qubit)
      local.push_back({random.angle(), {{qubit, static_cast<Axis>(random.below(3))}}});
  }

  /// Two blocks on shuffled qubits, with up to two gates across.
  void nearly_separable() {
    choose_width(6);
    std::vector<Qubit> first = random.qubits(width, width);
    const std::vector<Qubit> second(first.begin() + width / 2, first.end());
    first.resize(width / 2);
    const std::uint32_t crossings = random.below(3);
    for (std::uint32_t round = 0; round <= crossings; ++round) {
      if (round > 0)
        add_within({first[random.below(first.size())], second[random.below(second.size())]}, 1, joining);
      add_within(first, 4 * width);
      add_within(second, 4 * width);
    }
  }

  /// Blocks that run apart, until a last few gates join everything.
  void late_joined() {
    width = std::max(most_qubits_, 12U);
    for (Qubit first = 0; first + 4 <= width; first += 4)
      add_within({first, first + 1, first + 2, first + 3}, 100);
    for (Qubit qubit = 0; qubit < width; ++qubit) add_within({qubit, (qubit + 5) % width}, 1, joining);
  }

  void dynamic() {
    width = 2 + random.below(6);
    const bool only_clifford = random.below(2) == 0;
    // A short one tends to fall into groups, which may read each other's bits.
    operations = unmeasured(random.below(2) == 0 ? 2 * width : 8 + random.below(40), 6, only_clifford);
    // After these gates no earlier measurement is final, so what is observed is beyond doubt.
    for (Qubit qubit = 0; qubit < width; ++qubit) operations.emplace_back(Gate{SX, {qubit}});
  }

  /// Teleportations, some of them spoilt, and resets of qubits that are reused, all through the same two
  /// bits.
  void reused_qubits() {
    width = 3 + random.below(3);
    add(random.gates(width, 3 * width));
    for (int round = 0; round < 3; ++round) {
      const std::vector<Qubit> chosen = random.qubits(3, width);
      const Qubit from = chosen[0];
      const Qubit via = chosen[1];
      const Qubit to = chosen[2];
      if (round == 0) operations.insert(operations.end(), {Reset{via}, Reset{to}});
      add({{H, {via}}, {X, {to}, {{via}}}, {X, {via}, {{from}}}, {H, {from}}});
      operations.insert(operations.end(), {Measure{from, 0}, Measure{via, 1}});
      const Gate last = random.below(3) == 0 ? Gate{RY, {to}, {}, {{random.angle()}}} : Gate{Z, {to}};
      operations.emplace_back(If{bits_equal(std::vector<Bit>{1}, 1), {Gate{X, {to}}}, {}});
      const bool reads_both = random.below(3) == 0;
      operations.emplace_back(
          If{reads_both ? bits_equal(std::vector<Bit>{0, 1}, 1) : bits_equal(std::vector<Bit>{0}, 1),
             {last},
             {}});
      for (const Qubit qubit : {from, via}) {
        if (random.below(4) != 0) operations.emplace_back(Reset{qubit});
      }
      add(random.gates(width, random.below(3)));
    }
    for (Qubit qubit = 0; qubit < width; ++qubit) operations.emplace_back(Gate{SX, {qubit}});
  }

  /// Clifford gates, and Paulis that a running parity of outcomes steers.
  void feed_forward() {
    width = 4 + random.below(4);
    const Bit parity = width - 1;
    const auto load = [](Bit bit) { return make_load({bit}, bool_type); };
    for (Bit bit = 0; bit < 3; ++bit) {
      add(random.clifford_gates(width, 3 * width));
      operations.emplace_back(Measure{random.below(width), bit});
      operations.emplace_back(Assign{{parity}, make_operation(Operator::NotEqual, load(parity), load(bit))});
      operations.emplace_back(
          If{load(parity), {Gate{X, {random.below(width)}}}, {Gate{Z, {random.below(width)}}}});
    }
    for (Qubit qubit = 0; qubit < width; ++qubit) operations.emplace_back(Gate{SX, {qubit}});
  }

  /// A loop of one or two turns, as an outcome decides, with a reset in each.
  void looping() {
    width = 3 + random.below(3);
    add(random.gates(width, 3 * width));
    operations.emplace_back(Measure{0, 0});
    const Expression again = make_load({0}, bool_type);
    const std::vector<Gate> gates = random.gates(width, width);
    Block body(gates.begin(), gates.end());
    body.insert(body.end(), {Reset{random.below(width)}, If{again, {}, {Break{}}},
                             Assign{{0}, make_constant(Value::of_bool(false))}});
    operations.emplace_back(Loop{std::move(body), "a drawn loop"});
    for (Qubit qubit = 0; qubit < width; ++qubit) operations.emplace_back(Gate{SX, {qubit}});
  }

  void noisy() {
    width = 2 + random.below(3);
    const bool only_pauli = random.below(2) == 0;
    for (const Operation& operation : unmeasured(6 + random.below(20), 3, only_pauli)) {
      operations.push_back(operation);
      if (random.below(3) != 0) continue;
      const Channel channel = random_channel(random, width);
      if (!only_pauli || channel.paulis) operations.emplace_back(channel);
    }
    if (random.below(2) == 0) std::erase_if(operations, [](const Operation& one) { return is_dynamic(one); });
    for (Qubit qubit = 0; qubit < width; ++qubit) {
      operations.emplace_back(Gate{SX, {qubit}});
      readout.push_back(random.below(2) == 0 ? ReadoutError{} : ReadoutError{0.05, 0.01 * random.below(20)});
    }
  }

  /// Clifford gates and a few rotations, some under conditions, with errors that are Clifford gates and
  /// resets.
  void nearly_clifford() {
    width = 3 + random.below(3);
    const GateMix rotations{.kinds = {T, RX, RZZ, H}, .max_controls = 1, .powers = false};
    for (Bit bit = 0; bit < 3; ++bit) {
      add(random.clifford_gates(width, 3 * width));
      add(random.gates(width, 1, rotations));
      Channel channel = random_clifford_mixture(random, 1 + bit % 2);
      channel.qubits = random.qubits(1 + bit % 2, width);
      operations.insert(operations.end(), {channel, Measure{random.below(width), bit}});
      operations.emplace_back(If{make_load({bit}, bool_type),
                                 {random.clifford_gate(width), random.gate(width, rotations)},
                                 {random.clifford_gate(width)}});
    }
    for (Qubit qubit = 0; qubit < width; ++qubit) operations.emplace_back(Gate{SX, {qubit}});
    readout.assign(width, {0.02, 0.05});
  }

  RandomCircuits random;
  std::uint32_t width = 0;
  Block operations;
  std::vector<ReadoutError> readout;
  Observable local{{0.75, {}}};

 private:
  static bool is_dynamic(const Operation& operation) {
    return !std::holds_alternative<Gate>(operation) && !std::holds_alternative<Channel>(operation);
  }

  Block unmeasured(std::size_t count, std::size_t collapses, bool only_clifford) {
    Block block = random.dynamic_circuit(width, count, collapses, only_clifford).operations;
    while (!block.empty() && std::holds_alternative<Measure>(block.back())) block.pop_back();
    return block;
  }

  void choose_width(std::uint32_t least) {
    width = least + random.below(std::max(most_qubits_, least) - least + 1);
  }

  void add(const std::vector<Gate>& gates) {
    operations.insert(operations.end(), gates.begin(), gates.end());
  }

  void add_within(const std::vector<Qubit>& qubits, std::size_t count, const GateMix& mix = {}) {
    add(moved(random.gates(qubits.size(), count, mix), qubits));
  }

  std::uint32_t most_qubits_;
};

struct Shape {
  std::string_view name;
  void (Drawing::*draw)();
};

constexpr auto shapes = std::to_array<Shape>({
    {"general", &Drawing::general},
    {"Clifford", &Drawing::clifford},
    {"Clifford, then general", &Drawing::clifford_then_general},
    {"sparse", &Drawing::sparse},
    {"shallow", &Drawing::shallow},
    {"observed chain", &Drawing::observed_chain},
    {"nearly separable", &Drawing::nearly_separable},
    {"joined late", &Drawing::late_joined},
    {"dynamic", &Drawing::dynamic},
    {"noisy", &Drawing::noisy},
    {"reused qubits", &Drawing::reused_qubits},
    {"feed-forward", &Drawing::feed_forward},
    {"looping", &Drawing::looping},
    {"nearly Clifford", &Drawing::nearly_clifford},
});

/// Spreads the qubits over several machine words. The new ones are entangled with the rest halfway and set
/// free again, so that they change no result but cannot be dropped as idle.
void widen(Case& drawn, RandomCircuits& random) {
  // Each trajectory takes the detour anew.
  const std::uint32_t wide = drawn.readout.empty() ? 140 : 66;
  Circuit& circuit = drawn.circuit;
  std::vector<Qubit> places = random.qubits(circuit.num_qubits, wide);
  std::ranges::sort(places);
  for (Operation& operation : circuit.operations) {
    for_each_nested(operation, [&](Operation& inner) {
      if (auto* gate = std::get_if<Gate>(&inner)) *gate = moved({*gate}, places)[0];
      if (auto* measure = std::get_if<Measure>(&inner)) measure->qubit = places[measure->qubit];
      if (auto* reset = std::get_if<Reset>(&inner)) reset->qubit = places[reset->qubit];
      if (auto* channel = std::get_if<Channel>(&inner)) {
        for (Qubit& qubit : channel->qubits) qubit = places[qubit];
      }
    });
  }
  if (!drawn.readout.empty()) {
    const std::vector<ReadoutError> errors = std::exchange(drawn.readout, std::vector<ReadoutError>(wide));
    for (Qubit qubit = 0; qubit < errors.size(); ++qubit) drawn.readout[places[qubit]] = errors[qubit];
  }
  for (Observable& observable : drawn.observables) {
    for (PauliTerm& term : observable) {
      for (PauliFactor& factor : term.string) factor.qubit = places[factor.qubit];
    }
  }
  std::vector<Gate> copies;
  Qubit last = places[0];
  for (Qubit qubit = 0; qubit < wide; ++qubit) {
    if (!std::ranges::binary_search(places, qubit))
      copies.push_back({X, {qubit}, {{std::exchange(last, qubit)}}});
  }
  Block detour(copies.begin(), copies.end());
  // The last copy turns the first qubit by S, and the gate after it turns it back.
  detour.emplace_back(Gate{S, {last}});
  detour.insert(detour.end(), copies.rbegin(), copies.rend());
  detour.emplace_back(Gate{Sdg, {places[0]}});
  const auto is_measure = [](const Operation& operation) {
    return std::holds_alternative<Measure>(operation);
  };
  const auto before_measuring =
      std::ranges::find_if(circuit.operations, is_measure) - circuit.operations.begin();
  circuit.operations.insert(circuit.operations.begin() + before_measuring / 2, detour.begin(), detour.end());
  circuit.num_qubits = wide;
  drawn.state.reset();
}

}  // namespace

Case draw_case(std::uint64_t seed, std::uint32_t most_qubits) {
  const Shape& shape = shapes[seed % shapes.size()];
  Drawing drawing(seed, most_qubits);
  (drawing.*shape.draw)();
  RandomCircuits& random = drawing.random;
  const std::uint32_t width = drawing.width;

  Case drawn;
  drawn.shape = shape.name;
  drawn.readout = drawing.readout;
  Circuit& circuit = drawn.circuit;
  circuit.num_qubits = circuit.num_bits = width;
  circuit.registers = {{"c", 0, width}};
  circuit.operations = std::move(drawing.operations);

  // Local terms have small light cones, and one long string joins them all.
  Observable& local = drawing.local;
  for (int term = 0; term < 6; ++term)
    local.push_back({random.angle(), random_string(random, width, std::min(width, 2U))});
  drawn.observables = {local};
  if (random.below(3) == 0) drawn.observables.push_back({{1, random_string(random, width, width)}});

  const bool noisy = !drawn.readout.empty();
  if (noisy) {
    const MixedReference unmeasured(circuit, drawn.readout);
    for (const Observable& observable : drawn.observables)
      drawn.expectations.push_back(unmeasured.expectation(observable));
  } else {
    drawn.expectations = reference_expectations(circuit, drawn.observables);
  }
  std::vector<Gate> gates;
  for (const Operation& operation : circuit.operations) {
    if (const auto* gate = std::get_if<Gate>(&operation)) gates.push_back(*gate);
  }
  if (!noisy && gates.size() == circuit.operations.size()) drawn.state = reference_state(width, gates);

  // The reference follows each outcome on a state of its own, which bounds how many qubits are measured.
  const std::vector<Bit> bits = random.qubits(width, width);
  for (const Qubit qubit : random.qubits(1 + random.below(width > 14 ? 3 : std::min(width, 7U)), width))
    circuit.operations.emplace_back(Measure{qubit, bits[qubit]});
  drawn.probabilities =
      noisy ? MixedReference(circuit, drawn.readout).probabilities() : reference_probabilities(circuit);

  if (width <= 10 && random.below(5) == 0) widen(drawn, random);
  return drawn;
}

}  // namespace psifos::test
