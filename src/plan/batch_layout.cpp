#include "plan/batch_layout.hpp"

#include <algorithm>
#include <utility>

#include "plan/layout.hpp"

namespace psifos::plan {
namespace {

void keep_own_columns(BatchGroup& group) {
  std::vector<std::uint32_t>& columns = group.columns;
  for (const AffineAngle& angle : group.angles) {
    if (angle.scale != 0) columns.push_back(angle.column);
  }
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  for (AffineAngle& angle : group.angles) {
    const auto place = std::ranges::lower_bound(columns, angle.column) - columns.begin();
    angle.column = angle.scale != 0 ? static_cast<std::uint32_t>(place) : 0;
  }
}

BatchGroup batch_group_of(Part part, std::size_t number, const BatchShape& whole) {
  BatchGroup group{std::move(part), number};
  for (Gate& gate : group.part.gates) {
    const std::span<const AffineAngle> angles = whole.angles_of(gate);
    gate.label = angles.empty() ? 0 : static_cast<std::uint32_t>(group.angles.size() + 1);
    if (angles.empty()) continue;
    group.angles.insert(group.angles.end(), angles.begin(), angles.end());
    gate.power = 1;
    if (angles.size() == num_angles(GateKind::U)) gate.kind = GateKind::U;
    gate.angles.resize(angles.size(), {1.0});
  }
  // Gathering the columns costs more than it saves, unless most of them go.
  std::vector<bool> used(whole.columns);
  for (const AffineAngle& angle : group.angles) used[angle.column] = used[angle.column] || angle.scale != 0;
  group.takes_whole_table =
      2 * static_cast<std::size_t>(std::count(used.begin(), used.end(), true)) >= used.size();
  if (!group.takes_whole_table) keep_own_columns(group);

  const auto angles_of = [all = std::span<const AffineAngle>(group.angles)](const Gate& gate) {
    return gate.label == 0 ? all.first(0) : all.subspan(gate.label - 1, gate.angles.size());
  };
  group.region = group.part.region();
  const bool gradients = whole.gradients && group.part.demand.observables != nullptr;
  group.shape = {.rows = whole.rows,
                 .columns = group.takes_whole_table ? whole.columns : group.columns.size(),
                 .angles_of = angles_of,
                 .gradients = gradients,
                 .weighted = gradients && whole.weighted};
  return group;
}

void add_batch_groups(Layout layout, const BatchShape& shape, BatchLayout& batch) {
  for (std::size_t number = 0; number < layout.parts.size(); ++number)
    batch.groups.push_back(batch_group_of(std::move(layout.parts[number]), number, shape));
  for (std::string& note : layout.notes) {
    if (std::ranges::count(batch.notes, note) == 0) batch.notes.push_back(std::move(note));
  }
  batch.assembly = std::move(layout.assembly);
}

/// The weight of a factor in a product would need the other factors' values.
bool is_linear(const Assembly& assembly) {
  return std::ranges::all_of(assembly.sums(), [](const std::vector<Assembly::Product>& sum) {
    return std::ranges::all_of(sum,
                               [](const Assembly::Product& product) { return product.sources.size() <= 1; });
  });
}

}  // namespace

std::vector<BatchLayout> batch_layouts_for(PreparedCircuit circuit, const Demand& demand,
                                           const BatchShape& shape, const Engine* named) {
  const std::vector<Register> registers = circuit.registers;
  Part whole = whole_part(std::move(circuit), demand, Start::Zero, 0);
  std::vector<Layout> of_outcomes;
  if (shape.gradients && wants_outcomes(demand)) {
    Part unobserved = whole;
    unobserved.demand.observables = nullptr;
    of_outcomes = layouts_for(std::move(unobserved), registers, named);
    whole.demand = {.observables = demand.observables};
  }
  std::vector<BatchLayout> batches;
  bool in_cones = false;
  const auto add = [&](Layout layout, bool weighted) {
    BatchShape own = shape;
    own.weighted = weighted;
    BatchLayout& batch = batches.emplace_back();
    if (!of_outcomes.empty()) add_batch_groups(of_outcomes.front(), own, batch);
    batch.first_observed = batch.groups.size();
    batch.in_cones = in_cones;
    batch.weighted = weighted;
    add_batch_groups(std::move(layout), own, batch);
  };
  for (Layout& layout : layouts_for(std::move(whole), registers, named)) {
    if (shape.weighted && is_linear(layout.assembly)) add(layout, true);
    add(std::move(layout), false);
    in_cones = true;
  }
  return batches;
}

}  // namespace psifos::plan
