#include "engines/near_clifford/faults/model.hpp"

#include <utility>

namespace psifos::near_clifford::faults {
namespace {

/// Fair coins give the same rows as any others whose XORs are the same.
void drop_needless_coins(Model& model, Effort& effort) {
  constexpr std::size_t most_to_eliminate = 4096;
  std::erase(model.coins, 0);
  if (std::min<std::uint64_t>(model.coins.size(), model.row_bits) > most_to_eliminate) return;
  // Short columns are the cheapest to apply.
  std::ranges::stable_sort(model.coins, {}, [&](ColumnId coin) { return model.columns[coin].size(); });
  ColumnSpan span(effort);
  std::vector<ColumnId> independent;
  for (const ColumnId coin : model.coins) {
    if (span.add(model.columns[coin])) independent.push_back(coin);
  }
  model.coins = std::move(independent);
}

/// What it does to flip the operation's result, or its sign.
SparseBits effect_of_flip(const TapeOperation& operation, const Effects& effects) {
  if (const auto* measure = std::get_if<Measure>(&operation))
    return copy_of(effects.of_signal(measure->outcome));
  if (const auto* gate = std::get_if<And>(&operation)) return copy_of(effects.of_signal(gate->result));
  return {single_bit(effects.next_sign())};
}

}  // namespace

Model model_of(const Tape& tape, Schedule schedule, Effort& effort) {
  Model model(effort);
  Effects effects(tape, effort);
  NoiseCollector collector(effects, model.columns, model.noise, effort);
  std::vector<SparseBits> symbols(schedule.num_symbols);
  const auto add = [&](Symbol symbol, BitsView effect) {
    SparseBits& column = symbols[symbol];
    effort.release(static_cast<double>(column.size() * sizeof(ColumnWord)));
    xor_into(column, effect);
    effort.hold(static_cast<double>(column.size() * sizeof(ColumnWord)), "following the measurements");
    effort.spend(30 + 3 * static_cast<double>(column.size()));
  };
  for (std::size_t at = tape.operations.size(); at-- > 0;) {
    const TapeOperation& operation = tape.operations[at];
    for (auto& errors = schedule.errors; !errors.empty() && errors.back().operation == at; errors.pop_back())
      add(errors.back().symbol, effects.of_row(errors.back().row));
    for (auto& flips = schedule.flips; !flips.empty() && flips.back().operation == at; flips.pop_back())
      add(flips.back().symbol, effect_of_flip(operation, effects));
    if (const auto* errors = std::get_if<Errors>(&operation)) collector.collect(*errors);
    if (const auto* choice = std::get_if<Choice>(&operation)) collector.collect(*choice);
    effects.step_back(operation);
  }
  add(0, effects.of_signal(always));

  model.width = tape.width;
  model.row_bits = effects.next_sign();
  model.start = std::exchange(symbols[0], {});
  for (const Symbol coin : schedule.coins) model.coins.push_back(model.columns.intern(symbols[coin]));
  model.steps = std::move(schedule.steps);
  for (Step& step : model.steps) step.shape.column = model.columns.intern(symbols[step.shape.column]);
  model.gauges = std::move(schedule.gauges);
  for (Gauge& gauge : model.gauges) gauge.column = model.columns.intern(symbols[gauge.column]);
  drop_needless_coins(model, effort);
  return model;
}

Model with_columns_mapped(const Model& model, const std::function<SparseBits(BitsView)>& map,
                          Effort& effort) {
  Model result(effort);
  result.width = model.width;
  result.row_bits = model.row_bits;
  result.start = map(model.start);
  constexpr ColumnId unknown = UINT32_MAX;
  std::vector<ColumnId> images(model.columns.size(), unknown);
  const auto image = [&](ColumnId column) {
    if (images[column] == unknown) images[column] = result.columns.intern(map(model.columns[column]));
    return images[column];
  };
  for (ColumnId column = 0; column < model.noise.rates.size(); ++column) {
    if (model.noise.rates[column] > 0) result.noise.add_rate(image(column), model.noise.rates[column]);
  }
  for (Site site : model.noise.sites) {
    for (Outcome& outcome : site) outcome.column = image(outcome.column);
    result.noise.add_site(std::move(site));
  }
  for (const ColumnId coin : model.coins) result.coins.push_back(image(coin));
  result.steps = model.steps;
  for (Step& step : result.steps) step.shape.column = image(step.shape.column);
  drop_needless_coins(result, effort);
  return result;
}

}  // namespace psifos::near_clifford::faults
