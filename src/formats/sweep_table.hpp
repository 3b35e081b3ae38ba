#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "psifos/limits.hpp"

namespace psifos {

struct SweepTable {
  struct Row {
    std::size_t line = 0;
    std::vector<double> values;  ///< By `names`.
  };

  std::vector<std::string> names;  ///< Distinct inputs, in the order of their columns.
  std::vector<Row> rows;           ///< At least one.
};

/// Reads a table whose header names some of `inputs`; docs/parameters.md gives the forms that it takes.
/// Throws InputError with `name`, the line, the column and the rule broken.
SweepTable parse_sweep_table(std::string_view bytes, const std::string& name,
                             const std::vector<std::string>& inputs, const Limits& limits = {});

SweepTable read_sweep_table(const std::string& path, const std::vector<std::string>& inputs,
                            const Limits& limits = {});

}  // namespace psifos
