// The dense engine's batches of rows, against the plain reference.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "batch/on_every_module.hpp"
#include "circuit/observable_set.hpp"
#include "engines/dense/batch/rows.hpp"
#include "engines/dense/dense.hpp"
#include "noise/random_noise.hpp"
#include "support/compare.hpp"
#include "support/reference.hpp"

namespace psifos::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

/// Random gates, of which some take their angles from a table. A gate's label is its number.
class Table {
 public:
  static constexpr std::size_t columns = 3;

  Table(std::uint32_t seed, std::uint32_t width, std::size_t count, std::size_t num_rows)
      : random(seed), num_qubits(width), rows(num_rows) {
    while (gates.size() < count)
      add(random.below(3) == 0 && width > 1 ? cx() : random.gate(width, {.max_matrix_qubits = 2}));
    for (std::size_t i = 0; i < rows * columns; ++i) values.push_back(random.angle());
    for (std::uint32_t row = 0; row < rows; ++row) streams.push_back({seed, row, 0});
    for (const Qubit qubit : random.qubits(1 + random.below(width), width))
      measurements.push_back({qubit, static_cast<Bit>(measurements.size())});
    observables = std::make_shared<ObservableSet>(random_observables(random, width));
    for (std::size_t i = 0; i < rows * observables->size(); ++i) weights.push_back(random.angle());
  }

  void add(Gate gate) {
    const bool is_open = !gate.angles.empty() && random.below(3) != 0;
    if (is_open || (gate.kind == GateKind::Swap && !gate.controls.empty()))
      gate.power = random.below(2) == 0 ? 1 : -1;
    // The only controlled matrices on two qubits that a batch takes are rotations and SWAP.
    if (gate.targets.size() == 2 && gate.kind != GateKind::Swap &&
        (gate.angles.empty() || std::abs(gate.power) != 1))
      gate.controls.clear();
    gate.label = static_cast<std::uint32_t>(gates.size());
    std::vector<AffineAngle>& own = angles_.emplace_back();
    for (std::size_t i = 0; is_open && i < gate.angles.size(); ++i)
      own.push_back({random.below(columns), random.below(5) == 0 ? 0 : random.angle() / 4, random.angle()});
    gates.push_back(std::move(gate));
  }

  Region region(Demand demand) const {
    return {.num_qubits = num_qubits,
            .num_bits = static_cast<std::uint32_t>(measurements.size()),
            .gates = gates,
            .measurements = measurements,
            .demand = std::move(demand)};
  }

  BatchShape shape(bool gradients = false, bool weighted = false) const {
    const auto angles_of = [this](const Gate& gate) {
      return std::span<const AffineAngle>(angles_[gate.label]);
    };
    return {rows, columns, angles_of, gradients, weighted};
  }

  BatchRows part(std::size_t first, std::size_t count) const {
    return {count, std::span(values).subspan(first * columns, count * columns),
            std::span(streams).subspan(first, count)};
  }

  std::vector<Gate> bound(std::size_t row) const {
    std::vector<Gate> own = gates;
    for (Gate& gate : own) {
      for (std::size_t i = 0; i < angles_[gate.label].size(); ++i) {
        const AffineAngle& angle = angles_[gate.label][i];
        gate.angles[i].value = angle.offset + angle.scale * values[row * columns + angle.column];
      }
    }
    return own;
  }

  std::vector<Qubit> measured() const {
    std::vector<Qubit> qubits;
    for (const Measure& measure : measurements) qubits.push_back(measure.qubit);
    return qubits;
  }

  RandomCircuits random;
  std::uint32_t num_qubits;
  std::size_t rows;
  std::vector<Gate> gates;
  std::vector<Measure> measurements;
  std::shared_ptr<const ObservableSet> observables;
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<RandomStream> streams;

 private:
  Gate cx() {
    const std::vector<Qubit> pair = random.qubits(2, num_qubits);
    return {GateKind::X, {pair[0]}, {{pair[1], random.below(4) != 0}}};
  }

