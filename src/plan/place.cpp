#include "plan/place.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/units.hpp"
#include "plan/capped_cost.hpp"
#include "plan/row_work.hpp"

namespace psifos::plan {
namespace {

constexpr SpaceNames gpu_names = names_of(SpaceKind::Gpu);

/// A state that no cap bounds is charged for the growth that its trial leads one to expect. A GPU pays less
/// for it, since a small state leaves most of one idle.
double seconds_with_growth(const Stage& stage, const Quote& quoted) {
  const bool grows =
      stage.trial && !stage.stops_early && !stage.trial->finished() && grows_in_kernels(*stage.engine);
  if (!grows || stage.is_bounded) return quoted.likely_seconds();
  const double growth = stage.trial->growth_to_come();
  return quoted.estimate.seconds * (quoted.placement.kind == SpaceKind::Cpu ? growth : std::sqrt(growth));
}

/// Small runs of a series go side by side on the CPU, one to a thread, and on a GPU in turn.
double seconds_on_cpu(const Stage& stage, const Spaces& spaces) {
  const Quote& cpu = stage.predicted.front();
  const double alone = seconds_with_growth(stage, cpu);
  const double at_once = std::min<double>(spaces.threads(), spaces.repeats() - 1);
  if (at_once < 2 || stage.trial || !stage.inputs.empty() || alone > most_seconds_of_small_job ||
      4 * cpu.estimate.bytes.host > static_cast<double>(most_memory_beside_others))
    return alone;
  Pricing pricing = spaces.pricing(cpu.placement, Purpose::Predict, stage.host_memory, stage.part->tolerance);
  scale_to_one_thread(pricing);
  const std::optional<Estimate> each = stage.engine->estimate(stage.region(), pricing);
  return each ? std::min(alone, each->seconds * spaces.correction(*stage.engine, Purpose::Predict) / at_once)
              : alone;
}

/// The seconds that the GPU would save, if it can be used at all: infinite where the CPU cannot.
double gain(const Stage& stage, const Spaces& spaces) {
  const Quote& cpu = stage.predicted.front();
  const Quote* gpu = quote_on(stage.predicted, SpaceKind::Gpu);
  if (gpu == nullptr || obstacle(stage, *gpu, spaces)) return 0;
  if (obstacle(stage, cpu, spaces)) return std::numeric_limits<double>::infinity();
  const double on_gpu = seconds_with_growth(stage, *gpu);
  if (on_gpu >= seconds_with_growth(stage, cpu)) return 0;
  return std::max(seconds_on_cpu(stage, spaces) - on_gpu, 0.0);
}

bool gpu_pays(std::span<Stage* const> stages, const Spaces& spaces) {
  double total = 0;
  for (const Stage* stage : stages) total += gain(*stage, spaces);
  return total > spaces.start_seconds(SpaceKind::Gpu, Purpose::Predict);
}

std::string why_gpu(const Stage& stage, const Spaces& spaces) {
  const std::string where =
      fmt::format("on device {}, {}", stage.placement.devices.front(), spaces.card()->name);
  if (spaces.demanded()) return fmt::format("{}, as --backend {} demands", where, gpu_names.backend);
  const Quote& cpu = stage.predicted.front();
  if (const auto found = obstacle(stage, cpu, spaces))
    return fmt::format("{}, since on the CPU it {}", where, *found);
  if (seconds_with_growth(stage, cpu) > cpu.likely_seconds())
    return where + ", since its state is still growing";
  return fmt::format("{}, since the CPU would take {}", where, format_seconds(cpu.likely_seconds()));
}

std::string why_cpu(const Stage& stage, const Spaces& spaces, const Spaces::Warn& warn) {
  const Quote* gpu = quote_on(stage.predicted, SpaceKind::Gpu);
  if (gpu == nullptr) return "on the CPU: this engine has no GPU kernels";
  if (stage.predicted.front().host_only) return "on the CPU: " + gpu->estimate.obstacle;
  if (spaces.demanded() == SpaceKind::Cpu) return "on the CPU, as --backend cpu demands";
  const double start = spaces.start_seconds(SpaceKind::Gpu, Purpose::Predict);
  const double cpu_seconds = seconds_on_cpu(stage, spaces);
  const double gpu_seconds = seconds_with_growth(stage, *gpu);
  const bool would_gain = gpu_seconds + start < cpu_seconds;
  const std::optional<std::string> found = obstacle(stage, *gpu, spaces);
  if (found && would_gain && spaces.card() != nullptr) {
    warn(fmt::format("{} qubits run on the CPU, not the GPU: {}", stage.part->num_qubits(), *found));
  }
  if (found && (would_gain || !spaces.gpu_possible()))
    return fmt::format("on the CPU, not {}: {}", gpu_names.runtime, *found);
  if (gpu_seconds >= cpu_seconds) return "on the CPU: too small to gain from a GPU";
  return fmt::format("on the CPU: too small to repay the {} that {} takes to start", format_seconds(start),
                     gpu_names.runtime);
}

}  // namespace

void place(std::span<Stage* const> stages, Spaces& spaces, const Spaces::Warn& warn) {
  if (!spaces.gpu_probed() && gpu_pays(stages, spaces)) spaces.probe_gpu();
  const bool has_card = spaces.card() != nullptr;
  // The card's own rates and memory may not have been known when a stage was priced.
  for (Stage* stage : stages) {
    for (Quote& each : stage->predicted) {
      if (has_card && each.placement.kind == SpaceKind::Gpu)
        each = quote(*stage, SpaceKind::Gpu, Purpose::Predict, spaces).value();
    }
    if (has_card) foresee_growth(*stage, spaces);
  }
  const bool use_gpu = has_card && gpu_pays(stages, spaces);
  for (Stage* stage : stages) {
    const SpaceKind kind = use_gpu && gain(*stage, spaces) > 0 ? SpaceKind::Gpu : SpaceKind::Cpu;
    stage->placement = spaces.placement(kind);
    stage->why_space = kind == SpaceKind::Gpu ? why_gpu(*stage, spaces) : why_cpu(*stage, spaces, warn);
    stage->program = std::make_shared<SharedProgram>();
  }
}

}  // namespace psifos::plan
