#pragma once

#include <functional>
#include <memory>
#include <string>

#include "result/tallies.hpp"
#include "run/sampling/task.hpp"

namespace psifos {

/// One circuit, as samplers take it and as the general planner does. Both give the same raw rows.
struct CircuitForms {
  RecordSizes sizes;
  std::uint64_t width = 0;  ///< Of a row.

  std::shared_ptr<const record::Circuit> recorded = nullptr;
  record::RowKind recorded_rows = record::RowKind::Measurements;
  std::string refusal = {};  ///< Why `recorded` is null, if it is.

  /// Its registers are the row. It may have to write out loops, and throws InputError past a limit.
  std::function<std::shared_ptr<const Circuit>()> general = nullptr;
  std::shared_ptr<const noise::Model> noise = nullptr;  ///< Which `general` has yet to be given.
};

/// Throws InputError, and LimitError if a row outgrows the memory.
CircuitForms forms_of(const SamplingTask& task, const ShotWatch& watch);

/// Of a Stim program's detectors and observables, without any error.
CircuitForms noiseless_forms_of(const SamplingTask& task, const CircuitForms& noisy);

}  // namespace psifos
