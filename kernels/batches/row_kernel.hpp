#pragma once

#include "observables.hpp"
#include "outcomes.hpp"
#include "pass_runner.hpp"

namespace psifos::kernels::batches {

/// What one launch does, in this order. A state of one tile takes all of it at once, and stays in scratch.
struct Agenda {
  std::uint32_t first_pass = 0;
  std::uint32_t end_pass = 0;
  bool reads = false;
  std::uint32_t imaged_observable = none;
  std::uint32_t first_undone = 0;
  std::uint32_t end_undone = 0;
  bool reads_tile = false;  ///< See Code::reads_last_tiles.
};

/// The blocks of a launch.
struct Blocks {
  std::uint32_t first = 0;  ///< It has the first of the states.
  std::uint32_t count = 0;
  const std::uint32_t* list = nullptr;  ///< If set, they are these, and not consecutive.
};

template <bool Adjoint>
struct RowKernel {
  static constexpr Shape shape = shape_for(on_gpu ? SpaceKind::Gpu : SpaceKind::Cpu, Adjoint);
  static constexpr int register_bits = shape.register_bits;
  static constexpr int team_bits = on_gpu ? shape.tile_bits - register_bits : 0;
  static constexpr int team_size = 1 << team_bits;
  static constexpr int copies = Adjoint ? 2 : 1;
  using Bounds = Kokkos::LaunchBounds<team_size, 3>;  // Room for a fourth team would cost spills.

  PassRunner<register_bits> runner;
  Observables observables;
  RunSums shot_sums;
  RunSums marginals;
  PartialSums partial_sums;
  const Mask* origins;
  const Value* coefficients;
  Value* states;  ///< Null if they stay in scratch.
  std::uint32_t coefficients_per_block;
  std::uint32_t rows;
  std::uint32_t spare_block;  ///< Crews that only fill up a team work on it, and on the state of that number.
  Blocks blocks;
  Agenda agenda;
  int part_bits;

  KOKKOS_FORCEINLINE_FUNCTION int crew_bits() const { return on_gpu ? runner.tile_bits - register_bits : 0; }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t item, void* scratch) const {
    assume_fast_scratch(scratch);
    const int bits = runner.bits;
    const std::uint32_t crew_in_team = team.team_rank() >> crew_bits();
    const auto number = static_cast<std::uint32_t>(item << (team_bits - crew_bits())) + crew_in_team;
    const std::uint32_t nth = number >> part_bits;
    const bool is_spare = nth >= blocks.count;
    const std::uint32_t slot = is_spare ? spare_block : (blocks.list != nullptr ? blocks.list[nth] : nth);
    const Crew crew = crew_of(team.team_rank(), is_spare ? slot : blocks.first + slot, number);
    const Workplace place{states != nullptr ? states + (copies * std::size_t{slot} << bits) : nullptr,
                          static_cast<Value*>(scratch), copies * crew_in_team << runner.tile_bits,
                          coefficients + std::size_t{crew.block} * coefficients_per_block};

    for (std::uint32_t pass = agenda.first_pass; pass < agenda.end_pass; ++pass)
      runner.template run<false>(pass, agenda.reads_tile, team, crew, place);
    if (agenda.reads || agenda.imaged_observable != none) team.team_barrier();
    const bool in_scratch = states == nullptr || agenda.reads_tile;
    Value* const state = in_scratch ? place.scratch + place.tile : place.state;
    if (agenda.reads) {
      observables.add_expectations(crew, state, in_scratch ? (Mask{1} << runner.tile_bits) - 1 : ~Mask{0});
      add_up_runs(shot_sums, crew, state);
      add_up_runs(marginals, crew, state);
    }
    if constexpr (Adjoint) {
      if (agenda.imaged_observable != none)
        observables.write_image(agenda.imaged_observable, crew, state, state + (1U << bits));
      for (std::uint32_t pass = agenda.end_undone; pass-- > agenda.first_undone;)
        runner.template run<true>(pass, false, team, crew, place);
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION Crew crew_of(std::uint32_t team_rank, std::uint32_t block,
                                           std::uint32_t number) const {
    const std::uint32_t rank = team_rank & ((1U << crew_bits()) - 1);
    const std::uint32_t part = number & ((1U << part_bits) - 1);
    const std::uint32_t piece = (part << partial_sums.tile_piece_bits) + (rank >> warp_bits);
    return {rank, crew_bits(), block, part, partial_sums.of(block, piece)};
  }

  PSIFOS_FLAT_FUNCTION void add_up_runs(const RunSums sums, const Crew crew, const Value* state) const {
    if (sums.order == nullptr) return;
    for (Mask run = crew.part * crew.size() + crew.rank; run < sums.runs(); run += crew.size() << part_bits) {
      for (std::size_t row = crew.block * lanes; row < (crew.block + 1) * lanes && row < rows; ++row)
        sums.add_up(row, run, origins[row], state);
    }
  }
};

struct StartKernel {
  Value* states;
  int bits;

  /// A CPU's item is a whole state.
  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const int item_bits = on_gpu ? 0 : bits;
    for (std::int64_t i = item << item_bits; i < (item + 1) << item_bits; ++i)
      states[i] = {Lane{} + ((i & ((std::int64_t{1} << bits) - 1)) == 0 ? 1.0 : 0.0), Lane{}};
  }
};

struct ExpectationKernel {
  PartialSums partial_sums;
  double* expectations;
  std::uint32_t observables;
  int part_bits;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    expectations[item] = partial_sums.total(item / observables, item % observables, part_bits);
  }
};

}  // namespace psifos::kernels::batches
