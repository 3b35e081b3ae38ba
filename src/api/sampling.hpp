#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.hpp"
#include "circuit/noise.hpp"
#include "formats/result_writers.hpp"
#include "psifos/options.hpp"
#include "result/shard_range.hpp"
#include "result/tallies.hpp"
#include "run/callbacks.hpp"
#include "run/sampling/source.hpp"

/// The one way in for shots that stream: every front end samples and detects through this header.
namespace psifos {

using record::RowKind;

/// Options::format, or else the name's extension, picks the reader, which is Stim's otherwise. Throws
/// InputError.
SamplingSource parse_sampling_source(std::string_view text, const std::string& name, const Options& options,
                                     const Deadline& deadline = {});
SamplingSource read_sampling_source(const std::filesystem::path& path, const Options& options,
                                    const Deadline& deadline = {});
SamplingSource sampling_source_of(std::shared_ptr<const Circuit> circuit);

struct SamplingRequest {
  SamplingSource source;
  RowKind rows = RowKind::Measurements;
  std::shared_ptr<const noise::Model> noise = nullptr;  ///< In place of Options::noise_path.
  double seconds_spent = 0;                             ///< Of the time limit, in reading the circuit.
  /// Stim's `skip_reference_sample`: each measurement is XORed with its value in one shot without noise.
  bool gives_flips = false;
};

/// The caller's memory for shots. Each has a row of whole bytes, lowest bit first, and rows follow each other
/// without a gap.
struct ShotBuffers {
  /// The measurements, or the detectors with the observables where the next two put them.
  std::span<std::byte> rows;
  bool prepend_observables = false;
  bool append_observables = false;
  std::span<std::byte> observables = {};  ///< If it is not empty, it receives the observables alone.
};

class SamplingJob;
struct ShotWatch;

/// A circuit that is compiled once and sampled many times. Each call goes on from the shots of the last, so
/// how they are cut into calls does not change them. One thread uses it at a time.
///
/// Options::shots says how many it is compiled for, by default very many. Options::time_limit holds for
/// compiling and for each call. It refuses the options that name outputs, shards and checkpoints.
class CompiledSampler {
 public:
  /// Throws InputError, LimitError, DeviceError, and what the callbacks throw. It does not keep them.
  CompiledSampler(SamplingRequest request, const Options& options, const Callbacks& callbacks = {});
  CompiledSampler(CompiledSampler&&) noexcept;
  CompiledSampler& operator=(CompiledSampler&&) noexcept;
  ~CompiledSampler();

  const RecordSizes& sizes() const;
  std::uint64_t seed() const;

  /// The bits in one of ShotBuffers::rows.
  std::uint64_t row_bits(bool prepend_observables = false, bool append_observables = false) const;

  /// The number of the next shot, which starts at 0. A call that throws leaves it as it was.
  std::uint64_t next_shot() const { return next_shot_; }
  void seek(std::uint64_t shot) { next_shot_ = shot; }

  /// In place of Options::postselect, and in its words. "" keeps every shot.
  void postselect(std::string_view detectors);

  /// Draws `shots`, for all of which the buffers have room, and returns how many were kept. Those come first.
  /// Kernels write to `rows` directly, unless observables are prepended or taken apart.
  std::uint64_t sample(std::uint64_t shots, const ShotBuffers& buffers, const Callbacks& callbacks = {});

  /// Streams `shots` to Options::out_path of `files`, whose other options for outputs hold too.
  void write(std::uint64_t shots, Options files, const Callbacks& callbacks = {});

  /// For RowKind::Parities.
  Tallies tally(std::uint64_t shots, const Callbacks& callbacks = {});

  /// That of the last call, or before any, of the shots that it was compiled for.
  plan::Report plan() const;

 private:
  /// Places the next shots, and has `draw` draw them.
  void call(std::uint64_t shots, bool tallied, const Callbacks& callbacks,
            const std::function<void(shard::Range, const ShotWatch&)>& draw);

  std::unique_ptr<SamplingJob> job_;
  std::optional<double> time_limit_;
  std::optional<std::uint64_t> last_call_shots_;
  std::uint64_t next_shot_ = 0;
  std::vector<std::byte> whole_rows_;  ///< One chunk, of which the caller's buffers each take some columns.
};

// The next three do a whole job of Options::shots, by default one, with its shard and its checkpoint.

/// Writes the shots to the files that the options name, or else to `standard_output`. The result has no
/// outputs.
Result write_shots(SamplingRequest request, const Options& options, const Callbacks& callbacks,
                   const TextSink& standard_output);

/// `deliver` is as Callbacks::deliver, which these functions do not call.
TallyResult tally_shots(SamplingRequest request, const Options& options, const Callbacks& callbacks = {},
                        const std::function<void(TallyResult&)>& deliver = nullptr);

/// Plans without drawing a shot.
Result explain_sampling(SamplingRequest request, const Options& options, bool tallied,
                        const Callbacks& callbacks = {});

/// What the whole job gives, from all its shards in any order. formats/tally_json.hpp reads and writes them.
TallyResult merge_tallies(std::span<const NamedTallies> shards, const Callbacks& callbacks = {});

}  // namespace psifos
