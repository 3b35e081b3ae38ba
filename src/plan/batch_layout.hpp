#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engines/engine.hpp"
#include "plan/part.hpp"
#include "result/assembly.hpp"

namespace psifos::plan {

/// Independent qubits, or a light cone, as a batch of their own.
struct BatchGroup {
  Part part;               ///< A gate's label is 0, or 1 more than the place of its first angle in `angles`.
  std::size_t number = 0;  ///< As Group::number would be in a run alone. It keys the randomness.
  std::vector<AffineAngle> angles = {};
  bool takes_whole_table = false;
  std::vector<std::uint32_t> columns = {};  ///< Otherwise, the table's column for each of its own.
  // These view `part` and `angles`, so a group is moved and never copied.
  Region region = {};
  BatchShape shape = {};
};

/// A way of dividing a batch, as Layout is for one run.
struct BatchLayout {
  /// With gradients, as in a run alone, outcomes come from groups of their own. Those stand first.
  std::vector<BatchGroup> groups;
  std::size_t first_observed = 0;  ///< The group that is the assembly's part 0.
  Assembly assembly = {};
  bool in_cones = false;
  bool weighted = false;  ///< Its groups weigh their own gradients.
  std::vector<std::string> notes = {};
};

/// For a static circuit with generic angles. `shape.angles_of` gives a gate the angles with which it needs no
/// power, and three of them make it a U. If the shape is weighted, layouts that leave the weighing to the
/// caller are among those returned.
std::vector<BatchLayout> batch_layouts_for(PreparedCircuit circuit, const Demand& demand,
                                           const BatchShape& shape, const Engine* named);

}  // namespace psifos::plan
