#pragma once

#include "circuit/record/census.hpp"
#include "engines/stabilizer/frames/formulas.hpp"
#include "execute/compile_effort.hpp"
#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {

/// The circuit's instructions as operations on slots. The reference, and the size and time of a block, are
/// left unset.
kernels::FrameProgram translate_to_frames(const record::Circuit& circuit, const record::Census& census,
                                          record::RowKind rows, Formulas formulas, Effort& effort);

/// What the program's arrays take.
double bytes_of(const kernels::FrameProgram& program);

}  // namespace psifos::stabilizer
