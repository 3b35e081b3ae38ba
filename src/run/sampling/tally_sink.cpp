#include "run/sampling/tally_sink.hpp"

namespace psifos {

void TallySink::open(const SamplingJob& job, std::uint64_t /*shots*/) {
  job.require_room_for_tallies();
  result_.tallies.detector_counts.resize(job.main_columns().count);
  result_.tallies.observable_counts.resize(job.observable_columns().count);
}

void TallySink::take(SamplingJob& job, shard::Range shots, const ShotWatch& watch) {
  result_.tallies += job.tally(shots, watch);
}

void TallySink::save(checkpoint::Writer& out) {
  const Tallies& tallies = result_.tallies;
  out.number(tallies.discards);
  out.number(tallies.errors);
  out.array(tallies.detector_counts);
  out.array(tallies.observable_counts);
}

void TallySink::load(checkpoint::Reader& in, std::uint64_t shots_done) {
  Tallies& tallies = result_.tallies;
  tallies.shots = shots_done;
  tallies.discards = in.number();
  tallies.errors = in.number();
  in.array_into(tallies.detector_counts);
  in.array_into(tallies.observable_counts);
  in.require(tallies.is_consistent(), "no shots could give its tallies");
}

void TallySink::finish(Result& run) {
  result_.run = run;
  if (deliver_) deliver_(result_);
}

}  // namespace psifos
