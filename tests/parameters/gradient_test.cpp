#include <cmath>
#include <numbers>

#include "parameters/parametric.hpp"

namespace psifos::test {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

using Values = std::map<std::string, double>;

const Values ordinary = {{"a", 0.37}, {"b", -1.21}, {"c", 0.83}};

Result with_gradient(const Circuit& circuit, Options options, const Values& values = ordinary) {
  options.gradient = true;
  options.parameters = values;
  return run(circuit, options);
}

/// By observable and input, from a rule of fourth order, on the CPU in double precision.
std::vector<std::vector<double>> differences(const Circuit& circuit, Options options, const Values& values) {
  constexpr double step = 2e-4;
  options.backend = Backend::Cpu;
  options.precision = Precision::Double;
  std::vector<std::vector<double>> slopes(options.observables.size());
  for (const std::string& name : circuit.parameters) {
    for (std::vector<double>& each : slopes) each.push_back(0);
    for (const auto& [offset, weight] : {std::pair{-2, 1}, {-1, -8}, {1, 8}, {2, -1}}) {
      options.parameters = values;
      options.parameters[name] += offset * step;
      const Result result = run(circuit, options);
      for (std::size_t index = 0; index < slopes.size(); ++index)
        slopes[index].back() += weight * result.only_row().expectations[index].value / (12 * step);
    }
  }
  return slopes;
}

Result expect_gradient(const Circuit& circuit, Options options, const std::string& method,
                       const Values& values = ordinary, double tolerance = 1e-8) {
  Result result = with_gradient(circuit, options, values);
  EXPECT_EQ(result.plan.gradient_method, method);
  const auto expected = differences(circuit, options, values);
  options.parameters = values;
  const Result plain = run(circuit, options);
  for (std::size_t index = 0; index < expected.size(); ++index) {
    EXPECT_NEAR(result.only_row().expectations.at(index).value, plain.only_row().expectations[index].value,
                tolerance);
    EXPECT_THAT(result.only_row().expectations[index].gradient,
                Pointwise(DoubleNear(tolerance), expected[index]));
  }
  EXPECT_TRUE(result.only_row().exact());
  return result;
}

class Adjoint : public OnEachSpace {
 protected:
  /// batch_test.cpp holds a batch to these gradients.
  Adjoint() { options.batch = Batching::Never; }
};
INSTANTIATE_TEST_SUITE_P(On, Adjoint, ::testing::Values("cpu", "cuda"),
                         [](const auto& space) { return space.param; });

TEST_P(Adjoint, AJacobianHasItsNumbersInTheRightPlaces) {
  options.observables = {"Z0", "Z1"};
  const Result result = with_gradient(parametric(2, "ry(a) q[0]; ry(b) q[1]; cx q[0], q[1];"), options,
                                      {{"a", 0.3}, {"b", 0.5}, {"c", 9}});
  EXPECT_THAT(result.only_row().expectations[0].gradient, Pointwise(DoubleNear(1e-6), {-0.295520, 0.0, 0.0}));
  EXPECT_THAT(result.only_row().expectations[1].gradient,
              Pointwise(DoubleNear(1e-6), {-0.259343, -0.458013, 0.0}));
  EXPECT_EQ(result.plan.regions.at(0).backend, GetParam());
  EXPECT_THAT(result.plan.regions[0].reason, HasSubstr("adjoint method"));
}

TEST_P(Adjoint, AgreesWithDifferencesOnRandomCircuits) {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    const int num_qubits = seed % 10 == 0 ? 13 : 4 + static_cast<int>(seed % 3);
    const std::string body = scramble(num_qubits) + random_statements(seed, num_qubits, 40);
    SCOPED_TRACE(body);
    options.engine = seed % 4 == 0 ? "dense" : "auto";
    expect_gradient(parametric(num_qubits, body), options, "adjoint");
  }
}

