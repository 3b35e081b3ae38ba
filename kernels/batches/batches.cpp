#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "../tables.hpp"
#include "binding.hpp"
#include "load.hpp"
#include "row_kernel.hpp"

namespace psifos::kernels::batches {
namespace {

using Memory = Space::memory_space;

std::size_t blocks_for(std::size_t rows) {
  return (rows + lanes - 1) / lanes;
}

/// The arrays that kernels work in. They share one allocation, since a GPU's are slow.
struct WorkArrays {
  Value* states = nullptr;
  Value* coefficients = nullptr;
  Lane* partial_sums = nullptr;
  double* slopes = nullptr;
  double* shot_totals = nullptr;
  double* shot_running = nullptr;
  // A GPU's copies of what the host sends and receives.
  double* values = nullptr;
  double* weights = nullptr;
  Mask* origins = nullptr;
  double* expectations = nullptr;
  double* gradients = nullptr;
  double* marginals = nullptr;
};

template <bool Adjoint>
class SpaceBatch final : public BatchKernel {
 public:
  SpaceBatch(Launcher<Space>& launcher, const Code& code, const Room& room, int threads)
      : launcher_(launcher),
        code_(code),
        threads_(threads),
        part_bits_(code.bits - code.tile_bits),
        blocks_at_once_(blocks_for(room.states > 0 ? room.states : room.rows)),
        tables_(launcher, "psifos::batch::code"),
        inputs_(launcher, "psifos::batch::inputs"),
        outputs_(launcher, "psifos::batch::outputs"),
        work_(launcher, "psifos::batch::rows") {
    send_code();
    allocate(room);
  }

  void run(const Rows& rows, const Readings& readings, const Poll& poll) override {
    bind(rows, {}, 0, count_of(code_.passes.size()));
    point_at(rows, readings);
    kernel_.runner.from_zero = true;
    const auto blocks = static_cast<std::uint32_t>(blocks_for(rows.count));
    const std::size_t gradients = Adjoint ? (rows.weights.empty() ? code_.observables() : 1) : 0;
    const std::size_t turns = std::max<std::size_t>(gradients, 1);
    for (std::uint32_t turn = 0; turn < turns; ++turn) {
      const std::uint32_t observable = gradients == 0 ? none : turn;
      for (std::uint32_t first = 0; first < blocks; first += blocks_at_once_) {
        const Blocks some{first, std::min<std::uint32_t>(blocks_at_once_, blocks - first)};
        run_whole(some, turn == 0, observable, idle(poll));
        if (poll) poll(static_cast<double>(some.count) / static_cast<double>(blocks * turns));
      }
      if (observable != none) differentiate(rows.count, observable, gradients, readings);
    }
    collect(rows.count, readings);
  }

  void start(std::size_t rows) override {
    const auto blocks = static_cast<std::int64_t>(blocks_for(rows));
    launcher_.for_items(on_gpu ? work("psifos::batch::start", blocks << code_.bits, 1)
                               : work("psifos::batch::start", blocks, std::exp2(code_.bits) * lanes),
                        StartKernel{arrays_.states, code_.bits});
  }

  void advance(const Rows& rows, const Poll& poll) override {
    std::uint32_t first = none;
    std::uint32_t end = 0;
    for (const Script& script : rows.scripts) {
      if (script.first_pass >= script.end_pass) continue;
      first = std::min(first, script.first_pass);
      end = std::max(end, script.end_pass);
    }
    if (end == 0) return;
    std::vector<std::uint32_t> lists;
    std::vector<std::size_t> starts{0};
    for (std::uint32_t pass = first; pass < end; ++pass) {
      for (std::uint32_t row = 0; row < rows.count; ++row) {
        const auto block = static_cast<std::uint32_t>(row / lanes);
        const bool is_listed = lists.size() > starts.back() && lists.back() == block;
        if (!is_listed && rows.scripts[row].first_pass <= pass && pass < rows.scripts[row].end_pass)
          lists.push_back(block);
      }
      starts.push_back(lists.size());
    }
    const std::uint32_t* sent = bind(rows, lists, first, end);
    kernel_.runner.from_zero = false;
    for (std::uint32_t i = 0; i < end - first; ++i) {
      launch({0, count_of(starts[i + 1] - starts[i]), sent + starts[i]}, {first + i, first + i + 1},
             part_bits_, idle(poll));
    }
    launcher_.finish();
  }

