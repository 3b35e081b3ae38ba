#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "psifos/batching.hpp"
#include "psifos/limits.hpp"
#include "psifos/precision.hpp"

namespace psifos {

enum class Backend : std::uint8_t { Auto, Cpu, Cuda };

/// One of `count` jobs that share the shots, trajectories or sweep rows of one.
struct Shard {
  std::uint32_t index = 0;  ///< From 0.
  std::uint32_t count = 1;
};

/// Everything that a front end can set. src/api/option_table.cpp names and documents each member.
struct Options {
  std::optional<std::uint64_t> shots;  ///< Unset: 1024, or none if another output is asked for.
  std::optional<std::uint64_t> seed;   ///< Unset: drawn at random and reported.
  bool probabilities = false;
  std::string state_path;
  std::vector<std::string> observables;  ///< Each a Pauli sum as text, or "@" and a file's name.
  bool gradient = false;
  std::map<std::string, double> parameters;
  std::string sweep_path;
  std::string noise_path;
  bool mitigate = false;
  std::string engine = "auto";
  Backend backend = Backend::Auto;
  Precision precision = Precision::Double;
  std::optional<int> threads;
  std::optional<int> device;
  std::optional<std::uint64_t> memory_limit;  ///< Bytes, for host and device separately.
  std::optional<double> time_limit;           ///< Seconds.
  double tolerance = 0;
  std::optional<Shard> shard;                 ///< It needs a seed.
  std::string checkpoint_path;                ///< A folder.
  std::optional<double> checkpoint_interval;  ///< Seconds; unset: 15 minutes.
  Limits limits = {};
  std::string machine_path;     ///< For `explain` alone.
  std::string format = "auto";  ///< Of a circuit's file. "auto" follows its extension.

  // For `sample` and `detect` alone.
  std::string out_path;  ///< Empty for standard output.
  std::string out_format = "01";
  bool append_observables = false;
  bool prepend_observables = false;
  std::string obs_out_path;
  std::string obs_out_format = "01";
  std::string postselect;  ///< "all", or detectors' numbers with commas between.

  // Caps on an MPS and on Pauli propagation. Several values ask for a run with each.
  std::vector<std::uint64_t> max_bond;
  std::vector<double> cutoff;
  std::vector<std::uint64_t> max_terms;

  // Small outputs of the state before the final measurements.
  std::vector<std::string>
      amplitudes;  ///< Each a string of bits with qubit 0 last, or "@" and a file's name.
  std::vector<std::string> density_matrices;  ///< Each some qubits, such as "0,4-7".
  std::vector<std::string> entropies;         ///< The same.

  Batching batch = Batching::Auto;
};

}  // namespace psifos
