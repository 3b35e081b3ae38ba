#include "circuit/parameters.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string_view>
#include <unordered_set>

#include "psifos/errors.hpp"

namespace psifos {

void check_parameters(const std::vector<std::string>& names, const std::map<std::string, double>& given) {
  const std::unordered_set<std::string_view> known(names.begin(), names.end());
  for (const auto& [name, value] : given) {
    if (!known.contains(name)) {
      std::string declared;
      for (const std::string& each : names) declared += (declared.empty() ? "" : ", ") + each;
      throw InputError(fmt::format("the circuit has no input named '{}'; {}", name,
                                   declared.empty() ? "it has none" : "its inputs are " + declared));
    }
    if (!std::isfinite(value))
      throw InputError(fmt::format("input '{}' is {}, but must be finite", name, value));
  }
}

std::vector<double> parameter_values(const std::vector<std::string>& names,
                                     const std::map<std::string, double>& given, bool default_to_zero) {
  check_parameters(names, given);
  std::vector<double> values;
  for (const std::string& name : names) {
    const auto found = given.find(name);
    if (found == given.end() && !default_to_zero) {
      throw InputError(fmt::format("input '{0}' has no value; give it with --param {0}=VALUE", name));
    }
    values.push_back(found == given.end() ? 0 : found->second);
  }
  return values;
}

}  // namespace psifos
