#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "result/packed_rows.hpp"

/// Stim's six formats for shots: see docs/sampling.md.
namespace psifos {

enum class ShotFormat : std::uint8_t { Digits, Bytes, RunLengths, Transposed, Hits, NamedHits };

/// By ShotFormat.
constexpr std::array<std::string_view, 6> shot_format_names = {"01", "b8", "r8", "ptb64", "hits", "dets"};

/// The name must be one of those.
ShotFormat shot_format_named(std::string_view name);

/// ptb64 has no way to write fewer.
constexpr std::uint64_t shots_transposed_together = 64;

/// Turns some columns of rows into a file's bytes. It never changes, so threads may share it.
class ShotEncoder {
 public:
  /// What one thread encodes into. It grows to the largest call.
  struct Buffers {
    std::vector<std::byte> selected;
    std::string encoded;
  };

  /// `letters` has one for each of `columns`, with which `dets` names its bits: M, D or L.
  ShotEncoder(ShotFormat format, std::vector<Columns> columns, std::string letters);

  /// Whether such rows are the file's bytes already.
  bool takes_as_they_are(std::uint64_t bits) const;

  /// Unset if it depends on the shots.
  std::optional<double> bytes_for_shots(std::uint64_t shots) const;

  /// The bytes lie in `rows` or `buffers`.
  std::string_view encode(RowsView rows, Buffers& buffers) const;

 private:
  char* write_hits(RowsView rows, char* out) const;

  ShotFormat format_;
  std::vector<Columns> columns_;
  std::string letters_;
  std::uint64_t width_;
};

}  // namespace psifos
