#include "engines/near_clifford/faults/program.hpp"

#include <cmath>
#include <numeric>

#include "engines/near_clifford/faults/draws.hpp"
#include "engines/near_clifford/faults/families.hpp"

namespace psifos::near_clifford::faults {
namespace {

using kernels::FaultProgram;

class ProgramWriter {
 public:
  ProgramWriter(const Model& model, const OutcomeTables& tables, Effort& effort)
      : model_(model), effort_(effort) {
    lay_out_row();
    price(tables);
    size_block();
    write_flips();  // First, since slot i has column i.
    write_sites();
    write_coins();
    write_steps();
    write_t_gates();
    write_tables(tables.tables);
  }

  PricedProgram take() { return {std::move(program_), likely_nanoseconds_}; }

 private:
  bool is_narrow() const { return program_.row_words <= FaultProgram::most_narrow_words; }

  void lay_out_row() {
    program_.width = model_.width;
    program_.first_sign_word = model_.first_sign_word();
    program_.sign_words = model_.sign_words();
    program_.row_words = std::max<std::uint64_t>(words_for(model_.row_bits), 1);
    if (is_narrow()) program_.row_words = std::bit_ceil(program_.row_words);
    program_.start.resize(program_.row_words);
    xor_into_row(program_.start, model_.start);
    program_.coin_bits = is_narrow() ? 8 : 4;
    program_.coin_groups = (model_.coins.size() + program_.coin_bits - 1) / program_.coin_bits;
  }

  void price(const OutcomeTables& tables) {
    const auto for_column = [&](ColumnId column) {
      return is_narrow() ? 1 : 3 + static_cast<double>(model_.columns[column].size());
    };
    double& sum = program_.nanoseconds;
    double rate_with_signs = 0;
    sum = 1 + 0.7 * static_cast<double>(program_.row_words);
    for (ColumnId column = 0; column < model_.noise.rates.size(); ++column) {
      sum += model_.noise.rates[column] * (2 + for_column(column));
      if (!model_.signs_of(model_.columns[column]).empty()) rate_with_signs += model_.noise.rates[column];
    }
    for (const Site& site : model_.noise.sites)
      sum += chance_of_any(site) * (30 + for_column(site[0].column));
    for (const ColumnId coin : model_.coins) sum += is_narrow() ? 0.15 : for_column(coin) / 2;
    if (!model_.t_axes.empty()) sum += 2 + 60 * rate_with_signs;
    if (!model_.steps.empty()) sum += 8;
    const double simulating = nanoseconds_in_kernel(model_.steps);
    likely_nanoseconds_ = sum + tables.share_left * simulating;
    // What post-selection saves is a guess, and the kernel must stop within seconds if it is wrong.
    constexpr double most_gain = 200;
    sum += std::max(tables.share_left, tables.share_left_if_all_kept / most_gain) * simulating;
  }

  /// A block's rows fit the nearest memory, and it is short, since it can be neither shared nor interrupted.
  void size_block() {
    program_.peak_dimension = peak_dimension(model_.steps);
    program_.shots_in_lanes = program_.peak_dimension <= 7;
    // Shots with steps share SIMD lanes, which are full only if many wait.
    const double most_words = model_.steps.empty() ? 2048 : 8192;
    const double shots =
        std::min(most_words / static_cast<double>(program_.row_words), 2e7 / program_.nanoseconds);
    const double fewest = program_.shots_in_lanes && !model_.steps.empty() ? 8 : 1;
    program_.block_bits = std::bit_width(static_cast<std::uint32_t>(std::clamp(shots, fewest, 2048.0))) - 1;
  }

