#include "engines/tensor/run.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "circuit/observable_set.hpp"
#include "engines/tensor/partial_shots.hpp"
#include "engines/tensor/partial_sums.hpp"
#include "engines/tensor/prices.hpp"
#include "engines/tensor/underflow.hpp"
#include "execute/saved_execution.hpp"
#include "execute/spectrum.hpp"
#include "psifos/errors.hpp"
#include "result/shard_range.hpp"
#include "result/subsystems.hpp"

namespace psifos::tensor {
namespace {

Matrix density_matrix_of(const Scaled& found) {
  Matrix matrix(std::size_t{1} << (std::countr_zero(found.values.size()) / 2));
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      matrix(row, column) =
          (found.at(row + column * matrix.size()) + std::conj(found.at(column + row * matrix.size()))) / 2.0;
    }
  }
  return matrix;
}

double largest_peak(const OrderTrial& trial) {
  double peak = 0;
  for (const order::Found& found : trial.orders()) peak = std::max(peak, found.cost.peak);
  return peak;
}

class RowContraction {
 public:
  RowContraction(OrderTrial& trial, const RowRun& run)
      : trial_(trial),
        agenda_(trial.agenda()),
        run_(run),
        first_pass_(agenda_.items().size() - agenda_.passes().list.size()) {
    const order::Prices prices = search_prices(run.context.space_kind(), trial.precision());
    for (std::size_t item = 0; item < agenda_.items().size(); ++item) {
      const double price = prices.of(trial.orders()[item].cost);
      prices_.push_back(price);
      if (item < first_pass_) sums_price_ += price * static_cast<double>(agenda_.items()[item].batches);
    }
    whole_price_ = price_before(run.request.shots, 0);
  }

  Execution run() {
    run_.supervision.begin(0, 1);
    const checkpoint::Scope& scope = run_.supervision.settings.checkpoint;
    Request exact = run_.request;
    exact.shots = 0;
    Execution execution{.shots = {}, .probabilities = Distribution(run_.region.num_bits)};
    const checkpoint::Scope of_sums = scope / "slices";
    const auto recall = [&](checkpoint::Reader& in) {
      execution = read_execution(in, exact, run_.region.num_bits);
    };
    if (first_pass_ > 0 && !of_sums.recall(recall)) {
      read_out(add_up_slices(of_sums), execution);
      if (run_.request.shots > 0)
        of_sums.keep([&](checkpoint::Writer& out) { write_execution(out, execution); });
    }
    // Without a string, every observable is zero.
    if (run_.request.observables != nullptr) execution.expectations.resize(run_.request.observables->size());
    execution.shots = draw_shots(scope / "shots in passes");
    execution.branches = 1;
    return execution;
  }

 private:
  /// Only one is held, since each keeps its freed blocks.
  linalg::Contractor& contractor_in(Precision precision) {
    if (contractor_ && contractor_->precision() == precision) return *contractor_;
    const StateContext& context = run_.context;
    return contractor_.emplace(
        *context.host, *context.space,
        kernels::StepSettings{precision, context.threads, [&context](double) { context.tick(0); }},
        largest_peak(trial_) * entry_bytes(trial_.precision()));
  }

  /// `price` is that of the work in hand, beyond `price_done_`.
  void report(double price) const {
    run_.supervision.settings.tick(whole_price_ > 0 ? (price_done_ + price) / whole_price_ : 1);
  }

  /// Gives `add` the slices of a range, from its slice number `done` on.
  void contract(Contraction& contraction, double price, shard::Range slices, std::uint64_t done,
                const std::function<void(Scaled)>& add) const {
    for (; done < slices.count; ++done) {
      const auto tick = [&](double share) {
        report(price * (static_cast<double>(done) + share) / static_cast<double>(slices.count));
      };
      add(contraction.slice(slices.first + done, tick));
      tick(1);
    }
  }

