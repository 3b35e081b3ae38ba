#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "checkpoint/growing_file.hpp"
#include "formats/result_writers.hpp"
#include "formats/shot_formats.hpp"
#include "run/sampling/shot_sink.hpp"

namespace psifos {

/// Writes shots where the options say, and holds one chunk of them at a time.
class StreamSink final : public ShotSink {
 public:
  /// Both must outlive it. Throws InputError if the options ask for what no file could hold.
  StreamSink(const Options& options, const TextSink& standard_output);

  bool is_tally() const override { return false; }
  std::uint64_t unit() const override { return unit_; }
  std::vector<Mark> marks() const override;
  void open(const SamplingJob& job, std::uint64_t shots) override;
  std::uint64_t most_shots_in_step(const SamplingJob& job) const override { return job.shots_in_chunk(); }
  void take(SamplingJob& job, shard::Range shots, const ShotWatch& watch) override;
  void save(checkpoint::Writer& out) override;
  void load(checkpoint::Reader& in, std::uint64_t shots_done) override;
  void finish(Result& run) override;

 private:
  /// Standard output, if it has neither kind of file.
  struct Stream {
    ShotEncoder encoder;
    std::unique_ptr<AtomicFile> file = nullptr;
    std::unique_ptr<checkpoint::GrowingFile> resumable_file = nullptr;
  };

  void add_stream(ShotEncoder encoder, const std::string& path, std::uint64_t shots);
  void encode(const SamplingJob& job, RowsView rows, const Stream& stream);
  void write(const Stream& stream, std::string_view bytes) const;

  const Options& options_;
  const TextSink& standard_output_;
  std::uint64_t unit_ = 1;
  std::uint64_t bits_ = 0;  ///< Of a row, as far as any stream needs it.
  std::vector<Stream> streams_;
  std::vector<std::byte> rows_;
  std::vector<ShotEncoder::Buffers> buffers_;
};

}  // namespace psifos
