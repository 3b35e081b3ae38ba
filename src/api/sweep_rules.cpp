#include "api/sweep_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "base/all_finite.hpp"
#include "circuit/parameters.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

void check_rows(const SweepTable& table, std::string_view source) {
  if (table.num_rows == 0)
    throw InputError(fmt::format("{} has 0 values, but needs at least one row", source));
  if (table.num_rows > UINT32_MAX)
    throw InputError(fmt::format("{}: a table can have at most {} rows", source, UINT32_MAX));
  if (table.values.size() != table.num_rows * table.names.size()) {
    throw InputError(fmt::format("row 0 of {} has {} values, but there are {} names", source,
                                 table.values.size() / table.num_rows, table.names.size()));
  }
  if (all_finite(table.values)) return;
  const double* found =
      std::ranges::find_if(table.values, [](double value) { return !std::isfinite(value); });
  const auto place = static_cast<std::size_t>(found - table.values.begin());
  throw InputError(fmt::format("input '{}' is {} in row {} of {}, but must be finite",
                               table.names[place % table.names.size()], *found, place / table.names.size(),
                               source));
}

void check_columns(const SweepTable& table, std::string_view source, const std::vector<std::string>& inputs,
                   const Options& options) {
  if (table.names == inputs && options.parameters.empty()) return;
  std::unordered_map<std::string_view, bool> has_column;
  for (const std::string& name : inputs) has_column.emplace(name, false);
  for (const std::string& name : table.names) {
    const auto input = has_column.find(name);
    if (input == has_column.end()) {
      throw InputError(
          fmt::format("{0} has a column '{1}', but the circuit has no input named '{1}'", source, name));
    }
    if (input->second)
      throw InputError(fmt::format("{} has two columns '{}', but may have only one", source, name));
    input->second = true;
  }
  for (const std::string& name : inputs) {
    const bool is_fixed = options.parameters.contains(name);
    if (has_column[name] && is_fixed) {
      throw InputError(
          fmt::format("input '{}' has both a column in {} and a value from --param; keep one", name, source));
    }
    if (!has_column[name] && !is_fixed) {
      throw InputError(fmt::format(
          "input '{0}' has no value; give it a column in {1}, or use --param {0}=VALUE", name, source));
    }
  }
  check_parameters(inputs, options.parameters);
}

}  // namespace

void check_sweep(const SweepTable& table, const std::vector<std::string>& inputs, const Options& options) {
  const std::string source = options.sweep_path.empty() ? "the sweep" : options.sweep_path;
  check_rows(table, source);
  check_columns(table, source, inputs, options);
}

}  // namespace psifos
