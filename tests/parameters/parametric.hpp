#pragma once

#include <fmt/core.h>

#include <random>

#include "plan/jobs.hpp"
#include "support/gpu.hpp"

namespace psifos::test {

/// OpenQASM 3 with the inputs a, b and c, and the qubits q.
inline Circuit parametric(int num_qubits, const std::string& body) {
  return parse_qasm(fmt::format("OPENQASM 3.0; include \"stdgates.inc\";\n"
                                "input float a; input float b; input float c; qubit[{}] q;\n{}",
                                num_qubits, body),
                    "test.qasm");
}

/// A statement for each `i` from `first` to `last`.
inline std::string each(int first, int last, const std::string& statement) {
  return fmt::format("for int i in [{}:{}] {{ {} }}\n", first, last, statement);
}

/// Leaves no qubit in a special state, and entangles them all.
inline std::string scramble(int num_qubits) {
  const std::string turns = each(0, num_qubits - 1, "U(0.7 + 0.3 * i, 0.4 * i, 1.1) q[i];");
  return turns + each(1, num_qubits - 1, "cx q[i - 1], q[i];") + turns;
}

/// Gates of every kind, with and without inputs, controls and powers. `for_batch` leaves out the forms that
/// keep a sweep from being one.
inline std::string random_statements(std::uint32_t seed, int num_qubits, int count, bool for_batch = false) {
  struct Form {
    const char* name;
    int angles;
    int qubits;
  };
  static const std::vector<Form> forms = {
      {"rx", 1, 1},     {"ry", 1, 1},   {"rz", 1, 1},   {"p", 1, 1},   {"U", 3, 1},   {"u2", 2, 1},
      {"rxx", 1, 2},    {"ryy", 1, 2},  {"rzz", 1, 2},  {"rzx", 1, 2}, {"crx", 1, 2}, {"cu", 4, 2},
      {"gphase", 1, 0}, {"h", 0, 1},    {"t", 0, 1},    {"sx", 0, 1},  {"y", 0, 1},   {"cx", 0, 2},
      {"cz", 0, 2},     {"swap", 0, 2}, {"iswap", 0, 2}};
  static const std::vector<const char*> angles = {"a", "b", "c", "-2 * a", "a * b + c", "sin(c)", "0.9"};
  static const std::vector<const char*> powers = {
      "", "", "", "inv @ ", "pow(3) @ ", "pow(0.6) @ ", "pow(-1.5) @ "};
  std::mt19937 random(seed);
  std::string text;
  for (int statement = 0; statement < count; ++statement) {
    const Form& form = forms[random() % forms.size()];
    int controls = random() % 3 == 0 ? 1 + static_cast<int>(random() % 2) : 0;
    if (for_batch && std::string_view(form.name).ends_with("swap")) controls = 0;
    for (int control = 0; control < controls; ++control) text += random() % 2 == 0 ? "ctrl @ " : "negctrl @ ";
    // Those that are made of several gates take only whole powers.
    std::size_t choices = form.angles == 4 || form.angles == 2 ? 5 : powers.size();
    if (for_batch && form.angles > 0) choices = form.angles == 1 && controls == 0 ? 5 : 4;
    text += powers[random() % choices];
    text += form.name;
    for (int angle = 0; angle < form.angles; ++angle)
      text += fmt::format("{}{}", angle == 0 ? "(" : ", ", angles[random() % angles.size()]);
    text += form.angles > 0 ? ") " : " ";
    const std::vector<Qubit> qubits = RandomCircuits(random()).qubits(num_qubits, num_qubits);
    for (int operand = 0; operand < controls + form.qubits; ++operand)
      text += fmt::format("{}q[{}]", operand == 0 ? "" : ", ", qubits[operand]);
    text += ";\n";
  }
  return text;
}

class Parametric : public Planner {
 protected:
  Parametric() { options.observables = {"0.7*Z0 X1 - 1.3*Y1 Y2 + 0.4*X0 + 2", "Z2"}; }

  void add_noise() {
    options.noise_path = folder.write("noise.json", R"({"gates": [
        {"on": ["cx", "crz"], "channel": "depolarizing", "p": 0.05},
        {"on": ["rx"], "channel": "amplitude_damping", "p": 0.2}], "readout": [{"p01": 0.02, "p10": 0.1}]})");
  }
};

/// Runs its tests on each execution space.
class OnEachSpace : public Parametric, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "cuda") return;
    PSIFOS_NEED_GPU();
    options.backend = Backend::Cuda;
  }
};

}  // namespace psifos::test
