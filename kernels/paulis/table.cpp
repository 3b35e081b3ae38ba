#include "table.hpp"

#include <bit>
#include <cfloat>
#include <unordered_set>

#include "../tables.hpp"
#include "mix_kernel.hpp"
#include "rank_kernels.hpp"
#include "relabel_kernel.hpp"
#include "store.hpp"
#include "wide_kernels.hpp"

namespace psifos::kernels::paulis {
namespace {

constexpr std::size_t longest_queue = on_gpu ? 256 : 1;

/// The host's copy of these is the kernels' own on a host space.
struct Books {
  Counts counts;
  Record records[longest_queue];
};

class SpaceTable final : public PauliTable {
 public:
  SpaceTable(Launcher<Space>& launcher, const PauliTableShape& shape)
      : launcher_(launcher),
        store_(launcher, shape),
        on_space_(on_gpu ? books_buffer_.reserve<Books>(1).data() : &books_) {}

  void set_limits(PauliLimits limits) override { store_.set_limits(std::move(limits)); }

  std::uint64_t size() const override { return books_.counts.size; }

  void clear() override {
    books_.counts = {};
    store_.forget_columns();
  }

  void append(std::span<const std::uint64_t> rows) override {
    const std::uint64_t count = rows.size() / row_words();
    if (count == 0) return;
    if (room() < count) grow(extent() + count);
    store_.run(count, WriteRowsKernel{store_.terms(), extent(), count, exchanged_.send(rows).data()});
    books_.counts.extent += count;
    books_.counts.size += count;
  }

  void read(std::uint64_t first, std::span<std::uint64_t> rows) override {
    if (extent() > size()) fill_gaps();
    const std::uint64_t count = rows.size() / row_words();
    exchanged_.receive(rows, [&](const auto& view) {
      store_.run(count, ReadRowsKernel{store_.terms(), first, count, view.data()});
    });
  }

  std::span<const PauliTally> apply(std::span<const NarrowStep> steps, std::span<const double> weights,
                                    double cutoff, std::uint64_t most_terms) override {
    tidy();
    const bool queues = on_gpu && make_room_to_queue(steps.front().order);
    store_.index(extent());
    steps = steps.first(std::min(steps.size(), queues ? steps_to_queue() : RelabelKernel::longest_run));
    Steps sent{steps, steps.data(), weights.data()};
    if (on_gpu) {
      const auto views = tables_.send<NarrowStep, double>(steps, weights);
      sent = {steps, std::get<0>(views).data(), std::get<1>(views).data()};
    }

    tallies_.clear();
    open_books(queues ? steps.size() : 1);
    const std::uint64_t size_before = size();
    for (std::size_t next = 0; next < (queues ? steps.size() : 1); next += tallies_.back().steps) {
      Account account = account_for(tallies_.size(), cutoff, cutoff);
      account.most_terms = most_terms;
      tallies_.push_back({.steps = steps[next].order == 1 ? relabel(sent, next, account) : 1});
      if (steps[next].order > 1) branch(sent, next, account, queues);
    }
    read_books(tallies_.size());

    std::size_t done = 0;
    for (; done < tallies_.size() && books_.records[done].began != 0; ++done) {
      tallies_[done] = tally_of(books_.records[done], tallies_[done].steps, cutoff,
                                done == 0 ? size_before : tallies_[done - 1].size);
    }
    // What is queued behind a step that halts is launched in vain.
    const bool halted = done < tallies_.size();
    queue_length_ = std::min(halted ? 2 * done + 4 : 2 * queue_length_, longest_queue);
    return std::span(tallies_).first(done);
  }

