#include "teuchos/parameters.hpp"

// The converters' registry would include the standard validators, which in Trilinos 13 are not valid C++20.
#define TEUCHOS_STANDARDVALIDATORXMLCONVERTERS_HPP

#include <Teuchos_StrUtils.hpp>
#include <Teuchos_ValidatorXMLConverterDB.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <mutex>
#include <optional>
#include <utility>

#include "api/option_table.hpp"
#include "base/text.hpp"
#include "psifos/errors.hpp"
#include "psifos/v1/deck.hpp"

namespace psifos::teuchos {
namespace {

using Teuchos::ParameterEntry;
using Teuchos::ParameterList;
using Teuchos::RCP;
using Teuchos::Exceptions::InvalidParameterName;
using Teuchos::Exceptions::InvalidParameterType;
using Teuchos::Exceptions::InvalidParameterValue;

constexpr const char* version_key = "Format Version";
constexpr int format_version = 1;

/// "Memory Limit" for memory-limit.
std::string key_of(const OptionDefinition& option) {
  std::string key(option.text.name);
  std::ranges::replace(key, '-', ' ');
  for (std::size_t i = 0; i < key.size(); ++i) {
    if (i == 0 || key[i - 1] == ' ') key[i] = static_cast<char>(std::toupper(key[i]));
  }
  return key;
}

/// An option that is repeated as NAME=VALUE is a sublist.
bool is_sublist(const OptionDefinition& option) {
  return option.text.repeats && option.text.value.starts_with("NAME=");
}

/// Its value is DIR, or a sample such as FILE.json.
bool takes_a_path(const OptionDefinition& option) {
  return option.text.value == "DIR" || option.text.value.find('.') != std::string_view::npos;
}

/// Its value may be several numbers.
bool takes_numbers(const OptionDefinition& option) {
  const std::string_view value = option.text.value;
  return option.text.repeats && (value == "N" || value == "C" || value == "QUBITS");
}

std::string place(const std::string& key, const std::string& list) {
  return in_quotes(key) + " in the list " + in_quotes(list);
}

const OptionDefinition& option_for(const std::string& key, const std::string& list) {
  std::string keys = version_key;
  for (const OptionDefinition& option : option_table()) {
    if (key_of(option) == key) return option;
    keys += ", " + key_of(option);
  }
  const std::string why =
      list == sublist_name ? "" : ", which reads that whole list because it has no sublist 'Psifos'";
  throw InvalidParameterName(place(key, list) + " is not a parameter of Psifos" + why +
                             ". The valid ones are: " + keys);
}

template <class Number>
std::optional<std::string> number_text(const ParameterEntry& entry) {
  if (!entry.isType<Number>()) return {};
  const auto number = Teuchos::getValue<Number>(entry);
  std::array<char, 32> text{};
  if constexpr (std::is_floating_point_v<Number>) {
    // 1e6 is a count. A larger number than this may have been rounded, and keeps its exponent to be refused.
    const bool exact = std::abs(number) < 0x1p53;
    if (exact && number == std::trunc(number)) return std::to_string(static_cast<long long>(number));
    const auto form = exact ? std::chars_format::general : std::chars_format::scientific;
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), number, form).ptr);
  }
  return std::to_string(number);
}

/// YAML infers each value's type, so any scalar will do if its text follows the option's rule.
template <class... Numbers>
std::optional<std::string> scalar_text(const ParameterEntry& entry) {
  if (entry.isType<std::string>()) return Teuchos::getValue<std::string>(entry);
  if (entry.isType<bool>()) return Teuchos::getValue<bool>(entry) ? "true" : "false";
  std::optional<std::string> text;
  static_cast<void>((... || (text = number_text<Numbers>(entry))));
  return text;
}

/// An array of numbers, as the command takes a list: with commas between.
template <class Number>
std::optional<std::string> list_text(const ParameterEntry& entry) {
  if (!entry.isType<Teuchos::Array<Number>>()) return {};
  std::string text;
  for (const Number number : Teuchos::getValue<Teuchos::Array<Number>>(entry))
    text += (text.empty() ? "" : ",") + number_text<Number>(ParameterEntry(number)).value_or("");
  return text;
}