  void probe(std::span<const Probe> probes, std::span<double> values) override {
    const int share_bits = on_gpu ? std::clamp(code_.bits - 4, 0, 10) : 0;
    const auto count = static_cast<std::int64_t>(probes.size());
    double* const shares =
        outputs_.reserve<double>(std::bit_ceil((probes.size() << share_bits) + count)).data();
    double* const joined = shares + (count << share_bits);
    const ProbeKernel kernel{std::get<0>(send(probes)), arrays_.states, shares, code_.bits, share_bits};
    launcher_.for_items(
        work("psifos::batch::probe", count << share_bits, 16 * std::exp2(code_.bits - share_bits)), kernel);
    launcher_.for_items(work("psifos::batch::join", count, std::exp2(share_bits)),
                        JoinSharesKernel{shares, joined, share_bits});
    receive(values, joined);
  }

  void read(const Rows& rows, const Readings& readings, const Poll& poll) override {
    point_at(rows, readings);
    launch({0, static_cast<std::uint32_t>(blocks_for(rows.count))}, {.reads = true}, part_bits_, poll);
    collect(rows.count, readings);
  }

  void draw(std::span<const std::uint32_t> rows, std::span<const double> uniforms,
            std::span<Mask> steps) override {
    const auto sent = send(rows, uniforms);
    outputs_.receive(steps, [&](const auto& found) {
      launcher_.for_items(work("psifos::batch::draw", static_cast<std::int64_t>(rows.size()), 8 * code_.bits),
                          DrawKernel{kernel_.shot_sums, std::get<0>(sent), std::get<1>(sent), found.data()});
    });
  }

 private:
  using Kernel = RowKernel<Adjoint>;

  void send_code() {
    const auto [passes, stages, offsets, steps, sources, factors, matrices, first_bands, bands, terms,
                first_uses, uses, shot_order, marginal_order] =
        tables_.lend(code_.passes, code_.stages, code_.group_offsets, code_.steps, code_.sources,
                     code_.factors, code_.matrices, code_.first_bands, code_.bands, code_.terms,
                     code_.first_uses, code_.uses, code_.shot_order, code_.marginal_order);
    kernel_.runner = {passes, stages, offsets, steps, sources, code_.bits, code_.tile_bits, true};
    kernel_.observables = {first_bands, bands, terms, count_of(code_.observables()), code_.tile_bits};
    kernel_.shot_sums = {code_.shot_order.empty() ? nullptr : shot_order, nullptr, nullptr, code_.bits};
    kernel_.marginals = {code_.marginal_order.empty() ? nullptr : marginal_order, nullptr, nullptr,
                         code_.bits};
    kernel_.coefficients_per_block = code_.coefficients;
    binder_.steps = steps;
    binder_.sources = sources;
    binder_.factors = factors;
    binder_.matrices = reinterpret_cast<const Number*>(matrices);
    binder_.num_steps = count_of(code_.steps.size());
    binder_.columns = code_.columns;
    gradient_.first_uses = first_uses;
    gradient_.uses = uses;
  }

  void allocate(const Room& room) {
    const bool has_spare = kernel_.crew_bits() < Kernel::team_bits;
    kernel_.spare_block = count_of(blocks_for(room.rows));
    const std::size_t blocks = kernel_.spare_block + (has_spare ? 1 : 0);
    const std::size_t states = room.states == 0 ? 0 : (has_spare ? blocks : blocks_at_once_);
    const int tile_piece_bits = std::max(kernel_.crew_bits() - warp_bits, 0);
    const std::size_t copied = on_gpu ? room.rows : 0;
    const auto lay_out = [&](const auto& place) {
      place(arrays_.states, Kernel::copies * states << code_.bits);
      place(arrays_.coefficients, blocks * code_.coefficients);
      place(arrays_.partial_sums, blocks * code_.slots << (part_bits_ + tile_piece_bits));
      place(arrays_.slopes, Adjoint ? room.rows * code_.factors.size() : 0);
      place(arrays_.shot_totals, room.rows * code_.runs_of(code_.shot_order));
      place(arrays_.shot_running, room.rows * code_.shot_order.size() << code_.bits);
      place(arrays_.values, copied * code_.columns);
      place(arrays_.weights, Adjoint ? copied * code_.observables() : 0);
      place(arrays_.origins, copied);
      place(arrays_.expectations, copied * code_.observables());
      place(arrays_.gradients, Adjoint ? copied * code_.observables() * code_.columns : 0);
      place(arrays_.marginals, copied * code_.runs_of(code_.marginal_order));
    };
    const auto padded = [](std::size_t bytes) { return bytes + (0 - bytes) % scratch_alignment; };
    std::size_t bytes = 0;
    lay_out([&](auto* array, std::size_t count) { bytes += padded(count * sizeof(*array)); });
    char* next = work_.reserve<char>(bytes).data();
    lay_out([&]<class T>(T*& array, std::size_t count) {
      array = count == 0 ? nullptr : reinterpret_cast<T*>(next);
      next += padded(count * sizeof(T));
    });
    kernel_.states = arrays_.states;
    kernel_.coefficients = arrays_.coefficients;
    kernel_.partial_sums = {arrays_.partial_sums, code_.slots, part_bits_ + tile_piece_bits, tile_piece_bits};
    kernel_.shot_sums.totals = arrays_.shot_totals;
    kernel_.shot_sums.running = arrays_.shot_running;
  }