  std::vector<std::uint64_t> patterns_on(std::span<const std::uint32_t> qubits) override {
    constexpr std::uint64_t at_once = on_gpu ? 1 << 20 : 1 << 13;
    const WideSite site(store_.terms(), std::get<0>(tables_.send<std::uint32_t>(qubits)).data(),
                        qubits.size());
    std::unordered_set<std::uint64_t> found{0};
    std::vector<std::uint64_t> patterns;
    for (std::uint64_t first = 0; first < extent(); first += at_once) {
      patterns.resize(std::min(at_once, extent() - first));
      exchanged_.receive(std::span(patterns), [&](const auto& view) {
        store_.run(view.size(), PatternKernel{site, first, view.size(), view.data()});
      });
      for (const std::uint64_t pattern : patterns) found.insert(pattern);
    }
    patterns.assign(found.begin(), found.end());
    std::sort(patterns.begin(), patterns.end());
    return patterns;
  }

  PauliTally apply(const WideStep& step, double cutoff) override {
    const std::uint64_t size_before = size();
    if (step.sources.empty() || size_before == 0) return {.steps = 1, .size = size_before};
    tidy();
    const auto arrays = tables_.lend(step.qubits, step.sources, step.blocks, step.images, step.weights);
    const WideSources sources{std::get<0>(arrays), std::get<1>(arrays), std::get<2>(arrays),
                              std::get<3>(arrays), std::get<4>(arrays), step.qubits.size(),
                              step.sources.size()};
    std::uint64_t most_images = 1;
    for (const WideStep::Block& block : step.blocks)
      most_images = std::max<std::uint64_t>(most_images, block.images);

    open_books(1);
    const Account account = account_for(0, cutoff, cutoff);
    const Listing listing = store_.listing();
    constexpr std::uint32_t any_pattern = 0xffff;
    store_.run(items_to_list(), ListKernel{store_.terms(), listing, account, {0, 0}, any_pattern});
    store_.run(size_before, FindSourceKernel{store_.terms(), listing.entries, account.record, sources});
    store_.run(size_before, GroupKernel<WideSources>{store_.terms(), listing, account.record, sources});
    auto* const spare = static_cast<double*>(static_cast<void*>(listing.slots));
    mix_in_slices(size_before, most_images, [&](std::uint64_t first, std::uint64_t count) {
      store_.run(count, WideMixKernel{store_.terms(), account, listing.entries, first, count, spare, sources},
                 static_cast<double>(most_images));
    });
    return tally_of(books_.records[0], 1, cutoff, size_before);
  }

  std::vector<std::uint64_t> count_ranks(std::uint64_t lowest, unsigned shift) override {
    std::vector<std::uint32_t> copies(CountRanksKernel::copies * rank_bins);
    exchanged_.receive(std::span(copies), [&](const auto& view) {
      if (on_gpu)
        transfer<Space::memory_space, Kokkos::HostSpace>(launcher_, view.data(), copies.data(),
                                                         std::span(copies).size_bytes());
      store_.run(extent(), CountRanksKernel{store_.terms(), extent(), lowest, shift, view.data()});
    });
    std::vector<std::uint64_t> bins(rank_bins);
    for (std::size_t index = 0; index < copies.size(); ++index) bins[index % rank_bins] += copies[index];
    return bins;
  }

  PauliTally drop_ranks_up_to(std::uint64_t highest) override {
    const auto largest =
        same_bits<double>(std::min(bits_above_rank(highest), same_bits<std::uint64_t>(DBL_MAX)));
    const std::uint64_t size_before = size();
    open_books(1);
    store_.run(extent(), DropKernel{store_.terms(), account_for(0, 0, largest), highest});
    read_books(1);
    return tally_of(books_.records[0], 0, largest, size_before);
  }

 private:
  /// Some steps, and where the kernels find them and their weights.
  struct Steps {
    std::span<const NarrowStep> on_host;
    const NarrowStep* on_space;
    const double* weights;
  };

  std::uint64_t extent() const { return books_.counts.extent; }
  std::uint64_t room() const { return store_.capacity() - extent(); }
  std::uint64_t row_words() const { return 1 + store_.terms().string_words; }

  /// For a GPU's workers, while the steps in its queue make the table grow.
  std::uint64_t likely_extent() const { return on_gpu ? 2 * extent() + 4096 : extent(); }

