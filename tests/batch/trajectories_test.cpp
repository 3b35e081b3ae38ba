// Trajectories in batches, against those that are followed one by one. Both make the same draws.

#include <gmock/gmock.h>

#include "batch/on_every_module.hpp"
#include "circuit/observable_set.hpp"
#include "engines/trajectory/engine.hpp"
#include "noise/random_noise.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Not;

/// A circuit whose gates are followed by channels, and which ends by measuring each qubit into its own bit.
class NoisyRegion {
 public:
  NoisyRegion(std::uint32_t seed, std::uint32_t width, std::size_t operations, std::size_t collapses,
              std::uint32_t quiet)
      : random_(seed), width_(width), collapses_(collapses), quiet_(quiet) {
    for (const std::uint32_t qubits : {1U, 1U, 1U, 2U, 2U}) {
      Channel channel;
      // A batch takes no mixture whose likeliest string is an error.
      do {
        channel = random_channel(random_, qubits, false);
      } while (channel.paulis && std::ranges::any_of(*channel.paulis, [](const PauliTerm& term) {
                 return !term.string.empty() && term.coefficient > 0.2;
               }));
      channels_.push_back(channel);
    }
    for (Qubit qubit = 0; qubit < width; ++qubit) {
      opening_.push_back({.kind = GateKind::RY, .targets = {qubit}, .angles = {{random_.angle()}}});
      measurements_.push_back({qubit, qubit});
    }
    dynamic_ = block(operations, 0);
    observables_ = std::make_shared<ObservableSet>(random_observables(random_, width));
  }

  Block& dynamic() { return dynamic_; }

  Region region(std::uint64_t shots) const {
    return {.num_qubits = width_,
            .num_bits = width_ + hidden_bits,
            .gates = opening_,
            .dynamic = dynamic_,
            .measurements = measurements_,
            .demand = {.shots = shots, .observables = observables_},
            .noisy = true};
  }

 private:
  static constexpr std::uint32_t hidden_bits = 3;

  Block block(std::size_t operations, int depth) {
    Block own;
    for (std::size_t i = 0; i < operations; ++i) {
      const std::vector<Qubit> pair = random_.qubits(2, width_);
      Gate gate = random_.gate(width_, {.max_controls = 1, .max_matrix_qubits = 2});
      if (gate.targets.size() == 2) gate.controls.clear();
      own.emplace_back(random_.below(3) == 0 ? Gate{GateKind::X, {pair[0]}, {{pair[1]}}} : gate);
      if (random_.below(quiet_) == 0) {
        Channel channel = channels_[random_.below(channels_.size())];
        channel.qubits = random_.qubits(channel.qubits.size(), width_);
        own.emplace_back(channel);
      }
      if (collapses_ == 0 || random_.below(6) != 0) continue;
      --collapses_;
      const Bit bit = width_ + random_.below(hidden_bits);
      if (random_.below(3) == 0) {
        own.emplace_back(Reset{pair[0]});
      } else {
        own.emplace_back(Measure{pair[0], bit, {0.1 * random_.below(2), 0.2 * random_.below(2)}});
      }
      if (depth < 2 && random_.below(2) == 0) {
        const Expression condition = bits_equal({&bit, 1}, 1);
        own.emplace_back(If{condition, block(4, depth + 1), block(random_.below(3), depth + 1)});
      }
    }
    return own;
  }

  RandomCircuits random_;
  std::uint32_t width_;
  std::size_t collapses_;
  std::uint32_t quiet_;  ///< One gate in so many has a channel.
  std::vector<Channel> channels_;
  std::vector<Gate> opening_;
  Block dynamic_;
  std::vector<Measure> measurements_;
  std::shared_ptr<const ObservableSet> observables_;
};

class BatchedTrajectories : public OnEveryModule {
 protected:
  std::string reason(const Region& region, Batching batching) {
    context.batching = batching;
    return trajectory::engine().estimate(region, pricing()).value().reason;
  }

