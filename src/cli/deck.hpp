#pragma once

#include "cli/command.hpp"

namespace psifos::cli {

OptionText deck_flag();

/// The arguments with the settings of the deck that --params names, except where a flag says otherwise.
Arguments with_deck(Arguments arguments);

}  // namespace psifos::cli
