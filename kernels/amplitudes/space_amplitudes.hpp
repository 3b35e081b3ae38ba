#pragma once

#include <bit>
#include <stdexcept>
#include <vector>

#include "../buffer.hpp"
#include "../launcher.hpp"
#include "../tables.hpp"
#include "image_kernel.hpp"
#include "kernels/amplitudes.hpp"
#include "matrix_kernel.hpp"
#include "pauli_kernels.hpp"
#include "readout_kernels.hpp"
#include "swap_kernel.hpp"
#include "tile_kernel.hpp"

namespace psifos::kernels {

/// Amplitudes in one execution space: turns each call into the launch of a kernel.
template <class ExecSpace, class Real>
class SpaceAmplitudes final : public Amplitudes {
  template <class T>
  using View = SpaceView<ExecSpace, T>;

 public:
  /// Allocates, unless memory is `lent`.
  SpaceAmplitudes(Launcher<ExecSpace>& launcher, int bits, int threads, void* lent)
      : launcher_(launcher),
        threads_(threads),
        storage_(launcher, "psifos::dense::state"),
        tables_(launcher, "psifos::dense::tables"),
        inputs_(launcher, "psifos::dense::inputs"),
        outputs_(launcher, "psifos::dense::outputs"),
        partial_sums_(launcher, "psifos::dense::partial_sums") {
    if (lent != nullptr) {
      state_ = View<Real>(static_cast<Real*>(lent), count(bits + 1));
      if (!aligned() && !has_unaligned_kernels) throw std::logic_error("this module needs aligned memory");
    } else {
      const std::size_t reals = count(std::max(bits, Tile::geometry().min_tile_bits) + 1);
      state_ = storage_.template reserve<Real>(reals);
    }
  }

  Geometry geometry() const override { return Tile::geometry(); }

  void run_pass(const Pass& pass, const Poll& poll) override {
    if (pass.bits - Tile::LaneSet::bits - Tile::register_bits >
        8 * int{sizeof(typename Tile::Registers::Context)})
      throw std::logic_error("the state is too large for this module's tile kernel");
    if constexpr (is_gpu<ExecSpace>) {
      using Carried = CarriedProgram<Real>;
      if (aligned() && Carried::can_hold(pass)) {
        const auto [offsets, tables] = tables_.template send<std::uint64_t, Real>(pass.offsets, pass.tables);
        return launch_pass<true>(pass, offsets, tables, Carried::of(pass), poll);
      }
    }
    const auto [offsets, tables, stages, instructions, coefficients] =
        tables_.template send<std::uint64_t, Real, PassStage, Instruction, Real>(
            pass.offsets, pass.tables, pass.stages, pass.instructions, pass.coefficients);
    const SentProgram<ExecSpace, Real> program{stages, instructions, coefficients};
    if (aligned()) return launch_pass<true>(pass, offsets, tables, program, poll);
    launch_pass<!has_unaligned_kernels>(pass, offsets, tables, program, poll);
  }

  void apply_matrix(int bits, std::span<const int> targets, Subspace controls,
                    std::span<const std::complex<double>> matrix, const Poll& poll) override {
    const auto [entries] = tables_.template send<std::complex<Real>>(matrix);
    std::uint64_t skipped = controls.mask;
    std::vector<std::uint64_t> toggles;
    for (const int target : targets) skipped |= toggles.emplace_back(count(target));
    const int target_bits = static_cast<int>(targets.size());
    const int touched_bits = bits - std::popcount(controls.mask);
    const int chunk_bits = std::min(std::max(target_bits, 9), touched_bits);
    const MatrixKernel<ExecSpace, Real> kernel{state_,         entries,     Walk(toggles), skipped,
                                               controls.value, target_bits, chunk_bits};
    const std::size_t steps = memory_cost * (count(target_bits) + bits);
    launcher_.for_teams(
        workload("psifos::dense::matrix", count(touched_bits - chunk_bits), steps << chunk_bits),
        2 * sizeof(Real) << chunk_bits, kernel, poll);
  }

  void marginal(int bits, std::uint64_t kept, Subspace fixed, std::span<double> sums,
                const Poll& poll) override {
    using Kernel = MarginalKernel<ExecSpace, Real>;
    const std::uint64_t summed = (count(bits) - 1) & ~kept & ~fixed.mask;
    const std::uint64_t terms = count(std::popcount(summed));
    outputs_.receive(sums, [&](const View<double>& destination) {
      launcher_.for_items(workload("psifos::dense::marginal", sums.size() / Kernel::width,
                                   terms * Kernel::width * memory_cost),
                          Kernel{state_, destination, summed, terms, fixed}, poll);
    });
  }