  Execution run(const Region& region, Batching batching, std::uint64_t first, std::uint64_t shots) {
    context.batching = batching;
    const Binding row;
    const Request request{.random = {.seed = 5},
                          .first_shot = first,
                          .shots = shots,
                          .noise_samples = shots,
                          .observables = region.demand.observables.get()};
    return std::move(trajectory::engine().prepare(region, context)->run({&row, 1}, request, {}).front());
  }

  void compare(const Region& region) {
    ASSERT_THAT(reason(region, Batching::Always), HasSubstr("batches"));
    const Execution batched = run(region, Batching::Always, 0, region.demand.shots);
    const Execution in_turn = run(region, Batching::Never, 0, region.demand.shots);
    EXPECT_TRUE(batched.shots == in_turn.shots);
    for (std::size_t i = 0; i < in_turn.expectations.size(); ++i) {
      EXPECT_NEAR(batched.expectations.at(i).value, in_turn.expectations[i].value, 1e-10);
      EXPECT_NEAR(batched.expectations.at(i).error, in_turn.expectations[i].error, 1e-10);
    }
  }
};

TEST_P(BatchedTrajectories, DrawTheSameErrorsOutcomesAndShots) {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    compare(NoisyRegion(seed, 2 + seed % 7, 40, seed % 3 * 3, 1 + seed % 5 * 3).region(45));
  }
}

TEST_P(BatchedTrajectories, DoSoOnStatesOfSeveralTilesAndCircuitsOfSeveralSections) {
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    compare(NoisyRegion(seed, 13 + seed % 2, 250, seed / 2 * 3, 20).region(19));
  }
}

TEST_P(BatchedTrajectories, ShareARowUntilTheirOutcomesDiffer) {
  NoisyRegion noisy(2, 5, 40, 4, UINT32_MAX);
  noisy.dynamic().insert(noisy.dynamic().begin(), noise::amplitude_damping(0.05));
  const Region region = noisy.region(600);
  compare(region);
  EXPECT_THAT(run(region, Batching::Always, 0, 600).branches, AllOf(Gt(20U), Lt(150U)));
}

TEST_P(BatchedTrajectories, GiveTheSameDigitsInAnyRangeOfShots) {
  const NoisyRegion noisy(3, 6, 60, 0, 4);
  const Region region = noisy.region(100);
  const Execution whole = run(region, Batching::Always, 0, 100);
  context.threads = 1;
  Execution joined = run(region, Batching::Always, 0, 37);
  const Execution rest = run(region, Batching::Always, 37, 63);
  joined.means.value().add(rest.means.value());
  EXPECT_EQ(joined.means.value().expectations().at(0).value, whole.expectations.at(0).value);
  for (std::size_t shot = 0; shot < 63; ++shot)
    EXPECT_EQ(rest.shots.row(shot)[0], whole.shots.row(37 + shot)[0]);
}

TEST_P(BatchedTrajectories, GoOneByOneInALoopOrWithoutRoom) {
  NoisyRegion noisy(1, 10, 20, 0, 2);
  ASSERT_THAT(reason(noisy.region(10), Batching::Always), HasSubstr("batches"));
  EXPECT_THAT(reason(noisy.region(10), Batching::Never), Not(HasSubstr("batches")));
  context.memory_limit = 16 << 10;
  EXPECT_THAT(reason(noisy.region(10), Batching::Always), Not(HasSubstr("batches")));
  context.memory_limit = UINT64_MAX;
  noisy.dynamic().emplace_back(Loop{{Break{}}, ""});
  EXPECT_THAT(reason(noisy.region(10), Batching::Always), Not(HasSubstr("batches")));
}

INSTANTIATE_TEST_SUITE_P(Modules, BatchedTrajectories, ::testing::ValuesIn(module_names()),
                         OnEveryModule::name);

}  // namespace
}  // namespace psifos::test
