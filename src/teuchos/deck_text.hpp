#pragma once

#include <string>
#include <string_view>

/// A deck's text, freed of what Teuchos would misread without a word. Both functions throw InputError.
namespace psifos::teuchos {

/// Spells out references such as &#233;, which Teuchos cuts down to one byte.
std::string plain_xml(std::string_view text);

/// Spells out escapes such as \xE9, whose backslash Teuchos drops. Refuses a line that lines up with no list,
/// which Teuchos gives to an outer one.
std::string plain_yaml(std::string_view text);

}  // namespace psifos::teuchos
