#pragma once

#include <Teuchos_ParameterList.hpp>

#include <string>
#include <string_view>
#include <vector>

/// Parameter lists, made from and read by the table of options.
namespace psifos::teuchos {

constexpr const char* sublist_name = "Psifos";

/// A flag without its dashes, and one value for it.
struct Setting {
  std::string_view name;
  std::string value;
  std::string subject;  ///< "theta=" for theta=0.5, if the flag takes NAME=VALUE; otherwise empty.
};

/// What v1::options_from sets, checked in the same way.
std::vector<Setting> settings_in(const Teuchos::ParameterList& list);

/// Lets Teuchos write our validators to XML and read them back.
void register_validator();

}  // namespace psifos::teuchos
