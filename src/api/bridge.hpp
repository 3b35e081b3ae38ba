#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "api/run.hpp"
#include "circuit/builder.hpp"
#include "circuit/operators.hpp"
#include "psifos/v1/simulator.hpp"

namespace psifos::v1 {

/// Between the public classes and what they hide. Both have a Circuit and a Result, so the library's own
/// files never include psifos.hpp, and within v1 the inner ones are written psifos::Circuit and
/// psifos::Result.
struct Bridge {
  static const psifos::Circuit& core(const Circuit& circuit);
  static const psifos::Result& core(const Outputs& outputs);
  static std::shared_ptr<const noise::Model> core(const Noise& noise);
  /// With the parameters that the circuit has bound.
  static Options with_values_of(const Circuit& circuit, Options options);
  /// A whole sweep has empty outputs, and the error of its worst row.
  static const psifos::Outputs& row(const Outputs& outputs);
  static std::pair<double, psifos::ErrorKind> uncertainty(const Outputs& outputs);
  static Result wrap(psifos::Result result, std::string name = "");

  /// What a shard that was read is called in messages; empty for any other result.
  static const std::string& name(const Result& result);

  /// `embedded` is as in RunRequest.
  static Result run(const Simulator& simulator, const Circuit& circuit, Inputs embedded,
                    const Request& request = {});
  static Plan explain(const Simulator& simulator, const Circuit& circuit, Inputs embedded,
                      const Request& request = {});

  static Angle angle_of(std::shared_ptr<const detail::Formula> formula);
  static std::shared_ptr<const detail::Formula> formula_of(const Angle& angle);
  static Angle combine(Operator op, const Angle& left, const Angle& right);

  /// These add the parameters that the builder lacks.
  static psifos::Angle resolve(const Angle& angle, Builder& builder);
  static psifos::Expression resolve(const Expression& expression, Builder& builder);

 private:
  static Result perform(decltype(psifos::run)& action, const Simulator& simulator, const Circuit& circuit,
                        Inputs embedded, const Request& request);
};

/// For a class whose copies share their contents until one of them is changed.
template <class Contents>
Contents& unshared(std::shared_ptr<Contents>& contents) {
  if (contents.use_count() > 1) contents = std::make_shared<Contents>(*contents);
  // Another thread may have dropped its copy just now, and its reads must come before these writes.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *contents;
}

}  // namespace psifos::v1