  /// Leaves a batch's sum in hand. If it is so small that single precision may have lost it, it is found
  /// again.
  void add_up_batch(std::size_t item, const Network& network, const Strings& strings, PartialSums& sums) {
    const bool is_shared = agenda_.items()[item].kind == Item::Kind::Amplitudes;
    const auto add_up = [&](const order::Order& order, Precision precision, double price) {
      Contraction contraction(network, order, strings, contractor_in(precision));
      contract(contraction, price,
               shard::range_of(contraction.slices(), is_shared ? trial_.shard() : std::nullopt),
               sums.slices_done(), [&](Scaled slice) { sums.add_slice(std::move(slice)); });
    };
    if (!sums.is_second_try()) add_up(trial_.orders()[item].order, trial_.precision(), prices_[item]);
    price_done_ += prices_[item];
    const bool is_doubtful =
        trial_.precision() == Precision::Single && sums.sum().has_string_below(least_trusted_in_single);
    if (!sums.is_second_try() && !is_doubtful) return;
    const order::Found wider = trial_.order_in_double(item);
    sums.try_again(trial_.label_of(item, wider.order));
    add_up(wider.order, Precision::Double, 0);
  }

  /// One for each batch of each item before the passes.
  std::vector<Scaled> add_up_slices(const checkpoint::Scope& scope) {
    std::string label;
    for (std::size_t item = 0; scope && item < first_pass_; ++item) label += trial_.label_of(item);
    PartialSums sums(checkpoint::digest(label));
    const checkpoint::Attachment attachment(scope, sums);
    std::size_t number = 0;
    for (std::size_t item = 0; item < first_pass_; ++item) {
      const Item& wanted = agenda_.items()[item];
      const bool is_amplitudes = wanted.kind == Item::Kind::Amplitudes;
      const std::shared_ptr<const Network> network = agenda_.network(item);
      for (std::uint64_t batch = 0; batch < wanted.batches; ++batch, ++number) {
        const Strings strings = is_amplitudes ? batch_of_amplitudes(batch) : Strings();
        const std::size_t size = (network->graph.chosen.empty() ? 1 : strings.count)
                                 << network->graph.open.size();
        if (number < sums.finished().size()) {
          price_done_ += prices_[item];
          if (sums.finished()[number].values.size() == size) continue;
          throw InputError("the checkpoint is damaged: the result of a contraction has the wrong length");
        }
        add_up_batch(item, *network, strings, sums);
        sums.finish_contraction(size);
      }
    }
    return std::move(sums).finished();
  }

  Strings batch_of_amplitudes(std::uint64_t batch) const {
    const ShotTable& all = agenda_.basis_states();
    const std::uint64_t at_once = agenda_.amplitudes_at_once();
    return {&all, batch * at_once, std::min(at_once, all.shots() - batch * at_once)};
  }

  void read_out(const std::vector<Scaled>& sums, Execution& execution) const {
    SmallOutputs& small = execution.small_outputs;
    std::vector<double> strings;
    auto next = sums.begin();
    for (const Item& item : std::span(agenda_.items()).first(first_pass_)) {
      for (std::uint64_t batch = 0; batch < item.batches; ++batch) {
        const Scaled& found = *next++;
        switch (item.kind) {
          case Item::Kind::Amplitudes:
            for (std::size_t string = 0; string < batch_of_amplitudes(batch).count; ++string)
              small.amplitudes.push_back(found.at(found.values.size() == 1 ? 0 : string));
            break;
          case Item::Kind::Probabilities:
            execution.probabilities = probabilities_of(found);
            break;
          case Item::Kind::DensityMatrix:
            small.density_matrices.push_back(density_matrix_of(found));
            break;
          case Item::Kind::Entropy:
            small.entropies.push_back(entropy_of(spectrum(density_matrix_of(found), run_.context)));
            break;
          case Item::Kind::PauliString:
            strings.push_back(found.at(0).real());
            break;
          case Item::Kind::Pass:
            break;
        }
      }
    }
    if (run_.request.observables == nullptr) return;
    for (const double value : run_.request.observables->sum(strings))
      execution.expectations.push_back({value});
  }

