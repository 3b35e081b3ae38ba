#include "engines/near_clifford/faults/outcome_tables.hpp"

#include <cmath>
#include <numeric>
#include <queue>
#include <random>
#include <tuple>

namespace psifos::near_clifford::faults {
namespace {

constexpr double most_table_seconds = 0.3;
/// More would not stay in a core's cache.
constexpr std::size_t most_paths = 1 << 16;

/// Draws the signs that coins and noise give a shot.
class SignDrawer {
 public:
  explicit SignDrawer(const Model& model) : model_(model), row_(words_for(model.row_bits)) {
    const auto has_signs = [&](ColumnId column) { return !model.signs_of(model.columns[column]).empty(); };
    for (ColumnId column = 0; column < model.noise.rates.size(); ++column) {
      if (model.noise.rates[column] == 0 || !has_signs(column)) continue;
      total_rate_ += model.noise.rates[column];
      rates_up_to_.push_back(total_rate_);
      flips_.push_back(column);
    }
    for (const Site& site : model.noise.sites) {
      if (std::ranges::any_of(site, has_signs, &Outcome::column)) sites_.push_back(site);
    }
    for (const ColumnId coin : model.coins) {
      if (has_signs(coin)) sites_.push_back({{0.5, coin}});
    }
  }

  bool is_certain() const { return flips_.empty() && sites_.empty(); }

  double operations() const {
    return 100 + 10 * static_cast<double>(sites_.size()) +
           (60 + static_cast<double>(row_.size())) * (total_rate_ + 1);
  }

  SparseBits draw() {
    std::ranges::fill(row_, 0);
    add(model_.start);
    double at = gap();
    while (at < total_rate_) {
      add(model_.columns[flips_[std::ranges::upper_bound(rates_up_to_, at) - rates_up_to_.begin()]]);
      at += gap();
    }
    for (const Site& site : sites_) {
      double left = uniform();
      const auto met =
          std::ranges::find_if(site, [&](const Outcome& each) { return (left -= each.chance) < 0; });
      if (met != site.end()) add(model_.columns[met->column]);
    }
    return sparse_bits_of(row_);
  }

 private:
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  double gap() { return -std::log(1 - uniform()); }
  void add(BitsView column) { xor_into_row(row_, model_.signs_of(column)); }

  const Model& model_;
  std::vector<std::uint64_t> row_;
  std::vector<ColumnId> flips_;
  std::vector<double> rates_up_to_;
  double total_rate_ = 0;
  std::vector<Site> sites_;
  std::mt19937_64 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the tables must be the same in every run.
};

/// A guess at how many of the shots on a path outlast post-selection: a fault must undo each event on it.
double share_kept(const Path& path, std::uint64_t detectors) {
  double share = 1;
  for_each_bit(path.reported, [&](std::uint64_t bit) { share *= bit < detectors ? 0.01 : 1; });
  return share;
}

/// Of the shots in its table, if the first `detectors` bits are post-selected.
double share_simulated(const Path& path, std::uint64_t detectors) {
  return path.is_complete() ? 0 : path.chance * share_kept(path, detectors);
}

/// Of all shots, given the share of them in each table.
double share_simulated(const std::vector<OutcomeTable>& tables, const std::vector<double>& shares,
                       std::uint64_t detectors) {
  double sum = std::max(1 - std::accumulate(shares.begin(), shares.end(), 0.0), 0.0);
  for (std::size_t table = 0; table < tables.size(); ++table) {
    for (const Path& path : tables[table].paths) sum += shares[table] * share_simulated(path, detectors);
  }
  return sum;
}

/// A path that could be extended, and the share of all shots that will be simulated on it.
struct OpenPath {
  double share;
  std::size_t table;
  std::size_t path;

  bool operator<(const OpenPath& other) const {
    return std::tie(share, table, path) < std::tie(other.share, other.table, other.path);
  }
};

/// Adds a table with the empty path for each common set of signs, and returns the share of the shots in each.
std::vector<double> start_tables(const Model& model, double shots, double seconds,
                                 std::vector<OutcomeTable>& tables, Effort& effort) {
  SignDrawer drawer(model);
  const double affordable = seconds / seconds_per_operation / drawer.operations();
  const auto draws =
      static_cast<std::size_t>(drawer.is_certain() ? 2 : std::min({affordable, shots / 4, 1e5}));
  ColumnSet seen(effort);
  std::vector<double> counts;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    // Where signs hardly ever repeat, no table is of use.
    if (draw == 2048 && seen.size() > 2000) break;
    effort.spend(drawer.operations());
    const ColumnId signs = seen.intern(drawer.draw());
    counts.resize(seen.size());
    ++counts[signs];
  }
  std::vector<double> shares;
  for (ColumnId signs = 0; signs < counts.size(); ++signs) {
    if (counts[signs] < 2) continue;
    tables.push_back({copy_of(seen[signs]), {Path()}});
    shares.push_back(counts[signs] / static_cast<double>(draws));
  }
  return shares;
}

}  // namespace

OutcomeTables outcome_tables(const Model& model, std::uint64_t detectors, const SamplerRequest& request,
                             Effort& effort) {
  OutcomeTables result;
  PathFinder finder(model, request.even_odds, effort);
  const double sampling = request.shots * nanoseconds_in_kernel(model.steps) * seconds_per_operation;
  const double seconds = std::min({sampling / 5, request.seconds_to_beat / 5, most_table_seconds});
  if (model.steps.empty() || finder.seconds_to_extend() > seconds) return result;

  // Where shots are cheap anyway, post-selection leaves a seed's shots as they are.
  const bool postselects = request.postselects && nanoseconds_in_kernel(model.steps) > 1000;
  const std::uint64_t selected = postselects ? detectors : 0;
  const double end = effort.seconds() + seconds;
  const std::vector<double> shares = start_tables(model, request.shots, seconds / 3, result.tables, effort);
  std::priority_queue<OpenPath> open;
  for (std::size_t table = 0; table < shares.size(); ++table) open.push({shares[table], table, 0});
  for (std::size_t num_paths = 0; !open.empty() && effort.seconds() < end && num_paths < most_paths;) {
    const OpenPath next = open.top();
    open.pop();
    if (next.share * sampling < 2 * finder.seconds_to_extend()) break;
    OutcomeTable& table = result.tables[next.table];
    std::vector<Path> found = finder.extend(table.signs, table.paths[next.path]);
    num_paths += found.size();
    table.paths[next.path] = std::move(found.back());
    found.pop_back();
    for (Path& path : found) {
      const double share = shares[next.table] * share_simulated(path, selected);
      if (path.can_grow()) open.push({share, next.table, table.paths.size()});
      effort.hold(static_cast<double>(3 * (sizeof(Path) + path.reported.size() * sizeof(ColumnWord))),
                  "the table of outcomes");
      table.paths.push_back(std::move(path));
    }
  }
  result.share_left = share_simulated(result.tables, shares, selected);
  result.share_left_if_all_kept = share_simulated(result.tables, shares, 0);
  std::erase_if(result.tables, [](const OutcomeTable& table) { return table.paths[0].length == 0; });
  // Most faults that flip signs are detected too.
  if (postselects && !result.tables.empty()) result.share_left *= 0.1;
  return result;
}

}  // namespace psifos::near_clifford::faults
