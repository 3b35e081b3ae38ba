#include "fault_filler.hpp"
#include "load.hpp"

namespace psifos::kernels {
namespace {

template <int Words>
std::unique_ptr<ShotKernel> load_faults(const FaultProgram& program, const ShotResources& resources) {
  using Filler = FaultFiller<Space, Words>;
  const std::uint32_t shots = 1U << program.block_bits;
  const bool in_lanes = program.shots_in_lanes;
  const std::size_t vector_bytes = program.steps.empty() ? 0 : std::size_t{16} << program.peak_dimension;
  std::size_t vectors = 1;
  if (is_gpu<Space>) {
    const std::uint64_t fitting = resources.memory_limit / 2 / std::max<std::size_t>(vector_bytes, 1);
    vectors = std::clamp<std::uint64_t>(fitting, 1, std::min<std::uint32_t>(shots, Filler::team_size));
  }
  const bool has_waiting = !program.steps.empty() || !program.t_axes.empty();
  const std::size_t vectors_at = has_waiting ? waiting_bytes(program.block_bits) : sizeof(WaitingShot);
  const BlockShape shape{shots, program.width, program.row_words,
                         vectors_at + vector_bytes * vectors * (in_lanes ? fault_lanes : 1),
                         program.nanoseconds * shots};
  const auto size = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
  return std::make_unique<SpaceShots<Space, Filler>>(resources, shape, [&](Tables<Space>& tables) {
    const auto [start, narrow, shorts, longs, faults, families, shifts, thresholds, runs, site_starts,
                site_outcomes, gates, axes, steps, terms, classes, class_signs, paths, path_slots, settled] =
        tables.lend(program.start, program.narrow_columns, program.short_columns, program.long_columns,
                    program.faults, program.families, program.shifts, program.count_thresholds,
                    program.trial_runs, program.site_starts, program.site_outcomes, program.t_gates,
                    program.t_axes, program.steps, program.terms, program.classes, program.class_signs,
                    program.paths, program.path_slots, program.settled);
    return Filler{.columns = {narrow, shorts, longs},
                  .noise = {faults, program.families.empty() ? nullptr : families, shifts, thresholds, runs,
                            site_starts, site_outcomes, program.fewest_faults, size(program.faults),
                            size(program.count_thresholds), size(program.trial_runs), program.block_bits},
                  .t_gates = {gates, axes, (size(program.t_axes) + 63) / 64},
                  .start = start,
                  .steps = steps,
                  .terms = terms,
                  .classes = classes,
                  .class_signs = class_signs,
                  .paths = paths,
                  .path_slots = path_slots,
                  .settled = settled,
                  .row_words = program.row_words,
                  .first_sign_word = program.first_sign_word,
                  .sign_words = program.sign_words,
                  .vectors_at = vectors_at,
                  .vectors = static_cast<std::uint32_t>(vectors),
                  .num_steps = size(program.steps),
                  .num_classes = size(program.classes),
                  .coin_bits = program.coin_bits,
                  .coin_groups = program.coin_groups,
                  .first_coin_column = program.first_coin_column,
                  .in_lanes = in_lanes,
                  .even_odds = program.even_odds};
  });
}

}  // namespace

std::unique_ptr<ShotKernel> load_shots(const FaultProgram& program, const ShotResources& resources) {
  if (program.row_words == 1) return load_faults<1>(program, resources);
  if (program.row_words == 2) return load_faults<2>(program, resources);
  if (program.row_words == 4) return load_faults<4>(program, resources);
  return load_faults<0>(program, resources);
}

}  // namespace psifos::kernels
