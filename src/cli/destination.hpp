#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "base/atomic_file.hpp"
#include "base/deadline.hpp"
#include "cli/command.hpp"
#include "formats/result_writers.hpp"

/// Where a command's result goes.
namespace psifos::cli {

using Writer = std::function<void(const Result&, const TextSink&)>;

/// Throws InputError if the flag is given without one.
void require_file_name(const Arguments& arguments, std::string_view flag);

/// --json and --output.
void add_output_flags(Command& command);

/// Where those flags send a result. Make it before the work, so that a bad path does not waste a long run.
class Destination {
 public:
  explicit Destination(const Arguments& arguments, const Deadline& deadline = {});

  void write(const Result& result, const Writer& write_text, const Writer& write_json);

 private:
  Deadline deadline_;
  bool json_;
  std::optional<AtomicFile> file_;
};

}  // namespace psifos::cli
