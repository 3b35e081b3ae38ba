#pragma once

#include "active_shots.hpp"
#include "block_kernel.hpp"
#include "fault_noise.hpp"
#include "reversed_t_gates.hpp"
#ifndef __CUDACC__
#include "simd_active_vector.hpp"
#endif

namespace psifos::kernels {

/// The work of a block: how many shots wait, a WaitingShot for each, and then the active vectors.
constexpr std::size_t waiting_bytes(std::uint32_t block_bits) {
  return (sizeof(WaitingShot) * ((std::size_t{1} << block_bits) + 1) / scratch_alignment + 1) *
         scratch_alignment;
}

constexpr int fault_lanes = simd_bytes == 0 ? 1 : simd_bytes / sizeof(double);

/// Draws a block of shots of a FaultProgram. Noise and coins come first. Tables then finish the shots that
/// they can, and the rest wait for a pass of their own, so that the threads and lanes that take them are all
/// in use.
template <class ExecSpace, int Words>
struct FaultFiller {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  static constexpr int team_size = 128;
  static constexpr int fixed_words = Words;
  using Bounds = Kokkos::LaunchBounds<team_size, 6>;
  using Columns = FaultColumns<ExecSpace, Words>;

  Columns columns;
  FaultNoise noise;
  ReversedTGates t_gates;
  const std::uint64_t* start;
  const ActiveStep* steps;
  const AngleTerm* terms;
  const SignClass* classes;
  const std::uint64_t* class_signs;
  const OutcomePath* paths;
  const AliasSlot* path_slots;
  const std::uint64_t* settled;
  std::uint64_t row_words;
  std::uint64_t first_sign_word;
  std::uint64_t sign_words;
  std::uint64_t vectors_at;  ///< In the work.
  std::uint32_t vectors;     ///< How many of a GPU's threads have one.
  std::uint32_t num_steps;
  std::uint32_t num_classes;
  std::uint32_t coin_bits;
  std::uint32_t coin_groups;
  std::uint32_t first_coin_column;
  bool in_lanes;
  bool even_odds;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, const ShotBlock& block) const {
    auto* const count = static_cast<std::uint32_t*>(block.work);
    if (team.team_rank() == 0) *count = 0;
    begin_rows(team, block.rows);
    team.team_barrier();
    noise.strike(team, block.random.branch(Noise), columns, block.rows, words());
    if (coin_groups == 0 && num_steps == 0 && t_gates.axis_words == 0) return;
    team.team_barrier();
    if (coin_groups != 0) toss_coins(team, block);
    if (num_steps == 0 && t_gates.axis_words == 0) return;

    const Postselection postselection = postselection_of(block);
    WaitingShot* const waiting = static_cast<WaitingShot*>(block.work) + 1;
    sort_out(team, block, postselection, waiting, *count);
    team.team_barrier();
    if (t_gates.axis_words != 0) {
      const DrawStream random = block.random.branch(Outcomes);
      for (std::uint32_t i = team.team_rank(); i < *count; i += team.team_size()) {
        std::uint64_t* const row = block.rows + waiting[i].shot * words();
        t_gates.finish(columns, row, row + first_sign_word, sign_words, random.bits(waiting[i].shot));
      }
    } else if (static_cast<std::uint32_t>(team.team_rank()) < vectors) {
      void* const memory = static_cast<char*>(block.work) + vectors_at;
#ifndef __CUDACC__
      using Shared = SimdActiveVector<fault_lanes>;
      if (!in_lanes)
        return simulate<1>(Shared(static_cast<Shared::Amplitude*>(memory)), 0, block, postselection, waiting,
                           *count);
#endif
      // The vectors of a GPU's threads are interleaved, so that a warp reads whole cache lines.
      using Vector = ActiveVector<LanesOfDouble<fault_lanes>::type>;
      const Vector vector(static_cast<Vector::Amplitude*>(memory) + team.team_rank(), gpu ? vectors : 1);
      simulate<fault_lanes>(vector, team.team_rank(), block, postselection, waiting, *count);
    }
  }

