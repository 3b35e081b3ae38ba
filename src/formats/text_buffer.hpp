#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "formats/result_writers.hpp"
#include "result/outcomes.hpp"

namespace psifos {

/// Gathers lines into pieces large enough to be worth a write.
struct TextBuffer {
  const TextSink& sink;
  std::string text = {};

  void flush() {
    sink(text);
    text.clear();
  }

  void flush_if_full() {
    if (text.size() >= 1 << 16) flush();
  }
};

/// A number as std::to_chars writes it, which is several times quicker than a format string.
class Digits {
 public:
  template <class... Arguments>
  explicit Digits(Arguments... arguments)
      : length_(std::to_chars(digits_.data(), digits_.data() + digits_.size(), arguments...).ptr -
                digits_.data()) {}

  std::string_view text() const { return {digits_.data(), length_}; }

 private:
  std::array<char, 32> digits_{};
  std::size_t length_;
};

/// In quotes, with escapes: a circuit that was built in memory may use any names.
std::string json_string(const std::string& text);

/// Twelve digits, which leave out the rounding of double precision.
std::string rounded(double value);

/// "0.6-0.8i".
std::string rounded(Complex value);

/// The values of a result's runs side by side, in a table with a column for each.
void write_convergence(const Result& result, TextBuffer& buffer);

/// An object with what applies.
std::string to_json(const Truncation& truncation);

/// A JSON object with each outcome's weight, as a Number.
template <class Number>
void append_outcomes(TextBuffer& buffer, const Distribution& table, std::span<const Register> registers) {
  buffer.text += '{';
  for (std::size_t index = 0; index < table.size(); ++index) {
    buffer.text += index == 0 ? "\"" : ", \"";
    append_key(buffer.text, table.outcome(index), registers);
    buffer.text += "\": ";
    buffer.text += Digits(static_cast<Number>(table.weight(index))).text();
    buffer.flush_if_full();
  }
  buffer.text += '}';
}

/// As JSON results name it.
inline std::string_view name_of(ErrorKind kind) {
  if (kind == ErrorKind::None) return "none";
  return kind == ErrorKind::Bound ? "bound" : "standard_error";
}

}  // namespace psifos
