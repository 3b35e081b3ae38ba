#include "engines/near_clifford/faults/compile.hpp"

#include <cmath>
#include <utility>

#include "engines/near_clifford/faults/program.hpp"
#include "engines/near_clifford/faults/signs.hpp"
#include "engines/near_clifford/faults/t_gates.hpp"

namespace psifos::near_clifford {
namespace faults {
namespace {

class FaultSampler final : public Sampler {
 public:
  FaultSampler(PricedProgram priced, const Effort& effort)
      : program_(std::move(priced.program)),
        nanoseconds_(priced.nanoseconds),
        compile_seconds_(effort.seconds()),
        compile_bytes_(effort.peak_bytes()) {}

  std::uint64_t width() const override { return program_.width; }
  kernels::ShotProgram program() const override { return &program_; }

  /// What the host needs for one thread.
  double least_bytes() const { return table_bytes(program_) + block_bytes(false); }

  Estimate estimate(double shots, bool tallied, const Pricing& pricing) const override {
    const bool on_gpu = pricing.placement.kind == SpaceKind::Gpu;
    const double blocks = std::max(std::ceil(shots / block_shots()), 1.0);
    const double half_limit = static_cast<double>(pricing.memory_limit) / 2;
    // A GPU's team leaves threads idle if their vectors do not fit.
    const double team_bytes = std::max(std::min(block_bytes(on_gpu), half_limit), block_bytes(false));
    const double teams = std::clamp(std::min(blocks, std::floor(half_limit / team_bytes)), 1.0,
                                    on_gpu ? gpu_teams : pricing.threads);
    const double block_seconds = std::min(shots, block_shots()) * nanoseconds_ * seconds_per_operation;
    const double rows_bytes = tallied ? 0 : shots * std::ceil(static_cast<double>(program_.width) / 8);

    Estimate estimate{compile_seconds_ + pricing.space.pass_seconds};
    estimate.bytes.host = std::max(table_bytes(program_), compile_bytes_);
    estimate.bytes[pricing.placement.state_pool()] += teams * team_bytes;
    if (on_gpu) {
      const double threads = std::clamp(team_bytes / std::max(vector_bytes(), 1.0), 1.0, gpu_team_size);
      const double busy = program_.steps.empty() ? gpu_team_size : std::min(threads, block_shots());
      const double slowness = program_.shots_in_lanes ? gpu_slowness : gpu_slowness_on_steps;
      // However few shots are simulated, the launch waits for one thread to take all the steps.
      for (const kernels::ActiveStep& step : program_.steps)
        estimate.seconds += std::ldexp(gpu_amplitude_seconds, step.dimension);
      estimate.seconds += std::ceil(blocks / teams) * block_seconds * slowness / busy;
      estimate.seconds += (rows_bytes + table_bytes(program_)) / std::max(pricing.space.copied_bytes, 1.0);
      estimate.bytes.device += table_bytes(program_) + std::min(rows_bytes, 0x1p27);
    } else {
      estimate.seconds += (blocks * block_seconds + rows_bytes * seconds_per_operation / 8) / teams;
    }
    estimate.reason = "a table of faults";
    if (!program_.t_axes.empty())
      estimate.reason += fmt::format(", {} commuting T gates", program_.t_gates.size());
    if (!program_.steps.empty())
      estimate.reason += fmt::format(", active dimension {}", program_.peak_dimension);
    return estimate;
  }

 private:
  /// A GPU runs about this many blocks at once, and each of a block's threads is this much slower than a
  /// core.
  static constexpr double gpu_teams = 792;
  static constexpr double gpu_team_size = 128;
  static constexpr double gpu_slowness = 300;
  static constexpr double gpu_slowness_on_steps = 6000;  ///< Where the active state is large.
  static constexpr double gpu_amplitude_seconds = 1e-7;

  double block_shots() const { return std::ldexp(1, static_cast<int>(program_.block_bits)); }

  double vector_bytes() const {
    return program_.steps.empty() ? 0 : std::ldexp(16, static_cast<int>(program_.peak_dimension));
  }

  double block_bytes(bool on_gpu) const {
    const double vectors = on_gpu ? std::min(gpu_team_size, block_shots()) : program_.shots_in_lanes ? 8 : 1;
    return 8 * block_shots() * static_cast<double>(program_.row_words + 1) + vectors * vector_bytes();
  }

  kernels::FaultProgram program_;
  double nanoseconds_;
  double compile_seconds_;
  double compile_bytes_;
};

PricedProgram compile(const Tape& tape, const SamplerRequest& request, Effort& effort) {
  const Steering steering = steering_of(tape, effort);
  const Model model = model_of(tape, schedule_of(tape, steering, request, effort), effort);
  if (model.sign_words() == 0) return program_of(model, {}, request.even_odds, effort);
  const Model reduced = with_fewer_signs(model, effort);
  if (const auto closed = with_t_gates(tape, steering, model, reduced, request.shots, effort))
    return program_of(*closed, {}, request.even_odds, effort);
  return program_of(reduced, outcome_tables(reduced, tape.detectors, request, effort), request.even_odds,
                    effort);
}

}  // namespace
}  // namespace faults

std::unique_ptr<Sampler> compile_faults(const record::Circuit& circuit, const SamplerRequest& request) {
  const record::Census census = record::census_of(circuit);
  if (census.tracks_paulis && request.rows == record::RowKind::Parities)
    throw LimitError(
        "an observable includes a Pauli that is not measured, which only Pauli frames can follow");
  // No measurement is compiled for less, so a long loop is not written out only to be given up.
  Effort(request, "a table of faults").spend(200 * (census.measurements + census.resets));
  Effort effort(request, "a table of faults");
  const faults::Tape tape = faults::unroll(circuit, census, request.rows, effort);
  auto sampler = std::make_unique<faults::FaultSampler>(faults::compile(tape, request, effort), effort);
  Effort(request, "").require_room_for(sampler->least_bytes(), "a table of faults, with one active state,");
  return sampler;
}

}  // namespace psifos::near_clifford
