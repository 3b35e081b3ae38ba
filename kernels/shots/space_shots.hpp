#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "../tables.hpp"
#include "block_kernel.hpp"
#include "kernels/shots.hpp"
#include "squeeze_kernel.hpp"

namespace psifos::kernels {

/// What a sampler may use of its space.
struct ShotResources {
  Launcher<Space>& launcher;
  int threads;
  std::uint64_t memory_limit;  ///< It holds fewer teams' blocks if it must, but always one.
};

/// Launches a BlockKernel over ranges of shots, and brings the results to the host.
template <class ExecSpace, class Filler>
class SpaceShots final : public ShotKernel {
 public:
  /// `make_filler` is given the Tables to which it sends what the filler reads.
  template <class MakeFiller>
  SpaceShots(const ShotResources& resources, const BlockShape& shape, const MakeFiller& make_filler)
      : launcher_(resources.launcher),
        tables_(launcher_, "psifos::shots::tables"),
        masks_(launcher_, "psifos::shots::masks"),
        workspace_(launcher_, "psifos::shots::blocks"),
        results_(launcher_, "psifos::shots::results"),
        stages_(launcher_, "psifos::shots::stages"),
        kernel_{make_filler(tables_), shape} {
    kernel_.rows_bytes = padded(shape.shots * shape.row_words * sizeof(std::uint64_t));
    kernel_.team_bytes = kernel_.rows_bytes + padded(shape.work_bytes);
    most_teams_ = gpu ? launcher_.space().concurrency() / Filler::team_size : resources.threads;
    if (in_scratch()) {
      most_teams_ *= teams_in_turn;
    } else {
      const std::uint64_t fitting = resources.memory_limit / 2 / kernel_.team_bytes;
      most_teams_ = static_cast<std::int64_t>(std::clamp<std::uint64_t>(fitting, 1, most_teams_));
    }
  }

  void draw(const ShotRange& shots, const PackedRows& rows, const Poll& poll) override {
    if (shots.count == 0 || rows.row_bytes == 0) return;
    Kernel kernel = kernel_for(shots, rows.bits, rows.bits);
    kernel.packed_row_bytes = rows.row_bytes;
    if constexpr (gpu) {
      if (rows.expand && shots.count * rows.row_bytes >= least_staged_bytes)
        return draw_staged(kernel, shots, rows, poll);
    }
    auto* const host = reinterpret_cast<unsigned char*>(rows.data);
    const std::uint64_t most_shots = gpu ? most_packed_bytes / rows.row_bytes : UINT64_MAX;
    in_launches(kernel, shots, most_shots, poll, [&] {
      const std::span<unsigned char> part(host + (kernel.first - shots.first) * rows.row_bytes,
                                          (kernel.end - kernel.first) * rows.row_bytes);
      results_.receive(part, [&](const auto& view) {
        kernel.packed = view.data();
        launch(kernel, "psifos::shots::draw");
      });
    });
  }

  ShotTally tally(const ShotRange& shots, std::uint64_t first_observable, const Poll& poll) override {
    const std::uint64_t width = kernel_.shape.width;
    ShotTally tally{0, 0, std::vector<std::uint64_t>(width)};
    if (shots.count == 0) return tally;
    Kernel kernel = kernel_for(shots, width, first_observable);
    kernel.counts_in_set = padded((Kernel::FirstBit + width) * sizeof(std::uint64_t)) / sizeof(std::uint64_t);
    kernel.count_sets = teams_for(shots.first, shots.first + shots.count);
    if (gpu) {
      const auto fitting = static_cast<std::int64_t>(most_shared_counts / kernel.counts_in_set);
      kernel.count_sets = std::clamp<std::int64_t>(fitting, 1, kernel.count_sets);
    }
    std::vector<std::uint64_t> counts(kernel.count_sets * kernel.counts_in_set);
    results_.receive(std::span(counts), [&](const auto& view) {
      if (gpu) transfer<Memory, Kokkos::HostSpace>(launcher_, view.data(), counts.data(), counts.size() * 8);
      kernel.counts = view.data();
      in_launches(kernel, shots, UINT64_MAX, poll, [&] { launch(kernel, "psifos::shots::tally"); });
    });
    for (std::size_t set = 0; set < counts.size(); set += kernel.counts_in_set) {
      tally.discards += counts[set + Kernel::Discards];
      tally.errors += counts[set + Kernel::Errors];
      for (std::uint64_t bit = 0; bit < width; ++bit) tally.ones[bit] += counts[set + Kernel::FirstBit + bit];
    }
    return tally;
  }

 private:
  using Kernel = BlockKernel<ExecSpace, Filler>;
  using Memory = typename ExecSpace::memory_space;

  static constexpr bool gpu = is_gpu<ExecSpace>;
  /// Many short teams fill a GPU to the end of a launch.
  static constexpr std::int64_t teams_in_turn = 8;
  static constexpr std::uint64_t most_packed_bytes = std::uint64_t{64} << 20;
  static constexpr std::uint64_t least_staged_bytes = std::uint64_t{8} << 20;
  static constexpr std::uint64_t most_shared_counts = 1 << 16;

  static std::size_t padded(std::size_t bytes) {
    return (bytes + scratch_alignment - 1) / scratch_alignment * scratch_alignment;
  }

  bool in_scratch() const {
    return gpu && kernel_.team_bytes <= scratch_for_each(launcher_.space(), Filler::Bounds::minBperSM);
  }

