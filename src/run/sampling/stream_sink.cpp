#include "run/sampling/stream_sink.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "psifos/errors.hpp"

namespace psifos {

StreamSink::StreamSink(const Options& options, const TextSink& standard_output)
    : options_(options), standard_output_(standard_output) {
  if (!options.checkpoint_path.empty() && options.out_path.empty())
    throw InputError("--checkpoint cannot take up standard output again, so it needs --out, or else --json");
  const auto is_transposed = [](const std::string& name) {
    return shot_format_named(name) == ShotFormat::Transposed;
  };
  if (!is_transposed(options.out_format) &&
      (options.obs_out_path.empty() || !is_transposed(options.obs_out_format)))
    return;
  unit_ = shots_transposed_together;
  if (const std::uint64_t shots = options.shots.value_or(1); shots % unit_ != 0)
    throw InputError(fmt::format("--shots is {}, but for ptb64 it must be a multiple of 64", shots));
}

std::vector<Mark> StreamSink::marks() const {
  return {{"output", "shots"},
          {"--out_format", options_.out_format},
          {"--prepend_observables", options_.prepend_observables ? "on" : "off"},
          {"--append_observables", options_.append_observables ? "on" : "off"},
          {"--obs_out_format", options_.obs_out_path.empty() ? "none" : options_.obs_out_format}};
}

void StreamSink::open(const SamplingJob& job, std::uint64_t shots) {
  if (unit_ > 1 && !job.postselected().empty())
    throw InputError("ptb64 holds shots in groups of 64, which --postselect would break; use another format");
  const Columns observables = job.observable_columns();
  const auto observables_if = [&](bool wanted) { return wanted ? observables : Columns(); };
  const bool apart = !options_.obs_out_path.empty();
  const bool any_observable = options_.prepend_observables || options_.append_observables || apart;
  bits_ = job.main_columns().count + observables_if(any_observable).count;
  const std::uint64_t sure_shots = job.postselected().empty() ? shots : 0;
  add_stream({shot_format_named(options_.out_format),
              {observables_if(options_.prepend_observables), job.main_columns(),
               observables_if(options_.append_observables)},
              job.has_detectors() ? "LDL" : "LML"},
             options_.out_path, sure_shots);
  if (apart)
    add_stream({shot_format_named(options_.obs_out_format), {observables}, "L"}, options_.obs_out_path,
               sure_shots);
}

void StreamSink::add_stream(ShotEncoder encoder, const std::string& path, std::uint64_t shots) {
  Stream& stream = streams_.emplace_back(Stream{std::move(encoder)});
  if (path.empty()) return;
  if (!options_.checkpoint_path.empty()) {
    stream.resumable_file = std::make_unique<checkpoint::GrowingFile>(path);
    return;
  }
  stream.file = std::make_unique<AtomicFile>(path);
  const double bytes = stream.encoder.bytes_for_shots(shots).value_or(0);
  stream.file->require_room(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)));
}

void StreamSink::take(SamplingJob& job, shard::Range shots, const ShotWatch& watch) {
  rows_.resize(std::max(rows_.size(), shots.count * bytes_for(bits_)));
  const RowsView kept = job.draw(shots, bits_, rows_.data(), watch);
  for (const Stream& stream : streams_) encode(job, kept, stream);
}

/// Each thread takes a piece that stays in its cache, since text is many times as long as its rows.
void StreamSink::encode(const SamplingJob& job, RowsView rows, const Stream& stream) {
  constexpr std::uint64_t piece_bytes = 1 << 16;
  buffers_.resize(job.threads());
  if (stream.encoder.takes_as_they_are(rows.bits))
    return write(stream, stream.encoder.encode(rows, buffers_.front()));
  const std::uint64_t units = piece_bytes / unit_ / std::max<std::uint64_t>(rows.row_bytes(), 1);
  const std::uint64_t piece = unit_ * std::max<std::uint64_t>(units, 1);
  std::vector<std::string_view> encoded;
  for (std::uint64_t first = 0; first < rows.count; first += piece * buffers_.size()) {
    encoded.resize(std::min<std::uint64_t>(buffers_.size(), (rows.count - first - 1) / piece + 1));
    job.in_parallel(std::ssize(encoded), [&](std::int64_t index) {
      encoded[index] = stream.encoder.encode(rows.part(first + index * piece, piece), buffers_[index]);
    });
    for (const std::string_view bytes : encoded) write(stream, bytes);
  }
}

void StreamSink::write(const Stream& stream, std::string_view bytes) const {
  if (stream.file) return stream.file->write_through(bytes);
  if (stream.resumable_file) return stream.resumable_file->write(bytes);
  standard_output_(bytes);
}

void StreamSink::save(checkpoint::Writer& out) {
  for (const Stream& stream : streams_) stream.resumable_file->save(out);
}

void StreamSink::load(checkpoint::Reader& in, std::uint64_t /*shots_done*/) {
  for (const Stream& stream : streams_) stream.resumable_file->load(in);
}

void StreamSink::finish(Result& /*run*/) {
  for (const Stream& stream : streams_) {
    if (stream.file) stream.file->commit();
    if (stream.resumable_file) stream.resumable_file->commit();
  }
}

}  // namespace psifos