  static std::uint32_t count_of(std::size_t size) { return static_cast<std::uint32_t>(size); }

  /// Lets a call be stopped, and reports no progress.
  static Poll idle(const Poll& poll) {
    return poll ? Poll([&poll](double) { poll(0); }) : nullptr;
  }

  Workload work(const char* label, std::int64_t items, double item_cost) const {
    return {label, items, item_cost, threads_};
  }

  /// Arrays as a kernel can read them, until the next call.
  template <class... T>
  std::tuple<const T*...> send(std::span<const T>... arrays) {
    if constexpr (on_gpu) {
      return std::apply([](const auto&... views) { return std::tuple(views.data()...); },
                        inputs_.send<T...>(arrays...));
    } else {
      return {arrays.data()...};
    }
  }

  template <class T>
  const T* send_to(T* copy, std::span<const T> array) {
    if (!on_gpu || array.empty()) return array.data();
    transfer<Memory, Kokkos::HostSpace>(launcher_, copy, array.data(), array.size_bytes());
    return copy;
  }

  void receive(std::span<double> array, const double* written) {
    if (!array.empty() && written != array.data())
      transfer<Kokkos::HostSpace, Memory>(launcher_, array.data(), written, array.size_bytes());
  }

  /// Binds the steps of some passes. It sends `lists` along with the scripts, and returns its copy.
  const std::uint32_t* bind(const Rows& rows, std::span<const std::uint32_t> lists, std::uint32_t first_pass,
                            std::uint32_t end_pass) {
    const std::uint32_t* sent = nullptr;
    binder_.scripts = nullptr;
    if (!rows.scripts.empty())
      std::tie(binder_.scripts, binder_.events, sent) = send(rows.scripts, rows.events, lists);
    binder_.values = send_to(arrays_.values, rows.values);
    binder_.rows = count_of(rows.count);
    const std::uint32_t steps = code_.steps_in(first_pass, end_pass);
    launcher_.for_items(work("psifos::batch::bind", blocks_for(rows.count) * steps, step_cost() * lanes),
                        BindKernel{binder_, arrays_.coefficients, code_.coefficients,
                                   code_.first_step_of(first_pass), steps});
    return sent;
  }

  double step_cost() const {
    return 200 * static_cast<double>(code_.factors.size() + 1) / static_cast<double>(code_.steps.size() + 1);
  }

  void point_at(const Rows& rows, const Readings& readings) {
    kernel_.rows = kernel_.observables.rows = count_of(rows.count);
    kernel_.observables.weights = rows.weights.empty() ? nullptr : send_to(arrays_.weights, rows.weights);
    kernel_.origins = send_to(arrays_.origins, rows.origins);
    kernel_.marginals.totals = on_gpu ? arrays_.marginals : readings.marginals.data();
  }

