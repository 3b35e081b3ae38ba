#include "formats/sweep_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "formats/table_cells.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

using table::Cells;
using table::split;
using table::trimmed;
using Text = std::string_view;

/// The space keeps a row that begins with a spreadsheet's error, such as #N/A, from vanishing.
bool is_remark(Text line) {
  return trimmed(line) == "#" || trimmed(line).starts_with("# ");
}

/// pandas calls a column "Unnamed: 0" when it reads one without a name, and writes that back.
bool is_unnamed(Text name) {
  return name.empty() || name.starts_with("Unnamed: ");
}

bool is_row_number(Text cell) {
  return cell.find_first_not_of("0123456789") == Text::npos;
}

/// Lower case for the Latin and Greek capitals.
std::u32string folded(Text name) {
  std::u32string letters;
  for (; !name.empty(); name.remove_prefix(character_length(name))) {
    const char32_t c = first_code_point(name).value;
    const bool capital = (c >= 'A' && c <= 'Z') || (c >= U'À' && c <= U'Þ') || (c >= U'Α' && c <= U'Ω');
    letters += capital ? c + 0x20 : c;
  }
  return letters;
}

/// A line that may be the header.
struct Heading {
  std::size_t line = 0;
  char delimiter = ',';
  Cells cells;
};

class Reader {
 public:
  Reader(Text text, const std::string& name, const std::vector<std::string>& inputs)
      : rest_(text), name_(name), inputs_(inputs) {
    for (const std::string& input : inputs) inputs_by_folded_[folded(input)].push_back(input);
  }

  SweepTable read() && {
    for (std::optional<Text> line = read_header(); line; line = next_line()) {
      if (!is_remark(*line)) read_row(split(*line, delimiter_));
    }
    if (table_.lines.empty()) throw InputError(name_ + ": the table has a header, but no row of values");
    check_decimal_mark();
    table_.num_rows = table_.lines.size();
    table_.values = SharedValues(std::move(values_));
    return std::move(table_);
  }

 private:
  /// The first number that has a decimal mark.
  struct Marked {
    char mark = '.';
    std::string cell;
    std::size_t line = 0;
    std::size_t column = 0;
  };

  [[noreturn]] void fail(std::size_t line, std::size_t column, Text rule) const {
    throw InputError(fmt::format("{}: line {}, column {}: {}", name_, line, column + 1, rule));
  }

  std::optional<Text> next_line() {
    while (!rest_.empty()) {
      const Text line = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
      ++line_;
      if (!table::is_blank(line)) return line;
    }
    return std::nullopt;
  }

  /// The input of this very name, or else all that differ from it only in letter case.
  std::vector<Text> inputs_like(Text name) const {
    const auto found = inputs_by_folded_.find(folded(name));
    if (found == inputs_by_folded_.end()) return {};
    return std::ranges::find(found->second, name) == found->second.end() ? found->second : std::vector{name};
  }

  std::size_t count_inputs(const Cells& cells) const {
    return std::ranges::count_if(cells, [&](Text name) { return !inputs_like(name).empty(); });
  }

  /// Lines above the header are a title, unless they hold values. Returns the first row.
  std::optional<Text> read_header() {
    std::optional<Heading> header;
    std::optional<Heading> closest;  // What an error speaks of, if no line is a header.
    std::optional<char> hint;
    std::optional<Text> line;
    while ((line = next_line())) {
      if (header && is_remark(*line)) continue;
      if (const std::optional<char> stated = table::stated_delimiter(*line); stated && !header) {
        hint = stated;
        continue;
      }
      // NumPy writes its header as a comment.
      const bool comment = trimmed(*line).starts_with('#');
      const Text text = comment ? trimmed(trimmed(*line).substr(1)) : *line;
      const char delimiter = table::delimiter_of(text).value_or(hint.value_or(','));
      const Heading heading{line_, delimiter, split(text, delimiter)};
      const std::size_t named = count_inputs(heading.cells);
      const auto unnamed = static_cast<std::size_t>(std::ranges::count_if(heading.cells, is_unnamed));
      if (named > 0 && named + unnamed == heading.cells.size() && !(header && comment)) {
        header = heading;  // One just above it was a title that names an input.
        continue;
      }
      if (header) break;
      if (comment) continue;
      const bool values = table::holds_values(heading.cells, delimiter);
      if (!closest || (!values && named >= count_inputs(closest->cells))) closest = heading;
      if (values) break;
    }
    if (!header && !closest)
      throw InputError(name_ + ": the table is empty; it needs a header of input names and a row of values");
    take_names(header ? *header : *closest);
    return line;
  }

