#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "circuit/coin_qubit.hpp"
#include "circuit/nesting.hpp"
#include "circuit/prepare.hpp"
#include "circuit/record/census.hpp"
#include "formats/noise_file.hpp"
#include "formats/observables.hpp"
#include "formats/qasm/qasm.hpp"
#include "formats/qsim/qsim.hpp"
#include "formats/stim/stim.hpp"
#include "formats/sweep_table.hpp"
#include "fuzz/target.hpp"
#include "fuzz/text_seeds.hpp"
#include "psifos/errors.hpp"

namespace psifos::fuzz {
namespace {

/// Small enough that every input is quick. An included file counts as more bytes than these.
constexpr Limits limits{.file_bytes = 60'000,
                        .qubits = 200,
                        .bits = 2000,
                        .operations = 3000,
                        .nesting = 60,
                        .loop_turns = 500,
                        .expression_size = 2000};

/// Reads, checks what it read, and returns enough of that to tell two readings apart.
using Summary = std::string (*)(std::string_view bytes);

void check_gate(const Gate& gate, std::uint32_t num_qubits) {
  std::set<Qubit> qubits(gate.targets.begin(), gate.targets.end());
  for (const Control& control : gate.controls) qubits.insert(control.qubit);
  require(qubits.size() == gate.targets.size() + gate.controls.size(), "a gate's qubits differ");
  require(qubits.empty() || *qubits.rbegin() < num_qubits, "a gate's qubits exist");
  require(gate.angles.size() == num_angles(gate.kind) && std::isfinite(gate.power), "a gate is well formed");
  for (const Angle& angle : gate.angles) require(std::isfinite(angle.value), "angles are finite");
}

std::string check_circuit(const Circuit& circuit) {
  require(circuit.num_qubits <= limits.qubits + (coin_qubit(circuit) ? 1 : 0), "the limit on qubits holds");
  for_each_gate(circuit.operations, [&](const Gate& gate) { check_gate(gate, circuit.num_qubits); });
  for_each_of<Measure>(circuit.operations, [&](const Measure& measure) {
    require(measure.qubit < circuit.num_qubits && measure.bit < circuit.num_bits,
            "a measurement's places exist");
  });
  for_each_of<Assign>(circuit.operations, [&](const Assign& assignment) {
    for (const Bit bit : assignment.bits) require(bit < circuit.num_bits, "assigned bits exist");
    for (const Bit bit : bits_read(assignment.value))
      require(bit < circuit.num_bits, "bits that are read exist");
  });

  // Binding the inputs evaluates the expressions that the reader left.
  std::map<std::string, double> values;
  for (const std::string& name : circuit.parameters) values[name] = 1;
  const PreparedCircuit prepared = prepare(circuit, values);
  double sum = 0;
  for (const Gate& gate : prepared.gates) {
    check_gate(gate, circuit.num_qubits);
    if (gate.targets.size() > 2) continue;
    const Matrix matrix = target_matrix(gate);
    for (const Complex entry : matrix.entries()) sum += entry.real() + 2 * entry.imag();
  }
  require(std::isfinite(sum), "matrices are finite");
  return fmt::format("{} {} {} {}", circuit.num_qubits, circuit.num_bits, circuit.operations.size(), sum);
}

std::string read_circuit(std::string_view bytes) {
  return check_circuit(parse_qasm(bytes, "fuzzed.qasm", limits));
}

/// Follows one turn of each loop, from a record of `recorded` bits.
void check_record(const record::Block& block, std::uint32_t num_qubits, double recorded = 0) {
  const auto check_string = [](const PauliString& string, std::uint32_t width) {
    for (std::size_t index = 0; index < string.size(); ++index) {
      require(string[index].qubit < (index + 1 < string.size() ? string[index + 1].qubit : width),
              "factors are on existing qubits, in rising order");
    }
  };
  for (const record::Instruction& instruction : block) {
    const record::Census census = record::census_of({num_qubits, 1, {instruction}});
    if (const auto* repeat = std::get_if<record::Repeat>(&instruction)) {
      check_record(repeat->body, num_qubits, recorded);
    } else {
      require(static_cast<double>(census.longest_lookback) <= recorded, "no lookback passes the start");
    }
    recorded += census.records;
    if (const auto* cliffords = std::get_if<record::Cliffords>(&instruction)) {
      for (const CliffordStep& step : cliffords->steps) {
        require(std::max(step.first, step.second) < num_qubits &&
                    (step.first == step.second) == (step.kind < CliffordStep::Kind::CX),
                "a step is well formed");
      }
    } else if (const auto* rotation = std::get_if<record::Rotation>(&instruction)) {
      check_string(rotation->axis, num_qubits);
      require(!rotation->axis.empty() && std::abs(std::sin(2 * rotation->angle)) > 1e-14,
              "a rotation is not Clifford");
    } else if (const auto* measurement = std::get_if<record::Measurement>(&instruction)) {
      check_string(measurement->observable, num_qubits);
    } else if (const auto* noise = std::get_if<record::PauliNoise>(&instruction)) {
      for (const PauliTerm& error : *noise->errors) check_string(error.string, noise->width);
      require(noise->qubits.size() % noise->width == 0 && std::ranges::max(noise->qubits) < num_qubits &&
                  census.expected_faults <= census.noise_sites * (1 + 1e-12),
              "a channel is well formed");
    }
  }
}

std::string read_stim(std::string_view bytes) {
  const stim::Program program = stim::parse(bytes, "fuzzed.stim", limits);
  const record::Circuit recorded = stim::to_record(program);
  check_record(recorded.instructions, program.num_qubits);
  const record::Census census = record::census_of(recorded);
  std::string summary;
  for (const record::RowKind kind : {record::RowKind::Measurements, record::RowKind::Parities}) {
    const Circuit circuit = stim::to_circuit(program, kind, limits);
    require((circuit.registers.empty() ? 0 : circuit.registers[0].size) == census.row_bits(kind),
            "both translations have rows of one length");
    summary += check_circuit(circuit);
  }
  return summary;
}

std::string read_qsim(std::string_view bytes) {
  return check_circuit(qsim::parse(bytes, "fuzzed.qsim", limits));
}

std::string read_observable(std::string_view bytes) {
  constexpr std::uint32_t num_qubits = 70;
  const Observable observable = parse_observable(bytes, "fuzzed.txt", num_qubits, limits);
  std::string summary;
  for (const auto& [coefficient, string] : observable) {
    require(std::isfinite(coefficient), "coefficients are finite");
    for (std::size_t index = 0; index < string.size(); ++index) {
      const Qubit next = index + 1 < string.size() ? string[index + 1].qubit : num_qubits;
      require(string[index].qubit < next, "factors are on existing qubits, in rising order");
    }
    summary += fmt::format("{} {};", coefficient, string.size());
  }
  require(std::isfinite(ObservableSet({&observable, 1}).norm_bound(0)), "the sum is finite");
  return summary;
}

std::string read_table(std::string_view bytes) {
  const std::vector<std::string> inputs{"a", "b", "θ", "phi", "Phi"};
  const SweepTable table = parse_sweep_table(bytes, "fuzzed.csv", inputs, limits);
  require(table.num_rows > 0 && !table.names.empty(), "a table is not empty");
  std::string summary;
  for (const std::string& name : table.names) {
    require(std::ranges::count(inputs, name) == 1 && std::ranges::count(table.names, name) == 1,
            "columns are distinct inputs");
    summary += name + ' ';
  }
  require(table.values.size() == table.num_rows * table.names.size(), "each row is complete");
  for (std::size_t row = 0; row < table.num_rows; ++row) {
    for (const double value : table.row(row)) {
      require(std::isfinite(value), "values are finite");
      summary += fmt::format("{}:{} ", table.lines.at(row), value);
    }
  }
  return summary;
}

/// The trace that a channel gives to the maximally mixed state.
double trace_of(const Channel& channel) {
  double trace = 0;
  if (channel.paulis) {
    for (const PauliTerm& term : *channel.paulis) trace += std::abs(term.coefficient);
    return trace;
  }
  for (const Matrix& matrix : *channel.kraus) {
    for (const Complex entry : matrix.entries())
      trace += std::norm(entry) / static_cast<double>(matrix.size());
  }
  return trace;
}

std::string read_noise(std::string_view bytes) {
  static const Circuit circuit = parse_qasm(
      "OPENQASM 2.0; qreg q[3]; creg c[3]; x q[0]; cx q[0],q[1]; reset q[1]; measure q -> c;", "fixed");
  const noise::Model model = parse_noise(bytes, "fuzzed.json", limits);
  const Circuit noisy = noise::with_channels(circuit, model);
  for_each_of<Channel>(noisy.operations, [](const Channel& channel) {
    require(std::abs(trace_of(channel) - 1) < 1e-4, "channels keep the trace");
  });
  std::string summary =
      fmt::format("{} {}", noisy.operations.size(), noise::idle_rules(circuit, model).size());
  for (const ReadoutError& error : noise::readout_errors(model, circuit.num_qubits)) {
    require(std::min(error.p01, error.p10) >= 0 && std::max(error.p01, error.p10) <= 1 + 1e-9,
            "readout errors are probabilities");
    summary += fmt::format(" {} {}", error.p01, error.p10);
  }
  return summary;
}

/// Plain text that is accepted must read alike as Windows saves it: with CRLF, in UTF-16.
template <Summary Read>
void read_both_ways(std::string_view bytes) {
  const std::string summary = Read(bytes);
  const auto is_plain = [](char c) { return c == '\n' || c == '\t' || (c >= ' ' && c <= '~'); };
  if (4 * bytes.size() + 2 > limits.file_bytes || !std::ranges::all_of(bytes, is_plain)) return;
  std::string saved = "\xFF\xFE";
  for (const char letter : bytes) {
    if (letter == '\n') saved += {'\r', '\0'};
    saved += {letter, '\0'};
  }
  try {
    require(Read(saved) == summary, "the encoding changes nothing");
  } catch (const InputError& error) {
    require(false, error.what());
  }
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"qasm",
       read_both_ways<read_circuit>,
       circuit_seeds,
       {"**",   "++",      "<<",   ">>=",  "->",         "&&",     "||",  "@",      "/*",    "//",
        "$0",   "#dim",    "0x",   "0b",   "dt",         "im",     "tan", "arccos", "log",   "mod",
        "rotr", "ceiling", "real", "imag", "durationof", "extern", "nop", "output", "euler", "tau"}},
      {"stim",
       read_both_ways<read_stim>,
       stim_seeds,
       {"DEPOLARIZE3", "ISWAP_DAG", "XCY", "CS_DAG", "TPP", "MYY", "X_ERROR", "R_Y", "[T]", "*X0", "\n}"},
       5000},
      {"qsim", read_both_ways<read_qsim>, qsim_seeds, {"np.float32(", "repeat", "c 0 ", "m 1 "}, 5000},
      {"observable", read_both_ways<read_observable>, observable_seeds, {"X69", "Z70", "+0j)", "//"}},
      {"table", read_both_ways<read_table>, table_seeds, {"sep=;", "# ", "1,234", "1.234", "θ", "Θ", "*pi/"}},
      {"noise", read_both_ways<read_noise>, noise_seeds, {"null", "true", "[[", "]]", "\\u0000", "\\ud800"}},
  };
}

}  // namespace psifos::fuzz
