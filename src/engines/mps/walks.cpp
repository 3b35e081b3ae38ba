// Shots and chosen amplitudes: strings of bits that walk along a chain together, on its space.
#include <algorithm>
#include <cmath>
#include <vector>

#include "engines/mps/readout.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::mps {
namespace {

constexpr std::size_t walkers_on_a_core = 256;
constexpr std::size_t walkers_on_a_gpu = 16384;

/// Some strings, as far as they have walked. Those that agree so far share a row of the bond's states.
class Walkers {
 public:
  Walkers(const linalg::Algebra& algebra, std::size_t first, std::size_t count)
      : algebra_(&algebra), first_(first), row_of_(count) {}

  std::size_t first() const { return first_; }
  std::size_t size() const { return row_of_.size(); }
  std::size_t row_of(std::size_t walker) const { return row_of_[walker]; }

  /// Two rows for each of the bond's states: with the site's qubit in 0, and in 1.
  Tensor branches(const Tensor& tensor) const {
    if (left_bond(tensor) == 1) return tensor;
    return algebra_->product(states_, tensor.with_rows(left_bond(tensor))).with_columns(tensor.columns);
  }

  /// Leads each walker into the branch of `value_of(walker)`, which is multiplied by `factor_of(branch)`.
  /// Past a bond of 1, the earlier bits no longer matter.
  template <class ValueOf, class FactorOf>
  void choose(const Tensor& branches, const ValueOf& value_of, const FactorOf& factor_of) {
    constexpr std::uint32_t unused = UINT32_MAX;
    std::vector<std::uint32_t> new_row(branches.rows, unused);
    std::vector<std::uint32_t> taken;
    std::vector<double> factors;
    for (std::size_t walker = 0; walker < size(); ++walker) {
      const std::uint32_t branch = 2 * row_of_[walker] + (value_of(walker) ? 1 : 0);
      if (branches.columns > 1 && new_row[branch] == unused) {
        new_row[branch] = static_cast<std::uint32_t>(taken.size());
        taken.push_back(branch);
        factors.push_back(factor_of(branch));
      }
      row_of_[walker] = branches.columns > 1 ? new_row[branch] : 0;
    }
    if (taken.empty()) return;
    kernels::Window from = branches.window();
    from.rows = taken;
    states_ = algebra_->gather(
        {.from = from, .to = {}, .rows = taken.size(), .columns = branches.columns, .row_factors = factors});
  }

 private:
  const linalg::Algebra* algebra_;
  std::size_t first_;
  std::vector<std::uint32_t> row_of_;
  Tensor states_;
};

std::size_t entries_of(const ReadSite& site) {
  return site.tensor != nullptr ? site.tensor->size() : 2;
}

/// Calls `step(walkers, index)` for every site in turn, on batches of `count` walkers in all, and ticks.
template <class Step>
void walk(const SiteView& readout, std::size_t count, const StateContext& context, const Step& step) {
  std::size_t widest = 1;
  for (const ReadSite& site : readout.sites)
    widest = std::max(widest, site.tensor != nullptr ? site.tensor->columns : 1);
  const double walker_bytes = (4 * real(widest) + 3) * linalg::bytes_per_entry;
  std::size_t batch = walkers_on_a_core;
  std::size_t at_once = tasks_at_once(readout, real(std::min(batch, count)) * walker_bytes, context);
  if (readout.algebra.on_gpu()) {
    const double fitting = (static_cast<double>(context.memory_limit) - readout.state_bytes) / walker_bytes;
    batch = static_cast<std::size_t>(std::clamp<double>(fitting, walkers_on_a_core, walkers_on_a_gpu));
    at_once = 1;
  }
  for (std::size_t next = 0; next < count;) {
    std::vector<Walkers> batches;
    for (; next < count && batches.size() < at_once; next += batch)
      batches.emplace_back(readout.algebra, next, std::min(batch, count - next));
    for (std::size_t first = 0, end = 0; first < readout.sites.size(); first = end) {
      for (double work = 0; end < readout.sites.size() && work < operations_per_tick; ++end)
        work += real(batches.front().size()) * sampling_cost(real(entries_of(readout.sites[end])));
      readout.algebra.for_each(batches.size(), [&](std::size_t some) {
        for (std::size_t index = first; index < end; ++index) step(batches[some], index);
      });
      context.tick(0);
    }
  }
}

}  // namespace