  void run_whole(const Blocks& blocks, bool reads, std::uint32_t observable, const Poll& poll) {
    const std::uint32_t passes = count_of(code_.passes.size());
    const std::uint32_t undone = observable == none ? 0 : passes;
    if (part_bits_ == 0) return launch(blocks, {0, passes, reads, observable, 0, undone}, 0, poll);
    const auto parts_of = [&](std::uint32_t pass) {
      return std::popcount(code_.passes[pass].touched) - code_.tile_bits;
    };
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      const bool ends = code_.reads_last_tiles && pass + 1 == passes;
      launch(blocks, {.first_pass = pass, .end_pass = pass + 1, .reads = ends, .reads_tile = ends},
             parts_of(pass), poll);
      if (ends) return;
    }
    launch(blocks, {.reads = reads, .imaged_observable = observable}, part_bits_, poll);
    for (std::uint32_t pass = undone; pass-- > 0;)
      launch(blocks, {.first_undone = pass, .end_undone = pass + 1}, parts_of(pass), poll);
  }

  void launch(const Blocks& blocks, const Agenda& agenda, int part_bits, const Poll& poll) {
    kernel_.blocks = blocks;
    kernel_.agenda = agenda;
    kernel_.part_bits = part_bits;
    const int crew_bits_in_team = Kernel::team_bits - kernel_.crew_bits();
    const std::int64_t crews = std::int64_t{blocks.count} << part_bits;
    const bool has_terms = agenda.reads || agenda.imaged_observable != none;
    const double steps =
        1.0 + code_.steps_in(agenda.first_pass, agenda.end_pass) +
        3.0 * code_.steps_in(agenda.first_undone, agenda.end_undone) +
        (has_terms ? static_cast<double>(8 * code_.bands.size() + code_.terms.size()) / 8 : 0);
    const std::size_t amplitudes = std::size_t{1} << (code_.tile_bits + crew_bits_in_team);
    launcher_.for_teams(
        work("psifos::batch::rows", (crews + (1 << crew_bits_in_team) - 1) >> crew_bits_in_team,
             8 * steps * static_cast<double>(amplitudes)),
        Kernel::copies * amplitudes * sizeof(Value), kernel_, poll);
  }

  void differentiate(std::size_t rows, std::uint32_t observable, std::size_t gradients,
                     const Readings& readings) {
    const std::uint32_t factors = count_of(code_.factors.size());
    launcher_.for_items(work("psifos::batch::slopes", rows * code_.steps.size(), step_cost()),
                        SlopeKernel{binder_, kernel_.partial_sums, arrays_.slopes, factors});
    gradient_.slopes = arrays_.slopes;
    gradient_.gradients =
        (on_gpu ? arrays_.gradients : readings.gradients.data()) + std::size_t{observable} * code_.columns;
    gradient_.row_stride = gradients * code_.columns;
    gradient_.columns = code_.columns;
    gradient_.num_factors = factors;
    launcher_.for_items(work("psifos::batch::gradients", rows * code_.columns, 8), gradient_);
  }

  void collect(std::size_t rows, const Readings& readings) {
    double* const expectations = on_gpu ? arrays_.expectations : readings.expectations.data();
    launcher_.for_items(
        work("psifos::batch::expectations", rows * code_.observables(), std::exp2(part_bits_ + 2)),
        ExpectationKernel{kernel_.partial_sums, expectations, count_of(code_.observables()), part_bits_});
    if (!code_.shot_order.empty()) {
      launcher_.for_items(work("psifos::batch::accumulate", rows, 4.0 * code_.runs_of(code_.shot_order)),
                          AccumulateKernel{kernel_.shot_sums});
    }
    launcher_.finish();
    if constexpr (on_gpu) {
      receive(readings.expectations, expectations);
      receive(readings.gradients, arrays_.gradients);
      receive(readings.marginals, arrays_.marginals);
    }
  }

  Launcher<Space>& launcher_;
  const Code& code_;
  int threads_;
  int part_bits_;
  std::size_t blocks_at_once_;
  Tables<Space> tables_;
  Tables<Space> inputs_;
  Buffer<Space> outputs_;
  Buffer<Space> work_;
  WorkArrays arrays_;
  Kernel kernel_{};
  Binder binder_{};
  GradientKernel gradient_{};
};

}  // namespace
}  // namespace psifos::kernels::batches

namespace psifos::kernels {

std::unique_ptr<BatchKernel> load_rows(Launcher<Space>& launcher, const batches::Code& code,
                                       const batches::Room& room, int threads) {
  if (code.adjoint) return std::make_unique<batches::SpaceBatch<true>>(launcher, code, room, threads);
  return std::make_unique<batches::SpaceBatch<false>>(launcher, code, room, threads);
}

}  // namespace psifos::kernels
