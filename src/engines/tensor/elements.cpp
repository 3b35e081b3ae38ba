#include "engines/tensor/elements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/kraus.hpp"
#include "circuit/unrolling.hpp"

namespace psifos::tensor {
namespace {

/// Its superoperator has 16 to this power entries.
constexpr std::size_t widest_channel = 5;

bool is_rounding(Complex entry) {
  return std::norm(entry) < 1e-29;
}

/// For each port of a matrix, the input that its output always equals, or else an index of its own.
std::vector<Index> outputs_of(const Matrix& matrix, Index ports) {
  std::vector<std::size_t> may_equal(ports, matrix.size() - 1);
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      if (is_rounding(matrix(row, column))) continue;
      for (Index port = 0; port < ports; ++port) may_equal[port] &= (row >> port & 1) != 0 ? column : ~column;
    }
  }
  std::vector<Index> outputs;
  std::size_t taken = 0;
  for (Index port = 0; port < ports; ++port) {
    const std::size_t free = may_equal[port] & ~taken;
    outputs.push_back(free == 0 ? ports + port : static_cast<Index>(std::countr_zero(free)));
    taken |= free & (0 - free);
  }
  return outputs;
}

SmallTensor tensor_of(const Matrix& matrix, std::span<const Index> outputs) {
  const std::size_t ports = outputs.size();
  SmallTensor tensor{std::vector<Index>(ports), {}};
  std::iota(tensor.indices.begin(), tensor.indices.end(), 0);
  std::vector<std::size_t> strides(ports);
  for (std::size_t port = 0; port < ports; ++port) strides[port] = std::size_t{1} << port;
  for (std::size_t port = 0; port < ports; ++port) {
    if (outputs[port] < ports) {
      strides[outputs[port]] += matrix.size() << port;
    } else {
      tensor.indices.push_back(outputs[port]);
      strides.push_back(matrix.size() << port);
    }
  }
  for (const std::size_t place : subset_sums(strides)) tensor.entries.push_back(matrix.entries()[place]);
  return tensor;
}

/// A gate on two wires as a sum of `rank` products, each of a factor with the first input and one with the
/// second. `crossed` gives each factor the other wire's output.
struct Halves {
  std::vector<SmallTensor> tensors;
  int rank = 0;  ///< 3 stands for any above 2, and the tensors are then of no use.

  Halves(const Matrix& matrix, bool crossed)
      : tensors{{{0, crossed ? 3U : 2U, 4}, std::vector<Complex>(8)},
                {{1, crossed ? 2U : 3U, 4}, std::vector<Complex>(8)}} {
    std::array<Complex, 16> rest;
    for (std::size_t first = 0; first < 4; ++first) {
      for (std::size_t second = 0; second < 4; ++second) {
        const std::size_t row = crossed ? second / 2 + (first & 2) : first / 2 + (second & 2);
        rest[4 * first + second] = matrix(row, first % 2 + second % 2 * 2);
      }
    }
    while (!std::ranges::all_of(rest, is_rounding) && ++rank <= 2)
      take_product(rest, std::size_t{4} * (rank - 1));
  }

 private:
  /// One step of Gaussian elimination. Entries are often equally large, and shards on other builds must
  /// agree, so the pivot is the first that is large enough.
  void take_product(std::array<Complex, 16>& rest, std::size_t start) {
    double largest = 0;
    for (const Complex entry : rest) largest = std::max(largest, std::norm(entry));
    std::size_t pivot = 0;
    while (std::norm(rest[pivot]) < 0.37 * largest) ++pivot;
    Complex* const column = &tensors[0].entries[start];
    Complex* const row = &tensors[1].entries[start];
    for (std::size_t each = 0; each < 4; ++each) {
      column[each] = rest[4 * each + pivot % 4] / rest[pivot];
      row[each] = rest[pivot / 4 * 4 + each];
    }
    for (std::size_t each = 0; each < 16; ++each) rest[each] -= column[each / 4] * row[each % 4];
  }
};

/// A matrix, and what it would be if none of its angles were special.
struct Twins {
  Matrix actual;
  Matrix ordinary;

  static Twins identity(std::size_t size) { return {identity_matrix(size), identity_matrix(size)}; }

  void apply(std::span<const Wire> wires, const Twins& factor, std::span<const Wire> targets,
             std::span<const Control> controls = {}) {
    apply_factor(actual, wires, factor.actual, targets, controls);
    apply_factor(ordinary, wires, factor.ordinary, targets, controls);
  }
};

