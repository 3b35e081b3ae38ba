#include "formats/circuit_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "formats/qasm/qasm.hpp"
#include "formats/stim/instruction_set.hpp"
#include "machine/profiling.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

std::string extension_in_capitals(const std::filesystem::path& name) {
  return stim::in_capitals(name.extension().string());
}

bool reads_as_stim(std::string_view text, const Limits& limits, const Deadline& deadline) {
  try {
    return stim::parse(text, "", limits, deadline).num_qubits > 0;
  } catch (const InputError&) {
    return false;
  }
}

CircuitSource parse_as(std::string_view format, std::string_view text, const std::string& name,
                       const Limits& limits, const Deadline& deadline) {
  if (format != "auto" && format != "qasm" && format != "stim")
    throw InputError(fmt::format("the format is {}, but must be auto, qasm or stim", in_quotes(format)));
  const bool is_stim = format == "auto" ? extension_in_capitals(name) == ".STIM" : format == "stim";
  if (is_stim) return stim::parse(text, name, limits, deadline);
  try {
    return parse_qasm(text, name, limits, deadline);
  } catch (const InputError& error) {
    if (format != "auto" || !reads_as_stim(text, limits, deadline)) throw;
    throw InputError(fmt::format("{}\nthis was read as OpenQASM, but is in Stim's format; give --format stim",
                                 error.what()));
  }
}

Circuit general_circuit(CircuitSource source, const Limits& limits, const Deadline& deadline) {
  const auto* program = std::get_if<stim::Program>(&source);
  if (program == nullptr) return std::get<Circuit>(std::move(source));
  if (program->num_qubits == 0 && program->num_measurements == 0)
    throw InputError(
        fmt::format("{} holds no qubit and no measurement, so there is nothing to run", program->name));
  return stim::to_circuit(*program, record::RowKind::Measurements, limits, deadline);
}

}  // namespace

bool names_its_format(const std::filesystem::path& name) {
  const std::string extension = extension_in_capitals(name);
  return extension == ".STIM" || extension == ".QASM";
}

CircuitSource parse_source(std::string_view text, const std::string& name, std::string_view format,
                           const Limits& limits, const Deadline& deadline) {
  const auto marked = machine::mark_region("psifos::parse");
  return parse_as(format, text, name, limits, deadline);
}

CircuitSource read_source(const std::filesystem::path& path, std::string_view format, const Limits& limits,
                          const Deadline& deadline) {
  const auto marked = machine::mark_region("psifos::parse");
  return parse_as(format, read_bytes(path, limits), path == "-" ? "<stdin>" : path.string(), limits,
                  deadline);
}

Circuit parse_circuit(std::string_view text, const std::string& name, std::string_view format,
                      const Limits& limits, const Deadline& deadline) {
  return general_circuit(parse_source(text, name, format, limits, deadline), limits, deadline);
}

Circuit read_circuit(const std::filesystem::path& path, std::string_view format, const Limits& limits,
                     const Deadline& deadline) {
  return general_circuit(read_source(path, format, limits, deadline), limits, deadline);
}

}  // namespace psifos