TEST_P(Adjoint, WorksInSinglePrecision) {
  options.precision = Precision::Single;
  expect_gradient(parametric(12, scramble(12) + random_statements(1, 12, 60)), options, "adjoint", ordinary,
                  1e-4);
}

TEST_P(Adjoint, TakesGatesWithManyControls) {
  const std::string body = scramble(7) +
                           "ry(b) q; ctrl(5) @ rx(a) q[6], q[5], q[4], q[3], q[2], q[1]; rz(c) q;" +
                           "negctrl(2) @ ctrl(4) @ U(a, b, c) q[1], q[2], q[3], q[4], q[5], q[6], q[0];" +
                           "negctrl @ ctrl(4) @ gphase(c) q[0], q[1], q[2], q[3], q[4]; ry(a) q;";
  expect_gradient(parametric(7, body), options, "adjoint");
}

TEST_P(Adjoint, AsksOnceForALayer) {
  const std::string turns = "ry(a) q; rz(b) q; rx(c) q;" + each(1, 7, "cx q[i - 1], q[i];");
  const std::string couplings =
      each(0, 7, "cx q[i], q[(i + 1) % 8]; rz(a) q[(i + 1) % 8]; cx q[i], q[(i + 1) % 8];") +
      each(0, 5, "rzz(b) q[i], q[i + 2];") + "rx(c) q;";
  options.engine = "dense";
  const auto reason = [&](const std::string& body) {
    return expect_gradient(parametric(8, body), options, "adjoint").plan.regions.at(0).reason;
  };
  EXPECT_THAT(reason(turns + turns + turns), HasSubstr("in 3 rounds"));
  EXPECT_THAT(reason("h q;" + couplings + couplings), HasSubstr("in 4 rounds"));
}

/// exp(-i angle string / 2) as a ladder, where the string has a letter for each qubit.
std::string ladder(const std::string& string, const std::string& turn) {
  std::string into;
  std::string back;
  int last = -1;
  for (int qubit = 0; qubit < static_cast<int>(string.size()); ++qubit) {
    const auto wrap = [&](const std::string& before, const std::string& after) {
      into += fmt::format("{} q[{}];", before, qubit);
      back.insert(0, fmt::format("{} q[{}];", after, qubit));
    };
    if (string[qubit] == 'I') continue;
    if (string[qubit] == 'X') wrap("h", "h");
    if (string[qubit] == 'Y') wrap("rx(-pi / 2)", "rx(pi / 2)");
    if (last >= 0) wrap(fmt::format("cx q[{}],", last), fmt::format("cx q[{}],", last));
    last = qubit;
  }
  return fmt::format("{}{} q[{}];{}\n", into, turn, last, back);
}

TEST_P(Adjoint, TakesPauliRotationsOfAnyWeight) {
  const std::array turns{"rz(a)", "rz(b * c)", "inv @ p(c)", "rz(0.4)", "ry(b)", "negctrl @ rz(a) q[6],"};
  options.engine = "dense";
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    std::string body = scramble(7);
    std::string string = "XXYZXY";
    for (int count = 0; count < 12; ++count) {
      const bool same_flips = random() % 2 == 0;
      for (char& letter : string) {
        const bool flips = same_flips ? letter == 'X' || letter == 'Y' : random() % 2 == 0;
        letter = (flips ? "XY" : "IZ")[random() % 2];
      }
      if (string != "IIIIII") body += ladder(string, turns.at(random() % turns.size()));
      if (random() % 4 == 0) body += random_statements(random(), 7, 1);
    }
    SCOPED_TRACE(body);
    expect_gradient(parametric(7, body), options, "adjoint");
  }
}

