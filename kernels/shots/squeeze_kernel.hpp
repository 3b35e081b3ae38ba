#pragma once

#include "../portability.hpp"
#include "kernels/shots/squeezed_bytes.hpp"

namespace psifos::kernels {

/// On a GPU, a team makes one SqueezedLines in its scratch, and writes what is used of that to the host's
/// memory.
struct SqueezeKernel {
  static constexpr int team_size = SqueezedLines::lines;
  using Bounds = Kokkos::LaunchBounds<team_size, 4>;

  struct alignas(16) Piece {
    std::uint32_t words[4];
  };

  const Piece* source;
  SqueezedLines* squeezed;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t number, void* scratch) const {
    constexpr int pieces = SqueezedLines::line_bytes / sizeof(Piece);
    assume_fast_scratch(scratch);
    auto& own = *static_cast<SqueezedLines*>(scratch);
    Piece line[pieces];
    for (int i = 0; i < pieces; ++i) line[i] = source[(number * team_size + team.team_rank()) * pieces + i];
    const auto byte = [&](int at) {
      return static_cast<unsigned char>(line[at / 16].words[at / 4 % 4] >> (at % 4 * 8));
    };

    std::uint64_t mask = 0;
    int count = 0;
    PSIFOS_UNROLL
    for (int at = 0; at < 64; ++at) {
      mask |= std::uint64_t{byte(at) != 0} << at;
      count += byte(at) != 0 ? 1 : 0;
    }
    own.masks[team.team_rank()] = mask;
    int next = team.team_scan(count);
    PSIFOS_UNROLL
    for (int at = 0; at < 64; ++at) {
      if (byte(at) != 0) own.values[next++] = byte(at);
    }
    team.team_broadcast(next, team_size - 1);
    team.team_barrier();

    // Whole lines spare the host from reading what they replace.
    const int used = (sizeof(own.masks) + next + 63) / 64 * pieces;
    for (int i = team.team_rank(); i < used; i += team_size)
      reinterpret_cast<Piece*>(squeezed + number)[i] = static_cast<const Piece*>(scratch)[i];
  }
};

}  // namespace psifos::kernels
