#include "engines/dense/batch/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "circuit/observable_set.hpp"
#include "engines/dense/batch/costs.hpp"
#include "engines/dense/batch/gates.hpp"
#include "engines/dense/batch/outputs.hpp"
#include "engines/dense/batch/scheduler.hpp"
#include "execute/flat_code.hpp"

namespace psifos::dense::batch {
namespace {

struct Compiled {
  Code code;
  Mask origin = 0;  ///< Where |0...0> is at the end.
};

std::optional<Compiled> compile(const Region& region, const BatchShape& shape, SpaceKind space) {
  const Demand& demand = region.demand;
  if (region.num_qubits > kernels::batches::most_bits || !region.dynamic.empty() ||
      region.start != Start::Zero || demand.amplitudes || demand.small_outputs)
    return std::nullopt;
  Drafter drafter(region.num_qubits);
  for (const Gate& gate : region.gates) {
    if (!draft_gate(drafter, gate, shape.angles_of(gate))) return std::nullopt;
  }
  const Drafts drafts = std::move(drafter).finish();
  const ObservableSet* observables = demand.observables.get();
  const std::size_t count = observables != nullptr ? observables->size() : 0;
  Code code = schedule(drafts, space, count, shape.gradients && count > 0);
  code.columns = static_cast<std::uint32_t>(shape.columns);
  std::vector<std::vector<WeightedString>> sums(count);
  for (std::size_t observable = 0; observable < count; ++observable) {
    for (const ObservableSet::Term& term : observables->terms(observable))
      sums[observable].push_back(
          {term.coefficient, drafts.frame.translate(observables->strings()[term.string])});
  }
  if (!code.adjoint && demand.shots == 0 && !demand.probabilities) read_in_last_pass(code, sums);
  for (std::vector<WeightedString>& terms : sums) add_observable(code, std::move(terms));
  if (code.adjoint) add_gradients(code);
  if (demand.shots > 0 && !region.measurements.empty()) add_shots(code, drafts.frame);
  if (demand.probabilities) add_marginals(code, drafts.frame, flat::Ending(region.measurements).qubits);
  return Compiled{std::move(code), drafts.frame.paulis().flip};
}

std::size_t gradients_of(const Code& code, const BatchShape& shape) {
  if (!code.adjoint) return 0;
  return shape.weighted ? 1 : code.observables();
}

template <class T>
std::span<T> rows_of(std::span<T> table, std::size_t width, std::size_t first, std::size_t count) {
  return table.empty() ? table : table.subspan(first * width, count * width);
}

class RowProgram final : public BatchProgram {
 public:
  RowProgram(const Region& region, const BatchShape& shape, StateContext context, Compiled compiled)
      : region_(region),
        shape_(shape),
        context_(std::move(context)),
        code_(std::move(compiled.code)),
        origin_(compiled.origin),
        ending_(region.measurements) {}

  BatchExecution run(const BatchRows& rows, const std::function<void(double)>& tick) override {
    const std::size_t count = rows.count;
    const std::size_t observables = code_.observables();
    const std::size_t slopes = (shape_.weighted ? 1 : observables) * (shape_.gradients ? code_.columns : 0);
    BatchExecution results;
    results.expectations.resize(count * observables);
    results.gradients.resize(count * slopes);
    if (region_.demand.shots > 0)
      results.shots.assign(count, ShotTable(region_.demand.shots, region_.num_bits));
    if (region_.demand.probabilities) results.probabilities.assign(count, Distribution(region_.num_bits));
    make_room(count);

    for (std::size_t first = 0; first < count; first += room_.rows) {
      const std::size_t some = std::min(room_.rows, count - first);
      marginals_.resize(some * code_.runs_of(code_.marginal_order));
      auto done = static_cast<double>(first);
      const auto report = [&](double share) {
        done += share * static_cast<double>(some);
        tick(std::min(done / static_cast<double>(count), 1.0));
      };
      kernel_->run(
          {.count = some,
           .values = rows_of(rows.values, code_.columns, first, some),
           .origins = std::span(origins_).first(origins_.empty() ? 0 : some),
           .weights =
               code_.adjoint ? rows_of(rows.weights, observables, first, some) : std::span<const double>()},
          {rows_of(std::span(results.expectations), observables, first, some),
           rows_of(std::span(results.gradients), code_.adjoint ? slopes : 0, first, some), marginals_},
          report);
      if (!code_.shot_order.empty())
        draw(rows.random.subspan(first, some), std::span(results.shots).subspan(first, some),
             [&] { report(0); });
      if (region_.demand.probabilities) list(std::span(results.probabilities).subspan(first, some));
    }
    return results;
  }

 private:
  void make_room(std::size_t rows) {
    const RunSettings settings{context_.space_kind(), context_.threads, context_.memory_limit, rows};
    const kernels::batches::Room room = room_for(code_, settings);
    if (room.rows <= room_.rows) return;
    kernel_.reset();
    room_ = {};
    kernel_ = context_.space->load_batch(code_, room, context_.threads);
    room_ = room;
    if (!code_.shot_order.empty() || !code_.marginal_order.empty()) origins_.assign(room.rows, origin_);
  }

