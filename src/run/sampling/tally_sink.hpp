#pragma once

#include <functional>
#include <utility>

#include "run/sampling/shot_sink.hpp"

namespace psifos {

/// Counts shots, and keeps none.
class TallySink final : public ShotSink {
 public:
  /// It may be null.
  explicit TallySink(std::function<void(TallyResult&)> deliver) : deliver_(std::move(deliver)) {}

  TallyResult result() && { return std::move(result_); }

  bool is_tally() const override { return true; }
  std::vector<Mark> marks() const override { return {{"output", "tallies"}}; }
  void open(const SamplingJob& job, std::uint64_t shots) override;
  std::uint64_t most_shots_in_step(const SamplingJob& /*job*/) const override {
    return std::uint64_t{1} << 40;
  }
  void take(SamplingJob& job, shard::Range shots, const ShotWatch& watch) override;
  void save(checkpoint::Writer& out) override;
  void load(checkpoint::Reader& in, std::uint64_t shots_done) override;
  void finish(Result& run) override;

 private:
  std::function<void(TallyResult&)> deliver_;
  TallyResult result_;
};

}  // namespace psifos
