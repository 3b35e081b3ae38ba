#pragma once

// Contractions that gather their operands as they go, so that no rearranged copy passes through memory.

#include "../amplitudes/lanes.hpp"
#include "offsets.hpp"

namespace psifos::kernels {

/// Where the tables of some indices are, for each operand.
template <class Table>
struct ForOperands {
  Table left;
  Table right;
};

/// A contraction cut into blocks. A block has a *run*, the result's lowest indices, and perhaps some
/// *columns*, which lie on the right operand alone. It takes the sum in *chunks*.
template <class Real>
struct Blocks {
  static constexpr int most_chunk_bits = 6;

  const Packed<Real>* left;
  const Packed<Real>* right;
  Packed<Real>* result;
  int run_bits;
  int columns;
  int chunk_size;
  bool run_starts_whole;  ///< A vector's worth of it lies side by side in the left operand.
  std::int64_t chunks;
  std::int64_t rows;
  std::int64_t row_size;

  ForOperands<std::int64_t> of_row;
  ForOperands<std::int64_t> in_run;
  ForOperands<std::int64_t> in_chunk;
  std::int64_t column_in_right;
  std::int64_t column_in_result;
  ForOperands<Spread> of_chunk;
  ForOperands<Spread> of_block;
  Spread block_in_result;
  std::int64_t* tables = nullptr;

  struct Block {
    const Packed<Real>* left;
    const Packed<Real>* right;
    Packed<Real>* result;
  };

  /// The rows of one block follow each other, since they often read the same entries.
  KOKKOS_FORCEINLINE_FUNCTION Block block(std::int64_t item) const {
    const std::int64_t number = rows == 1 ? item : item / rows;
    const std::int64_t row = item - number * rows;
    return {left + tables[of_row.left + row] + of_block.left(tables, number),
            right + tables[of_row.right + row] + of_block.right(tables, number),
            result + row * row_size + block_in_result(tables, number)};
  }
};

/// Sums each entry on its own, so it takes any shape. A GPU has an item for each, and the host for each
/// block.
template <class ExecSpace, class Real>
struct EntrySumKernel : Blocks<Real> {
  static constexpr int most_entries = is_gpu<ExecSpace> ? 1 : 256;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t* const words = this->tables;
    const auto block = this->block(is_gpu<ExecSpace> ? item >> this->run_bits : item);
    const int first = is_gpu<ExecSpace> ? static_cast<int>(item & ((1 << this->run_bits) - 1)) : 0;
    const int count = is_gpu<ExecSpace> ? 1 : 1 << this->run_bits;
    const std::int64_t* const in_left = words + this->in_run.left + first;
    const std::int64_t* const in_right = words + this->in_run.right + first;
    Packed<Real> sums[most_entries];
    for (int entry = 0; entry < count; ++entry) sums[entry] = {0, 0};
    for (std::int64_t chunk = 0; chunk < this->chunks; ++chunk) {
      const Packed<Real>* const left_chunk = block.left + this->of_chunk.left(words, chunk);
      const Packed<Real>* const right_chunk = block.right + this->of_chunk.right(words, chunk);
      for (int term = 0; term < this->chunk_size; ++term) {
        const Packed<Real>* const lefts = left_chunk + words[this->in_chunk.left + term];
        const Packed<Real>* const rights = right_chunk + words[this->in_chunk.right + term];
        for (int entry = 0; entry < count; ++entry)
          sums[entry] = plus_times(sums[entry], lefts[in_left[entry]], rights[in_right[entry]]);
      }
    }
    Real largest = 0;
    for (int entry = 0; entry < count; ++entry) {
      block.result[first + entry] = sums[entry];
      largest = larger_magnitude(larger_magnitude(largest, sums[entry].re), sums[entry].im);
    }
    raise_largest<ExecSpace>(this->tables, largest);
  }
};

/// For a run that lies on the left operand alone. Scratch holds a chunk of the right operand, and registers
/// hold the sums of two lanes of the run by `Width` columns.
template <class ExecSpace, class Real, int Width>
struct SkinnyKernel : Blocks<Real> {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  using LaneSet = Lanes<Real, gpu ? 0 : simd_bytes>;
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;
  using Entry = Packed<Real>;

  static constexpr int team_size = 128;
  using Bounds = Kokkos::LaunchBounds<team_size, 4>;