  /// Calls `body` for each index below `count`, on the host's threads in runs of `grain`.
  template <class Body>
  void share(const char* label, std::size_t count, std::size_t grain, const Body& body) const {
    const auto runs = static_cast<std::int64_t>((count + grain - 1) / grain);
    context_.host->run_loop(label, runs, context_.threads, [&](std::int64_t run) {
      for (std::size_t i = run * grain; i < std::min((run + 1) * grain, count); ++i) body(i);
    });
  }

  void draw(std::span<const RandomStream> random, std::span<ShotTable> tables,
            const std::function<void()>& poll) {
    constexpr std::size_t grain = 2048;
    const std::uint64_t shots = region_.demand.shots;
    std::vector<std::uint32_t> rows;
    std::vector<double> uniforms;
    std::vector<Mask> basis_states;
    for (std::uint64_t first = 0; first < shots * tables.size(); first += shots_at_once) {
      const std::size_t count = std::min<std::uint64_t>(shots_at_once, shots * tables.size() - first);
      rows.resize(count);
      uniforms.resize(count);
      basis_states.resize(count);
      share("psifos::batch::uniforms", count, grain, [&](std::size_t i) {
        rows[i] = static_cast<std::uint32_t>((first + i) / shots);
        uniforms[i] = random[rows[i]].uniform(first + i - rows[i] * shots, 0);
      });
      kernel_->draw(rows, uniforms, basis_states);
      share("psifos::batch::shots", count, 4 * grain, [&](std::size_t i) {
        ending_.write(basis_states[i], tables[rows[i]].row(first + i - rows[i] * shots));
      });
      poll();
    }
  }

  void list(std::span<Distribution> tables) const {
    const std::size_t runs = code_.runs_of(code_.marginal_order);
    const std::size_t each = runs >> ending_.qubits.size();
    // What rounding may leave of an amplitude that should be zero.
    constexpr double error = 16 * std::numeric_limits<double>::epsilon();
    const double negligible = error * error * static_cast<double>(16 + region_.gates.size());
    share("psifos::batch::probabilities", tables.size(), 1 + 1024 / runs, [&](std::size_t row) {
      const double* sums = marginals_.data() + row * runs;
      const double total = std::accumulate(sums, sums + runs, 0.0);
      std::vector<std::uint64_t> memory(words_for(region_.num_bits));
      for (std::uint64_t outcome = 0; outcome < runs / each; ++outcome) {
        const double probability =
            std::accumulate(sums + outcome * each, sums + (outcome + 1) * each, 0.0) / total;
        if (probability <= negligible) continue;
        ending_.to_memory.copy({&outcome, 1}, memory);
        tables[row].add(memory, probability);
      }
      tables[row].sort();
    });
  }

  const Region& region_;
  const BatchShape& shape_;
  StateContext context_;
  Code code_;
  Mask origin_;
  flat::Ending ending_;
  kernels::batches::Room room_;
  std::unique_ptr<kernels::BatchKernel> kernel_;
  std::vector<Mask> origins_;
  std::vector<double> marginals_;
};

}  // namespace

std::optional<Estimate> estimate_rows(const Region& region, const BatchShape& shape, const Pricing& pricing) {
  constexpr double seconds_to_compile_gate = 3e-7;
  constexpr double seconds_to_draw_shot = 4e-8;
  constexpr double seconds_to_list_outcome = 4e-8;
  const std::optional<Compiled> compiled = compile(region, shape, pricing.placement.kind);
  if (!compiled) return std::nullopt;
  const Code& code = compiled->code;
  const RunSettings settings{pricing.placement.kind, pricing.threads, pricing.memory_limit, shape.rows,
                             gradients_of(code, shape)};
  const double listing = seconds_to_draw_shot * static_cast<double>(region.demand.shots) +
                         seconds_to_list_outcome * static_cast<double>(code.runs_of(code.marginal_order));
  Estimate estimate{.seconds = seconds_to_compile_gate * static_cast<double>(region.gates.size()) +
                               seconds_of(code, settings, pricing.space) +
                               static_cast<double>(shape.rows) * listing / std::sqrt(pricing.threads),
                    .reason = fmt::format("2^{} amplitudes", region.num_qubits)};
  const kernels::batches::Room room = room_for(code, settings);
  estimate.bytes[pricing.placement.state_pool()] = bytes_of(code, settings, room);
  if (settings.space != SpaceKind::Cpu)
    estimate.bytes.host = static_cast<double>(sizeof(double) * room.rows * code.runs_of(code.marginal_order));
  return estimate;
}

std::unique_ptr<BatchProgram> prepare_rows(const Region& region, const BatchShape& shape,
                                           const StateContext& context) {
  return std::make_unique<RowProgram>(region, shape, context,
                                      compile(region, shape, context.space_kind()).value());
}

}  // namespace psifos::dense::batch
