#include "plan/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "circuit/unrolling.hpp"
#include "plan/cone_cover.hpp"
#include "plan/prune.hpp"
#include "plan/share_small_outputs.hpp"
#include "plan/split.hpp"

namespace psifos::plan {
namespace {

/// Up to 2 to this power amplitudes, running a part costs less than planning it.
constexpr std::uint32_t free_width = 10;

/// How many bits of an index a qubit takes: two in a density matrix.
std::uint32_t width_of_qubit(const Part& part) {
  const auto is_channel = [](const Operation& operation) {
    return std::holds_alternative<Channel>(operation);
  };
  return std::ranges::any_of(part.dynamic, is_channel) ? 2 : 1;
}

std::uint32_t widest(std::span<const Part> parts) {
  return std::ranges::max_element(parts, {}, &Part::num_qubits)->num_qubits();
}

Layout in_groups(Part whole, std::uint32_t num_qubits, std::size_t dropped, const Engine* named) {
  Layout layout;
  if (dropped > 0) {
    layout.notes.push_back(
        fmt::format("operations dropped because they cannot change the output: {}", dropped));
  }
  const std::shared_ptr<const ObservableSet> observables = whole.demand.observables;
  const std::shared_ptr<const SmallDemand> small_outputs = whole.demand.small_outputs;
  if (whole.demand.amplitudes || whole.start != Start::Zero || num_qubits == 0 ||
      (named != nullptr && named->keeps_idle_qubits())) {
    layout.parts.push_back(std::move(whole));
  } else if (named == nullptr) {
    layout.parts = factorize(std::move(whole));
  } else {
    layout.parts.push_back(without_idle_qubits(std::move(whole)));
  }
  std::uint32_t idle = num_qubits;
  for (const Part& part : layout.parts) idle -= part.num_qubits();
  if (idle > 0) layout.notes.push_back(fmt::format("idle qubits dropped: {} of {}", idle, num_qubits));
  if (observables) layout.assembly = share_observables(*observables, layout.parts);
  if (small_outputs) share_small_outputs(*small_outputs, layout.parts);
  return layout;
}

/// What the classical memory depends on.
Part outcomes_alone(const LightCones& cones, const Part& whole, std::span<const Register> registers) {
  Demand demand = whole.demand;
  demand.observables = nullptr;
  std::vector<PauliFactor> measured;
  for (const Measure& measure : whole.measurements) measured.push_back({measure.qubit, Axis::Z});
  const bool is_cone = whole.dynamic.empty() && !measured.empty();
  Part part = is_cone ? std::move(cones.parts_for({&measured, 1}).front()) : Part(whole);
  part.demand = demand;
  part.num_bits = whole.num_bits;
  part.measurements = whole.measurements;
  for (Measure& measure : part.measurements) {
    measure.qubit =
        static_cast<Qubit>(std::ranges::lower_bound(part.qubits, measure.qubit) - part.qubits.begin());
  }
  drop_unobserved(part, registers);
  return part;
}

/// Whether a deep circuit on few qubits spreads every factor over all of them in its last gates. Its cones
/// then save next to nothing, and tracing them can take longer than the run.
bool spreads_at_once(const Part& whole, std::span<const PauliFactor> factors) {
  constexpr std::uint32_t most_qubits = 20;
  constexpr std::size_t fewest_last_gates = 1024;
  const std::size_t last_gates = whole.gates.size() / 16;
  if (whole.num_qubits() > most_qubits || last_gates < fewest_last_gates || !whole.dynamic.empty())
    return false;
  Part end;
  end.qubits = whole.qubits;
  end.gates.assign(whole.gates.end() - static_cast<std::ptrdiff_t>(last_gates), whole.gates.end());
  return std::ranges::all_of(LightCones(end).qubits_of_each(factors), [&](const std::vector<Qubit>& cone) {
    return cone.size() == whole.num_qubits();
  });
}

/// The cones give the expectations, and groups of their own whatever else is demanded.
Layout in_cones(ConeCover cover, const LightCones& cones, const Part& whole,
                std::span<const Register> registers) {
  Layout layout;
  layout.notes.push_back(fmt::format("expectations come from {} light cone{} of at most {} qubits",
                                     cover.parts.size(), cover.parts.size() == 1 ? "" : "s",
                                     widest(cover.parts)));
  layout.parts = std::move(cover.parts);
  if (wants_outcomes(whole.demand)) {
    std::ranges::move(factorize(outcomes_alone(cones, whole, registers)), std::back_inserter(layout.parts));
  }
  layout.assembly = share_observables(*whole.demand.observables, layout.parts,
                                      [&](std::size_t string) { return cover.substrings[string]; });
  return layout;
}

}  // namespace

std::vector<Layout> layouts_for(Part whole, std::span<const Register> registers, const Engine* named) {
  const std::uint32_t num_qubits = whole.num_qubits();
  const std::shared_ptr<const ObservableSet> observables = whole.demand.observables;
  const std::shared_ptr<const SmallDemand> small_outputs = whole.demand.small_outputs;
  const bool measures_nothing =
      (observables || small_outputs) && !wants_outcomes(whole.demand) && !whole.demand.amplitudes;
  if (measures_nothing) {
    whole.measurements.clear();
    registers = {};
  }
  const std::size_t all_operations = whole.num_operations();
  // What can be dropped and split rests on a start from |0...0>.
  const bool simplifies = named == nullptr && whole.start == Start::Zero;
  if (simplifies) settle_known_controls(whole);
  const bool prunes =
      simplifies && !whole.demand.amplitudes && !(small_outputs && small_outputs->has_amplitudes());
  const std::uint32_t free_qubits = free_width / width_of_qubit(whole);

  std::vector<Layout> layouts;
  const auto add_groups = [&](Part part) {
    if (prunes) drop_unobserved(part, registers);
    const std::size_t dropped = all_operations - part.num_operations();
    layouts.push_back(in_groups(std::move(part), num_qubits, dropped, named));
  };
  std::vector<PauliFactor> factors = observables ? factors_of(*observables) : std::vector<PauliFactor>();
  if (small_outputs) std::ranges::copy(factors_of(*small_outputs), std::back_inserter(factors));
  // Cones are traced gate by gate, which takes far more memory than a compact circuit does.
  if (!prunes || factors.empty() || num_qubits <= free_qubits || has_compact(whole.dynamic) ||
      spreads_at_once(whole, factors)) {
    add_groups(std::move(whole));
    return layouts;
  }

  const LightCones cones(whole);
  if (measures_nothing) {
    Part joint = std::move(cones.parts_for({&factors, 1}).front());
    joint.demand = whole.demand;
    const std::size_t dropped = all_operations - joint.num_operations();
    layouts.push_back(in_groups(std::move(joint), num_qubits, dropped, named));
  } else {
    add_groups(whole);
  }
  const std::uint32_t joint_qubits = widest(layouts.front().parts);
  if (joint_qubits <= free_qubits || small_outputs) return layouts;
  std::optional<ConeCover> cover =
      cover_with_cones(cones, whole, *observables, free_qubits, joint_qubits - 1);
  if (cover) layouts.push_back(in_cones(std::move(*cover), cones, whole, registers));
  return layouts;
}

}  // namespace psifos::plan
