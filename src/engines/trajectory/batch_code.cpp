#include "engines/trajectory/batch_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "circuit/observable_set.hpp"
#include "engines/dense/batch/costs.hpp"
#include "engines/dense/batch/gates.hpp"
#include "engines/dense/batch/outputs.hpp"
#include "engines/dense/batch/scheduler.hpp"
#include "execute/flat_code.hpp"
#include "execute/unraveling.hpp"

namespace psifos::trajectory {
namespace {

using dense::batch::Code;
using dense::batch::Drafter;
using dense::batch::Drafts;
using dense::batch::RunSettings;

/// A query repeats passes of its own section, but each section's last pass is partly empty.
constexpr double queries_in_section = 0.1;
constexpr std::size_t fewest_steps_in_section = 48;

/// States are normalised only where they are asked, so the logarithm of the norm must stay in range.
constexpr double largest_drift = 400;

class Compiler {
 public:
  explicit Compiler(const Region& region) : region_(region), drafter_(region.num_qubits) {}

  std::optional<BatchCode> compile(SpaceKind space) && {
    if (!draft(region_.gates)) return std::nullopt;
    const std::vector<flat::Instruction> instructions = flat::flatten(region_.dynamic);
    batch_.sites.resize(instructions.size());
    for (; next_ < instructions.size(); ++next_) {
      drafter_.move_to(place(), next_ < optional_until_);
      if (!std::visit([&](const auto& instruction) { return add(instruction); }, instructions[next_]))
        return std::nullopt;
    }
    if (drift_ > largest_drift) return std::nullopt;
    const Drafts drafts = std::move(drafter_).finish();
    std::vector<PauliString> strings;
    if (const ObservableSet* observables = region_.demand.observables.get()) {
      strings.assign(observables->strings().begin(), observables->strings().end());
      strings.emplace_back();
    }
    batch_.code = schedule(drafts, space, strings.size(), false);
    for (const PauliString& string : strings) {
      const SignedString translated = drafts.frame.translate(string);
      dense::batch::add_observable(batch_.code, {{1, translated}});
      batch_.strings.push_back(translated.masks);
    }
    if (!region_.measurements.empty()) add_shots(batch_.code, drafts.frame);
    batch_.origin = drafts.frame.paulis().flip;
    find_passes();
    return std::move(batch_);
  }

 private:
  std::uint32_t place() const { return static_cast<std::uint32_t>(next_ + 1); }

  bool draft(std::span<const Gate> gates) {
    return std::ranges::all_of(gates, [&](const Gate& gate) { return draft_gate(drafter_, gate); });
  }

  void start_section() {
    drafter_.end_section();
    batch_.section_starts.push_back(place());
    section_step_ = drafter_.num_steps();
    section_queries_ = 0;
  }

  bool add(const flat::Gates& run) { return draft(run.gates); }

  bool add(const flat::Jump& jump) {
    optional_until_ = std::max(optional_until_, jump.target);
    return true;
  }

  bool add(const Measure& measure) { return add_collapse(measure.qubit, Matrix(2, {0, 0, 0, 1})); }
  bool add(const Reset& reset) { return add_collapse(reset.qubit, Matrix(2, {0, 1, 0, 0})); }

  /// The host alone takes the first two. The rest are loops and their like.
  static bool add(const Assign& /*assignment*/) { return true; }
  static bool add(const flat::Misread& /*misread*/) { return true; }
  template <class Other>
  static bool add(const Other& /*other*/) {
    return false;
  }

  bool add_collapse(Qubit qubit, const Matrix& at_one) {
    start_section();
    ++batch_.collapses;
    Site& site = batch_.sites[next_];
    site.matrices = {drafter_.store(Matrix(2, {1, 0, 0, 0})), drafter_.store(at_one)};
    site.strings = {{}, drafter_.frame().translate({{qubit, Axis::Z}})};
    drafter_.multiply({&qubit, 1}, site.matrices[0]);
    return true;
  }

  bool add(const Channel& channel) {
    const Unraveling& unraveling = unravelings_.of(channel);
    const Unraveling::Choice& usual = unraveling.choices().front();
    Site& site = batch_.sites[next_];
    batch_.hazard += unraveling.hazard();
    batch_.error_patterns += static_cast<double>(unraveling.choices().size() - 1);
    if (channel.paulis) {
      for (const Unraveling::Choice& choice : unraveling.choices()) {
        Masks& error = site.errors.emplace_back();
        for (const PauliFactor& factor : choice.string)
          error ^= drafter_.frame().masks_of({channel.qubits[factor.qubit], factor.axis});
      }
      return usual.string.empty();
    }
    if (channel.qubits.empty() || channel.qubits.size() > 2) return false;
    if (section_queries_ > queries_in_section &&
        drafter_.num_steps() >= section_step_ + fewest_steps_in_section)
      start_section();
    section_queries_ += unraveling.chance_of_query();
    batch_.queries += unraveling.chance_of_query();
    // An operator that needs no query changes the squared norm by a factor of 100 at most.
    if (usual.floor > 0) drift_ += std::log(usual.mean / usual.floor) + 5 * unraveling.hazard();
    site.matrices = stored_matrices(unraveling, channel.qubits.size());
    if (unraveling.chance_of_query() > 0) {
      for (const PauliString& string : unraveling.strings_on(channel.qubits))
        site.strings.push_back(drafter_.frame().translate(string));
    }
    drafter_.multiply(channel.qubits, site.matrices[0]);
    return true;
  }

