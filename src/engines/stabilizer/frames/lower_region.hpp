#pragma once

#include <span>

#include "engines/stabilizer/frames/formulas.hpp"
#include "execute/region.hpp"

namespace psifos::stabilizer {

/// Whether every shot of these Clifford operations stays a Pauli away from one reference run.
bool frames_can_carry(std::span<const Operation> operations);

/// The condition of an If or the value of an Assign; else null.
const Expression* expression_of(const Operation& operation);

/// Whether an expression is quickly turned into XORs and ANDs. Any other becomes a formula.
bool suits_logic_gates(const Expression& expression);

struct LoweredRegion {
  record::Circuit circuit;  ///< Its record is the region's memory.
  Formulas formulas;
};

/// For a region that frames can carry.
LoweredRegion lower_region(const Region& region);

}  // namespace psifos::stabilizer
