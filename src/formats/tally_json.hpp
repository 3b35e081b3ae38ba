#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "formats/result_writers.hpp"
#include "psifos/limits.hpp"
#include "result/tallies.hpp"

/// What `psifos detect --json` prints, and `psifos merge` reads.
namespace psifos {

void write_tallies_json(const TallyResult& result, const TextSink& sink);

/// The totals, for a terminal.
void write_tallies_text(const TallyResult& result, const TextSink& sink);

namespace shard {

/// Reads a shard of `run` or of `detect`. Throws InputError with `name`, the key and the rule if it is
/// anything else, or does not agree with itself.
std::variant<Result, TallyResult> parse_any(std::string_view json, const std::string& name,
                                            const Limits& limits = {});

}  // namespace shard
}  // namespace psifos