Element element_of(std::vector<Wire> wires, const Twins& matrix) {
  const auto ports = static_cast<Index>(wires.size());
  // Compilers write diagonal and low-rank couplings with special angles, and those are too valuable to
  // ignore.
  const bool couples = ports == 2 && Halves(matrix.actual, false).rank > 1;
  const Matrix& pattern = couples ? matrix.actual : matrix.ordinary;
  Element element{.wires = std::move(wires), .outputs = outputs_of(pattern, ports), .num_indices = 2 * ports};
  if (element.outputs == std::vector<Index>{2, 3}) {
    for (const bool crossed : {false, true}) {
      if (Halves(pattern, crossed).rank > 2) continue;
      Halves halves(matrix.actual, crossed);
      if (halves.rank > 2) continue;
      element.tensors = std::move(halves.tensors);
      ++element.num_indices;
      return element;
    }
  }
  element.tensors = {tensor_of(matrix.actual, element.outputs)};
  return element;
}

/// A chain of small tensors finds whether all the controls hold, and that one index controls the targets.
Element controlled_element(const std::vector<Wire>& targets, std::span<const Control> controls,
                           const Twins& matrix) {
  std::vector<Wire> places(targets.size() + 1);
  std::iota(places.begin(), places.end(), 0);
  const auto inner = static_cast<Index>(places.size());
  Twins flagged = Twins::identity(std::size_t{1} << inner);
  const Control flag{inner - 1, controls.size() > 1 || controls.front().value};
  flagged.apply(places, matrix, std::span(places).first(targets.size()), {&flag, 1});
  const std::vector<Index> outputs = outputs_of(flagged.ordinary, inner);

  const auto ports = static_cast<Index>(targets.size() + controls.size());
  Element element{.wires = targets, .num_indices = 2 * ports};
  for (std::size_t port = 0; port < targets.size(); ++port)
    element.outputs.push_back(outputs[port] < inner ? outputs[port] : outputs[port] - inner + ports);
  Index all_hold = flag.qubit;
  for (std::size_t place = 0; place < controls.size(); ++place) {
    const auto port = static_cast<Index>(element.wires.size());
    element.wires.push_back(controls[place].qubit);
    element.outputs.push_back(port);
    if (place == 0) continue;
    const std::size_t holding =
        (place > 1 || controls.front().value ? 1 : 0) + (controls[place].value ? 2 : 0);
    SmallTensor both{{all_hold, port, element.num_indices}, std::vector<Complex>(8)};
    for (std::size_t inputs = 0; inputs < 4; ++inputs) both.entries[inputs + (inputs == holding ? 4 : 0)] = 1;
    element.tensors.push_back(std::move(both));
    all_hold = element.num_indices++;
  }
  for (Index& index : element.tensors.emplace_back(tensor_of(flagged.actual, outputs)).indices)
    index = index == flag.qubit ? all_hold : index < inner ? index : index - inner + ports;
  return element;
}

Element channel_element(std::vector<Wire> wires, const Channel& channel) {
  const std::size_t size = std::size_t{1} << wires.size();
  Matrix doubled(size * size);
  for (const Matrix& kraus : kraus_operators(channel)) {
    for (std::size_t bra = 0; bra < size * size; ++bra) {
      const Complex conjugate = std::conj(kraus.entries()[bra]);
      for (std::size_t ket = 0; conjugate != 0.0 && ket < size * size; ++ket)
        doubled(ket / size + bra / size * size, ket % size + bra % size * size) +=
            kraus.entries()[ket] * conjugate;
    }
  }
  const auto ports = static_cast<Index>(2 * wires.size());
  Element element{std::move(wires), true, outputs_of(doubled, ports), {}, 2 * ports};
  element.tensors = {tensor_of(doubled, element.outputs)};
  return element;
}

/// Joins the gates on one wire, and those on a pair with what lies between them. Gates before and after a
/// pair's stay apart, since they would hide that it is diagonal.
class ElementFuser {
 public:
  explicit ElementFuser(std::uint32_t num_qubits) : singles_(num_qubits), pair_on_(num_qubits) {
    done_.wire_of.resize(num_qubits);
    std::iota(done_.wire_of.begin(), done_.wire_of.end(), 0);
  }

