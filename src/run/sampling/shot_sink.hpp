#pragma once

#include <cstdint>

#include "checkpoint/stream.hpp"
#include "run/fingerprint.hpp"
#include "run/sampling/job.hpp"

namespace psifos {

/// Where the shots of a whole job go, a step at a time and in order.
class ShotSink {
 public:
  virtual ~ShotSink() = default;

  virtual bool is_tally() const = 0;

  /// Every step, and every shard's share, is a multiple of this power of two.
  virtual std::uint64_t unit() const { return 1; }

  /// What it adds to the job's fingerprint.
  virtual std::vector<Mark> marks() const = 0;

  /// Comes before the job is compiled, so that a bad path does not waste that.
  virtual void open(const SamplingJob& job, std::uint64_t shots) = 0;

  /// A power of two.
  virtual std::uint64_t most_shots_in_step(const SamplingJob& job) const = 0;

  /// If `watch` throws, the step has left no trace.
  virtual void take(SamplingJob& job, shard::Range shots, const ShotWatch& watch) = 0;

  virtual void save(checkpoint::Writer& out) = 0;
  virtual void load(checkpoint::Reader& in, std::uint64_t shots_done) = 0;

  /// Gives the output to its owner. If it throws, a checkpoint keeps the work.
  virtual void finish(Result& run) = 0;
};

}  // namespace psifos