  const std::vector<std::uint32_t>& stored_matrices(const Unraveling& unraveling, std::size_t width) {
    std::vector<std::uint32_t>& numbers = stored_[&unraveling];
    if (!numbers.empty()) return numbers;
    Matrix identity(std::size_t{1} << width);
    for (std::size_t i = 0; i < identity.size(); ++i) identity(i, i) = 1;
    for (const Unraveling::Choice& choice : unraveling.choices())
      numbers.push_back(drafter_.store(choice.matrix ? *choice.matrix : identity));
    return numbers;
  }

  void find_passes() {
    const Code& code = batch_.code;
    std::vector<std::uint32_t>& first = batch_.first_pass_from;
    std::vector<std::uint32_t>& end = batch_.end_pass_before;
    first.assign(batch_.end_place() + 1, static_cast<std::uint32_t>(code.passes.size()));
    end.assign(first.size(), 0);
    for (std::uint32_t pass = 0; pass < code.passes.size(); ++pass) {
      for (auto step = code.first_step_of(pass); step < code.first_step_of(pass + 1); ++step) {
        for (auto i = code.sources[step].first_factor; i < code.sources[step].end_factor; ++i) {
          const std::uint32_t place = code.factors[i].place;
          first[place] = std::min(first[place], pass);
          end[place + 1] = pass + 1;
        }
      }
    }
    for (std::size_t place = first.size() - 1; place-- > 0;)
      first[place] = std::min(first[place], first[place + 1]);
    for (std::size_t place = 1; place < end.size(); ++place)
      end[place] = std::max(end[place], end[place - 1]);
  }

  const Region& region_;
  Drafter drafter_;
  BatchCode batch_;
  Unravelings unravelings_;
  std::map<const Unraveling*, std::vector<std::uint32_t>> stored_;
  std::size_t next_ = 0;
  std::size_t optional_until_ = 0;
  std::size_t section_step_ = 0;
  double section_queries_ = 0;
  double drift_ = 0;
};

/// How many trajectories differ. Those with no event differ only by their outcomes, and those with a single
/// event repeat.
double distinct_trajectories(const BatchCode& batch, double shots) {
  const double none = std::exp(-batch.hazard);
  if (batch.collapses > 0) return shots * (1 - none) + std::min(shots * none, std::exp2(batch.collapses));
  const double single = shots * none * std::max(batch.hazard - batch.queries, 0.0);
  const double patterns = std::max(batch.error_patterns, 1.0);
  return std::clamp(1 + shots * (1 - none) - single - patterns * std::expm1(-single / patterns), 1.0, shots);
}

}  // namespace

std::optional<BatchCode> compile_batch(const Region& region, SpaceKind space) {
  if (region.num_qubits > kernels::batches::most_bits || region.start != Start::Zero || region.compact)
    return std::nullopt;
  return Compiler(region).compile(space);
}

Estimate estimate_batches(const BatchCode& batch, const Region& region, const Pricing& pricing) {
  constexpr double seconds_to_compile_operation = 5e-7;
  constexpr double seconds_to_plot_shot = 1e-7;
  constexpr double seconds_to_plot_event = 2e-7;
  constexpr double seconds_to_keep_row = 8e-7;
  const bool on_cpu = pricing.placement.kind == SpaceKind::Cpu;
  SpaceRates rates = pricing.space;
  if (pricing.precision == Precision::Single) {
    rates.amplitudes /= 2;
    rates.operations /= 2;
  }
  const auto shots = static_cast<double>(pricing.noise_samples);
  const double rows = std::ceil(distinct_trajectories(batch, shots));
  const double asked = batch.collapses + batch.queries;
  const RunSettings settings{pricing.placement.kind,
                             pricing.threads,
                             pricing.memory_limit,
                             static_cast<std::size_t>(rows),
                             0,
                             asked > 0};
  const kernels::batches::Room room = room_for(batch.code, settings);

  // A query repeats a pass or two, and on a CPU it does so for the rows in the other lanes too.
  const auto passes = static_cast<double>(batch.code.passes.size());
  const double sections = static_cast<double>(batch.section_starts.size()) + 1;
  const double repeats =
      batch.queries * std::min(2 / passes, 1 / sections) * (on_cpu && batch.queries > 1 ? 4 : 1.5);
  const double probing =
      rows * asked * std::exp2(batch.code.bits) * (on_cpu ? 80 / rates.operations : 1 / rates.amplitudes);
  const double rounds = std::ceil(rows / static_cast<double>(room.rows)) *
                        (batch.collapses + (batch.queries > 0 ? 2 * sections : 0));
  Estimate estimate{
      .seconds =
          seconds_to_compile_operation * static_cast<double>(region.gates.size() + batch.sites.size()) +
          shots * (seconds_to_plot_shot + seconds_to_plot_event * (batch.hazard + batch.collapses)) +
          rows * seconds_to_keep_row + seconds_of(batch.code, settings, rates) * (1 + repeats) + probing +
          4 * rounds * rates.pass_seconds,
      .reason = fmt::format("2^{} amplitudes, and {} shots of which about {:.0f} differ and run in batches",
                            region.num_qubits, pricing.noise_samples, rows),
      .samples_noise = true};
  estimate.bytes[pricing.placement.state_pool()] = bytes_of(batch.code, settings, room);
  return estimate;
}

}  // namespace psifos::trajectory
