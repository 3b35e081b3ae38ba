#include "engines/stabilizer/frames/region_shots.hpp"

#include <algorithm>

#include "circuit/expression_node.hpp"
#include "circuit/nesting.hpp"
#include "circuit/unrolling.hpp"
#include "engines/stabilizer/frames/compile.hpp"
#include "engines/stabilizer/frames/lower_region.hpp"
#include "execute/sampled_rows.hpp"

namespace psifos::stabilizer {

FrameForecast forecast_frames(const Region& region) {
  const double qubits = region.num_qubits;
  const double bits = region.num_bits;
  FrameForecast forecast{.cost = {.slots = 2 * qubits + bits + 256, .width = bits}};
  FrameCost& cost = forecast.cost;
  // Gates are counted apart from the other statements, which take far more memory as instructions.
  auto gates = static_cast<double>(region.gates.size());
  double statements = bits;
  double run = region.num_gates() + region.collapses + bits;
  for_each_with_turns(region.dynamic, [&](const Operation& operation, double turns) {
    if (std::holds_alternative<Gate>(operation) || std::holds_alternative<PackedGates>(operation)) {
      gates += static_cast<double>(unrolled_size({&operation, 1}).gates);
      return;
    }
    double size = 1;
    if (const auto* channel = std::get_if<Channel>(&operation)) {
      const PauliTerm& first = channel->paulis->front();
      const double chance = first.string.empty() ? 1 - first.coefficient : 1;
      cost.word_nanoseconds +=
          turns * std::min(1000 * chance, 16.0 * static_cast<double>(channel->paulis->size()));
      run += turns;
    } else if (const Expression* expression = expression_of(operation)) {
      const auto read = static_cast<double>(bits_read(*expression).size());
      if (suits_logic_gates(*expression)) {
        size += read;
        run += turns * 2 * size;
      } else {
        forecast.has_formulas = true;
        cost.word_nanoseconds += turns * std::min(64.0, std::exp2(read) / 8) *
                                 (4 * read + 20 * static_cast<double>((*expression)->size));
      }
    }
    statements += size;
  });
  // Independent operations share an instruction, more of them on more qubits.
  cost.instructions = run / std::max(1.0, qubits / 16);
  cost.word_nanoseconds += 0.5 * run + qubits + region.collapses;
  cost.program_bytes = 30 * (gates + statements);
  forecast.circuit_bytes = 16 * gates + 200 * statements;
  forecast.translating = 5000 + 100 * gates + 500 * statements;
  return forecast;
}

Execution sample_frames(const RowRun& run) {
  LoweredRegion lowered = lower_region(run.region);
  StateContext context = run.context;
  if (!lowered.formulas.list.empty()) context.space = context.host;
  // A GPU's limit says nothing of the host, where the planner has found room for compiling.
  const bool on_host = run.context.space_kind() == SpaceKind::Cpu;
  const std::unique_ptr<Sampler> sampler = compile_frames(
      lowered.circuit,
      {.memory_limit = on_host ? context.memory_limit : UINT64_MAX, .tick = [&] { context.tick(0); }},
      std::move(lowered.formulas));
  lowered.circuit = {};
  return sample_rows({run.region, context, run.request, run.supervision}, *sampler);
}

}  // namespace psifos::stabilizer
