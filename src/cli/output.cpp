#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

#include "base/atomic_file.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {

void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Opened the wrong way round, it fails each use as a closed one does.
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void print(std::string_view text) {
  if (const int error = write_all(STDOUT_FILENO, text)) {
    throw WriteError("cannot write to standard output: " + std::generic_category().message(error));
  }
}

void widen_pipe() {
  // It fails for anything but a pipe, and past the user's limit, which does no harm.
  ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
}

void report(std::string_view kind, std::string_view message) {
  // A failure here has nowhere left to be reported.
  write_all(STDERR_FILENO, fmt::format("psifos: {}: {}\n", kind, message));
}

}  // namespace psifos::cli
