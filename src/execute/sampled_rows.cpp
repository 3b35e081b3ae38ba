#include "execute/sampled_rows.hpp"

#include <memory>

#include "execute/methods.hpp"
#include "kernels/shots.hpp"

namespace psifos {

std::uint64_t shot_key(const RandomStream& random) {
  // No shot has this number, so no other draw gives the key away.
  return random.bits(UINT64_MAX, 0);
}

Execution sample_rows(const RowRun& run, const Sampler& sampler) {
  const StateContext& context = run.context;
  // With a checkpoint, each batch reports its own progress.
  const double gates = run.supervision.settings.checkpoint ? 0 : run.region.num_gates();
  const kernels::Poll poll = [&](double share) { context.tick(share * gates); };
  std::unique_ptr<kernels::ShotKernel> kernel;
  return run_sampler(run, [&](std::uint64_t first, std::uint64_t count) {
    ShotTable table(count, sampler.width());
    if (count == 0 || table.width() == 0) return table;
    if (!kernel) kernel = context.space->load(sampler.program(), context.threads, context.memory_limit);
    const std::span<std::byte> first_row = std::as_writable_bytes(table.row(0));
    kernel->draw({.key = shot_key(run.request.random), .first = first, .count = count},
                 {.data = first_row.data(), .bits = table.width(), .row_bytes = first_row.size()}, poll);
    return table;
  });
}

}  // namespace psifos
