#pragma once

#include <string_view>

namespace psifos::cli {

/// Keeps a file from taking the number of a standard stream that is closed, and with it that stream's text.
void reserve_closed_streams();

/// Writes to standard output at once. Throws WriteError.
void print(std::string_view text);

/// If standard output is a pipe, lets it hold a chunk of shots, which its reader takes while the next is
/// drawn.
void widen_pipe();

/// Writes "psifos: KIND: MESSAGE" and a newline to standard error.
void report(std::string_view kind, std::string_view message);

}  // namespace psifos::cli
