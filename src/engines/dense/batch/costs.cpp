#include "engines/dense/batch/costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace psifos::dense::batch {
namespace {

using kernels::batches::Room;
using kernels::batches::StepKind;

/// What differs between the spaces. Costs are multiply-adds, for each amplitude unless they say otherwise.
struct SpaceCosts {
  std::size_t lanes;
  double state_bytes;  ///< For the states that run at once: on a CPU, those of one thread.
  double row_bytes;    ///< The same for all else that rows need.
  double stage;
  double step;  ///< Beside its arithmetic.
  double gathered_amplitude;
  double open_factor;  ///< For each row, like the next.
  double closed_factor;
  double launch;  ///< As a share of a pass's fixed cost, which includes sending its program.
  double seconds_to_load;
};

constexpr SpaceCosts cpu_costs{kernels::batches::most_lanes, 0x1p20, 0x1p20, 3, 0.5, 100, 700, 500, 1, 2e-5};
constexpr SpaceCosts gpu_costs{1, 0x1p28, 0x1p27, 16, 3, 200, 400, 200, 0.4, 1e-4};

const SpaceCosts& costs_of(const RunSettings& settings) {
  return settings.space == SpaceKind::Cpu ? cpu_costs : gpu_costs;
}

double state_bytes(const Code& code) {
  return std::ldexp(code.adjoint ? 32 : 16, code.bits);
}

/// All that one row needs but its state, on the space and on the host.
double row_bytes(const Code& code, const RunSettings& settings) {
  const int piece_bits =
      settings.space == SpaceKind::Cpu ? code.bits - code.tile_bits : std::max(code.bits - 8, 0);
  const std::size_t gradients =
      code.adjoint ? code.factors.size() + code.observables() * (code.columns + 1) : 0;
  const std::size_t doubles = 2 * std::size_t{code.coefficients} + (std::size_t{code.slots} << piece_bits) +
                              gradients + code.columns + code.observables() +
                              (code.shot_order.size() << code.bits) + code.runs_of(code.shot_order) +
                              code.runs_of(code.marginal_order) + 1;
  return static_cast<double>(sizeof(double) * doubles);
}

double arithmetic_of(StepKind kind) {
  if (kind == StepKind::Pair) return 24;
  return kind == StepKind::Mix ? 8 : 4;
}

}  // namespace

Room room_for(const Code& code, const RunSettings& settings) {
  const SpaceCosts& costs = costs_of(settings);
  const double threads = settings.space == SpaceKind::Cpu ? settings.threads : 1;
  const auto lanes = static_cast<double>(costs.lanes);
  const auto blocks_in = [&](double bytes, double each, double fewest) {
    return static_cast<std::size_t>(std::max(threads * bytes / (lanes * each), fewest));
  };
  const std::size_t all = std::max<std::size_t>((settings.rows + costs.lanes - 1) / costs.lanes, 1);
  // Each thread should have a few tiles in a launch.
  const double fewest =
      std::ceil(std::ldexp(settings.space == SpaceKind::Cpu ? 2 * threads : 1, code.tile_bits - code.bits));
  std::size_t states = std::min(all, blocks_in(costs.state_bytes, state_bytes(code), fewest));
  std::size_t rows = std::min(all, blocks_in(costs.row_bytes, row_bytes(code, settings), fewest));
  const bool in_scratch = code.bits == code.tile_bits && !settings.in_pieces;
  while (true) {
    if (!in_scratch) states = std::min(states, rows);
    if (settings.in_pieces) rows = states;
    const Room room{rows * costs.lanes, in_scratch ? 0 : states * costs.lanes};
    if (rows == 1 || bytes_of(code, settings, room) <= static_cast<double>(settings.memory_limit))
      return room;
    rows /= 2;
  }
}

