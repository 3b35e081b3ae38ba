#pragma once

#include <map>
#include <string>
#include <vector>

namespace psifos {

/// Throws InputError unless each value is finite and belongs to one of `names`.
void check_parameters(const std::vector<std::string>& names, const std::map<std::string, double>& given);

/// In the order of `names`. Throws InputError as above, and for a missing value that has no default.
std::vector<double> parameter_values(const std::vector<std::string>& names,
                                     const std::map<std::string, double>& given, bool default_to_zero);

}  // namespace psifos
