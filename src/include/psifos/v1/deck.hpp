#pragma once

#include <Teuchos_ParameterList.hpp>

#include <memory>
#include <string>
#include <string_view>

#include "psifos/options.hpp"

/// Options as a Teuchos parameter list. docs/trilinos.md is the manual.
namespace psifos::v1 {

/// Every key, with its default, its doc string and its validator. An empty string leaves an option unset.
Teuchos::RCP<Teuchos::ParameterList> valid_parameters();

/// The options in the list's sublist "Psifos", or in the list itself if it has none. Nothing else is looked
/// at, and no value is changed. Throws Teuchos::Exceptions::InvalidParameterName, Type or Value.
Options options_from(const Teuchos::ParameterList& list);

/// A whole deck in XML or YAML, as any editor may have saved it. Throws InputError.
Teuchos::RCP<Teuchos::ParameterList> parse_deck(std::string_view bytes, const std::string& name = "<deck>");
Teuchos::RCP<Teuchos::ParameterList> read_deck(const std::string& path);

namespace detail {

/// Runs the Teuchos timer "Psifos: FUNCTION" while the result lives.
std::shared_ptr<void> start_timer(const char* function);

}  // namespace detail
}  // namespace psifos::v1
