#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "circuit/unrolling.hpp"

namespace psifos::test {
namespace {

constexpr double zero_but_for_rounding = 1e-20;

bool bit_of(std::size_t index, std::size_t bit) {
  return ((index >> bit) & 1) != 0;
}

/// One history of measurement outcomes.
struct Path {
  ReferenceState state;
  std::vector<std::uint64_t> memory;
  double probability = 1;
  std::uint32_t loops_to_leave = 0;
};

using Paths = std::vector<Path>;

/// Takes every path through each operation in turn.
class PathFollower {
 public:
  explicit PathFollower(std::span<const double> parameters) : parameters_(parameters) {}

  Paths follow(const Block& block, Path first) const {
    Paths paths = {std::move(first)};
    for (const Operation& operation : block) {
      Paths next;
      for (Path& path : paths) {
        if (path.loops_to_leave > 0) {
          next.push_back(std::move(path));
          continue;
        }
        const auto visitor = [&](const auto& one) { return step(one, std::move(path)); };
        for (Path& child : std::visit(visitor, static_cast<const Operation::variant&>(operation))) {
          next.push_back(std::move(child));
        }
      }
      paths = std::move(next);
    }
    return paths;
  }

 private:
  template <class Then>
  static Paths split(Qubit qubit, Path path, const Then& then) {
    const double one = path.state.probability_of_one(qubit);
    Paths children;
    for (const bool outcome : {false, true}) {
      const double chance = outcome ? one : 1 - one;
      if (path.probability * chance < zero_but_for_rounding) continue;
      Path& child = children.emplace_back(path);
      child.probability *= chance;
      child.state.collapse(qubit, outcome, chance);
      then(child, outcome);
    }
    return children;
  }

  Paths step(Gate gate, Path path) const {
    bind_angles(gate, {parameters_, path.memory});
    path.state.apply({&gate, 1});
    return {std::move(path)};
  }

  static Paths step(const Measure& measure, Path path) {
    return split(measure.qubit, std::move(path),
                 [&](Path& child, bool outcome) { set_bit(child.memory, measure.bit, outcome); });
  }

  static Paths step(const Reset& reset, Path path) {
    const Gate flip{GateKind::X, {reset.qubit}};
    return split(reset.qubit, std::move(path), [&](Path& child, bool outcome) {
      if (outcome) child.state.apply({&flip, 1});
    });
  }

  static Paths step(const Channel& channel, const Path& path) {
    if (!channel.paulis) throw std::logic_error("the reference simulator has only Pauli noise");
    Paths children;
    for (const PauliTerm& error : *channel.paulis) {
      Path& child = children.emplace_back(path);
      child.probability *= error.coefficient;
      for (const PauliFactor& factor : error.string) {
        const GateKind kind = factor.axis == Axis::X   ? GateKind::X
                              : factor.axis == Axis::Y ? GateKind::Y
                                                       : GateKind::Z;
        const Gate gate{kind, {channel.qubits[factor.qubit]}};
        child.state.apply({&gate, 1});
      }
    }
    return children;
  }

  static Paths step(const CallEnd& /*end*/, Path path) { return {std::move(path)}; }

  Paths step(const Assign& assignment, Path path) const {
    assign(assignment.bits, assignment.value, parameters_, path.memory);
    return {std::move(path)};
  }

  Paths step(const If& choice, Path path) const {
    const bool holds = evaluate_condition(choice.condition, {parameters_, path.memory});
    return follow(holds ? choice.then_block : choice.else_block, std::move(path));
  }

  Paths step(const Loop& loop, Path path) const {
    Paths turning = {std::move(path)};
    Paths left;
    while (!turning.empty()) {
      Path next = std::move(turning.back());
      turning.pop_back();
      for (Path& child : follow(loop.body, std::move(next))) {
        const bool leaves = child.loops_to_leave > 0;
        if (leaves) --child.loops_to_leave;
        (leaves ? left : turning).push_back(std::move(child));
      }
    }
    return left;
  }

  /// A compact operation.
  Paths step(const Operation& operation, Path path) const {
    return follow(unrolled({&operation, 1}), std::move(path));
  }

  static Paths step(const Break& leave, Path path) {
    path.loops_to_leave = leave.depth;
    return {std::move(path)};
  }

