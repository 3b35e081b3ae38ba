#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared_values.hpp"
#include "psifos/limits.hpp"

namespace psifos {

struct SweepTable {
  std::vector<std::string> names;       ///< Distinct inputs, in the order of their columns.
  std::size_t num_rows = 0;             ///< At least one.
  SharedValues values = {};             ///< By row, then by `names`.
  std::vector<std::size_t> lines = {};  ///< Where each row stands, if they were read from a file.

  std::span<const double> row(std::size_t index) const {
    return {values.data() + index * names.size(), names.size()};
  }
};

/// Throws InputError unless each row has a value for each name.
SweepTable sweep_table_of(std::vector<std::string> names, const std::vector<std::vector<double>>& rows);

/// Reads a table whose header names some of `inputs`; docs/parameters.md gives the forms that it takes.
/// Throws InputError with `name`, the line, the column and the rule broken.
SweepTable parse_sweep_table(std::string_view bytes, const std::string& name,
                             const std::vector<std::string>& inputs, const Limits& limits = {});

SweepTable read_sweep_table(const std::string& path, const std::vector<std::string>& inputs,
                            const Limits& limits = {});

}  // namespace psifos