double bytes_of(const Code& code, const RunSettings& settings, const Room& room) {
  const SpaceCosts& costs = costs_of(settings);
  const std::size_t tiles =
      std::min<std::size_t>(settings.threads, (room.rows / costs.lanes) << (code.bits - code.tile_bits));
  const double scratch = settings.space == SpaceKind::Cpu
                             ? std::ldexp(static_cast<double>(tiles * costs.lanes) * state_bytes(code),
                                          code.tile_bits - code.bits)
                             : 0;
  return static_cast<double>(room.rows) * row_bytes(code, settings) +
         static_cast<double>(room.states) * state_bytes(code) + scratch;
}

double seconds_of(const Code& code, const RunSettings& settings, const SpaceRates& rates) {
  const SpaceCosts& costs = costs_of(settings);
  const Room room = room_for(code, settings);
  const double lanes = static_cast<double>(costs.lanes);
  const double rows = lanes * std::ceil(static_cast<double>(settings.rows) / lanes);
  const double turns = std::max(static_cast<double>(settings.gradients), 1.0);
  // Going back takes two states, and the products between them.
  const double sweeps = turns + 2 * static_cast<double>(settings.gradients);
  const double size = std::exp2(code.bits);

  double operations = 0;
  double moved = 0;
  for (std::size_t number = 0; number < code.passes.size(); ++number) {
    const kernels::batches::Pass& pass = code.passes[number];
    double each = costs.stage * (pass.end_stage - pass.first_stage) * sweeps;
    for (auto i = code.first_step_of(number); i < code.first_step_of(number + 1); ++i) {
      const double arithmetic = arithmetic_of(code.steps[i].kind) + costs.step;
      each += arithmetic *
              (sweeps +
               (code.steps[i].slot != kernels::batches::none ? static_cast<double>(settings.gradients) : 0));
    }
    const double amplitudes = settings.in_pieces ? size : std::exp2(std::popcount(pass.touched));
    operations += each * amplitudes;
    moved += sweeps * amplitudes;
  }
  const double readings = static_cast<double>(code.bands.size()) * (code.adjoint ? 2 : 1);
  const auto orders = static_cast<double>(code.shot_order.size() + code.marginal_order.size());
  // A state of many tiles is gathered from main memory.
  const double gathering = costs.gathered_amplitude * (code.bits > code.tile_bits + 3 ? 2 : 1);
  operations +=
      size * (readings * costs.stage + 2 * static_cast<double>(code.terms.size()) + orders * gathering);
  moved += size * (code.reads_last_tiles ? -1 : std::min(readings + orders, 4.0)) / 2;
  for (const kernels::batches::Factor& factor : code.factors)
    operations += (factor.scale != 0 ? costs.open_factor : costs.closed_factor) *
                  (1 + static_cast<double>(settings.gradients));

  const double launches =
      room.states == 0 ? turns : turns * static_cast<double>(code.passes.size() * (code.adjoint ? 2 : 1) + 1);
  const double chunks = std::ceil(rows / static_cast<double>(room.rows));
  const double slabs = room.states == 0 ? chunks : std::ceil(rows / static_cast<double>(room.states));
  const double tiles = std::ldexp(rows / lanes, code.bits - code.tile_bits);
  // With few tiles, some threads idle. A GPU has room for about 2^20 amplitudes at once.
  const double idling =
      std::max(settings.space == SpaceKind::Cpu ? settings.threads / tiles : 0x1p20 / (rows * size), 1.0);
  const double working =
      rows * idling *
      std::hypot(room.states == 0 ? 0 : moved / rates.amplitudes, operations / rates.operations);
  constexpr double bytes_sent_each_second = 1e10;
  const double sending =
      settings.space == SpaceKind::Cpu
          ? 0
          : 8 * rows * code.columns * (1 + static_cast<double>(settings.gradients)) / bytes_sent_each_second;
  return costs.seconds_to_load + bytes_of(code, settings, room) / rates.allocated_bytes + working + sending +
         (slabs * launches + chunks * (1 + 2 * turns)) * costs.launch * rates.pass_seconds;
}

}  // namespace psifos::dense::batch
