#include "cli/destination.hpp"

#include <fmt/core.h>

#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {

namespace fs = std::filesystem;

void require_file_name(const Arguments& arguments, std::string_view flag) {
  const std::string path = arguments.value(flag);
  if (arguments.has(flag) && (path.empty() || path == "-"))
    throw InputError(fmt::format("--{} is '{}', but must be a file's name", flag, path));
}

void add_output_flags(Command& command) {
  command.flags.push_back({"json", "", "Print the result as one JSON object"});
  command.flags.push_back({"output", "FILE", "Write the JSON to a file, and print it only with --json"});
}

Destination::Destination(const Arguments& arguments, const Deadline& deadline)
    : deadline_(deadline), json_(arguments.has("json")) {
  if (arguments.has("output")) file_.emplace(arguments.value("output"));
}

void Destination::write(const Result& result, const Writer& write_text, const Writer& write_json) {
  // A result of one piece takes no time to write, so it is not thrown away at the last moment. Nor are the
  // runs that finished before a finer one used up the time.
  std::size_t pieces = 0;
  const auto check_stops = [&](std::string_view when) {
    check_interrupt();
    if (pieces++ > 0 && result.unfinished.empty()) deadline_.check(when);
  };
  if (file_) {
    write_json(result, [&](std::string_view text) {
      check_stops("while writing the result; the file of --output is left as it was");
      file_->write(text);
    });
    file_->commit();
  }
  pieces = 0;
  const auto to_standard_output = [&](std::string_view text) {
    check_stops("while printing the result, which is incomplete");
    print(text);
  };
  if (json_) {
    write_json(result, to_standard_output);
  } else if (!file_) {
    write_text(result, to_standard_output);
  }
}

}  // namespace psifos::cli