  std::vector<std::vector<AffineAngle>> angles_;
};

class Batches : public OnEveryModule {
 protected:
  BatchExecution run(const Region& region, const BatchShape& shape, const BatchRows& rows) {
    return dense::batch::prepare_rows(region, shape, context)->run(rows, [](double) {});
  }

  /// Up to several tiles on any space. The reference checks every row of a narrow table, and few of a wide
  /// one.
  static Table table_for(std::uint32_t seed) {
    constexpr std::uint32_t widths[] = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 15};
    const std::uint32_t width = widths[seed % std::size(widths)];
    return {seed, width, width > 9 ? 70U : 50U, 1 + seed * 7 % 19};
  }

  static std::size_t first_checked(const Table& table) { return table.num_qubits > 6 ? table.rows - 1 : 0; }
};

TEST_P(Batches, GiveTheExpectationsProbabilitiesAndShotsOfEachRow) {
  constexpr std::uint64_t shots = 40;
  std::vector<std::uint64_t> numbers(shots);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (std::uint32_t seed = 0; seed < 21; ++seed) {
    SCOPED_TRACE(seed);
    const Table table = table_for(seed);
    const BatchExecution found =
        run(table.region({.shots = shots, .probabilities = true, .observables = table.observables}),
            table.shape(), table.part(0, table.rows));
    for (std::size_t row = first_checked(table); row < table.rows; ++row) {
      ReferenceState state(reference_state(table.num_qubits, table.bound(row)));
      EXPECT_THAT(std::span(found.expectations).subspan(2 * row, 2),
                  Pointwise(DoubleNear(1e-11),
                            table.observables->sum(state.expectations(table.observables->strings()))));
      Probabilities rest = probabilities_of(state, table.measured());
      const Distribution& listed = found.probabilities.at(row);
      for (std::size_t i = 0; i < listed.size(); ++i)
        rest[binary_digits(listed.outcome(i), listed.width())] -= listed.weight(i);
      for (const auto& [outcome, difference] : rest) ASSERT_NEAR(difference, 0, 1e-12) << outcome;

      const auto alone = dense::make_state(table.num_qubits, context);
      alone->apply(table.bound(row));
      EXPECT_TRUE(found.shots.at(row) == alone->sample(table.measured(), {table.streams[row], numbers}));
    }
  }
}

TEST_P(Batches, GiveTheSameExpectationsWhereTheLastPassReadsThem) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Table table(seed, 11 + seed % 5, 90, 3);
    // Strings fit the last pass if they flip nothing, or only the qubit that it has just turned.
    table.add({GateKind::H, {0}});
    std::vector<Observable> observables(2);
    for (std::uint32_t term = 0; term < 10; ++term) {
      const std::size_t signs = table.random.below(1U << table.num_qubits);
      observables[term % 2].push_back(
          {table.random.angle(),
           noise::pauli_string(signs << table.num_qubits | (term & seed & 1), table.num_qubits)});
    }
    const auto set = std::make_shared<const ObservableSet>(observables);
    const auto expectations = [&](std::uint64_t shots) {
      return run(table.region({.shots = shots, .observables = set}), table.shape(), table.part(0, 3))
          .expectations;
    };
    EXPECT_THAT(expectations(0), Pointwise(DoubleNear(1e-12), expectations(1)));
  }
}

