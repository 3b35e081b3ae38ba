#include "api/sampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "api/option_table.hpp"
#include "api/run.hpp"
#include "base/same_file.hpp"
#include "formats/circuit_file.hpp"
#include "formats/noise_file.hpp"
#include "psifos/errors.hpp"
#include "run/sampling/progress.hpp"
#include "run/sampling/stream_sink.hpp"
#include "run/sampling/tally_sink.hpp"
#include "run/sampling/whole_job.hpp"
#include "shard/merge.hpp"

namespace psifos {
namespace {

/// What a sampler is compiled for if nobody says: any compiling that could pay is then worth its time.
constexpr std::uint64_t very_many_shots = 1'000'000'000;

/// Leaves the kernels room to round a shot's number up to the end of its block.
constexpr std::uint64_t end_of_shot_numbers = std::uint64_t{1} << 63;

std::string_view format_for_sampling(const std::filesystem::path& name, const Options& options) {
  return options.format == "auto" && !names_its_format(name) ? "stim" : std::string_view(options.format);
}

SamplingSource shared_source(CircuitSource source) {
  if (auto* program = std::get_if<stim::Program>(&source)) return std::move(*program);
  return std::make_shared<const Circuit>(std::get<Circuit>(std::move(source)));
}

using NamedFlags = std::initializer_list<std::pair<std::string_view, bool>>;

/// `why` follows the name of the first flag that is set.
void refuse_flags(NamedFlags flags, std::string_view why) {
  for (const auto& flag : flags) {
    if (flag.second) throw InputError(fmt::format("--{} {}", flag.first, why));
  }
}

void refuse_written_shots(const Options& options, std::string_view why) {
  refuse_flags({{"out", !options.out_path.empty()},
                {"out_format", options.out_format != "01"},
                {"append_observables", options.append_observables},
                {"prepend_observables", options.prepend_observables},
                {"obs_out", !options.obs_out_path.empty()},
                {"obs_out_format", options.obs_out_format != "01"}},
               why);
}

void require_detectors(RowKind rows) {
  if (rows != RowKind::Parities)
    throw InputError("tallies count detectors and observables, but the circuit is sampled for measurements");
}

SamplingTask sampling_task(SamplingRequest request, const Options& options, bool executes) {
  validate(options, request.rows == RowKind::Parities ? Use::Detect : Use::Sample);
  if (executes && !options.machine_path.empty())
    throw InputError("--machine is for --plan; shots are drawn on the node that the job is on");
  if (executes && options.shard && !options.seed)
    throw InputError("--shard needs --seed, the same for every shard of the job");
  SamplingTask task{std::move(request.source),      request.rows,       std::move(request.noise), options,
                    machine::hardware_for(options), request.gives_flips};
  if (!options.noise_path.empty()) {
    if (task.noise) throw InputError("--noise is given both as an option and in memory; keep one");
    task.noise = std::make_shared<const noise::Model>(read_noise_file(options.noise_path, options.limits));
  }
  if (!options.seed) task.options.seed = random_seed();
  return task;
}

/// For work that is no whole job's: it reports the share of `shots` that has been drawn.
ShotWatch watch_over(shard::Range shots, const Callbacks& callbacks, const Deadline& deadline) {
  auto reached = [progress = ShotProgress(shots, deadline), &callbacks](double shot) mutable {
    progress.report(shot, callbacks);
  };
  return {reached, once_each(callbacks.warning)};
}

void require_buffer(std::string_view what, std::size_t bytes, std::uint64_t shots, std::uint64_t bits) {
  if (bits == 0 || shots <= bytes / bytes_for(bits)) return;
  throw InputError(fmt::format("the buffer for the {} has {} bytes, but needs {} for each of {} shots", what,
                               bytes, bytes_for(bits), shots));
}

/// Kernels draw whole blocks, so the parts end at multiples of `chunk`, as far as multiples of `unit` can.
void in_chunks(shard::Range shots, std::uint64_t chunk, std::uint64_t unit,
               const std::function<void(shard::Range)>& take) {
  for (std::uint64_t first = shots.first, end = first + shots.count; first < end;) {
    const shard::Range part{first, std::min(end - first, chunk - first % chunk / unit * unit)};
    take(part);
    first += part.count;
  }
}

void select_in_parallel(const SamplingJob& job, RowsView rows, std::span<const Columns> columns,
                        std::byte* selected) {
  const std::uint64_t piece = (std::uint64_t{1} << 16) / rows.row_bytes() + 1;
  const std::size_t row_bytes = bytes_for(width_of(columns));
  job.in_parallel(static_cast<std::int64_t>((rows.count + piece - 1) / piece), [&](std::int64_t index) {
    select_columns(rows.part(index * piece, piece), columns, selected + index * piece * row_bytes);
  });
}

Result sample_into(ShotSink& sink, SamplingRequest request, const Options& options, Callbacks callbacks) try {
  const double seconds_spent = request.seconds_spent;
  callbacks.warning = once_each(callbacks.warning);
  return sample_whole_job(sampling_task(std::move(request), options, true), options.seed.has_value(),
                          seconds_spent, sink, callbacks);
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

}  // namespace

SamplingSource parse_sampling_source(std::string_view text, const std::string& name, const Options& options,
                                     const Deadline& deadline) {
  return shared_source(
      parse_source(text, name, format_for_sampling(name, options), options.limits, deadline));
}

SamplingSource read_sampling_source(const std::filesystem::path& path, const Options& options,
                                    const Deadline& deadline) {
  return shared_source(read_source(path, format_for_sampling(path, options), options.limits, deadline));
}

SamplingSource sampling_source_of(std::shared_ptr<const Circuit> circuit) {
  return circuit;
}

CompiledSampler::CompiledSampler(SamplingRequest request, const Options& options,
                                 const Callbacks& callbacks) try
    : time_limit_(options.time_limit) {
  refuse_written_shots(options, "is for the command; a sampler fills the memory that each call gives it");
  refuse_flags({{"shard", options.shard.has_value()}, {"checkpoint", !options.checkpoint_path.empty()}},
               "is for a whole job; a sampler can seek to any shot instead");
  const ShotWatch watch = watch_over({}, callbacks, Deadline(time_limit_, request.seconds_spent));
  job_ = std::make_unique<SamplingJob>(sampling_task(std::move(request), options, true), watch);
  job_->compile({.shots = std::max<std::uint64_t>(options.shots.value_or(very_many_shots), 1)}, watch);
  job_->find_reference(watch);
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

CompiledSampler::CompiledSampler(CompiledSampler&&) noexcept = default;
CompiledSampler& CompiledSampler::operator=(CompiledSampler&&) noexcept = default;
CompiledSampler::~CompiledSampler() = default;

const RecordSizes& CompiledSampler::sizes() const {
  return job_->forms().sizes;
}

std::uint64_t CompiledSampler::seed() const {
  return job_->options().seed.value_or(0);
}

std::uint64_t CompiledSampler::row_bits(bool prepend_observables, bool append_observables) const {
  const std::uint64_t observables = job_->observable_columns().count;
  return (prepend_observables ? observables : 0) + job_->main_columns().count +
         (append_observables ? observables : 0);
}

void CompiledSampler::postselect(std::string_view detectors) {
  job_->postselect(detectors);
}

void CompiledSampler::call(std::uint64_t shots, bool tallied, const Callbacks& callbacks,
                           const std::function<void(shard::Range, const ShotWatch&)>& draw) try {
  if (next_shot_ > end_of_shot_numbers || shots > end_of_shot_numbers - next_shot_) {
    throw InputError(fmt::format("{} shots from number {} are asked for, but shots are numbered below 2^63",
                                 shots, next_shot_));
  }
  const shard::Range range{next_shot_, shots};
  const ShotWatch watch = watch_over(range, callbacks, Deadline(time_limit_));
  job_->expect(range, tallied, watch);
  last_call_shots_ = shots;
  draw(range, watch);
  warn_if_truncated(job_->truncated(), watch);
  next_shot_ += shots;
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

std::uint64_t CompiledSampler::sample(std::uint64_t shots, const ShotBuffers& buffers,
                                      const Callbacks& callbacks) {
  const bool apart = !buffers.observables.empty();
  if (!job_->has_detectors() && (apart || buffers.prepend_observables || buffers.append_observables))
    throw InputError("observables go with detectors, but the circuit is sampled for measurements");
  const Columns observables = job_->observable_columns();
  const std::array columns = {buffers.prepend_observables ? observables : Columns(), job_->main_columns(),
                              buffers.append_observables ? observables : Columns()};
  const std::uint64_t bits = width_of(columns);
  require_buffer("shots", buffers.rows.size(), shots, bits);
  if (apart) require_buffer("observables", buffers.observables.size(), shots, observables.count);

  std::uint64_t kept = 0;
  call(shots, false, callbacks, [&](shard::Range range, const ShotWatch& watch) {
    if (observables.count == 0 || (!apart && is_whole_row(columns, bits))) {
      kept = job_->draw(range, bits, buffers.rows.data(), watch).count;
      return;
    }
    const std::uint64_t width = job_->forms().width;
    in_chunks(range, job_->shots_in_chunk(), 1, [&](shard::Range part) {
      whole_rows_.resize(std::max(whole_rows_.size(), part.count * bytes_for(width)));
      const RowsView rows = job_->draw(part, width, whole_rows_.data(), watch);
      select_in_parallel(*job_, rows, columns, buffers.rows.data() + kept * bytes_for(bits));
      if (apart) {
        select_in_parallel(*job_, rows, {&observables, 1},
                           buffers.observables.data() + kept * bytes_for(observables.count));
      }
      kept += rows.count;
    });
  });
  return kept;
}

void CompiledSampler::write(std::uint64_t shots, Options files, const Callbacks& callbacks) {
  files.shots = shots;
  files.limits = job_->options().limits;
  validate(files, job_->has_detectors() ? Use::Detect : Use::Sample);
  if (files.out_path.empty()) throw InputError("--out is missing, but a sampler writes only to files");
  if (same_file(files.out_path, files.obs_out_path))
    throw InputError(fmt::format("--out and --obs_out are both '{}'", files.out_path));
  const TextSink no_standard_output;
  StreamSink sink(files, no_standard_output);
  call(shots, false, callbacks, [&](shard::Range range, const ShotWatch& watch) {
    sink.open(*job_, shots);
    in_chunks(range, std::max(job_->shots_in_chunk(), sink.unit()), sink.unit(),
              [&](shard::Range part) { sink.take(*job_, part, watch); });
    Result unused;
    sink.finish(unused);
  });
}

Tallies CompiledSampler::tally(std::uint64_t shots, const Callbacks& callbacks) {
  require_detectors(job_->task().rows);
  Tallies tallies;
  call(shots, true, callbacks,
       [&](shard::Range range, const ShotWatch& watch) { tallies = job_->tally(range, watch); });
  return tallies;
}

plan::Report CompiledSampler::plan() const {
  if (last_call_shots_) return job_->report(*last_call_shots_);
  const std::uint64_t shots = job_->options().shots.value_or(very_many_shots);
  job_->expect({0, shots}, false, {[](double) {}, [](const std::string&) {}});
  return job_->report(shots);
}

Result write_shots(SamplingRequest request, const Options& options, const Callbacks& callbacks,
                   const TextSink& standard_output) {
  StreamSink sink(options, standard_output);
  return sample_into(sink, std::move(request), options, callbacks);
}

TallyResult tally_shots(SamplingRequest request, const Options& options, const Callbacks& callbacks,
                        const std::function<void(TallyResult&)>& deliver) {
  require_detectors(request.rows);
  refuse_written_shots(options, "says how shots are written, but tallies are given in place of shots");
  TallySink sink(deliver);
  sample_into(sink, std::move(request), options, callbacks);
  return std::move(sink).result();
}

Result explain_sampling(SamplingRequest request, const Options& options, bool tallied,
                        const Callbacks& callbacks) try {
  const ShotWatch watch = watch_over({}, callbacks, deadline_of(options, request.seconds_spent));
  return plan_whole_job(sampling_task(std::move(request), options, false), tallied, watch);
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

TallyResult merge_tallies(std::span<const NamedTallies> shards, const Callbacks& callbacks) {
  return shard::merge(shards, callbacks);
}

}  // namespace psifos