std::optional<std::string> numbers_text(const ParameterEntry& entry) {
  if (std::optional<std::string> text = list_text<int>(entry)) return text;
  if (std::optional<std::string> text = list_text<long long>(entry)) return text;
  return list_text<double>(entry);
}

[[noreturn]] void refuse_type(const ParameterEntry& entry, const std::string& where,
                              const std::string& wanted) {
  const std::string found = entry.isList() ? "a sublist" : "of type " + entry.getAny(false).typeName();
  throw InvalidParameterType(where + " is " + found + ", but must be " + wanted);
}

std::string scalar(const ParameterEntry& entry, const std::string& where,
                   const char* wanted = "a single value") {
  const auto text =
      scalar_text<int, long, long long, unsigned, unsigned long, unsigned long long, float, double>(entry);
  if (!text) refuse_type(entry, where, wanted);
  return *text;
}

std::vector<std::string> values_of(const OptionDefinition& option, const ParameterEntry& entry,
                                   const std::string& where) {
  // YAML reads 007 as 7 and no as false, neither of which is the name that was written.
  if (takes_a_path(option) && !entry.isType<std::string>())
    refuse_type(entry, where, "a string; quote a name that looks like a number or a bool");
  const bool is_text = entry.isType<std::string>() || entry.isType<Teuchos::Array<std::string>>();
  if (option.text.value.starts_with("BITS") && !is_text)
    refuse_type(entry, where, "a string or an array of strings; quote bits, which look like a number");
  std::vector<std::string> values;
  if (is_sublist(option)) {
    if (!entry.isList()) refuse_type(entry, where, "a sublist with a value for each name");
    const auto& list = Teuchos::getValue<ParameterList>(entry);
    for (auto item = list.begin(); item != list.end(); ++item)
      values.push_back(list.name(item) + "=" +
                       scalar(list.entry(item), in_quotes(list.name(item)) + " of " + where));
  } else if (option.text.repeats && entry.isType<Teuchos::Array<std::string>>()) {
    values = Teuchos::getValue<Teuchos::Array<std::string>>(entry).toVector();
  } else if (const auto list = takes_numbers(option) ? numbers_text(entry) : std::nullopt) {
    if (!list->empty()) values.push_back(*list);
  } else {
    std::string text =
        option.text.repeats ? scalar(entry, where, "a string or an array of strings") : scalar(entry, where);
    if (!text.empty()) values.push_back(std::move(text));
  }
  return values;
}

std::vector<std::string> checked_values(const OptionDefinition& option, const ParameterEntry& entry,
                                        const std::string& where) {
  std::vector<std::string> values = values_of(option, entry, where);
  Options scratch;
  for (const std::string& value : values) {
    try {
      option.set(scratch, value);
    } catch (const InputError& rule) {
      const bool rounded = entry.isType<double>() && value.find("e+") != std::string::npos;
      throw InvalidParameterValue(where + " is " + in_quotes(value) + ", but must be " + rule.what() +
                                  (rounded ? "; give so large a number as a string" : ""));
    }
  }
  return values;
}

void check_version(const ParameterEntry& entry, const std::string& where) {
  const std::string version = scalar(entry, where);
  if (version == std::to_string(format_version)) return;
  throw InvalidParameterValue(where + " is " + in_quotes(version) + ", but this Psifos reads only version " +
                              std::to_string(format_version));
}

/// Holds a value to the rule that the table has for its key.
class Validator final : public Teuchos::ParameterEntryValidator {
 public:
  // NOLINTNEXTLINE(readability-const-return-type): Teuchos declares it so.
  const std::string getXMLTypeName() const override { return "PsifosOptionValidator"; }

  void printDoc(const std::string& doc, std::ostream& out) const override {
    Teuchos::StrUtils::printLines(out, "# ", doc);
  }

