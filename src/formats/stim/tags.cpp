#include "formats/stim/tags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace psifos::stim {
namespace {

constexpr std::array<std::string_view, 3> angle_names = {"theta", "phi", "lambda"};

/// Passes the rest of a tag, with its ']'.
void finish_tag(Scanner& scanner, Position opening) {
  while (!scanner.take("]")) {
    if (scanner.at_line_end()) scanner.fail(opening, "this tag has no ']' on its line");
    const Position at = scanner.position();
    const bool escapes = scanner.peek() == '\\';
    scanner.advance();
    if (escapes && !(scanner.take("n") || scanner.take("r") || scanner.take("B") || scanner.take("C")))
      scanner.fail(at, R"(a backslash in a tag must begin \n, \r, \B for a backslash, or \C for ']')");
  }
}

/// The gate that the tag T makes of an instruction, or nothing.
std::string_view square_root_of(std::string_view carrier) {
  if (carrier == "S") return "T";
  if (carrier == "S_DAG") return "T_DAG";
  if (carrier == "SPP") return "TPP";
  return carrier == "SPP_DAG" ? "TPP_DAG" : "";
}

/// On any other instruction a tag is a note, such as the rotation that a gate was compiled from.
bool may_stand_for_a_rotation(std::string_view carrier) {
  constexpr std::array<std::string_view, 6> carriers = {"I", "II", "I_ERROR", "II_ERROR", "SPP", "SPP_DAG"};
  return std::ranges::find(carriers, carrier) != carriers.end();
}

/// Other tools' tags, such as wait(20ns), do not.
bool looks_like_a_rotation(std::string_view word, std::string_view after_word) {
  const Definition* named = find_instruction(word).definition;
  const bool takes_angles =
      named != nullptr && named->arguments == ArgumentRule::HalfTurns && named->least_arguments > 0;
  if (takes_angles && word.size() > 1) return true;
  if (!after_word.starts_with('(')) return false;
  const std::string name = in_capitals(word);
  return takes_angles || name.starts_with("R_") || (named != nullptr && named->action == Action::Reset) ||
         after_word.find("*pi") != std::string_view::npos;
}

/// Reads "(0.1, 0.2)" or "(phi=0.2*pi, theta=0.1*pi)".
std::vector<double> read_tag_angles(Scanner& scanner, const Named& gate) {
  const std::size_t count = gate.definition->least_arguments;
  const Position start = scanner.position();
  if (!scanner.take("(")) scanner.expected(fmt::format("'(' and the angles of {}", gate.name));
  scanner.skip_blanks();
  const bool by_name = scanner.peek() >= 'A';
  std::vector<double> angles(count);
  std::vector<bool> given(count);
  std::size_t total = 0;
  do {
    scanner.skip_blanks();
    std::size_t index = total++;
    if (by_name) {
      const Position at = scanner.position();
      const std::string_view name = scanner.word();
      index = static_cast<std::size_t>(std::ranges::find(angle_names, name) - angle_names.begin());
      if (index >= count || given[index]) {
        scanner.fail(at, fmt::format("{} is given the angle {}, but takes {}", gate.name, in_quotes(name),
                                     count == 1 ? "only theta, once" : "theta, phi and lambda, once each"));
      }
      given[index] = true;
      if (!scanner.take("=")) scanner.expected("'=', as in theta=0.25*pi");
    }
    const double angle = scanner.finite_number();
    if (by_name && !scanner.take("*pi")) scanner.expected("'*pi', as in theta=0.25*pi");
    if (index < count) angles[index] = angle;
    scanner.skip_blanks();
  } while (scanner.take(","));
  if (!scanner.take(")")) scanner.expected("',' or ')'");
  if (total != count) {
    scanner.fail(start, fmt::format("{} takes {} angle{}, but is given {}", gate.name, count,
                                    count == 1 ? "" : "s", total));
  }
  return angles;
}

}  // namespace

std::optional<TaggedGate> read_tag(Scanner& scanner, const Named& carrier) {
  const Position opening = scanner.position();
  scanner.advance();
  const std::string_view rest = scanner.rest();
  const std::string_view tag = rest.substr(0, rest.find_first_of("]\r\n"));
  const std::string_view host = carrier.definition->names.front();
  const std::string_view root = square_root_of(host);
  if (!root.empty() && (tag == "T" || tag.starts_with("T:"))) {
    finish_tag(scanner, opening);
    return TaggedGate{find_instruction(root)};
  }

  scanner.skip_blanks();
  const std::string_view word = scanner.word();
  scanner.skip_blanks();
  const std::string_view after_word = tag.substr(scanner.since(rest).size());
  const std::string name = in_capitals(word);
  if ((!root.empty() || host == "I") && (after_word.empty() || after_word.starts_with(':')) &&
      (name == "T" || name == "T_DAG" || name == "TPP" || name == "TPP_DAG")) {
    scanner.fail(opening, fmt::format("the tag {} on {} looks like a gate, but those are written S[T], "
                                      "S_DAG[T], SPP[T] and SPP_DAG[T]",
                                      in_quotes(tag), carrier.name));
  }
  if (!may_stand_for_a_rotation(host) || !looks_like_a_rotation(word, after_word)) {
    finish_tag(scanner, opening);
    return std::nullopt;
  }

  const bool suits = host == "I" ? word == "R_X" || word == "R_Y" || word == "R_Z" || word == "U3"
                                 : host.starts_with("SPP") && word == "R_PAULI";
  if (!suits) {
    scanner.fail(opening, fmt::format("the tag {} on {} looks like a rotation, but those are R_X, R_Y, R_Z "
                                      "and U3 on I, and R_PAULI on SPP or SPP_DAG",
                                      in_quotes(tag), carrier.name));
  }
  TaggedGate tagged{find_instruction(word)};
  tagged.arguments = read_tag_angles(scanner, tagged.gate);
  if (host == "SPP_DAG") tagged.arguments[0] = -tagged.arguments[0];
  scanner.skip_blanks();
  if (!scanner.take("]")) scanner.expected("']' after the angles");
  return tagged;
}

}  // namespace psifos::stim
