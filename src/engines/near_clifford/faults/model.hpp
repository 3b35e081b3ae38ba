#pragma once

#include <functional>
#include <vector>

#include "engines/near_clifford/faults/noise.hpp"
#include "engines/near_clifford/faults/schedule.hpp"

namespace psifos::near_clifford::faults {

/// All that decides a shot's row: it is `start`, XOR the columns of its coins, its faults and its steps'
/// outcomes. Every `column` here is one of `columns`.
struct Model {
  explicit Model(Effort& effort) : columns(effort) {}

  std::uint64_t width = 0;     ///< The reported bits.
  std::uint64_t row_bits = 0;  ///< With the signs, which start a word.
  ColumnSet columns;
  SparseBits start;
  std::vector<ColumnId> coins;
  Noise noise;
  std::vector<Step> steps;
  std::vector<Gauge> gauges;

  /// In place of steps. See kernels::FaultProgram.
  std::vector<kernels::TGate> t_gates;
  std::vector<kernels::TAxis> t_axes;

  std::uint64_t first_sign_word() const { return words_for(width); }
  std::uint64_t sign_words() const { return words_for(row_bits) - first_sign_word(); }
  BitsView signs_of(BitsView column) const { return from_word(column, first_sign_word()); }
  BitsView reported_of(BitsView column) const { return before_word(column, first_sign_word()); }
};

Model model_of(const Tape& tape, Schedule schedule, Effort& effort);

/// Puts every column of the coins, the noise and the steps through a linear map, and leaves out the gauges.
Model with_columns_mapped(const Model& model, const std::function<SparseBits(BitsView)>& map, Effort& effort);

}  // namespace psifos::near_clifford::faults
