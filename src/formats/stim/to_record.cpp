#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "circuit/parameters.hpp"
#include "circuit/record/gates.hpp"
#include "formats/stim/listing.hpp"
#include "formats/stim/stim.hpp"
#include "psifos/errors.hpp"

namespace psifos::stim {
namespace {

/// Whether an error of the latest chain has occurred.
constexpr record::Variable chain_has_fired = 0;

void append_unitary(record::Block& block, const Gate& gate) {
  if (const auto refusal = record::append_gate(block, gate)) throw std::logic_error(*refusal);
}

record::Block pauli_steps(const PauliString& string) {
  record::Block block;
  for (const PauliFactor& factor : string) append_unitary(block, pauli_gate(factor));
  return block;
}

/// Adds gates that were lowered on qubits 0, 1, ..., on `operands` instead.
void append_placed(record::Block& block, const record::Block& gates, std::span<const Qubit> operands) {
  for (const record::Instruction& instruction : gates) {
    if (const auto* cliffords = std::get_if<record::Cliffords>(&instruction)) {
      for (const CliffordStep& step : cliffords->steps)
        record::append_step(block, {step.kind, operands[step.first], operands[step.second]});
    } else {
      record::Rotation rotation = std::get<record::Rotation>(instruction);
      for (PauliFactor& factor : rotation.axis) factor.qubit = operands[factor.qubit];
      std::sort(rotation.axis.begin(), rotation.axis.end());
      block.emplace_back(std::move(rotation));
    }
  }
}

struct RecordWriter {
  const Listing& listing;
  const std::vector<bool>& sweep_values;
  record::Block& out;

  void write(const Statements& statements) const {
    for (const Statement& statement : statements) std::visit(*this, statement.content);
  }

  void operator()(const GateCalls& calls) const {
    const Definition& definition = *calls.gate.definition;
    constexpr std::array<Qubit, 3> positions = {0, 1, 2};
    record::Block gates;
    for (const GateStep& step : definition.steps)
      append_unitary(gates, instantiate(step, calls.angles, positions));
    for (std::span rest(calls.qubits); !rest.empty(); rest = rest.subspan(definition.width))
      append_placed(out, gates, rest);
  }

  void operator()(const Feedback& feedback) const {
    if (!feedback.by_sweep_bit) {
      out.emplace_back(record::When{{.lookbacks = {feedback.bit}}, pauli_steps({feedback.pauli})});
    } else if (sweep_values[listing.parameter_of(feedback.bit)]) {
      append_unitary(out, pauli_gate(feedback.pauli));
    }
  }

  void operator()(const ProductRotations& rotations) const {
    for (const Product& product : rotations.products)
      record::append_rotation(out, product.string, product.negated ? -rotations.angle : rotations.angle);
  }

  void operator()(const Measurements& measurements) const {
    for (const Product& product : measurements.products) {
      out.emplace_back(record::Measurement{product.string, product.negated, measurements.misreading});
      if (measurements.resets) reset(product.string.front());
    }
  }

  void operator()(const Resets& resets) const {
    for (const Qubit qubit : resets.qubits) reset({qubit, resets.basis});
  }

  void operator()(const ErrorChain& chain) const {
    if (!listing.has_broken_chains) {
      if (record::PauliNoise noise = as_one_channel(chain); noise.width > 0)
        out.emplace_back(std::move(noise));
      return;
    }
    record::Mixture mixture;
    double chance_of_none = 1;
    for (const PauliTerm& link : chain.links) {
      const double chance = chance_of_none * link.coefficient;
      chance_of_none *= 1 - link.coefficient;
      if (chance == 0) continue;
      mixture.probabilities.push_back(chance);
      mixture.bodies.emplace_back(pauli_steps(link.string))
          .emplace_back(record::Store{.value = {.inverted = true}, .destination = chain_has_fired});
    }
    if (!chain.continues) out.emplace_back(record::Store{.value = {}, .destination = chain_has_fired});
    if (mixture.bodies.empty()) return;
    if (chain.continues) {
      record::When unless_fired{{.variables = {chain_has_fired}, .inverted = true}, {}};
      unless_fired.body.emplace_back(std::move(mixture));
      out.emplace_back(std::move(unless_fired));
    } else {
      out.emplace_back(std::move(mixture));
    }
  }

  void operator()(const RepeatBlock& block) const {
    record::Repeat repeat{{}, block.turns};
    RecordWriter{listing, sweep_values, repeat.body}.write(block.body);
    if (!repeat.body.empty()) out.emplace_back(std::move(repeat));
  }

  void operator()(const record::PauliNoise& noise) const { out.emplace_back(noise); }
  void operator()(const record::Detector& detector) const { out.emplace_back(detector); }
  void operator()(const record::ObservablePart& part) const { out.emplace_back(part); }

  void reset(PauliFactor eigenstate) const {
    out.emplace_back(record::Reset{eigenstate.qubit});
    for (const Gate& gate : change_of_basis(eigenstate, true)) append_unitary(out, gate);
  }
};

}  // namespace

record::Circuit to_record(const Program& program, const std::map<std::string, double>& parameters) {
  std::vector<bool> sweep_values;
  for (const double value : parameter_values(program.parameters, parameters, true)) {
    const std::string& name = program.parameters[sweep_values.size()];
    if (value != 0 && value != 1)
      throw InputError(fmt::format("input '{}' is {}, but a sweep bit must be 0 or 1", name, value));
    sweep_values.push_back(value == 1);
  }
  const Listing& listing = *program.listing;
  record::Circuit circuit{program.num_qubits, listing.has_broken_chains ? 1U : 0U};
  RecordWriter{listing, sweep_values, circuit.instructions}.write(listing.statements);
  return circuit;
}

}  // namespace psifos::stim