std::size_t tasks_at_once(const SiteView& readout, double task_bytes, const StateContext& context) {
  require_memory(context, readout.state_bytes + task_bytes, "reading the matrix product state");
  const double fitting =
      (static_cast<double>(context.memory_limit) - readout.state_bytes) / std::max(task_bytes, 1.0);
  return static_cast<std::size_t>(std::clamp<double>(fitting, 1, context.threads));
}

double sampling_cost(std::span<const ReadSite> sites) {
  double operations = 0;
  double distinct = 1;  // Partial outcomes in a batch.
  for (const ReadSite& site : sites) {
    const bool certain =
        site.tensor == nullptr && std::norm(site.loose[0] * site.loose[1]) < negligible_probability;
    const double unshared = sampling_cost(real(entries_of(site)));
    operations += certain ? 4 : std::lerp(sampling_cost(2), unshared, distinct / walkers_on_a_core);
    const bool ends_segment = site.tensor == nullptr || site.tensor->columns == 1;
    distinct = ends_segment ? 1 : std::min<double>(2 * distinct, walkers_on_a_core);
  }
  return operations;
}

ShotTable sample(const SiteView& readout, const ShotRequest& request, const StateContext& context) {
  ShotTable table(request.shots.size(), readout.width);
  walk(readout, table.shots(), context, [&](Walkers& walkers, std::size_t index) {
    const ReadSite& site = readout.sites[index];
    const auto draw = [&](std::size_t walker, double zero, double one) {
      const std::size_t shot = walkers.first() + walker;
      const bool outcome =
          std::min(zero, one) < negligible_probability
              ? one > zero
              : request.random.uniform(request.shots[shot], request.first_draw + index) * (zero + one) < one;
      if (site.bit) table.row(shot)[*site.bit / 64] |= std::uint64_t{outcome} << (*site.bit % 64);
      return outcome;
    };
    if (site.tensor == nullptr) {
      const std::array weights{std::norm(site.loose[0]), std::norm(site.loose[1])};
      for (std::size_t walker = 0; walker < walkers.size(); ++walker) draw(walker, weights[0], weights[1]);
      return;
    }
    const Tensor branches = walkers.branches(*site.tensor);
    const std::vector<double> weights = readout.algebra.row_weights(branches);
    walkers.choose(
        branches,
        [&](std::size_t walker) {
          const std::size_t row = 2 * walkers.row_of(walker);
          return draw(walker, weights[row], weights[row + 1]);
        },
        [&](std::size_t branch) { return 1 / std::sqrt(weights[branch]); });
  });
  return table;
}

std::vector<Complex> chosen_amplitudes(const SiteView& readout, Complex factor, const ShotTable& basis_states,
                                       const StateContext& context) {
  std::vector<Complex> found(basis_states.shots(), factor);
  walk(readout, found.size(), context, [&](Walkers& walkers, std::size_t index) {
    const ReadSite& site = readout.sites[index];
    const auto value_of = [&](std::size_t walker) {
      return get_bit(basis_states.row(walkers.first() + walker), site.bit.value_or(0));
    };
    const auto end_segment = [&](std::span<const Complex> amplitudes) {
      for (std::size_t walker = 0; walker < walkers.size(); ++walker)
        found[walkers.first() + walker] *=
            amplitudes[2 * walkers.row_of(walker) + (value_of(walker) ? 1 : 0)];
    };
    if (site.tensor == nullptr) return end_segment(site.loose);
    const Tensor branches = walkers.branches(*site.tensor);
    if (branches.columns == 1) end_segment(readout.algebra.download(branches).entries);
    walkers.choose(branches, value_of, [](std::size_t) { return 1.0; });
  });
  return found;
}

}  // namespace psifos::mps
