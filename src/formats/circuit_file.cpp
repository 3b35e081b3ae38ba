#include "formats/circuit_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/qasm/qasm.hpp"
#include "formats/qsim/qsim.hpp"
#include "formats/stim/instruction_set.hpp"
#include "machine/profiling.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

struct Format {
  std::string_view name;  ///< Its extension too.
  std::string_view title;
  CircuitSource (*parse)(std::string_view text, const std::string& name, const Limits&, const Deadline&);
};

template <auto Parse>
CircuitSource parse_with(std::string_view text, const std::string& name, const Limits& limits,
                         const Deadline& deadline) {
  return Parse(text, name, limits, deadline);
}

/// The first is that of any other extension.
constexpr Format formats[] = {{"qasm", "OpenQASM", parse_with<parse_qasm>},
                              {"stim", "Stim's format", parse_with<stim::parse>},
                              {"qsim", "qsim's format", parse_with<qsim::parse>}};

const Format* format_of_extension(const std::filesystem::path& name) {
  const std::string extension = stim::in_capitals(name.extension().string());
  for (const Format& format : formats) {
    if (extension == fmt::format(".{}", stim::in_capitals(format.name))) return &format;
  }
  return nullptr;
}

bool reads_as(const Format& format, std::string_view text, const Limits& limits, const Deadline& deadline) {
  try {
    return std::visit([](const auto& source) { return source.num_qubits > 0; },
                      format.parse(text, "", limits, deadline));
  } catch (const InputError&) {
    return false;
  }
}

CircuitSource parse_as(std::string_view format, std::string_view text, const std::string& name,
                       const Limits& limits, const Deadline& deadline) {
  if (format != "auto") {
    const Format* const named = std::ranges::find(formats, format, &Format::name);
    if (named == std::end(formats))
      throw InputError(
          fmt::format("the format is {}, but must be auto, qasm, stim or qsim", in_quotes(format)));
    return named->parse(text, name, limits, deadline);
  }
  const Format* const by_extension = format_of_extension(name);
  const Format& guess = by_extension == nullptr ? formats[0] : *by_extension;
  try {
    return guess.parse(text, name, limits, deadline);
  } catch (const InputError& error) {
    for (const Format& other : formats) {
      if (&other == &guess || !reads_as(other, text, limits, deadline)) continue;
      throw InputError(fmt::format("{}\nthis was read as {}, but is in {}; give --format {}", error.what(),
                                   guess.title, other.title, other.name));
    }
    throw;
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
  return format_of_extension(name) != nullptr;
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