TEST_P(Adjoint, AsksOnceForAnExcitation) {
  std::string body = scramble(6);
  for (const char* string : {"YZXXIX", "XZYXIX", "XZXYIX", "XZXXIY", "XZYYIY", "YZXYIY", "YZYXIY", "YZYYIX"})
    body += ladder(string, "rz(a / 8)");
  body += ladder("IXZZYI", "rz(b)") + ladder("IYZZXI", "rz(-b)") + ladder("XIZYII", "rz(c)");
  options.engine = "dense";
  options.batch = Batching::Never;
  EXPECT_THAT(expect_gradient(parametric(6, body), options, "adjoint").plan.regions.at(0).reason,
              HasSubstr("in 3 rounds"));
}

TEST_P(Adjoint, ALightConeKeepsGatesWhoseAngleIsZero) {
  const std::string layer = "ry(0.4) q;" + each(0, 29, "rxx(a) q[2 * i], q[2 * i + 1];") + "rz(c) q;" +
                            each(0, 28, "ryy(b) q[2 * i + 1], q[2 * i + 2];");
  options.observables = {"Z3 + 0.5*Y30 Z31 + X10 Y50"};
  const Values zeros = {{"a", 0}, {"b", 0}, {"c", 0}};
  const Result result = expect_gradient(parametric(60, layer + layer), options, "adjoint", zeros);
  EXPECT_GT(std::abs(result.only_row().expectations[0].gradient[0]), 0.1);
  expect_gradient(parametric(60, layer + layer), options, "adjoint");
}

TEST_P(Adjoint, IndependentGroupsFollowTheProductRule) {
  options.observables = {"Z0 X1 Y2 Z4 - 2*X1 Z2 + Z3", "Z3", "5"};
  expect_gradient(parametric(5, "ry(a) q[0]; crx(b) q[0], q[1]; h q[1]; rx(a * c) q[2]; ry(b) q[4];"),
                  options, "adjoint");
}

class Gradient : public Parametric {
 protected:
  static Circuit turning_by(const std::string& angle, const std::string& before = "") {
    return parametric(3, scramble(3) + before + "\nry(" + angle + ") q[1];");
  }

  auto differentiating(const Circuit& circuit, const Values& values = ordinary) {
    return [this, circuit, values] { with_gradient(circuit, options, values); };
  }
};

TEST_F(Gradient, ShiftsAgreeWithTheAdjointMethodOnOtherEngines) {
  for (std::uint32_t seed = 100; seed < 124; ++seed) {
    const std::string body = scramble(4) + random_statements(seed, 4, 10);
    SCOPED_TRACE(body);
    options.engine = "auto";
    const Result adjoint = with_gradient(parametric(4, body), options);
    options.engine = std::array{"mps", "sparse", "pauli"}[seed % 3];
    const Result shifted = with_gradient(parametric(4, body), options);
    EXPECT_EQ(shifted.plan.gradient_method, "parameter_shift");
    EXPECT_THAT(engines_in(shifted), Each(options.engine));
    for (std::size_t index = 0; index < 2; ++index) {
      EXPECT_THAT(shifted.only_row().expectations[index].gradient,
                  Pointwise(DoubleNear(1e-10), adjoint.only_row().expectations[index].gradient));
    }
  }
}

TEST_F(Gradient, GoesThroughEveryFunction) {
  for (const char* angle :
       {"a / b - c", "a ** 2 + b ** 3", "c ** a", "2 ** b", "sin(a) * cos(b) + tan(c)",
        "arcsin(a) + arccos(c)", "arctan(b)", "exp(a) * log(c)", "sqrt(a * a + c)",
        "floor(b) * a + ceiling(c)", "mod(5 * c, a)", "real(exp((a + 2im) * b)) + imag((c + 1im) ** 2)",
        "angle[64](a) + angle[64](b)", "int(3 * c) * a"}) {
    SCOPED_TRACE(angle);
    expect_gradient(turning_by(angle), options, "adjoint");
  }
}

