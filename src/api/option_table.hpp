#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/enum_set.hpp"
#include "psifos/options.hpp"

namespace psifos {

/// How an option is presented, in every front end and in the manual.
struct OptionText {
  std::string_view name;   ///< As a flag spells it, without the dashes.
  std::string_view value;  ///< What stands for its value in the help; empty for a switch.
  std::string help;
  std::string_view when_unset = {};
  bool repeats = false;
};

/// What options are given for.
enum class Use : std::uint8_t { Run, Sample, Detect };

struct OptionDefinition {
  OptionText text;
  /// Throws InputError with what a value must be, and nothing more.
  void (*set)(Options& options, std::string_view value);
  EnumSet<Use> uses = {Use::Run, Use::Sample, Use::Detect};
  /// For an option that lacks some use: whether it is set.
  bool (*is_set)(const Options& options) = nullptr;
};

/// One entry for each member of Options.
std::span<const OptionDefinition> all_options();

/// The options that have a meaning there.
std::span<const OptionDefinition> option_table(Use use = Use::Run);

/// Sets an option from text; a switch takes "true" or "false". Throws InputError with the option's name,
/// the value and the rule.
void set_option(Options& options, std::string_view name, std::string_view value);

/// Holds options that were set directly to the rules of `set_option`, and refuses those without a meaning
/// for this use. To sample or detect, no shots at all may be asked for, as Stim allows.
void validate(const Options& options, Use use = Use::Run);

}  // namespace psifos