  std::int64_t teams_for(std::uint64_t first, std::uint64_t end) const {
    const std::uint64_t blocks = (end - 1) / kernel_.shape.shots + 1 - first / kernel_.shape.shots;
    return static_cast<std::int64_t>(std::min<std::uint64_t>(blocks, most_teams_));
  }

  Kernel kernel_for(const ShotRange& shots, std::uint64_t reported, std::uint64_t first_observable) {
    const std::uint64_t words = kernel_.shape.row_words;
    host_masks_.assign(4 * words, 0);
    std::copy(shots.flips.begin(), shots.flips.end(), host_masks_.begin());
    std::copy(shots.postselected.begin(), shots.postselected.end(), host_masks_.begin() + words);
    const auto below = [](std::uint64_t bit, std::uint64_t word) {
      return bit / 64 > word ? UINT64_MAX : bit / 64 < word ? 0 : (std::uint64_t{1} << (bit % 64)) - 1;
    };
    for (std::uint64_t word = 0; word < words; ++word) {
      host_masks_[2 * words + word] = below(reported, word);
      host_masks_[3 * words + word] = ~below(first_observable, word);
    }
    Kernel kernel = kernel_;
    kernel.masks = masks_.send(std::span<const std::uint64_t>(host_masks_)).data();
    kernel.random = {shots.key};
    return kernel;
  }

  /// The link to the host is slower than the drawing, so the rows cross it squeezed. The host expands one
  /// stage of them while the GPU fills the next.
  void draw_staged(Kernel kernel, const ShotRange& shots, const PackedRows& rows, const Poll& poll) {
    const std::uint64_t stage_bytes =
        std::clamp(std::bit_floor(shots.count * rows.row_bytes / 8), least_staged_bytes, most_packed_bytes);
    const std::uint64_t most_shots =
        std::max<std::uint64_t>(stage_bytes / rows.row_bytes, kernel.shape.shots);
    const std::uint64_t room = most_shots * rows.row_bytes / SqueezedLines::bytes + 2;
    auto* const drawn = results_.template reserve<unsigned char>(room * SqueezedLines::bytes).data();
    SqueezedLines* filling = stages_.template reserve<SqueezedLines>(2 * room).data();
    SqueezedLines* arrived = filling + room;
    std::span<std::byte> awaited;
    in_launches(kernel, shots, most_shots, poll, [&] {
      const std::span part(rows.data + (kernel.first - shots.first) * rows.row_bytes,
                           (kernel.end - kernel.first) * rows.row_bytes);
      kernel.packed = drawn + SqueezedLines::lead_of(part.data());
      launch(kernel, "psifos::shots::draw");
      const Workload work{"psifos::shots::squeeze", static_cast<std::int64_t>(SqueezedLines::count_for(part)),
                          1, 1};
      launcher_.for_teams(work, sizeof(SqueezedLines),
                          SqueezeKernel{reinterpret_cast<const SqueezeKernel::Piece*>(drawn), filling},
                          nullptr);
      if (!awaited.empty()) rows.expand(awaited, arrived);
      awaited = part;
      std::swap(filling, arrived);
    });
    rows.expand(awaited, arrived);
  }

  /// Sets the kernel's range for each call of `launch_range`. One lasts some tens of milliseconds.
  template <class LaunchRange>
  void in_launches(Kernel& kernel, const ShotRange& shots, std::uint64_t most_shots, const Poll& poll,
                   const LaunchRange& launch_range) {
    const BlockShape& shape = kernel.shape;
    const auto teams = static_cast<double>(most_teams_);
    const double nanoseconds = gpu ? 3e10 : 3e7 * teams;
    const auto by_time = static_cast<std::uint64_t>(std::max(nanoseconds / (shape.nanoseconds + 10), teams));
    const std::uint64_t blocks = std::clamp<std::uint64_t>(most_shots / shape.shots, 1, by_time);
    const std::uint64_t end = shots.first + shots.count;
    for (kernel.first = shots.first; kernel.first < end; kernel.first = kernel.end) {
      kernel.end = std::min(end, (kernel.first / shape.shots + blocks) * shape.shots);
      launch_range();
      launcher_.finish();
      if (poll) poll(static_cast<double>(kernel.end - kernel.first) / static_cast<double>(shots.count));
    }
  }

  void launch(Kernel kernel, const char* label) {
    kernel.teams = teams_for(kernel.first, kernel.end);
    if (!in_scratch())
      kernel.workspace = workspace_.template reserve<char>(kernel.teams * kernel.team_bytes).data();
    alignas(scratch_alignment) std::int64_t claimed = 0;
    kernel.claimed = &claimed;
    const double cost = kernel.shape.nanoseconds * static_cast<double>(kernel.end - kernel.first) /
                        kernel.shape.shots / static_cast<double>(kernel.teams);
    // A GPU's teams must all be in one launch.
    const Workload work{label, kernel.teams, gpu ? 1 : cost + 1, static_cast<int>(kernel.teams)};
    launcher_.for_teams(work, in_scratch() ? kernel.team_bytes : 0, kernel, nullptr);
  }

  Launcher<ExecSpace>& launcher_;
  Tables<ExecSpace> tables_;
  Buffer<ExecSpace> masks_;
  Buffer<ExecSpace> workspace_;
  Buffer<ExecSpace> results_;
  Buffer<ExecSpace, PageLockedMemory> stages_;
  std::vector<std::uint64_t> host_masks_;
  Kernel kernel_;
  std::int64_t most_teams_ = 1;
};

}  // namespace psifos::kernels