TEST_F(Gradient, GoesThroughDefinitionsVariablesAndConditions) {
  const std::string gates = "gate g(s, t) x, y { rx(s * t) x; cx x, y; U(t, 2 * s, 1) y; }";
  for (const std::string& before :
       {gates + "g(a, b) q[0], q[1]; inv @ g(b, c) q[1], q[2]; ctrl @ pow(2) @ g(c, a) q[2], q[0], q[1]; "
                "float v = a;",
        std::string("float v = 0; for int i in [1:3000] { v += sin(a * i / 3000) * b / 3000; }"),
        std::string("float v = a; if (b < 0) { v = v * c; rx(v) q[0]; } else { rz(sqrt(b)) q[0]; }"),
        std::string("array[float, 2] w = {a, b * c}; float v = w[int(c > 0)];")}) {
    SCOPED_TRACE(before);
    expect_gradient(turning_by("v", before), options, "adjoint");
  }
}

TEST_F(Gradient, PowersOfUHoldAtRepeatedEigenvalues) {
  const Circuit circuit = parametric(3, scramble(3) + "ctrl @ pow(0.3) @ U(a, b, c) q[0], q[1];");
  expect_gradient(circuit, options, "adjoint", {{"a", 0}, {"b", 0}, {"c", 0}});
  expect_gradient(parametric(3, scramble(3) + "ctrl @ pow(3) @ U(a, b, c) q[0], q[1];"), options, "adjoint",
                  {{"a", 2 * std::numbers::pi}, {"b", 0}, {"c", 0}});
}

TEST_F(Gradient, ADynamicCircuitIsShifted) {
  const std::string body = scramble(3) + R"(bit m; crx(a) q[0], q[1]; m = measure q[1]; reset q[1];
      if (m) { ry(b) q[0]; } else { cu(a, b, c, a) q[0], q[2]; }
      rx(c + 0.5 * int(m)) q[1]; cx q[1], q[2];)";
  const Result result = expect_gradient(parametric(3, body), options, "parameter_shift");
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr("dynamic circuit")));
}

TEST_F(Gradient, AGateInALoopIsShiftedOnEachTurn) {
  const std::string until_success = R"(bit m;
      while (!m) { reset q[2]; ry(2.5 + a) q[2]; crx(b) q[2], q[0]; rz(c) q[0]; m = measure q[2]; })";
  expect_gradient(parametric(3, scramble(3) + until_success), options, "parameter_shift");
  const std::string counted = "for int i in [1:int(6 * c) + 1] { rx(a) q[0]; cx q[0], q[1]; }";
  const Result result = expect_gradient(parametric(3, scramble(3) + counted), options, "parameter_shift");
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr("in 11 runs")));
}

TEST_F(Gradient, NoiseIsShiftedExactlyOrWithAStandardError) {
  add_noise();
  const Circuit circuit = parametric(3, scramble(3) + "rx(a) q; crz(b) q[0], q[1]; ry(c) q; cx q[1], q[2];");
  const Result exact = expect_gradient(circuit, options, "parameter_shift");
  EXPECT_THAT(exact.plan.notes, Contains(HasSubstr("cannot undo noise")));

  options.engine = "trajectory";
  options.shots = 4000;
  options.threads = 1;
  const Expectation sampled = with_gradient(circuit, options).only_row().expectations[0];
  EXPECT_EQ(sampled.error_kind, ErrorKind::StandardError);
  for (std::size_t input = 0; input < 3; ++input) {
    EXPECT_LT(sampled.gradient_errors.at(input), 0.05);
    EXPECT_NEAR(sampled.gradient[input], exact.only_row().expectations[0].gradient[input],
                5 * sampled.gradient_errors[input]);
  }
  options.threads = 3;
  EXPECT_EQ(with_gradient(circuit, options).only_row().expectations[0].gradient, sampled.gradient);
}

TEST_F(Gradient, ShiftedRunsShareTheirRandomNumbers) {
  add_noise();
  options.engine = "trajectory";
  options.observables = {"Z0"};
  const Expectation sampled =
      with_gradient(parametric(3, scramble(3) + "rz(a) q[0];"), options).only_row().expectations[0];
  EXPECT_GT(sampled.error, 1e-3);
  EXPECT_NEAR(sampled.gradient[0], 0, 1e-12);
}

