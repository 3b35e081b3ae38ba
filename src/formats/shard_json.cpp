#include "formats/shard_json.hpp"

#include <fmt/core.h>

#include <type_traits>

#include "result/outcomes.hpp"

namespace psifos::shard {
namespace {

/// Streams JSON, since a tally's tables may be large. Every number reads back to the same bits.
class RecordWriter {
 public:
  explicit RecordWriter(TextBuffer& buffer) : buffer_(buffer) {}

  void write(const Result& result, const Record& record) {
    std::vector<const Outputs*> outputs;
    outputs.reserve(result.rows.size());
    for (const Row& row : result.rows) outputs.push_back(&row);
    object("format", record.slicing.empty() ? format : format_with_slicing, "index", record.place.index,
           "count", record.place.count, "job", record.job, "build", record.build, "shots", record.shots,
           "rows", record.rows, "registers", result.registers, "inputs", result.parameters, "errors", outputs,
           "tally", record.tally, "num_shifted_runs", record.num_shifted_runs, "shifted_runs",
           record.shifted_runs, "slicing", record.slicing);
  }

  void write_membership(const Record& record) {
    object("format", format, "index", record.place.index, "count", record.place.count, "job", record.job,
           "build", record.build, "shots", record.shots);
  }

 private:
  /// Takes names and values in turn.
  template <class... Members>
  void object(const Members&... members) {
    std::size_t place = 0;
    buffer_.text += '{';
    ((buffer_.text += place == 0 ? "" : place % 2 == 1 ? ": " : ", ", ++place, write(members)), ...);
    buffer_.text += '}';
  }

  template <class Item>
  void write(const std::vector<Item>& list) {
    buffer_.text += '[';
    for (const Item& item : list) {
      if (&item != list.data()) buffer_.text += ", ";
      write(item);
      buffer_.flush_if_full();
    }
    buffer_.text += ']';
  }

  template <class Value>
  void write(const std::optional<Value>& value) {
    if (value) return write(*value);
    buffer_.text += "null";
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void write(Number number) { buffer_.text += fmt::format("{}", number); }

  void write(std::string_view text) { buffer_.text += json_string(std::string(text)); }

  void write(const Facts& facts) {
    buffer_.text += '{';
    for (auto fact = facts.begin(); fact != facts.end(); ++fact) {
      if (fact != facts.begin()) buffer_.text += ", ";
      write(fact->first);
      buffer_.text += ": ";
      write(fact->second);
    }
    buffer_.text += '}';
  }

  void write(const Distribution& table) {
    const Register memory{"", 0, static_cast<std::uint32_t>(table.width())};
    append_outcomes<double>(buffer_, table, {&memory, 1});
  }

  void write(const Outputs* outputs) {
    object("truncation", outputs->truncation_error, "sampling", outputs->sampling_error, "truncated",
           outputs->truncation, "subsystems",
           Expectation{0, outputs->small_outputs.error, outputs->small_outputs.error_kind});
  }

  void write(const Truncation& truncation) { buffer_.text += to_json(truncation); }
  void write(const ValueRange& range) { object("centre", range.centre, "radius", range.radius); }

  void write(const Expectation& each) {
    object("value", each.value, "error", each.error, "error_kind", name_of(each.error_kind));
  }

  void write(const Register& each) { object("name", each.name, "first", each.first, "size", each.size); }
  void write(const ReadoutError& error) { object("p01", error.p01, "p10", error.p10); }
  void write(const ShiftedRun::Weight& weight) { object("input", weight.parameter, "factor", weight.factor); }
  void write(const ShiftedRun& run) { object("weights", run.weights, "found", run.found); }
  void write(const SampleMeans& means) { write(means.sums()); }
  void write(const GroupValues& group) {
    object("computed", group.computed, "sampled", group.sampled, "truncation", group.truncation_error);
  }

  void write(const Factor& factor) {
    object("bits", factor.table.width(), "sampled", factor.sampled, "table", factor.table);
  }

  /// The integers are text, since few readers of JSON keep 128 bits.
  void write(const SampleMeans::Sums& sums) {
    object("centre", sums.centre, "radius", sums.radius, "values", fmt::format("{}", sums.values), "squares",
           fmt::format("{}", sums.squares));
  }

  void write(const plan::Assembly::Source& source) {
    object("group", source.part, "observable", source.observable);
  }

  void write(const plan::Assembly::Product& product) {
    object("coefficient", product.coefficient, "sources", product.sources);
  }

  void write(const Tally& tally) {
    object("samples", tally.samples, "truncations", tally.truncations, "factors", tally.factors, "groups",
           tally.groups, "assembly", tally.assembly.sums(), "readout", tally.readout_errors, "mitigate",
           tally.mitigate, "probabilities_from_shots", tally.probabilities_from_shots, "truncated",
           tally.truncated, "ranges", tally.ranges);
  }

  TextBuffer& buffer_;
};

}  // namespace

void write_record(const Result& result, TextBuffer& buffer) {
  RecordWriter(buffer).write(result, *result.shard);
}

void write_membership(const Record& record, TextBuffer& buffer) {
  RecordWriter(buffer).write_membership(record);
}

}  // namespace psifos::shard
