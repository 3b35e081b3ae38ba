#pragma once

#include <cstdint>

#include "machine/placement.hpp"
#include "psifos/batching.hpp"
#include "psifos/precision.hpp"
#include "result/truncation.hpp"

namespace psifos {

/// How fast the kernels run on one execution space, at one precision, on all the threads in use.
struct SpaceRates {
  double start_seconds = 0;    ///< Paid once by a job that uses the space.
  double pass_seconds = 0;     ///< The fixed cost of one kernel launch.
  double amplitudes = 0;       ///< Amplitudes read and written back, a second.
  double operations = 0;       ///< Real multiply-adds a second.
  double allocated_bytes = 0;  ///< Bytes allocated and first touched, a second.
  double copied_bytes = 0;     ///< Bytes streamed between the host and a state, a second.
};

/// An engine without kernels counts its work in operations of about this long on one core.
/// `psifos calibrate` corrects the resulting seconds by one factor for each engine.
constexpr double seconds_per_operation = 1e-9;

/// What an estimate may depend on, besides the region.
struct Pricing {
  SpaceRates host;
  SpaceRates space;          ///< The space being priced: a copy of `host`, or a GPU's rates.
  Placement placement = {};  ///< The CPU, for an engine without kernels.
  Precision precision = Precision::Double;
  int threads = 1;
  double tolerance = 0;
  Caps caps = {};
  std::uint64_t memory_limit = UINT64_MAX;  ///< Of the space being priced.
  std::uint64_t noise_samples = 1024;       ///< How often noise is drawn, where it is sampled.
  bool rough =
      false;  ///< The estimate only sorts out what is worth planning, so it had better be quick than good.
  Batching batching = Batching::Auto;
};

}  // namespace psifos
