#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "result/result.hpp"

namespace psifos {

/// Receives text in pieces, so that a large result is never held whole as text.
using TextSink = std::function<void(std::string_view)>;

/// Raised when a key of the JSON result changes its meaning or goes.
constexpr int result_format = 1;

using Uncertainty = std::pair<double, ErrorKind>;

/// The error of the outcomes if they have one, or else the largest of an expectation.
Uncertainty overall_error(const Outputs& outputs);

/// That of the worst row, or of a shard's partial sums.
Uncertainty overall_error(const Result& result);

/// The worst of any row.
Truncation overall_truncation(const Result& result);

/// "largest bond 64, estimated fidelity 0.998"; empty if nothing applies.
std::string describe(const Truncation& truncation);

/// One object with everything that the run produced.
void write_json(const Result& result, const TextSink& sink);

/// One object with only `plan` and `seconds`.
void write_plan_json(const Result& result, const TextSink& sink);

/// Tables of the outcomes in numerical order, with histogram bars, and a line on the run.
void write_text(const Result& result, const TextSink& sink);

}  // namespace psifos