  ValidStringsList validStringValues() const override { return Teuchos::null; }

  void validate(const ParameterEntry& entry, const std::string& key, const std::string& list) const override {
    if (key == version_key) return check_version(entry, place(key, list));
    checked_values(option_for(key, list), entry, place(key, list));
  }
};

class ValidatorConverter final : public Teuchos::ValidatorXMLConverter {
 public:
  RCP<Teuchos::ParameterEntryValidator> convertXML(const Teuchos::XMLObject& /*xml*/,
                                                   const Teuchos::IDtoValidatorMap& /*ids*/) const override {
    return Teuchos::rcp(new Validator);
  }

  void convertValidator(const RCP<const Teuchos::ParameterEntryValidator> /*validator*/,
                        Teuchos::XMLObject& /*xml*/,
                        const Teuchos::ValidatortoIDMap& /*ids*/) const override {}

#ifdef HAVE_TEUCHOS_DEBUG
  RCP<const Teuchos::ParameterEntryValidator> getDummyValidator() const override {
    return Teuchos::rcp(new Validator);
  }
#endif
};

std::string doc_string(const OptionText& text) {
  std::string doc = text.help;
  if (!text.when_unset.empty()) doc += " (default: " + std::string(text.when_unset) + ")";
  return doc + ". The command's --" + std::string(text.name) + (text.value.empty() ? "" : " ") +
         std::string(text.value);
}

}  // namespace

std::vector<Setting> settings_in(const ParameterList& list) {
  const ParameterList& ours = list.isSublist(sublist_name) ? list.sublist(sublist_name) : list;
  const std::string name = &ours == &list ? list.name() : std::string(sublist_name);
  // A later version may have keys that would otherwise be called misspelt.
  if (const ParameterEntry* version = ours.getEntryPtr(version_key))
    check_version(*version, place(version_key, name));
  std::vector<Setting> settings;
  for (auto item = ours.begin(); item != ours.end(); ++item) {
    const std::string& key = ours.name(item);
    if (key == version_key) continue;
    const OptionDefinition& option = option_for(key, name);
    for (const std::string& value : checked_values(option, ours.entry(item), place(key, name)))
      settings.push_back(
          {option.text.name, value, is_sublist(option) ? value.substr(0, value.find('=') + 1) : ""});
  }
  return settings;
}

void register_validator() {
  static std::once_flag once;
  std::call_once(once, [] {
    Teuchos::ValidatorXMLConverterDB::addConverter(Teuchos::rcp(new Validator),
                                                   Teuchos::rcp(new ValidatorConverter));
  });
}

}  // namespace psifos::teuchos

namespace psifos::v1 {

Teuchos::RCP<Teuchos::ParameterList> valid_parameters() {
  using namespace teuchos;  // NOLINT(google-build-using-namespace): this file's own names.
  register_validator();
  const RCP<const Teuchos::ParameterEntryValidator> validator = Teuchos::rcp(new Validator);
  auto list = Teuchos::parameterList(sublist_name);
  list->set(version_key, format_version, "The version of these keys and their meanings", validator);
  for (const OptionDefinition& option : option_table()) {
    const OptionText& text = option.text;
    if (is_sublist(option)) {
      list->sublist(key_of(option), false, doc_string(text)).disableRecursiveValidation();
      list->getEntry(key_of(option)).setValidator(validator);
    } else if (text.value.empty()) {
      list->set(key_of(option), false, doc_string(text), validator);
    } else {
      // Only for a choice of names is the default itself a value.
      list->set(key_of(option), std::string(text.value == "NAME" ? text.when_unset : ""), doc_string(text),
                validator);
    }
  }
  return list;
}

Options options_from(const Teuchos::ParameterList& list) {
  Options options;
  for (const teuchos::Setting& setting : teuchos::settings_in(list))
    psifos::set_option(options, setting.name, setting.value);
  return options;
}

}  // namespace psifos::v1