  void search(std::span<const std::uint64_t> toggles, std::span<const SearchBlock> blocks,
              std::span<const double> thresholds, std::span<std::uint64_t> steps, const Poll& poll) override {
    const auto tables = tables_.template send<SearchBlock, double>(blocks, thresholds);
    const std::uint64_t length = count(toggles.size());
    outputs_.receive(steps, [&](const View<std::uint64_t>& destination) {
      const auto& [sent_blocks, sent_thresholds] = tables;
      const SearchKernel<ExecSpace, Real> kernel{state_,      sent_blocks,   sent_thresholds,
                                                 destination, Walk(toggles), length};
      launcher_.for_items(workload("psifos::dense::search", blocks.size(), length * memory_cost), kernel,
                          poll);
    });
  }

  void survey(const Survey& survey, std::span<double> sums, const Poll& poll) override {
    if (aligned()) return launch_survey<SurveyKernel<ExecSpace, Real>>(survey, sums, poll);
    launch_survey<SurveyKernel<ExecSpace, Real, !has_unaligned_kernels>>(survey, sums, poll);
  }

  void write_image(int bits, int half, std::span<const ImageTerm> terms, const Poll& poll) override {
    using Blocked = ImageKernel<ExecSpace, Real, is_gpu<ExecSpace> ? 0 : simd_bytes>;
    if (half >= Blocked::block_bits) return launch_image<Blocked>(bits, half, terms, poll);
    launch_image<ImageKernel<ExecSpace, Real, 0>>(bits, half, terms, poll);
  }

  void read(std::uint64_t base, std::span<const std::uint64_t> toggles,
            std::span<std::complex<double>> values) override {
    const std::uint64_t run = std::min<std::uint64_t>(values.size(), is_gpu<ExecSpace> ? 1 : 256);
    const std::span reals(reinterpret_cast<double*>(values.data()), 2 * values.size());
    outputs_.receive(reals, [&](const View<double>& destination) {
      const ReadKernel<ExecSpace, Real> kernel{state_, destination, Walk(toggles), base, run};
      launcher_.for_items(workload("psifos::dense::read", values.size() / run, run * memory_cost), kernel);
    });
  }

  void write(std::uint64_t first, std::span<const std::complex<double>> values) override {
    const std::span reals(reinterpret_cast<const double*>(values.data()), 2 * values.size());
    const CopyKernel<ExecSpace, double, Real> kernel{inputs_.send(reals),
                                                     View<Real>(state_.data() + 2 * first, reals.size())};
    launcher_.for_items(workload("psifos::dense::write", reals.size(), memory_cost / 2), kernel);
  }

  void copy_from(Amplitudes& other, int bits, const Poll& poll) override {
    const CopyKernel<ExecSpace, Real, Real> kernel{dynamic_cast<SpaceAmplitudes&>(other).state_, state_};
    launcher_.for_items(workload("psifos::dense::copy", count(bits + 1), memory_cost / 2), kernel, poll);
  }

  void swap_bits(std::span<const int> partners, std::complex<double> factor, const Poll& poll) override {
    using Kernel = SwapKernel<ExecSpace, Real>;
    const SwapTables tables(partners, Kernel::most_tile_bits);
    const auto [offsets, sources, pairs] = tables_.template send<std::uint64_t, std::uint32_t, std::uint64_t>(
        tables.offsets, tables.sources, tables.pairs);
    const std::size_t tile_size = tables.offsets.size();
    const Kernel kernel{state_,
                        offsets,
                        sources,
                        pairs,
                        tables.tile_mask,
                        static_cast<int>(tile_size),
                        static_cast<int>(tables.pairs.size()),
                        static_cast<Real>(factor.real()),
                        static_cast<Real>(factor.imag())};
    launcher_.for_teams(
        workload("psifos::dense::swap", count(partners.size()) / tile_size, tile_size * memory_cost),
        4 * sizeof(Real) * tile_size, kernel, poll);
    launcher_.finish();
  }

  std::byte* host_bytes() override { return is_gpu<ExecSpace> ? nullptr : byte_at(0); }

  void read_bytes(std::uint64_t first, std::span<std::byte> bytes) override {
    transfer<Kokkos::HostSpace, Memory>(launcher_, bytes.data(), byte_at(first), bytes.size());
  }

  void write_bytes(std::uint64_t first, std::span<const std::byte> bytes) override {
    transfer<Memory, Kokkos::HostSpace>(launcher_, byte_at(first), bytes.data(), bytes.size());
  }

 private:
  using Memory = typename ExecSpace::memory_space;
  using Tile = TileKernel<ExecSpace, Real>;

  /// Moving an amplitude through memory takes about as long as this many instructions on it.
  static constexpr std::size_t memory_cost = 16;

  static std::uint64_t count(std::size_t bits) { return std::uint64_t{1} << bits; }