  void write_bits(std::span<const std::uint64_t> wires, std::span<std::uint64_t> bits) const {
    for (const Measure& measure : run_.region.measurements)
      set_bit(bits, measure.bit, get_bit(wires, agenda_.wire_of()[measure.qubit]));
  }

  /// Each is a sum of terms of either sign, so its rounding follows the largest and not itself.
  Distribution probabilities_of(const Scaled& found) const {
    double largest = 0;
    for (std::size_t outcome = 0; outcome < found.values.size(); ++outcome)
      largest = std::max(largest, found.at(outcome).real());
    const double noise = largest * (trial_.precision() == Precision::Single ? 2e-7 : 1e-15);
    Distribution table(run_.region.num_bits, run_.supervision.settings.result_memory);
    std::vector<std::uint64_t> wires(words_for(run_.region.num_qubits));
    std::vector<std::uint64_t> bits(words_for(run_.region.num_bits));
    for (std::size_t outcome = 0; outcome < found.values.size(); ++outcome) {
      const double probability = found.at(outcome).real();
      if (probability <= noise) continue;
      for (std::size_t place = 0; place < agenda_.measured().size(); ++place)
        set_bit(wires, agenda_.measured()[place], (outcome >> place & 1) != 0);
      write_bits(wires, bits);
      table.add(bits, probability);
    }
    table.sort();
    return table;
  }

  /// Returns how many values its sum has.
  std::size_t contract_pass(PartialShots& shots) {
    const std::size_t item = first_pass_ + shots.pass();
    const std::shared_ptr<const Network> network = agenda_.network(item);
    Contraction contraction(*network, trial_.orders()[item].order, {&shots.batch(), 0, shots.batch().shots()},
                            contractor_in(trial_.precision()));
    contract(contraction, prices_[item], {0, contraction.slices()}, shots.slices_done(),
             [&](Scaled slice) { shots.add_slice(std::move(slice)); });
    price_done_ += prices_[item];
    return contraction.size();
  }

  /// Of the work that comes before a pass of the batch that begins at `shot`.
  double price_before(std::uint64_t shot, std::size_t pass) const {
    const std::span prices = std::span(prices_).subspan(first_pass_);
    const auto sum_before = [&](std::size_t end) {
      return std::accumulate(prices.begin(), prices.begin() + static_cast<std::ptrdiff_t>(end), 0.0);
    };
    const double opening = prices.empty() || shot == 0 ? 0 : prices.front();
    const double batches =
        std::ceil(static_cast<double>(shot) / static_cast<double>(agenda_.shots_at_once()));
    return sums_price_ + (pass == 0 ? opening : sum_before(pass)) +
           batches * (sum_before(prices.size()) - opening);
  }

  ShotTable draw_shots(const checkpoint::Scope& scope) {
    PartialShots shots(agenda_.passes(), run_.region, run_.request, agenda_.shots_at_once(),
                       [&](std::size_t pass) { return trial_.label_of(first_pass_ + pass); });
    const checkpoint::Attachment attachment(scope, shots);
    while (shots.num_finished() < run_.request.shots) {
      price_done_ = price_before(shots.num_finished(), shots.pass());
      while (shots.pass() < agenda_.passes().list.size())
        shots.finish_pass(shots.needs_contraction() ? contract_pass(shots) : 0);
      shots.finish_batch([&](auto wires, auto bits) { write_bits(wires, bits); });
      report(0);
    }
    return std::move(shots).finished();
  }

  OrderTrial& trial_;
  Agenda& agenda_;
  const RowRun& run_;
  std::size_t first_pass_;
  std::optional<linalg::Contractor> contractor_;
  std::vector<double> prices_;  ///< Of a batch of each item.
  double sums_price_ = 0;
  double whole_price_ = 0;
  double price_done_ = 0;
};

}  // namespace

Execution contract_all(OrderTrial& trial, const RowRun& run) {
  return RowContraction(trial, run).run();
}

}  // namespace psifos::tensor