  void write_flips() {
    constexpr std::size_t columns_in_cache = 1 << 15;
    const bool in_families = !is_narrow() && model_.noise.rates.size() > columns_in_cache;
    std::vector<double> rates;
    if (in_families) rates = write_families();
    for (ColumnId column = 0; column < model_.noise.rates.size() && !in_families; ++column) {
      if (model_.noise.rates[column] == 0) continue;
      rates.push_back(model_.noise.rates[column]);
      write(model_.columns[column]);
    }
    if (rates.empty()) return;
    program_.faults = alias_slots(rates);
    PoissonTable counts = poisson_table(
        std::ldexp(std::accumulate(rates.begin(), rates.end(), 0.0), static_cast<int>(program_.block_bits)));
    program_.fewest_faults = counts.fewest;
    program_.count_thresholds = std::move(counts.thresholds);
  }

  /// Returns the rate of each.
  std::vector<double> write_families() {
    std::vector<double> rates;
    for (const Family& family : families_of(model_, effort_)) {
      rates.push_back(family.rate * static_cast<double>(family.shifts.size()));
      write(family.column);
      program_.families.push_back({static_cast<std::uint32_t>(program_.shifts.size()),
                                   static_cast<std::uint32_t>(family.shifts.size())});
      program_.shifts.insert(program_.shifts.end(), family.shifts.begin(), family.shifts.end());
    }
    return rates;
  }

  void write_sites() {
    std::vector<std::pair<double, std::size_t>> by_chance;
    for (const Site& site : model_.noise.sites) by_chance.emplace_back(chance_of_any(site), by_chance.size());
    std::ranges::sort(by_chance, std::greater());
    std::vector<double> chances;
    program_.site_starts.push_back(0);
    for (const auto& [chance, site] : by_chance) {
      chances.push_back(chance);
      double below = 0;
      for (const Outcome& outcome : model_.noise.sites[site]) {
        below += outcome.chance;
        program_.site_outcomes.push_back({below, written(outcome.column)});
      }
      program_.site_starts.push_back(static_cast<std::uint32_t>(program_.site_outcomes.size()));
    }
    program_.trial_runs = trial_runs(chances, program_.block_bits);
  }

  void write_coins() {
    program_.first_coin_column = num_columns_;
    std::vector<SparseBits> sums(std::size_t{1} << program_.coin_bits);
    for (std::size_t first = 0; first < model_.coins.size(); first += program_.coin_bits) {
      write({});
      for (std::size_t result = 1; result < sums.size(); ++result) {
        const std::size_t coin = first + std::countr_zero(result);
        assign_xor(sums[result], sums[result & (result - 1)],
                   model_.columns[coin < model_.coins.size() ? model_.coins[coin] : 0]);
        write(sums[result]);
      }
    }
  }

  void write_steps() {
    KernelSteps steps = kernel_steps(model_.steps);
    program_.steps = std::move(steps.steps);
    program_.terms = std::move(steps.terms);

    // Every one of the first measurements has a mask, and some of the later ones.
    std::uint32_t measured = 0;
    std::uint32_t masks = 1;
    for (kernels::ActiveStep& step : program_.steps) {
      if (step.kind == Step::Kind::Measure &&
          (++measured <= Path::longest || (measured % 16 == 0 && masks < 256)))
        step.settled = masks++;
    }
    const std::size_t words = program_.first_sign_word;
    program_.settled.assign(masks * words, UINT64_MAX);
    for (auto step = program_.steps.rbegin(); step != program_.steps.rend(); ++step) {
      if (step->settled != 0)
        std::copy_n(program_.settled.data(), words, program_.settled.data() + step->settled * words);
      step->column = written_late(step->column);
    }
  }

  void write_t_gates() {
    program_.t_gates = model_.t_gates;
    for (const kernels::TAxis& axis : model_.t_axes)
      program_.t_axes.push_back({axis.coins, written_late(static_cast<ColumnId>(axis.column))});
  }

