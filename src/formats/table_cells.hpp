#pragma once

#include <optional>
#include <string_view>
#include <vector>

/// One line of a table, as spreadsheets and scripts write it.
namespace psifos::table {

using Cells = std::vector<std::string_view>;

std::string_view trimmed(std::string_view text);

/// Whether the line holds nothing but separators.
bool is_blank(std::string_view line);

/// The separator in a header; none if it has one column.
std::optional<char> delimiter_of(std::string_view header);

/// The separator in a line such as "sep=;", which is Excel's hint.
std::optional<char> stated_delimiter(std::string_view line);

/// The cells without quotes and padding, up to the last that is not empty.
Cells split(std::string_view line, char delimiter);

struct Number {
  double value = 0;
  char mark = '\0';        ///< The decimal point or comma, if there is one.
  bool may_group = false;  ///< Whether the mark could separate thousands, as in 1,234.
};

/// A finite decimal number, or a multiple of pi such as "-3π/4".
std::optional<Number> number_in(std::string_view cell);

/// Whether the cells look like a row of values rather than a title.
bool holds_values(const Cells& cells, char delimiter);

}  // namespace psifos::table
