#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "psifos/limits.hpp"

namespace psifos::v1 {

enum class ErrorKind : std::uint8_t {
  None,           ///< Exact but for rounding.
  Bound,          ///< Something was truncated, and the truth is at most the error away.
  StandardError,  ///< Estimated from samples.
};

struct Expectation {
  double value = 0;
  double error = 0;
  ErrorKind error_kind = ErrorKind::None;
  std::map<std::string, double> gradient;        ///< By parameter; empty without Options::gradient.
  std::map<std::string, double> gradient_error;  ///< Empty if the gradient is exact.
};

/// The caps of one run. Zero sets none.
struct Caps {
  std::uint64_t max_bond = 0;
  double cutoff = 0;
  std::uint64_t max_terms = 0;
};

/// What an MPS or Pauli propagation kept. A member is set if such an engine ran, even if it dropped nothing.
struct Truncation {
  std::optional<std::uint64_t> max_bond;  ///< The largest bond.
  std::optional<double> fidelity;         ///< An estimate.
  std::optional<std::uint64_t> terms;     ///< The most Pauli strings that were held.
  std::optional<double> dropped_norm;
};

struct DensityMatrix {
  std::vector<std::uint32_t> qubits;          ///< The first is the lowest bit of an index.
  std::vector<std::complex<double>> entries;  ///< Row by row.
  double error = 0;                           ///< In trace distance.
  ErrorKind error_kind = ErrorKind::None;
};

struct Entropy {
  std::vector<std::uint32_t> qubits;
  double value = 0;  ///< Von Neumann's, in bits.
  double error = 0;
  ErrorKind error_kind = ErrorKind::None;
};

/// Some qubits, and the engine that runs them.
struct Region {
  std::vector<std::uint32_t> qubits;
  std::string engine;
  std::string backend;  ///< "cpu" or "cuda".
  std::string space;    ///< Kokkos's name for it.
  std::string reason;
  double estimated_seconds = 0;
  std::optional<double> actual_seconds;
  std::size_t gates = 0;
  std::size_t group = 0;                ///< The independent group of qubits that it belongs to.
  std::vector<std::size_t> after = {};  ///< The regions whose states it takes over.
};

/// A way of running that was considered.
struct Candidate {
  std::string engine;
  std::string backend;
  bool feasible = false;
  bool chosen = false;
  std::string reason;
  std::optional<double> estimated_seconds;
  std::size_t group = 0;
  std::string after = {};  ///< What would run first and hand its state to `engine`; empty if nothing.
  std::optional<double> bytes = {};
};

/// What to ask a batch system for: the estimates with a margin.
struct Allocation {
  int threads = 1;
  double memory_bytes = 0;
  double gpu_memory_bytes = 0;
  double seconds = 0;
};

struct Plan {
  std::string strategy;
  double estimated_seconds = 0;
  double host_bytes = 0;
  double device_bytes = 0;
  std::vector<Region> regions;
  std::vector<Candidate> candidates;
  std::vector<std::string> notes;
  std::string text;                  ///< What `psifos explain` prints.
  std::string json;                  ///< What it prints with --json.
  std::string gradient_method = {};  ///< "adjoint" or "parameter_shift"; empty without a gradient.
  std::optional<double> actual_seconds = {};
  bool calibrated = false;
  std::optional<Allocation> allocation = {};  ///< Only with Options::machine_path.
  /// The top of the range, where the estimates above rest on growth that no trial could follow.
  std::optional<double> most_seconds = {};
  std::optional<double> most_host_bytes = {};
};

struct Register {
  std::string name;
  std::uint32_t size = 0;
};

/// The simulator's own table of shots, which lives as long as any copy of its result. A shot is a row of
/// words, lowest first, that holds the registers side by side, the first declared lowest.
struct PackedShots {
  const std::uint64_t* words = nullptr;
  std::size_t shots = 0;
  std::size_t words_per_shot = 0;
};

struct Seconds {
  double plan = 0;
  double execute = 0;
  double total = 0;
};

/// What one set of parameters gave. It never changes, so copies are cheap and any thread may read it. What
/// was not asked for is empty.
///
/// In a key, bit 0 is rightmost, and a space separates registers, the last declared first.
class Outputs {
 public:
  Outputs(const Outputs&) = default;
  Outputs& operator=(const Outputs&) = default;

  std::uint64_t shots() const;
  std::map<std::string, std::uint64_t> counts() const;
  std::map<std::string, double> probabilities() const;

  /// The key of one shot. The order of the shots is not kept in a shard's JSON.
  std::string shot(std::uint64_t number) const;

  /// All shots in order. These two throw InputError if the result holds none in order.
  PackedShots packed_shots() const;
  /// Shot after shot, a 0 or 1 for each bit, lowest first: of one register, or of all side by side.
  std::vector<std::uint8_t> bits(std::optional<std::string_view> register_name = {}) const;

  /// In order of declaration.
  std::vector<Register> registers() const;

  /// The names of the circuit's parameters, in the circuit's order.
  std::vector<std::string> parameter_names() const;

  /// One for each observable, in order.
  std::vector<Expectation> expectations() const;

  /// What Options::amplitudes, density_matrices and entropies ask for. A key has qubit 0 rightmost.
  std::map<std::string, std::complex<double>> amplitudes() const;
  std::vector<DensityMatrix> density_matrices() const;
  std::vector<Entropy> entropies() const;

  bool exact() const { return error_kind() == ErrorKind::None; }
  double error() const;
  ErrorKind error_kind() const;
  Truncation truncation() const;

  /// For a row of a sweep, the value of every parameter.
  std::map<std::string, double> parameters() const;

 protected:
  struct Data;
  Outputs(std::shared_ptr<const Data> data, std::optional<std::size_t> row);

 private:
  friend struct Bridge;
  friend class Result;
  std::shared_ptr<const Data> data_;
  std::optional<std::size_t> row_;
};

class Result : public Outputs {
 public:
  /// Gives a shard's result back, for `merge`, from its JSON or from a file that holds that.
  static Result parse_shard(std::string_view json, const std::string& name = "<text>",
                            const Limits& limits = {});
  static Result read_shard(const std::string& path, const Limits& limits = {});

  std::uint64_t seed() const;

  /// The rows of a sweep, whose result has no counts, probabilities or expectations of its own.
  std::vector<Outputs> points() const;

  /// If a cap had several values: the runs that finished, in the order given. This result is the finest's.
  std::vector<Result> convergence() const;
  Caps caps() const;
  /// Those of the runs that did not fit the limits.
  std::vector<Caps> unfinished() const;

  Plan plan() const;
  Seconds seconds() const;

  /// What `psifos run` prints, without and with --json.
  std::string text() const;
  std::string json() const;

  /// Writes the JSON to a file, which appears whole or not at all.
  void save(const std::string& path) const;

 private:
  friend struct Bridge;
  using Outputs::Outputs;
};

/// Joins the results of all shards of a job into what the whole job gives.
Result merge(const std::vector<Result>& shards,
             const std::function<void(const std::string&)>& warning = nullptr);

}  // namespace psifos::v1