  std::uint64_t items_to_list() const { return on_gpu ? likely_extent() / 16 : WordPart<1>::count(extent()); }

  static std::size_t bytes_of_books(std::size_t records) { return sizeof(Counts) + records * sizeof(Record); }

  void open_books(std::size_t records) {
    books_.counts.halted = 0;
    std::fill_n(books_.records, records, Record());
    if (on_gpu)
      transfer<Space::memory_space, Kokkos::HostSpace>(launcher_, on_space_, &books_,
                                                       bytes_of_books(records));
  }

  void read_books(std::size_t records) {
    if (on_gpu)
      transfer<Kokkos::HostSpace, Space::memory_space>(launcher_, &books_, on_space_,
                                                       bytes_of_books(records));
  }

  /// A power of two, so that dividing by it is exact.
  static double unit_above(double largest) {
    return std::ldexp(1.0, std::ilogb(std::clamp(largest, 0x1p-400, 0x1p1000)) + 1);
  }

  Account account_for(std::size_t record, double cutoff, double largest_dropped) const {
    return {.counts = &on_space_->counts,
            .record = on_space_->records + record,
            .cutoff = cutoff,
            .inverse_unit = largest_dropped > 0 ? 1 / unit_above(largest_dropped) : 1};
  }

  static PauliTally tally_of(const Record& record, std::size_t steps, double largest_dropped,
                             std::uint64_t size_before) {
    PauliTally tally{.steps = steps,
                     .touched = record.listed + record.joined + record.sums[Record::Relabelled],
                     .size = size_before + record.sums[Record::Growth]};
    if (largest_dropped == 0) return tally;
    const double unit = unit_above(largest_dropped);
    const auto sum = [&](Record::Sum high) {
      const auto total =
          (static_cast<__uint128_t>(record.sums[high]) << Record::low_bits) + record.sums[high + 1];
      return static_cast<double>(total) / (std::uint64_t{1} << Record::fraction_bits);
    };
    tally.dropped = sum(Record::SizesHigh) * unit;
    tally.dropped_squares = std::min(sum(Record::SquaresHigh) * unit * unit, tally.dropped * tally.dropped);
    return tally;
  }

  /// Allocating is slow on a GPU, and its memory is not shared with other jobs, so it takes more at a time.
  void grow(std::uint64_t needed) {
    constexpr std::uint64_t first_gpu_capacity = 1 << 20;
    const std::uint64_t usual = std::max<std::uint64_t>(2 * store_.capacity(), 32);
    const std::uint64_t generous =
        std::min(std::max(3 * needed, first_gpu_capacity), store_.most_capacity() / 4);
    store_.grow(extent(), needed, on_gpu ? std::max(usual, generous) : usual);
  }

  /// The host can neither report nor stop while it waits for the queue, so that is kept to some 0.1 s.
  std::size_t steps_to_queue() const {
    constexpr std::uint64_t terms_times_steps = 1 << 30;
    return std::min<std::size_t>(queue_length_, 1 + terms_times_steps / (extent() + 1));
  }

  /// A queued step cannot ask for memory, so it needs room for the most that it can make.
  bool make_room_to_queue(std::uint64_t order) {
    const std::uint64_t needed = extent() * order;
    if (needed > store_.capacity() && needed <= store_.most_capacity() / 4) grow(needed);
    return needed <= store_.capacity();
  }

  void tidy() {
    const std::uint64_t gaps = extent() - size();
    const bool is_nearly_full = room() < extent() / 8;
    if (gaps > 8 + extent() / (is_nearly_full ? 16 : on_gpu ? 4 : 10)) fill_gaps();
  }

  void fill_gaps() {
    open_books(1);
    Entry* const entries = store_.listing().entries;
    Record* const record = on_space_->records;
    const std::uint64_t beyond = extent() - size();
    store_.run(size(), FindGapsKernel{store_.terms(), entries, &record->listed, 0, size(), true});
    store_.run(beyond, FindGapsKernel{store_.terms(), entries, &record->joined, size(), beyond, false});
    store_.run(on_gpu ? beyond : books_.records[0].listed,
               FillGapsKernel{store_.terms(), entries, &record->listed});
    books_.counts.extent = size();
    store_.forget_columns();
  }

