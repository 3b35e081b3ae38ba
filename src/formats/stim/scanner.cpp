#include "formats/stim/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace psifos::stim {
namespace {

bool is_decimal_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_in_word(char c) {
  return is_decimal_digit(c) || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
}

bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

template <class Test>
std::size_t run_length(std::string_view text, const Test& test) {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), test) - text.begin());
}

}  // namespace

Scanner::Scanner(std::string_view bytes, const std::string& name, const Limits& limits)
    : sources_(limits), rest_(sources_.text(sources_.add_text(bytes, name))) {}

void Scanner::advance() {
  rest_.remove_prefix(is_ascii(peek()) ? 1 : character_length(rest_));
  ++position_.column;
}

std::string_view Scanner::take_ascii(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  position_.column += static_cast<std::uint32_t>(count);
  return taken;
}

bool Scanner::take(std::string_view ascii) {
  if (!rest_.starts_with(ascii)) return false;
  take_ascii(ascii.size());
  return true;
}

bool Scanner::skip_blanks() {
  const std::size_t before = rest_.size();
  while (peek() == ' ' || peek() == '\t' || peek() == '\f' || peek() == '\v' ||
         (!is_ascii(peek()) && starts_with_wide_space(rest_)))
    advance();
  return rest_.size() < before;
}

void Scanner::skip_to_instruction() {
  while (true) {
    skip_blanks();
    if (peek() == '#') {
      while (!at_line_end()) advance();
    }
    if (at_end() || !at_line_end()) return;
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++position_.line;
    position_.column = 1;
  }
}

std::string_view Scanner::word() {
  return take_ascii(run_length(rest_, is_in_word));
}

std::uint64_t Scanner::whole_number(std::string_view what, std::uint64_t most) {
  if (!at_digit()) expected(what);
  const Position at = position_;
  const std::string_view digits = take_ascii(run_length(rest_, is_decimal_digit));
  std::uint64_t value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc() || value > most)
    fail(at, fmt::format("{} is {}, but may be at most {}", what, printable(digits), most));
  return value;
}

double Scanner::finite_number() {
  const std::size_t length =
      run_length(rest_, [](char c) { return is_in_word(c) || c == '.' || c == '+' || c == '-'; });
  const std::string_view written = rest_.substr(0, length);
  const std::size_t sign = written.starts_with('+') || written.starts_with('-') ? 1 : 0;
  if (sign == length || !(is_decimal_digit(written[sign]) || written[sign] == '.')) expected("a number");
  double value = 0;
  const auto [end, error] = std::from_chars(written.data() + sign, written.data() + length, value);
  if (end != written.data() + length) expected("a number");
  if (error != std::errc())
    fail(position_,
         fmt::format("the number {} is outside the range of double precision", printable(written)));
  take_ascii(length);
  return written.starts_with('-') ? -value : value;
}

void Scanner::expected(std::string_view what) const {
  std::string found = at_end() ? "the end of the file" : "the end of the line";
  if (!is_ascii(peek())) {
    const CodePoint point = first_code_point(rest_);
    found = point.length == 0
                ? fmt::format("the byte 0x{:02X}, which is not UTF-8", static_cast<unsigned char>(peek()))
                : fmt::format("{} (U+{:04X})", in_quotes(rest_.substr(0, point.length)),
                              static_cast<unsigned>(point.value));
    if (const std::string_view plain = plain_form(point.value); !plain.empty())
      found += fmt::format("; write '{}'", plain);
  } else if (!at_line_end()) {
    found = in_quotes(rest_.substr(0, rest_.find_first_of(" \t\r\n,)", 1)));
  }
  fail(position_, fmt::format("expected {}, but found {}", what, found));
}

}  // namespace psifos::stim