  std::byte* byte_at(std::uint64_t offset) const {
    return reinterpret_cast<std::byte*>(state_.data()) + offset;
  }

  /// Whether the usual kernels can load the amplitudes.
  bool aligned() const {
    return simd_bytes != 0 ||
           reinterpret_cast<std::uintptr_t>(state_.data()) % sizeof(typename Tile::Value) == 0;
  }

  template <bool Aligned, class Program>
  void launch_pass(const Pass& pass, const View<const std::uint64_t>& offsets, const View<const Real>& tables,
                   const Program& program, const Poll& poll) {
    const int tile_bits = std::popcount(pass.tile_mask);
    const TileKernel<ExecSpace, Real, Aligned, Program> kernel{
        state_,
        offsets,
        tables,
        pass.tile_mask,
        std::uint64_t{1} << pass.bits_before,
        static_cast<int>(pass.stages.size()),
        tile_bits - Tile::LaneSet::bits - Tile::register_bits,
        pass.bits_before < pass.bits,
        program};
    const std::size_t steps = pass.instructions.size() + pass.stages.size() + memory_cost;
    launcher_.for_teams(workload("psifos::dense::tile", count(pass.bits - tile_bits), steps << tile_bits),
                        2 * sizeof(Real) << tile_bits, kernel, poll);
  }

  template <class Kernel>
  void launch_image(int bits, int half, std::span<const ImageTerm> terms, const Poll& poll) {
    const Kernel kernel{state_, inputs_.send(terms), static_cast<std::int64_t>(terms.size()), count(half)};
    launcher_.for_items(workload("psifos::dense::image", count(bits - 1 - Kernel::block_bits),
                                 (memory_cost + 4 * terms.size()) << Kernel::block_bits),
                        kernel, poll);
  }

  template <class Kernel>
  void launch_survey(const Survey& survey, std::span<double> sums, const Poll& poll) {
    constexpr int lanes = Kernel::LaneSet::width;
    const auto tile_bits = static_cast<int>(survey.basis.size());
    const Walk walk(std::span(survey.basis).subspan(Kernel::LaneSet::bits));
    std::vector<std::uint64_t> offsets(count(tile_bits) / lanes);
    for (std::size_t v = 1; v < offsets.size(); ++v) offsets[v] = offsets[v - 1] ^ walk.carry(v);
    std::uint64_t pivots = 0;
    for (const std::uint64_t vector : survey.basis) pivots |= count(lowest_bit(vector));
    const auto [batches, sent_offsets] =
        tables_.template send<SurveyBatch, std::uint64_t>(survey.batches, offsets);

    // The number of runs follows from the state's size alone, and so does the order of every sum.
    const std::uint64_t tiles = count(survey.bits - tile_bits);
    const std::uint64_t runs = std::min<std::uint64_t>(tiles, is_gpu<ExecSpace> ? 512 : 256);
    std::vector<double> folded(sums.size() * Kernel::sums_per_string);
    const View<double> partial_sums = partial_sums_.template reserve<double>(runs * folded.size());
    const Kernel kernel{state_,
                        batches,
                        sent_offsets,
                        partial_sums,
                        pivots,
                        static_cast<std::int64_t>(tiles / runs),
                        static_cast<int>(offsets.size()),
                        static_cast<int>(survey.batches.size())};
    launcher_.for_teams(
        workload("psifos::dense::survey", runs, count(survey.bits) / runs * (memory_cost + sums.size())),
        2 * sizeof(Real) << tile_bits, kernel, poll);
    outputs_.receive(std::span(folded), [&](const View<double>& destination) {
      launcher_.for_items(
          workload("psifos::dense::fold", folded.size(), runs),
          FoldKernel<ExecSpace>{partial_sums, destination, static_cast<std::int64_t>(folded.size()),
                                static_cast<std::int64_t>(runs)});
    });
    for (std::size_t string = 0; string < sums.size(); ++string) {
      const std::uint32_t lane_signs =
          survey.batches[string / SurveyBatch::size].tile_signs[string % SurveyBatch::size] % lanes;
      sums[string] = 0;
      for (int i = 0; i < Kernel::sums_per_string; ++i) {
        sums[string] += sign_of<double>(i & lane_signs) * folded[string * Kernel::sums_per_string + i];
      }
    }
  }

  Workload workload(const char* label, std::uint64_t items, std::uint64_t item_cost) const {
    return {label, static_cast<std::int64_t>(items), static_cast<double>(item_cost), threads_};
  }

  Launcher<ExecSpace>& launcher_;
  int threads_;
  Buffer<ExecSpace> storage_;
  Tables<ExecSpace> tables_;
  Buffer<ExecSpace> inputs_;
  Buffer<ExecSpace> outputs_;
  Buffer<ExecSpace> partial_sums_;
  View<Real> state_;
};

}  // namespace psifos::kernels
