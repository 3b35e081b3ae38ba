#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/qasm/sources.hpp"

namespace psifos::stim {

using qasm::Position;

/// Moves through a file's characters. A line ends in LF, CRLF or CR, and any kind of space is a blank.
class Scanner {
 public:
  /// `bytes` must outlive it.
  Scanner(std::string_view bytes, const std::string& name, const Limits& limits);

  const qasm::Sources& sources() const { return sources_; }
  Position position() const { return position_; }
  bool at_end() const { return rest_.empty(); }
  bool at_line_end() const { return at_end() || peek() == '\n' || peek() == '\r'; }
  bool at_digit() const { return peek() >= '0' && peek() <= '9'; }

  /// 0 at the end.
  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  /// What is left of the file, so that `since` can quote what has been passed.
  std::string_view rest() const { return rest_; }
  std::string_view since(std::string_view earlier) const {
    return earlier.substr(0, earlier.size() - rest_.size());
  }

  /// Passes one character, which does not end a line.
  void advance();
  /// Passes `ascii` if it comes next.
  bool take(std::string_view ascii);
  /// Returns whether there were any.
  bool skip_blanks();
  /// Passes blanks, comments and the ends of lines.
  void skip_to_instruction();

  /// Letters, digits and underscores; it may be empty.
  std::string_view word();
  /// `what` is for errors: "a qubit's number".
  std::uint64_t whole_number(std::string_view what, std::uint64_t most);
  double finite_number();

  [[noreturn]] void fail(Position at, std::string_view rule) const { sources_.fail(at, rule); }
  /// Fails here with "expected `what`, but found" what comes next.
  [[noreturn]] void expected(std::string_view what) const;

 private:
  std::string_view take_ascii(std::size_t count);

  qasm::Sources sources_;
  std::string_view rest_;
  Position position_;
};

}  // namespace psifos::stim