  /// Takes the run of relabelling steps that begins at `first`, and returns its length.
  std::size_t relabel(const Steps& steps, std::size_t first, const Account& account) {
    std::size_t count = 1;
    while (first + count < steps.on_host.size() && count < RelabelKernel::longest_run &&
           steps.on_host[first + count].order == 1)
      ++count;
    store_.run(RelabelKernel::Part::count(likely_extent()),
               RelabelKernel{store_.terms(), account, steps.on_space + first, count, steps.weights},
               static_cast<double>(count));
    return count;
  }

  void branch(const Steps& steps, std::size_t index, Account account, bool queued) {
    const NarrowStep& step = steps.on_host[index];
    const bool joins_identity = (step.merging & 1) != 0;
    const Listing listing =
        store_.listing(joins_identity ? JoinKernel::slots_for_entry : Listing::usual_slots);
    if (queued) account.most_extent = store_.capacity() / step.order;
    store_.run(items_to_list(),
               ListKernel{store_.terms(), listing, account, {step.qubits[0], step.qubits[1]}, step.moved});
    if (!queued) read_books(1);
    const std::uint64_t listed = queued ? likely_extent() / 2 : books_.records[0].listed;
    if (listed == 0) return;

    const NarrowSources sources{{step.qubits[0], step.qubits[1]}, step.merging, step.blocks};
    if (step.merging != 0)
      store_.run(listed, GroupKernel<NarrowSources>{store_.terms(), listing, account.record, sources});
    if (joins_identity) {
      store_.run(JoinKernel::Part::count(likely_extent()),
                 JoinKernel{store_.terms(), listing, account.record, sources});
    }
    const auto mix = [&](std::uint64_t first, std::uint64_t count) {
      const auto run = [&](auto order) {
        store_.run(std::min(count, listed),
                   MixKernel<order()>{store_.terms(), account, listing.entries, first, count,
                                      steps.on_space + index, steps.weights});
      };
      if (step.order == 2) return run(std::integral_constant<unsigned, 2>());
      if (step.order == 3) return run(std::integral_constant<unsigned, 3>());
      if (step.order == 4) return run(std::integral_constant<unsigned, 4>());
      run(std::integral_constant<unsigned, 16>());
    };
    if (queued) return mix(0, UINT64_MAX);
    mix_in_slices(listed, step.order, mix);
  }

  /// Mixes as many entries at a time as there is sure to be room for. Most make far fewer terms than they
  /// might.
  template <class Mix>
  void mix_in_slices(std::uint64_t listed, std::uint64_t most_images, const Mix& mix) {
    const std::uint64_t most_new = most_images - 1;
    for (std::uint64_t first = 0; first < listed;) {
      const std::uint64_t least_room = std::min((listed - first) * most_new, most_new + extent() / 16);
      if (room() < least_room) grow(extent() + least_room);
      const std::uint64_t count = most_new == 0 ? listed : std::min(listed - first, room() / most_new);
      mix(first, count);
      read_books(1);
      first += count;
    }
  }

  Launcher<Space>& launcher_;
  Store store_;
  Tables<Space> tables_{launcher_, "psifos::pauli::steps"};
  Buffer<Space> exchanged_{launcher_, "psifos::pauli::rows"};
  Buffer<Space> books_buffer_{launcher_, "psifos::pauli::counts"};
  Books books_{};
  Books* on_space_;
  std::vector<PauliTally> tallies_;
  std::size_t queue_length_ = longest_queue;
};

}  // namespace
}  // namespace psifos::kernels::paulis

std::unique_ptr<psifos::kernels::PauliTable> psifos::kernels::make_table(Launcher<Space>& launcher,
                                                                         const PauliTableShape& shape) {
  return std::make_unique<paulis::SpaceTable>(launcher, shape);
}
