#pragma once

#include "engines/stabilizer/frames/reference_run.hpp"
#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {

/// The circuit's instructions as operations on slots. The size and the time of a block are left unset.
kernels::FrameProgram translate_to_frames(const record::Circuit& circuit, const record::Census& census,
                                          record::RowKind rows, ReferenceRun reference, Effort& effort);

/// What the program's arrays take.
double bytes_of(const kernels::FrameProgram& program);

}  // namespace psifos::stabilizer
