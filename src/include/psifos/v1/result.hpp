#pragma once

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

/// Some qubits, and the engine that runs them.
struct Region {
  std::vector<std::uint32_t> qubits;
  std::string engine;
  std::string backend;  ///< "cpu" or "cuda".
  std::string space;    ///< Kokkos's name for it.
  std::string reason;
  double estimated_seconds = 0;
  std::optional<double> actual_seconds;
};

/// A way of running that was considered.
struct Candidate {
  std::string engine;
  std::string backend;
  bool feasible = false;
  bool chosen = false;
  std::string reason;
  std::optional<double> estimated_seconds;
};

struct Plan {
  std::string strategy;
  double estimated_seconds = 0;
  double host_bytes = 0;
  double device_bytes = 0;
  std::vector<Region> regions;
  std::vector<Candidate> candidates;
  std::vector<std::string> notes;
  std::string text;  ///< What `psifos explain` prints.
  std::string json;  ///< What it prints with --json.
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

  /// One for each observable, in order.
  std::vector<Expectation> expectations() const;

  bool exact() const { return error_kind() == ErrorKind::None; }
  double error() const;
  ErrorKind error_kind() const;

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