  void add(const Gate& gate) {
    if (gate.kind == GateKind::Swap && gate.controls.empty() && std::abs(gate.power) == 1)
      return std::swap(done_.wire_of[gate.targets[0]], done_.wire_of[gate.targets[1]]);
    const std::vector<Wire> targets = wires_of(gate.targets);
    std::vector<Control> controls = gate.controls;
    std::vector<Wire> wires = targets;
    for (Control& control : controls) wires.push_back(control.qubit = done_.wire_of[control.qubit]);
    const Twins matrix = twins_of(gate);
    if (wires.empty()) {
      done_.phase *= matrix.actual(0, 0);
    } else if (wires.size() == 1) {
      std::optional<Twins>& single = singles_[wires[0]];
      if (!single) single = Twins::identity(2);
      single->apply(wires, matrix, targets, controls);
    } else if (wires.size() == 2) {
      Pair& pair = pair_for(wires);
      pair.matrix.apply(pair.wires, matrix, targets, controls);
    } else {
      close(wires);
      done_.list.push_back(controls.empty() ? element_of(wires, matrix)
                                            : controlled_element(targets, controls, matrix));
    }
  }

  void add(const Channel& channel) {
    const std::vector<Wire> wires = wires_of(channel.qubits);
    close(wires);
    done_.list.push_back(channel_element(wires, channel));
    done_.mixed = true;
  }

  Elements finish() && {
    close(done_.wire_of);
    return std::move(done_);
  }

 private:
  struct Pair {
    std::vector<Wire> wires;
    Twins matrix;
    std::size_t place;  ///< In the list.
  };

  std::vector<Wire> wires_of(std::span<const Qubit> qubits) const {
    std::vector<Wire> wires;
    for (const Qubit qubit : qubits) wires.push_back(done_.wire_of[qubit]);
    return wires;
  }

  /// Ordinary angles are random, so that no sum of them cancels. They are the same in every run.
  Twins twins_of(const Gate& gate) {
    Matrix actual = target_matrix(gate);
    if (gate.angles.empty()) return {actual, actual};
    Gate ordinary = gate;
    for (Angle& angle : ordinary.angles) angle.value = 0.3 + RandomStream{}.uniform(angles_drawn_++, 0);
    return {std::move(actual), target_matrix(ordinary)};
  }

  Pair& pair_for(const std::vector<Wire>& wires) {
    std::shared_ptr<Pair> pair = pair_on_[wires[0]];
    if (!pair || pair != pair_on_[wires[1]]) {
      close(wires);
      pair = std::make_shared<Pair>(Pair{wires, Twins::identity(4), done_.list.size()});
      done_.list.emplace_back();
      pair_on_[wires[0]] = pair_on_[wires[1]] = pair;
    }
    for (const Wire& wire : wires) {
      if (const auto between = std::exchange(singles_[wire], {}))
        pair->matrix.apply(pair->wires, *between, {&wire, 1});
    }
    return *pair;
  }

  void close(std::span<const Wire> wires) {
    for (const Wire wire : wires) {
      if (const std::shared_ptr<Pair> pair = pair_on_[wire]) {
        done_.list[pair->place] = element_of(pair->wires, pair->matrix);
        pair_on_[pair->wires[0]] = pair_on_[pair->wires[1]] = nullptr;
      }
      if (const auto single = std::exchange(singles_[wire], {}))
        done_.list.push_back(element_of({wire}, *single));
    }
  }

  Elements done_;
  std::vector<std::optional<Twins>> singles_;
  std::vector<std::shared_ptr<Pair>> pair_on_;
  std::uint64_t angles_drawn_ = 0;
};

}  // namespace

std::optional<std::string> obstacle_to_elements(const Region& region) {
  for (const Operation& operation : region.dynamic) {
    const auto* gate = std::get_if<Gate>(&operation);
    const auto* channel = std::get_if<Channel>(&operation);
    if (channel != nullptr && channel->qubits.size() > widest_channel) {
      return fmt::format("a noise channel acts on {} qubits, and the most is {}", channel->qubits.size(),
                         widest_channel);
    }
    const bool is_fixed = (gate != nullptr && is_bound(*gate)) || channel != nullptr ||
                          std::holds_alternative<Reset>(operation) ||
                          std::holds_alternative<CallEnd>(operation) ||
                          std::holds_alternative<PauliRotation>(operation);
    if (!is_fixed) return "it takes no measurement before the end, and no classical control";
  }
  return std::nullopt;
}

Elements elements_of(const Region& region) {
  ElementFuser fuser(region.num_qubits);
  for (const Gate& gate : region.gates) fuser.add(gate);
  for_each_unrolled(region.dynamic, [&](const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) fuser.add(*gate);
    if (const auto* channel = std::get_if<Channel>(&operation)) fuser.add(*channel);
    if (const auto* reset = std::get_if<Reset>(&operation)) fuser.add(as_channel(*reset));
  });
  return std::move(fuser).finish();
}

}  // namespace psifos::tensor