TEST_F(Gradient, AWideCircuitIsShiftedOnAnEngineThatFits) {
  options.observables = {"Z49", "X0 X49"};
  const std::string body =
      "ry(a) q[0];" + each(1, 49, "ry(0.2) q[i]; cx q[i - 1], q[i];") + "crz(b) q[48], q[49];";
  const Result result = expect_gradient(parametric(50, body), options, "parameter_shift");
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr("do not fit")));
}

TEST_F(Gradient, ShiftsReplaceAnAdjointThatIsFarDearer) {
  options.observables = {"Z25"};
  const Circuit circuit = parametric(26, "ry(a) q[0];" + each(1, 25, "ry(0.2) q[i]; cx q[i - 1], q[i];"));
  const Result result = expect_gradient(circuit, options, "parameter_shift");
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr("in 3 runs, since the adjoint method would take")));
}

TEST_F(Gradient, TheMemoryLimitCountsBothStates) {
  options.engine = "dense";
  const Circuit circuit = parametric(14, scramble(14) + "rx(a) q[1];");
  options.memory_limit = 600 << 10;
  EXPECT_EQ(expect_gradient(circuit, options, "adjoint").plan.host_bytes, 512 << 10);
  options.memory_limit = 400 << 10;
  expect_gradient(circuit, options, "parameter_shift");
  options.memory_limit = 200 << 10;
  EXPECT_THAT(differentiating(circuit), fails_with<LimitError>("no plan fits 14 qubits"));
}

TEST_F(Gradient, ATruncatedGradientCarriesItsBound) {
  const std::string layer = "ry(a) q;" + each(1, 7, "rxx(0.3) q[i - 1], q[i];") + "rz(0.5) q;";
  const Circuit circuit = parametric(8, layer + layer + layer + layer);
  const Expectation exact = with_gradient(circuit, options).only_row().expectations[0];
  options.engine = "mps";
  options.tolerance = 0.01;
  const Expectation found = with_gradient(circuit, options).only_row().expectations[0];
  EXPECT_EQ(found.error_kind, ErrorKind::Bound);
  EXPECT_THAT(found.gradient_errors, ElementsAre(::testing::Gt(0), 0, 0));
  EXPECT_NEAR(found.gradient[0], exact.gradient[0], found.gradient_errors.at(0));
}

TEST_F(Gradient, OtherOutputsComeWithIt) {
  options.shots = 100;
  options.probabilities = true;
  const Circuit circuit = turning_by("a");
  const Result result = expect_gradient(circuit, options, "adjoint");
  options.parameters = ordinary;
  options.observables = {};
  const Result plain = run(circuit, options);
  EXPECT_EQ(counts_in(result), counts_in(plain));
  EXPECT_EQ(probabilities_in(result), probabilities_in(plain));
}

TEST_F(Gradient, WhatHasNoDerivativeIsRefused) {
  const Values zero = {{"a", 0}, {"b", std::numbers::pi}, {"c", 1}};
  EXPECT_THAT(differentiating(turning_by("sqrt(a)"), zero),
              fails_with<InputError>("test.qasm:", "'sqrt' has no derivative at 0"));
  EXPECT_THAT(differentiating(turning_by("a", "pow(0.5) @ p(b) q[0];"), zero),
              fails_with<InputError>("jumps"));
  EXPECT_THAT(differentiating(turning_by("a * int(m)", "bit m = measure q[0];")),
              fails_with<InputError>("whatever was measured"));
  EXPECT_THAT(differentiating(turning_by("v", "float v = 1; bit m = measure q[0]; if (m) v = a;")),
              fails_with<InputError>("whatever was measured"));
  options.observables = {};
  EXPECT_THAT(differentiating(turning_by("a")), fails_with<InputError>("needs an --observable"));
}

}  // namespace
}  // namespace psifos::test