  /// The host keeps two lanes of the left operand for each term of a chunk before it.
  static constexpr std::size_t gathered_bytes =
      gpu ? 0 : (2 * sizeof(Value)) << Blocks<Real>::most_chunk_bits;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t item, void* scratch) const {
    assume_fast_scratch(scratch);
    if constexpr (gpu) {
      run_in_team(team, this->block(item), static_cast<Entry*>(scratch));
    } else {
      run_alone(this->block(item), static_cast<Value*>(scratch),
                reinterpret_cast<Entry*>(static_cast<char*>(scratch) + gathered_bytes));
    }
  }

 private:
  using Block = typename Blocks<Real>::Block;

  /// A block has `Width` columns here, and each thread two entries of the run.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run_in_team(const Team& team, const Block& block, Entry* factors) const {
    const std::int64_t* const words = this->tables;
    const int rank = team.team_rank();
    const Entry* const low = block.left + words[this->in_run.left + rank];
    const Entry* const high = block.left + words[this->in_run.left + rank + team_size];
    Entry sums[2][Width] = {};
    for (std::int64_t chunk = 0; chunk < this->chunks; ++chunk) {
      const Entry* const rights = block.right + this->of_chunk.right(words, chunk);
      const std::int64_t start = this->of_chunk.left(words, chunk);
      team.team_barrier();
      for (int slot = rank; slot < this->chunk_size * Width; slot += team_size) {
        factors[slot] =
            rights[words[this->in_chunk.right + slot / Width] + words[this->column_in_right + slot % Width]];
      }
      team.team_barrier();
      PSIFOS_UNROLL_FOUR
      for (int term = 0; term < this->chunk_size; ++term) {
        const std::int64_t offset = start + words[this->in_chunk.left + term];
        const Entry first = low[offset];
        const Entry second = high[offset];
        PSIFOS_UNROLL
        for (int column = 0; column < Width; ++column) {
          const Entry factor = factors[term * Width + column];
          sums[0][column] = plus_times(sums[0][column], factor, first);
          sums[1][column] = plus_times(sums[1][column], factor, second);
        }
      }
    }
    Real largest = 0;
    PSIFOS_UNROLL
    for (int column = 0; column < Width; ++column) {
      Entry* const target = block.result + words[this->column_in_result + column] + rank;
      PSIFOS_UNROLL
      for (int half = 0; half < 2; ++half) {
        target[half * team_size] = sums[half][column];
        largest = larger_magnitude(larger_magnitude(largest, sums[half][column].re), sums[half][column].im);
      }
    }
    raise_largest<ExecSpace>(this->tables, largest);
  }

  KOKKOS_FORCEINLINE_FUNCTION void run_alone(const Block& block, Value* gathered, Entry* factors) const {
    const std::int64_t* const words = this->tables;
    const int terms = this->chunk_size;
    Lane largest{};
    for (std::int64_t chunk = 0; chunk < this->chunks; ++chunk) {
      const Entry* const lefts = block.left + this->of_chunk.left(words, chunk);
      const Entry* const rights = block.right + this->of_chunk.right(words, chunk);
      for (int column = 0; column < this->columns; ++column) {
        const Entry* const source = rights + words[this->column_in_right + column];
        Entry* const target = factors + column / Width * Width * terms + column % Width;
        for (int term = 0; term < terms; ++term)
          target[term * Width] = source[words[this->in_chunk.right + term]];
      }
      largest = Lane{};
      for (int first = 0; first < 1 << this->run_bits; first += 2 * LaneSet::width) {
        gather(lefts, words + this->in_run.left + first, gathered);
        for (int column = 0; column < this->columns; column += Width) {
          add_products(gathered, factors + column * terms, block.result + first,
                       words + this->column_in_result + column, chunk > 0, largest);
        }
      }
    }
    Real part = 0;
    for (int lane = 0; lane < LaneSet::width; ++lane)
      part = larger_magnitude(part, LaneSet::get(largest, lane));
    raise_largest<ExecSpace>(this->tables, part);
  }

  KOKKOS_FORCEINLINE_FUNCTION void gather(const Entry* lefts, const std::int64_t* places,
                                          Value* gathered) const {
    for (int term = 0; term < this->chunk_size; ++term) {
      const Entry* const source = lefts + this->tables[this->in_chunk.left + term];
      unroll<2>([&](int half) PSIFOS_INLINED {
        const std::int64_t* const own = places + half * LaneSet::width;
        if (this->run_starts_whole) {
          gathered[2 * term + half] = LaneSet::load(&source[own[0]].re);
        } else {
          Entry apart[LaneSet::width];
          unroll<LaneSet::width>([&](int lane) PSIFOS_INLINED { apart[lane] = source[own[lane]]; });
          gathered[2 * term + half] = LaneSet::load(&apart[0].re);
        }
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_products(const Value* gathered, const Entry* factors, Entry* results,
                                                const std::int64_t* places, bool goes_on,
                                                Lane& largest) const {
    const auto target = [&](int sum) PSIFOS_INLINED {
      return &results[places[sum / 2] + sum % 2 * LaneSet::width].re;
    };
    Value sums[2 * Width];
    unroll<2 * Width>([&](int sum)
                          PSIFOS_INLINED { sums[sum] = goes_on ? LaneSet::load(target(sum)) : Value{}; });
    for (int term = 0; term < this->chunk_size; ++term) {
      unroll<2 * Width>([&](int sum) PSIFOS_INLINED {
        sums[sum] = plus_times(sums[sum], factors[term * Width + sum / 2], gathered[2 * term + sum % 2]);
      });
    }
    unroll<2 * Width>([&](int sum) PSIFOS_INLINED {
      LaneSet::store(target(sum), sums[sum]);
      largest = larger_magnitude(larger_magnitude(largest, sums[sum].re), sums[sum].im);
    });
  }
};

}  // namespace psifos::kernels