  void write_tables(const std::vector<OutcomeTable>& tables) {
    if (tables.empty()) return;
    const std::size_t words = program_.sign_words;
    program_.classes.resize(std::bit_ceil(4 * tables.size()));
    program_.class_signs.resize(program_.classes.size() * words);
    for (const OutcomeTable& table : tables) {
      std::vector<std::uint64_t> row(program_.row_words);
      xor_into_row(row, table.signs);
      const std::uint64_t* const signs = row.data() + program_.first_sign_word;
      std::size_t slot = kernels::hash_of_signs(signs, words) % program_.classes.size();
      while (program_.classes[slot].paths != 0) slot = (slot + 1) % program_.classes.size();
      std::copy_n(signs, words, program_.class_signs.data() + slot * words);
      program_.classes[slot] = {static_cast<std::uint32_t>(program_.paths.size()),
                                static_cast<std::uint32_t>(table.paths.size())};
      std::vector<double> chances;
      for (const Path& path : table.paths) {
        program_.paths.push_back({path.outcomes, path.length, write(path.reported)});
        chances.push_back(path.chance);
      }
      const std::vector<kernels::AliasSlot> slots = alias_slots(chances);
      program_.path_slots.insert(program_.path_slots.end(), slots.begin(), slots.end());
    }
  }

  /// For a column that comes after the coins and the noise, whose bits leave the first mask of settled ones.
  std::uint32_t written_late(ColumnId column) {
    for (const ColumnWord& each : model_.reported_of(model_.columns[column]))
      program_.settled[each.word] &= ~each.bits;
    return written(column);
  }

  std::uint32_t written(ColumnId column) {
    numbers_.resize(model_.columns.size(), UINT32_MAX);
    if (numbers_[column] == UINT32_MAX) numbers_[column] = write(model_.columns[column]);
    return numbers_[column];
  }

  std::uint32_t write(BitsView column) {
    effort_.spend(30 + 4 * static_cast<double>(column.size()));
    if (is_narrow()) {
      program_.narrow_columns.resize(program_.narrow_columns.size() + program_.row_words);
      xor_into_row(std::span(program_.narrow_columns).last(program_.row_words), column);
      return num_columns_++;
    }
    const std::size_t weight = count_bits(column);
    auto& bits = program_.short_columns.emplace_back().bits;
    if (weight <= std::size(bits)) {
      // Unused entries flip nothing, but a CPU stores their bytes, and sooner if those differ.
      for (std::uint32_t i = 1; i < std::size(bits) && weight > 0; ++i) bits[i] = 8 * i;
      std::size_t at = 0;
      for_each_bit(column, [&](std::uint64_t bit) { bits[at++] = kernels::ShortColumn::used | bit; });
    } else {
      effort_.require_room_for(2.0 * sizeof(ColumnWord) * static_cast<double>(program_.long_columns.size()),
                               "the table of faults");
      bits[1] = static_cast<std::uint32_t>(program_.long_columns.size());
      program_.long_columns.insert(program_.long_columns.end(), column.begin(), column.end());
      if (program_.long_columns.size() > UINT32_MAX)
        throw LimitError("the table of faults passes 2^32 words");
      bits[2] = static_cast<std::uint32_t>(program_.long_columns.size());
    }
    return num_columns_++;
  }

  const Model& model_;
  Effort& effort_;
  FaultProgram program_;
  double likely_nanoseconds_ = 0;
  std::uint32_t num_columns_ = 0;
  std::vector<std::uint32_t> numbers_;  ///< By ColumnId.
};

}  // namespace

PricedProgram program_of(const Model& model, const OutcomeTables& tables, bool even_odds, Effort& effort) {
  PricedProgram priced = ProgramWriter(model, tables, effort).take();
  priced.program.even_odds = even_odds;
  return priced;
}

double table_bytes(const FaultProgram& program) {
  const auto bytes = [](const auto&... tables) { return (std::span(tables).size_bytes() + ...); };
  return static_cast<double>(bytes(program.narrow_columns, program.short_columns, program.long_columns,
                                   program.faults, program.families, program.shifts, program.count_thresholds,
                                   program.trial_runs, program.site_starts, program.site_outcomes,
                                   program.steps, program.terms, program.classes, program.class_signs,
                                   program.paths, program.path_slots, program.settled));
}

}  // namespace psifos::near_clifford::faults