TEST_P(Batches, GiveGradientsThatMatchDifferencesOfThoseExpectations) {
  constexpr double step = 1e-6;
  for (std::uint32_t seed = 100; seed < 126; ++seed) {
    SCOPED_TRACE(seed);
    const Table table = table_for(seed);
    const Region region = table.region({.observables = table.observables});
    const auto shifted = [&](std::size_t column, double shift) {
      std::vector<double> values = table.values;
      for (std::size_t row = 0; row < table.rows; ++row) values[row * Table::columns + column] += shift;
      return run(region, table.shape(), {table.rows, values, {}}).expectations;
    };
    BatchRows rows = table.part(0, table.rows);
    const BatchExecution whole = run(region, table.shape(true), rows);
    EXPECT_THAT(whole.expectations, Pointwise(DoubleNear(1e-12), shifted(0, 0)));
    rows.weights = table.weights;
    const BatchExecution weighted = run(region, table.shape(true, true), rows);
    for (std::size_t column = 0; column < Table::columns; ++column) {
      const std::vector<double> above = shifted(column, step);
      const std::vector<double> below = shifted(column, -step);
      for (std::size_t row = 0; row < table.rows; ++row) {
        double sum = 0;
        for (const std::size_t i : {2 * row, 2 * row + 1}) {
          const double slope = whole.gradients.at(i * Table::columns + column);
          EXPECT_NEAR(slope, (above[i] - below[i]) / (2 * step), 1e-7);
          sum += table.weights[i] * slope;
        }
        EXPECT_NEAR(weighted.gradients.at(row * Table::columns + column), sum, 1e-10);
      }
    }
  }
}

TEST_P(Batches, GiveARowTheSameDigitsBesideAnyOthersOnAnyThreadsAndInAnyMemory) {
  for (const std::uint32_t width : {5U, 13U}) {
    const Table table(width, width, 80, 37);
    const Region region = table.region({.shots = 5, .observables = table.observables});
    const BatchExecution whole = run(region, table.shape(true), table.part(0, 37));
    const StateContext roomy = context;
    context.threads = 1;
    context.memory_limit = 1;
    const BatchExecution part = run(region, table.shape(true), table.part(11, 26));
    context = roomy;
    EXPECT_TRUE(std::ranges::equal(part.expectations, std::span(whole.expectations).last(26 * 2)));
    EXPECT_TRUE(std::ranges::equal(part.gradients, std::span(whole.gradients).last(26 * 2 * Table::columns)));
    EXPECT_TRUE(std::ranges::equal(part.shots, std::span(whole.shots).last(26)));
  }
}

TEST_P(Batches, DeclineWhatTheyCannotRun) {
  Table table(1, 8, 10, 4);
  const auto estimate = [&](Gate gate) {
    table.gates = {std::move(gate)};
    BatchShape shape = table.shape();
    shape.angles_of = [](const Gate&) { return std::span<const AffineAngle>(); };
    return dense::batch::estimate_rows(table.region({.shots = 1}), shape, pricing());
  };
  const auto matrix_on = [](std::vector<Qubit> targets, const Matrix& matrix) {
    return Gate{
        .kind = GateKind::Matrix, .targets = std::move(targets), .matrix = std::make_shared<Matrix>(matrix)};
  };
  EXPECT_TRUE(estimate(matrix_on({0, 1}, table.random.unitary(2))));
  EXPECT_FALSE(estimate(matrix_on({0, 1, 2}, table.random.unitary(3))));
  EXPECT_FALSE(estimate(matrix_on({0}, Matrix(2, {1, 0, 0, 0.5}))));
  EXPECT_FALSE(estimate({GateKind::H, {0}, {{1}, {2}, {3}, {4}, {5}, {6}}}));
}

TEST_P(Batches, TakeLessMemoryUnderALimit) {
  const Table table(1, 12, 40, 5000);
  const auto bytes = [&] {
    return dense::batch::estimate_rows(table.region({.shots = 1}), table.shape(), pricing())
        .value()
        .bytes.total();
  };
  const double unlimited = bytes();
  context.memory_limit = static_cast<std::uint64_t>(0.9 * unlimited);
  EXPECT_LE(bytes(), 0.9 * unlimited);
}

INSTANTIATE_TEST_SUITE_P(Modules, Batches, ::testing::ValuesIn(module_names()), OnEveryModule::name);

}  // namespace
}  // namespace psifos::test
