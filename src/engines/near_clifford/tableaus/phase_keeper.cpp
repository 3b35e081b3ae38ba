#include "engines/near_clifford/tableaus/phase_keeper.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "execute/host_loops.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

using stabilizer::PhasedState;

/// The X of an active coordinate, as the Pauli C X C^dagger on the circuit's qubits.
PhasedState::Pauli flip_of(std::uint32_t coordinate, const HostFrame& frame, const PhasedState& origin) {
  // It has a qubit's X if it anticommutes with that qubit's Z, and the other way round.
  PauliRows flip;
  for (std::uint32_t row = 0; row < frame.hand(); ++row) {
    if ((frame.z(row ^ 1, 0) >> coordinate & 1) != 0) flip.rows.push_back(row);
  }
  frame.take(flip.view());
  return origin.pauli(flip.rows, 4 - frame.active_part().power);
}

/// The sum over `terms`, which begin at a multiple of their number. In a Gray code each takes one more flip.
Complex sum_of_terms(const PhasedState& origin, PhasedState::Pauli pauli,
                     std::span<const PhasedState::Pauli> flips, std::size_t first,
                     std::span<const kernels::tableau::Amplitude> terms) {
  for_each_set_bit(first, [&](std::uint32_t coordinate) { pauli.multiply_by(flips[coordinate]); });
  std::array<Complex, 4> by_quarters{};
  for (std::size_t count = 0; count < terms.size(); ++count) {
    if (count > 0) pauli.multiply_by(flips[std::countr_zero(count)]);
    const auto [real, imaginary] = terms[count ^ (count >> 1)];
    if (const auto quarters = origin.quarters_at_zero(pauli))
      by_quarters[*quarters] += Complex(real, imaginary);
  }
  return by_quarters[0] - by_quarters[2] + Complex(0, 1) * (by_quarters[1] - by_quarters[3]);
}

/// A state of one gate's qubits, with its targets in the lowest bits. It starts where the controls hold.
class GateState {
 public:
  explicit GateState(const Gate& gate) : qubits_(gate.targets) {
    for (const Control& control : gate.controls) {
      start_ |= std::size_t{control.value} << qubits_.size();
      qubits_.push_back(control.qubit);
    }
    amplitudes_.resize(std::size_t{1} << qubits_.size());
    amplitudes_[start_] = 1;
  }

  Complex at_targets(std::size_t value) const { return amplitudes_[start_ | value]; }

  void apply(const CliffordStep& step) {
    using enum CliffordStep::Kind;
    const std::size_t first = mask_of(step.first);
    const std::size_t second = mask_of(step.second);
    const std::vector<Complex> before = amplitudes_;
    for (std::size_t index = 0; index < before.size(); ++index) {
      const bool has_first = (index & first) != 0;
      const bool has_second = (index & second) != 0;
      Complex& value = amplitudes_[index];
      if (step.kind == X || (step.kind == CX && has_first)) value = before[index ^ second];
      if ((step.kind == Z || step.kind == CZ) && has_first && has_second) value = -value;
      if (step.kind == S && has_first) value *= Complex(0, 1);
      if (step.kind == Swap && has_first != has_second) value = before[index ^ first ^ second];
      if (step.kind == H)
        value = (before[index ^ first] + (has_first ? -value : value)) / std::numbers::sqrt2;
    }
  }

  void apply(const record::Rotation& rotation) {
    std::size_t x = 0;
    std::size_t z = 0;
    Complex factor(0, -std::sin(rotation.angle / 2));
    for (const auto [qubit, axis] : rotation.axis) {
      if (axis != Axis::Z) x |= mask_of(qubit);
      if (axis != Axis::X) z |= mask_of(qubit);
      if (axis == Axis::Y) factor *= Complex(0, 1);
    }
    const double kept = std::cos(rotation.angle / 2);
    const std::vector<Complex> before = amplitudes_;
    for (std::size_t index = 0; index < before.size(); ++index) {
      const bool is_odd = std::popcount(index & z) % 2 == 1;
      amplitudes_[index ^ x] = kept * before[index ^ x] + (is_odd ? -factor : factor) * before[index];
    }
  }

 private:
  std::size_t mask_of(Qubit qubit) const {
    return std::size_t{1} << (std::ranges::find(qubits_, qubit) - qubits_.begin());
  }

  std::vector<Qubit> qubits_;
  std::size_t start_ = 0;
  std::vector<Complex> amplitudes_;
};

}  // namespace

double PhaseKeeper::amplitude_operations(std::uint32_t num_qubits, std::uint32_t dimension) {
  const double product = 4 + 2 * HostFrame::row_operations(num_qubits);
  return 100 + product * (num_qubits / 2.0 + std::exp2(dimension));
}

std::vector<Complex> PhaseKeeper::amplitudes(const HostFrame& frame,
                                             std::span<const kernels::tableau::Amplitude> vector,
                                             const ShotTable& basis_states,
                                             const StateContext& context) const {
  constexpr std::uint32_t most_range_bits = 14;
  constexpr std::size_t ranges_at_once = 1 << 12;
  std::vector<PhasedState::Pauli> flips;
  flips.reserve(frame.dimension);
  while (flips.size() < frame.dimension)
    flips.push_back(flip_of(static_cast<std::uint32_t>(flips.size()), frame, origin_));
  const std::uint32_t range_bits = std::min(frame.dimension, most_range_bits);
  const std::size_t ranges_each = vector.size() >> range_bits;
  std::vector<Complex> found(basis_states.shots());
  for (std::size_t first = 0; first < found.size() * ranges_each; first += ranges_at_once) {
    std::vector<Complex> sums(std::min(ranges_at_once, found.size() * ranges_each - first));
    const auto sum_range = [&](std::size_t offset, std::size_t /*end*/) {
      const std::size_t start = (first + offset) % ranges_each << range_bits;
      sums[offset] = sum_of_terms(origin_, origin_.flips(basis_states.row((first + offset) / ranges_each)),
                                  flips, start, vector.subspan(start, std::size_t{1} << range_bits));
    };
    for_each_range(context, sums.size(), 1, amplitude_operations(frame.num_qubits, range_bits), sum_range);
    for (std::size_t offset = 0; offset < sums.size(); ++offset)
      found[(first + offset) / ranges_each] += sums[offset];
    context.tick(0);
  }
  const Complex factor = origin_.unit() * phase_ / std::abs(phase_);
  for (Complex& amplitude : found) amplitude = amplitude == 0.0 ? 0 : factor * amplitude;
  return found;
}

void PhaseKeeper::save(checkpoint::Writer& out) const {
  origin_.save(out);
  out.complex(phase_);
}

void PhaseKeeper::load(checkpoint::Reader& in) {
  origin_.load(in);
  phase_ = in.complex();
  in.require(std::abs(std::abs(phase_) - 1) < 1e-3, "a global phase has the wrong modulus");
}

Complex dropped_phase(const Gate& gate, const record::Block& block) {
  GateState state(gate);
  for (const record::Instruction& instruction : block) {
    if (const auto* rotation = std::get_if<record::Rotation>(&instruction)) {
      state.apply(*rotation);
    } else {
      for (const CliffordStep& step : std::get<record::Cliffords>(instruction).steps) state.apply(step);
    }
  }
  const Matrix matrix = target_matrix(gate);
  Complex overlap = 0;
  for (std::size_t row = 0; row < matrix.size(); ++row)
    overlap += std::conj(state.at_targets(row)) * matrix(row, 0);
  return overlap / std::abs(overlap);
}

}  // namespace psifos::near_clifford::tableaus
