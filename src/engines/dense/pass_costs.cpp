#include <algorithm>
#include <cmath>

#include "engines/dense/dense.hpp"
#include "engines/dense/fuser.hpp"
#include "engines/dense/scheduler.hpp"

namespace psifos::dense {
namespace {

struct TypicalKernels {
  kernels::Geometry geometry;
  double wide_gate_cost;  ///< Of one multiply-add in the kernel for wide gates, which has no SIMD.
};

/// Double precision on a GPU and on a CPU with AVX-512. Other kernels differ little in their passes.
constexpr TypicalKernels typical_gpu{
    kernels::with_gpu_costs(
        {.register_bits = 4, .low_bits = 3, .bank_bits = 3, .min_tile_bits = 7, .max_tile_bits = 11}),
    4};
constexpr TypicalKernels typical_cpu{{.lane_bits = 3, .register_bits = 3, .low_bits = 5, .min_tile_bits = 6},
                                     16};

/// In multiply-adds for each amplitude: decoding a step and its phases.
constexpr double step_cost = 2;

/// Longer circuits are judged by their beginning.
constexpr std::size_t most_gates = 20'000;
constexpr std::size_t most_nodes = 4 * most_gates;
constexpr double most_passes = 200;

}  // namespace

PassCosts estimate_work(std::uint32_t num_qubits, std::span<const Gate> gates, SpaceKind space,
                        bool from_zero) {
  std::size_t judged = num_qubits > max_qubits ? 0 : std::min(gates.size(), most_gates);
  const double size =
      state_vector_bytes(num_qubits, Precision::Double) / state_vector_bytes(0, Precision::Double);
  if (judged == 0) {
    const auto passes = static_cast<double>(gates.size());
    return gates.empty() ? PassCosts{} : PassCosts{passes * size, passes * size, passes};
  }

  PassCosts work;
  PassCosts whole;  // The same passes over a state that has its full size from the start.
  const auto add_pass = [&](double amplitudes, double operations) {
    work = {work.amplitudes_moved + amplitudes, work.operations + amplitudes * operations, work.passes + 1};
    whole = {whole.amplitudes_moved + size, whole.operations + size * operations, whole.passes + 1};
  };
  const auto extrapolate = [&](double done, double total) {
    for (PassCosts* sum : {&work, &whole}) {
      const double more = total / done - 1;
      *sum = {sum->amplitudes_moved + more * whole.amplitudes_moved,
              sum->operations + more * whole.operations, sum->passes + more * whole.passes};
    }
  };

  const int bits = static_cast<int>(num_qubits);
  const TypicalKernels& typical = space == SpaceKind::Gpu ? typical_gpu : typical_cpu;
  Shape shape = shape_for(typical.geometry, bits, 16, StateContext{}.cache_bytes);
  shape.hasty = true;
  Fuser fuser(num_qubits, shape.register_bits);
  if (!from_zero) fuser.flush().assume_live(bit(bits) - 1);
  std::vector<std::size_t> wide_sizes;
  for (std::size_t index = 0; index < judged; ++index) {
    if (const auto wide = fuser.add(gates[index])) wide_sizes.push_back(wide->matrix.size());
    if (fuser.num_nodes() > most_nodes) judged = index + 1;
  }
  Graph& graph = fuser.flush();
  if (bits >= fewest_qubits_to_factor) graph.assume_pairs_factor();
  Layout layout = first_layout(graph, shape);
  if (!from_zero) for_bits((bit(bits) - 1) & ~layout.placed(), [&](Wire wire) { layout.place(wire); });

  double total_cost = 0;
  for (const Node& node : graph.nodes()) total_cost += node.cost();
  double cost = 0;
  schedule(graph, shape, layout, [&](const PassPlan& pass) {
    double operations = pass.cost;
    for (const StagePlan& stage : pass.stages)
      operations += shape.stage_cost() + step_cost * static_cast<double>(stage.steps.size()) -
                    static_cast<double>(stage.moves.size());
    add_pass(std::ldexp(1.0, pass.after.bits()), operations);
    cost += pass.cost;
    return work.passes < most_passes;
  });
  if (cost > 0) extrapolate(cost, total_cost);
  for (const std::size_t rows : wide_sizes) {
    // A wide gate ends a pass early.
    add_pass(size, 0);
    add_pass(size, 4 * static_cast<double>(rows) * typical.wide_gate_cost);
  }
  extrapolate(static_cast<double>(judged), static_cast<double>(gates.size()));
  return work;
}

}  // namespace psifos::dense