  void take_names(const Heading& header) {
    delimiter_ = header.delimiter;
    columns_ = header.cells;
    std::set<Text> seen;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const Text name = columns_[column];
      if (is_unnamed(name)) continue;
      const std::vector<Text> inputs = inputs_like(name);
      if (inputs.empty() && !table::holds_values(columns_, delimiter_)) {
        fail(header.line, column,
             fmt::format("the column {} names no input of the circuit; {}", in_quotes(name),
                         list_of_inputs()));
      }
      if (inputs.empty()) {
        fail(header.line, column,
             fmt::format("the values need a header of input names above them, and the circuit has no input "
                         "named {}; {}",
                         in_quotes(name), list_of_inputs()));
      }
      if (inputs.size() > 1) {
        fail(header.line, column,
             fmt::format("{} may be the input {} or {}; write it in the letter case of the one that you mean",
                         in_quotes(name), in_quotes(inputs[0]), in_quotes(inputs[1])));
      }
      if (!seen.insert(inputs[0]).second)
        fail(header.line, column, fmt::format("{} heads two columns", in_quotes(inputs[0])));
      table_.names.emplace_back(inputs[0]);
    }
    if (table_.names.empty()) fail(header.line, 0, "the header names no input; " + list_of_inputs());
  }

  std::string list_of_inputs() const {
    constexpr std::size_t most = 12;
    if (inputs_.empty()) return "it has none";
    std::string text = "its inputs are " + inputs_[0];
    for (std::size_t index = 1; index < std::min(inputs_.size(), most); ++index)
      text += ", " + inputs_[index];
    return inputs_.size() > most ? fmt::format("{} and {} more", text, inputs_.size() - most) : text;
  }

  void read_row(const Cells& cells) {
    table_.lines.push_back(line_);
    const std::size_t before = values_.size();
    for (std::size_t column = 0; column < std::max(cells.size(), columns_.size()); ++column) {
      const Text cell = column < cells.size() ? cells[column] : "";
      if (column < columns_.size() && !is_unnamed(columns_[column])) {
        values_.push_back(number(cell, column));
      } else if (!cell.empty() && !(values_.size() == before && is_row_number(cell))) {
        const bool split_number = delimiter_ == ',' && column >= columns_.size();
        fail(line_, column,
             fmt::format("{} is in a column that the header does not name; {}", in_quotes(cell),
                         split_number ? "if commas are decimal marks here, write points instead"
                                      : "name it after an input, or remove it"));
      }
    }
  }

  double number(Text cell, std::size_t column) {
    if (cell.empty())
      fail(line_, column, fmt::format("{} has no value in this row", in_quotes(columns_[column])));
    const std::optional<table::Number> parsed = table::number_in(cell);
    if (!parsed) {
      fail(
          line_, column,
          fmt::format("{} is {}, but must be a finite decimal number, such as 0.5 or -1e-3, or a multiple of "
                      "pi, such as 3*pi/4",
                      in_quotes(columns_[column]), in_quotes(cell)));
    }
    const char mark = parsed->mark;
    if (mark == '\0') return parsed->value;
    if (!marked_) marked_ = Marked{mark, in_quotes(cell), line_, column};
    if (mark != marked_->mark) {
      fail(line_, column,
           fmt::format("{} has '{}' as its decimal mark, but {} on line {} has '{}'; use one mark, and no "
                       "thousands separators",
                       in_quotes(cell), mark, marked_->cell, marked_->line, marked_->mark));
    }
    mark_is_certain_ = mark_is_certain_ || !parsed->may_group;
    return parsed->value;
  }

  /// Spreadsheets separate cells with semicolons exactly where the decimal mark is a comma.
  void check_decimal_mark() const {
    if (!marked_ || mark_is_certain_ || (marked_->mark == ',') == (delimiter_ == ';')) return;
    fail(marked_->line, marked_->column,
         fmt::format("the '{}' in {} may be a decimal mark or a thousands separator, and no other number "
                     "tells which; add a trailing 0 to a fraction, or leave the separator out",
                     marked_->mark, marked_->cell));
  }

  Text rest_;
  const std::string& name_;
  const std::vector<std::string>& inputs_;
  std::map<std::u32string, std::vector<Text>> inputs_by_folded_;
  std::size_t line_ = 0;
  char delimiter_ = ',';
  /// The header's cells. A column without a name is empty, or comes before the values and numbers the rows.
  Cells columns_;
  std::optional<Marked> marked_;
  bool mark_is_certain_ = false;
  std::vector<double> values_;
  SweepTable table_;
};

}  // namespace

SweepTable sweep_table_of(std::vector<std::string> names, const std::vector<std::vector<double>>& rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].size() == names.size()) continue;
    throw InputError(fmt::format("row {} of the sweep has {} values, but there are {} names", row,
                                 rows[row].size(), names.size()));
  }
  std::vector<double> values;
  values.reserve(rows.size() * names.size());
  for (const std::vector<double>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return {std::move(names), rows.size(), SharedValues(std::move(values))};
}

SweepTable parse_sweep_table(std::string_view bytes, const std::string& name,
                             const std::vector<std::string>& inputs, const Limits& limits) {
  const std::string text = decode_document(bytes, name, limits);
  return Reader(text, name, inputs).read();
}

SweepTable read_sweep_table(const std::string& path, const std::vector<std::string>& inputs,
                            const Limits& limits) {
  return parse_sweep_table(read_bytes(path, limits), path, inputs, limits);
}

}  // namespace psifos