 private:
  enum Stream : std::uint8_t { Noise, Coins, Paths, Outcomes };

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t words() const {
    return Words != 0 ? Words : row_words;
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void begin_rows(const Team& team, std::uint64_t* __restrict rows) const {
    const std::uint64_t* __restrict const first = start;
    const std::uint64_t each = words();
    const std::uint64_t all = each << noise.block_bits;
    if constexpr (gpu) {
      std::uint64_t word = team.team_rank() % each;
      const std::uint64_t step = team.team_size() % each;
      for (std::uint64_t at = team.team_rank(); at < all; at += team.team_size()) {
        rows[at] = first[word];
        word += word + step < each ? step : step - each;
      }
    } else if constexpr (Words != 0) {
      for (std::uint64_t at = 0; at < all; at += Words) {
        for (int word = 0; word < Words; ++word) rows[at + word] = first[word];
      }
    } else {
      std::memcpy(rows, first, 8 * each);
      for (std::uint64_t done = each; done < all; done *= 2) std::memcpy(rows + done, rows, 8 * done);
    }
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void toss_coins(const Team& team, const ShotBlock& block) const {
    const DrawStream random = block.random.branch(Coins);
    const std::uint32_t groups_in_draw = 64 / coin_bits;
    const std::uint64_t draws = (coin_groups + groups_in_draw - 1) / groups_in_draw;
    const std::uint32_t results = 1U << coin_bits;
    for (std::uint32_t shot = block.begin + team.team_rank(); shot < block.end; shot += team.team_size()) {
      std::uint64_t* const row = block.rows + shot * words();
      for (std::uint32_t draw = 0, group = 0; draw < draws; ++draw) {
        std::uint64_t bits = random.bits(shot * draws + draw);
        for (std::uint32_t i = 0; i < groups_in_draw && group < coin_groups; ++i, ++group, bits >>= coin_bits)
          columns.apply(row, first_coin_column + group * results + (bits & (results - 1)));
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Postselection postselection_of(const ShotBlock& block) const {
    std::uint64_t any = 0;
    for (std::uint64_t word = 0; word < first_sign_word; ++word) any |= block.postselected[word];
    return {settled, block.flips, block.postselected, any != 0 ? first_sign_word : 0};
  }

  /// Lists the shots that are neither discarded nor finished by a table.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void sort_out(const Team& team, const ShotBlock& block,
                                            const Postselection& postselection, WaitingShot* waiting,
                                            std::uint32_t& count) const {
    const DrawStream random = block.random.branch(Paths);
    std::uint32_t own_count = 0;
    for (std::uint32_t shot = block.begin + team.team_rank(); shot < block.end; shot += team.team_size()) {
      std::uint64_t* const row = block.rows + shot * words();
      WaitingShot entry{shot, no_path};
      bool waits = !postselection.discards(row, 0);
      if (t_gates.axis_words != 0) {
        std::uint64_t signs = 0;
        for (std::uint64_t word = 0; word < sign_words; ++word) signs |= row[first_sign_word + word];
        waits &= signs != 0;
      } else if (waits && num_classes != 0) {
        waits = follow_path(row, random.bits(shot), postselection, entry.path);
      }
      if constexpr (gpu) {
        if (waits) waiting[Kokkos::atomic_fetch_add(&count, 1U)] = entry;
      } else {
        waiting[own_count] = entry;
        own_count += waits ? 1 : 0;
      }
    }
    if constexpr (!gpu) count = own_count;
  }

  /// Draws a path if the row's signs have a class. Returns whether the shot must still be simulated.
  KOKKOS_FORCEINLINE_FUNCTION bool follow_path(std::uint64_t* row, std::uint64_t bits,
                                               const Postselection& postselection,
                                               std::uint32_t& path) const {
    const std::uint64_t* const signs = row + first_sign_word;
    for (std::uint64_t slot = hash_of_signs(signs, sign_words);; ++slot) {
      slot &= num_classes - 1;
      const SignClass found = classes[slot];
      if (found.paths == 0) return true;
      std::uint64_t difference = 0;
      for (std::uint64_t word = 0; word < sign_words; ++word)
        difference |= signs[word] ^ class_signs[slot * sign_words + word];
      if (difference != 0) continue;
      path = found.first_path + draw_alias(path_slots + found.first_path, found.paths, bits);
      const OutcomePath drawn = paths[path];
      columns.apply(row, drawn.column);
      if (drawn.length == OutcomePath::complete || postselection.discards(row, drawn.length)) return false;
      // The simulation goes through the same outcomes again.
      columns.apply(row, drawn.column);
      return true;
    }
  }

  template <int Lanes, class Vector>
  PSIFOS_APART_FUNCTION void simulate(const Vector vector, std::uint32_t rank, const ShotBlock& block,
                                      const Postselection& postselection, const WaitingShot* waiting,
                                      std::uint32_t count) const {
    using Shots = ActiveShots<Columns, Lanes>;
    const DrawStream random = block.random.branch(Outcomes);
    for (std::uint32_t first = rank * Lanes; first < count; first += vectors * Lanes) {
      Shots shots{columns, postselection, even_odds};
      for (std::uint32_t lane = 0; lane < Lanes; ++lane) {
        const bool wanted = first + lane < count;
        const WaitingShot entry = waiting[wanted ? first + lane : first];
        shots.lanes[lane] = {block.rows + entry.shot * words(), random.branch(entry.shot),
                             entry.path == no_path ? OutcomePath() : paths[entry.path], wanted};
      }
      vector.run(steps, steps + num_steps, terms, shots);
    }
  }
};

}  // namespace psifos::kernels
