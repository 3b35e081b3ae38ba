#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>
#include "formats/plan_writers.hpp"
#include "formats/result_writers.hpp"
#include "formats/shard_json.hpp"
#include "formats/small_demand.hpp"
#include "formats/tally_json.hpp"
#include "formats/text_buffer.hpp"
#include "result/shard_record.hpp"
#include "result/subsystems.hpp"

namespace psifos {
namespace {

/// With a point or an exponent, so that a reader takes it for a real number.
std::string real(double value) {
  const std::string text(Digits(value + 0.0).text());
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string real_pair(Complex value) {
  return fmt::format("[{}, {}]", real(value.real()), real(value.imag()));
}

std::string caps_object(const Caps& caps) {
  const auto size = [](std::uint64_t cap) { return cap > 0 ? std::to_string(cap) : "null"; };
  return fmt::format(R"({{"max_bond": {}, "cutoff": {}, "max_terms": {}}})", size(caps.max_bond),
                     real(caps.cutoff), size(caps.max_terms));
}

/// Writes an object with a member to a line. It streams, where a JSON library would hold every outcome.
class ObjectWriter {
 public:
  explicit ObjectWriter(const TextSink& sink) : buffer_{sink} {}

  /// `value` is a number, a bool, or text that is JSON already.
  template <class Value>
  void member(std::string_view name, const Value& value) {
    begin_member(name);
    buffer_.text += fmt::format("{}", value);
  }

  template <class Number>
  void outcomes(std::string_view name, const Distribution& table, std::span<const Register> registers) {
    begin_member(name);
    append_outcomes<Number>(buffer_, table, registers);
  }

  void shard_record(const Result& result) {
    begin_member("shard");
    shard::write_record(result, buffer_);
  }

  void shard_membership(const shard::Record& record) {
    begin_member("shard");
    shard::write_membership(record, buffer_);
  }

  void whole_numbers(std::string_view name, std::span<const std::uint64_t> list) {
    begin_member(name);
    buffer_.text += '[';
    for (const std::uint64_t& count : list) {
      buffer_.text.append(&count == list.data() ? "" : ", ").append(Digits(count).text());
      buffer_.flush_if_full();
    }
    buffer_.text += ']';
  }

  /// In a list of runs to compare, the size of an exact one is of interest too.
  void exactness(Uncertainty error, const Truncation& truncation, bool compared = false) {
    const bool exact = error.second == ErrorKind::None;
    member("exact", exact);
    if (!exact) {
      member("error", real(error.first));
      member("error_kind", fmt::format(R"("{}")", name_of(error.second)));
    }
    if ((compared || !exact) && truncation != Truncation()) member("truncation", to_json(truncation));
  }

  void result(const Result& result, bool compared) {
    member("format", result_format);
    if (compared || !result.convergence.empty()) member("caps", caps_object(result.caps));
    const std::optional<std::uint64_t> shots =
        result.rows.empty() ? std::nullopt : num_shots(result.rows.front());
    if (shots) member("shots", *shots);
    const Uncertainty error = overall_error(result);
    if (shots || result.shard || error.second == ErrorKind::StandardError) member("seed", result.seed);
    exactness(error, overall_truncation(result), compared);
    if (result.shard && !result.shard->slicing.empty()) member("partial", true);
    if (result.is_sweep) {
      points(result);
    } else {
      outputs(result.only_row(), result);
    }
    if (!result.convergence.empty()) convergence(result);
    if (result.shard) shard_record(result);
    finish_with_plan(result);
  }

  /// Those of a run, or of one of its points.
  void outputs(const Outputs& outputs, const Result& result) {
    if (const auto counts = counts_of(outputs)) outcomes<std::uint64_t>("counts", *counts, result.registers);
    if (outputs.probabilities) outcomes<double>("probabilities", *outputs.probabilities, result.registers);
    if (!outputs.expectations.empty()) expectations(outputs.expectations, result);
    if (result.small_demand) small_outputs(outputs.small_outputs, *result.small_demand);
  }

  void small_outputs(const SmallOutputs& found, const SmallDemand& demand) {
    if (demand.has_amplitudes()) {
      begin_member("amplitudes");
      each_of("{}", found.amplitudes.size(), [&](std::size_t row) {
        buffer_.text += fmt::format(R"("{}": {})", basis_state_text(demand.basis_states, row),
                                    real_pair(found.amplitudes[row]));
      });
    }
    if (!found.density_matrices.empty()) {
      begin_member("density_matrices");
      each_of("[]", found.density_matrices.size(), [&](std::size_t number) {
        const Matrix& matrix = found.density_matrices[number];
        begin_subsystem(demand.density_matrices[number], found.error, found.error_kind);
        buffer_.text += R"("matrix": )";
        each_of("[]", matrix.size(), [&](std::size_t row) {
          each_of("[]", matrix.size(),
                  [&](std::size_t column) { buffer_.text += real_pair(matrix(row, column)); });
        });
        buffer_.text += '}';
      });
    }
    if (found.entropies.empty()) return;
    begin_member("entropies");
    each_of("[]", found.entropies.size(), [&](std::size_t number) {
      const Subsystem& qubits = demand.entropies[number];
      const double entropy = found.entropies[number];
      begin_subsystem(qubits, entropy_error(entropy, qubits.size(), found.error), found.error_kind);
      buffer_.text += fmt::format(R"("value": {}}})", real(entropy));
    });
  }

  /// Each run is a whole result.
  void convergence(const Result& whole) {
    begin_member("convergence");
    each_of("[]", whole.convergence.size(), [&](std::size_t run) {
      ObjectWriter([&](std::string_view piece) {
        buffer_.text += piece;
        buffer_.flush_if_full();
      }).result(whole.convergence[run], true);
    });
    if (whole.unfinished.empty()) return;
    begin_member("unfinished");
    each_of("[]", whole.unfinished.size(),
            [&](std::size_t run) { buffer_.text += caps_object(whole.unfinished[run]); });
  }

  /// A point to a line.
  void points(const Result& result) {
    begin_member("points");
    const std::string_view outer = std::exchange(separator_, ", ");
    buffer_.text += '[';
    for (const Row& point : result.rows) {
      buffer_.text += &point == result.rows.data() ? "\n  " : ",\n  ";
      is_first_ = true;
      begin_member("params");
      by_input(point.parameters, result);
      exactness(overall_error(point), point.truncation);
      outputs(point, result);
      buffer_.text += '}';
      buffer_.flush_if_full();
    }
    buffer_.text += ']';
    separator_ = outer;
  }

  void expectations(std::span<const Expectation> list, const Result& result) {
    begin_member("expectations");
    buffer_.text += '[';
    for (const Expectation& each : list) {
      buffer_.text += fmt::format(R"({}{{"value": {}, "error": {})", &each == list.data() ? "" : ", ",
                                  real(each.value), real(each.error));
      if (each.error_kind != ErrorKind::None)
        buffer_.text += fmt::format(R"(, "error_kind": "{}")", name_of(each.error_kind));
      if (!result.plan.gradient_method.empty()) {
        buffer_.text += R"(, "gradient": )";
        by_input(each.gradient, result);
      }
      if (!each.gradient_errors.empty()) {
        buffer_.text += R"(, "gradient_error": )";
        by_input(each.gradient_errors, result);
      }
      buffer_.text += '}';
      buffer_.flush_if_full();
    }
    buffer_.text += ']';
  }

  void finish_with_plan(const Result& result) {
    const Seconds& seconds = result.seconds;
    // A reason may quote a file name that is not UTF-8.
    member("plan", plan::to_json(result.plan).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    member("seconds",
           fmt::format(R"({{"parse": {:.6f}, "plan": {:.6f}, "execute": {:.6f}, "total": {:.6f}}})",
                       seconds.parse, seconds.plan, seconds.execute, seconds.total));
    buffer_.text += "}\n";
    buffer_.flush();
  }

 private:
  void begin_member(std::string_view name) {
    buffer_.text += is_first_ ? "{" : separator_;
    buffer_.text += '"';
    buffer_.text += name;
    buffer_.text += "\": ";
    is_first_ = false;
  }

  /// Calls `write` for each item of a list or an object, whose two brackets are given.
  template <class Write>
  void each_of(std::string_view brackets, std::size_t count, const Write& write) {
    buffer_.text += brackets.front();
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) buffer_.text += ", ";
      write(index);
      buffer_.flush_if_full();
    }
    buffer_.text += brackets.back();
  }

  void begin_subsystem(const Subsystem& qubits, double error, ErrorKind kind) {
    buffer_.text += R"({"qubits": )";
    each_of("[]", qubits.size(), [&](std::size_t place) { buffer_.text += Digits(qubits[place]).text(); });
    buffer_.text += fmt::format(R"(, "error": {}, )", real(error));
    if (kind != ErrorKind::None) buffer_.text += fmt::format(R"("error_kind": "{}", )", name_of(kind));
  }

  void by_input(std::span<const double> values, const Result& result) {
    buffer_.text += '{';
    for (std::size_t index = 0; index < values.size(); ++index) {
      buffer_.text.append(index == 0 ? "" : ", ").append(json_string(result.parameters[index])).append(": ");
      buffer_.text += real(values[index]);
    }
    buffer_.text += '}';
  }

  TextBuffer buffer_;
  std::string_view separator_ = ",\n ";
  bool is_first_ = true;
};

}  // namespace

Uncertainty overall_error(const Outputs& outputs) {
  if (outputs.sampling_error) return {*outputs.sampling_error, ErrorKind::StandardError};
  if (outputs.truncation_error != 0) return {outputs.truncation_error, ErrorKind::Bound};
  std::pair largest{outputs.small_outputs.error, outputs.small_outputs.error_kind};
  for (const Expectation& each : outputs.expectations)
    largest = std::max(largest, {each.error, each.error_kind});
  return largest;
}

Uncertainty overall_error(const Result& result) {
  Uncertainty largest{0.0, ErrorKind::None};
  for (const Row& row : result.rows) largest = std::max(largest, overall_error(row));
  if (!result.shard || result.shard->slicing.empty()) return largest;
  // A sum over some slices says nothing of the whole, whose modulus is at most 1.
  for (const Row& row : result.rows) {
    for (const Complex part : row.small_outputs.amplitudes)
      largest = std::max(largest, {1 + std::abs(part), ErrorKind::Bound});
  }
  return largest;
}

Truncation overall_truncation(const Result& result) {
  Truncation worst;
  for (const Row& row : result.rows) worst = worse_of(worst, row.truncation);
  return worst;
}

std::string to_json(const Truncation& truncation) {
  std::string text;
  const auto add = [&](std::string_view name, const auto& value) {
    text += fmt::format(R"({}"{}": {})", text.empty() ? "" : ", ", name, value);
  };
  if (truncation.max_bond) add("max_bond", *truncation.max_bond);
  if (truncation.fidelity) add("fidelity", real(*truncation.fidelity));
  if (truncation.terms) add("terms", *truncation.terms);
  if (truncation.dropped_norm) add("dropped_norm", real(*truncation.dropped_norm));
  return '{' + text + '}';
}

std::string json_string(const std::string& text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) return '"' + text + '"';
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void write_json(const Result& result, const TextSink& sink) {
  ObjectWriter(sink).result(result, false);
}

void write_tallies_json(const TallyResult& result, const TextSink& sink) {
  const Tallies& tallies = result.tallies;
  ObjectWriter object(sink);
  object.member("format", tallies_format);
  object.member("shots", tallies.shots);
  object.member("discards", tallies.discards);
  object.member("errors", tallies.errors);
  object.whole_numbers("detector_counts", tallies.detector_counts);
  object.whole_numbers("observable_counts", tallies.observable_counts);
  object.member("seed", result.run.seed);
  if (const Row& row = result.run.only_row(); !row.exact())
    object.exactness(overall_error(row), row.truncation);
  if (result.run.shard) object.shard_membership(*result.run.shard);
  object.finish_with_plan(result.run);
}

void write_plan_json(const Result& result, const TextSink& sink) {
  ObjectWriter(sink).finish_with_plan(result);
}

}  // namespace psifos
