#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <variant>

#include "base/deadline.hpp"
#include "circuit/circuit.hpp"
#include "formats/stim/stim.hpp"
#include "psifos/limits.hpp"

/// How every front end reads a circuit. The format "auto" follows the extension, .stim or .qsim, and is
/// OpenQASM otherwise.
namespace psifos {

/// A circuit as its format gives it. Samplers take a Stim program without writing out its loops.
using CircuitSource = std::variant<Circuit, stim::Program>;

/// Whether its extension is one of a format's.
bool names_its_format(const std::filesystem::path& name);

/// `format` is that of Options. `name` is shown in errors, and included files are sought beside it. Throws
/// InputError, and LimitError at the deadline.
CircuitSource parse_source(std::string_view text, const std::string& name, std::string_view format,
                           const Limits& limits = {}, const Deadline& deadline = {});

/// The same for a file; "-" is standard input.
CircuitSource read_source(const std::filesystem::path& path, std::string_view format,
                          const Limits& limits = {}, const Deadline& deadline = {});

/// These two give a Stim program as the circuit whose register is its record.
Circuit parse_circuit(std::string_view text, const std::string& name, std::string_view format,
                      const Limits& limits = {}, const Deadline& deadline = {});
Circuit read_circuit(const std::filesystem::path& path, std::string_view format, const Limits& limits = {},
                     const Deadline& deadline = {});

}  // namespace psifos