  std::span<const double> parameters_;
};

}  // namespace

ReferenceState::ReferenceState(std::uint32_t num_qubits) : vector_(std::size_t{1} << num_qubits) {
  vector_[0] = 1;
}

void ReferenceState::apply(std::span<const Gate> gates) {
  for (const Gate& gate : gates) apply_one(gate);
}

void ReferenceState::apply_one(const Gate& gate) {
  const Matrix matrix = target_matrix(gate);
  std::vector<std::size_t> offsets(matrix.size());
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    for (std::size_t t = 0; t < gate.targets.size(); ++t) {
      if (bit_of(k, t)) offsets[k] |= std::size_t{1} << gate.targets[t];
    }
  }
  StateVector before(offsets.size());
  for (std::size_t base = 0; base < vector_.size(); ++base) {
    const auto holds = [&](const Control& control) { return bit_of(base, control.qubit) == control.value; };
    if ((base & offsets.back()) != 0 || !std::ranges::all_of(gate.controls, holds)) continue;
    for (std::size_t k = 0; k < offsets.size(); ++k) before[k] = vector_[base + offsets[k]];
    for (std::size_t row = 0; row < offsets.size(); ++row) {
      Complex sum = 0;
      for (std::size_t k = 0; k < offsets.size(); ++k) sum += matrix(row, k) * before[k];
      vector_[base + offsets[row]] = sum;
    }
  }
}

std::vector<double> ReferenceState::marginal(std::span<const Qubit> qubits) const {
  std::vector<double> sums(std::size_t{1} << qubits.size());
  for (std::size_t index = 0; index < vector_.size(); ++index) {
    std::size_t outcome = 0;
    for (std::size_t k = 0; k < qubits.size(); ++k) outcome |= ((index >> qubits[k]) & 1) << k;
    sums[outcome] += std::norm(vector_[index]);
  }
  for (double& sum : sums) sum = sum < zero_but_for_rounding ? 0 : sum;
  return sums;
}

double ReferenceState::probability_of_one(Qubit qubit) {
  const std::vector<double> sums = marginal({&qubit, 1});
  return sums[1] / (sums[0] + sums[1]);
}

void ReferenceState::collapse(Qubit qubit, bool outcome, double probability) {
  for (std::size_t index = 0; index < vector_.size(); ++index) {
    vector_[index] *= bit_of(index, qubit) == outcome ? 1 / std::sqrt(probability) : 0;
  }
}

ShotTable ReferenceState::sample(std::span<const Qubit> qubits, const ShotRequest& request) {
  ShotTable table(request.shots.size(), qubits.size());
  if (qubits.empty()) return table;
  std::vector<double> running = marginal(qubits);
  std::partial_sum(running.begin(), running.end(), running.begin());
  for (std::size_t k = 0; k < request.shots.size(); ++k) {
    const double point = request.random.uniform(request.shots[k], request.first_draw) * running.back();
    table.row(k)[0] = std::ranges::upper_bound(running, point) - running.begin();
  }
  return table;
}

void ReferenceState::probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) {
  const std::vector<double> sums = marginal(qubits);
  for (std::uint64_t outcome = 0; outcome < sums.size(); ++outcome) {
    if (sums[outcome] > 0) sink({&outcome, 1}, sums[outcome]);
  }
}

std::vector<double> ReferenceState::expectations(std::span<const PauliString> strings) {
  std::vector<double> values;
  for (const PauliString& string : strings) {
    ReferenceState image(vector_);
    for (const auto& [qubit, axis] : string)
      image.apply_one({axis == Axis::X ? GateKind::X : axis == Axis::Y ? GateKind::Y : GateKind::Z, {qubit}});
    double& value = values.emplace_back();
    for (std::size_t index = 0; index < vector_.size(); ++index)
      value += (std::conj(vector_[index]) * image.vector_[index]).real();
  }
  return values;
}

StateVector reference_state(std::uint32_t num_qubits, std::span<const Gate> gates) {
  ReferenceState state(num_qubits);
  state.apply(gates);
  return state.vector();
}

Probabilities reference_probabilities(const Circuit& circuit, std::span<const double> parameters) {
  Path first{ReferenceState(circuit.num_qubits), std::vector<std::uint64_t>(words_for(circuit.num_bits))};
  Probabilities result;
  for (const Path& path : PathFollower(parameters).follow(circuit.operations, std::move(first))) {
    result[binary_digits(path.memory, circuit.num_bits)] += path.probability;
  }
  return result;
}

std::string binary_digits(std::span<const std::uint64_t> words, std::size_t width) {
  std::string digits;
  for (std::size_t bit = width; bit-- > 0;) digits += get_bit(words, bit) ? '1' : '0';
  return digits;
}

}  // namespace psifos::test
