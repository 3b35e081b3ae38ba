// What a job does around an engine that searches for its way of running.
#include "execute/search_trial.hpp"

#include <gmock/gmock.h>

#include "api/run.hpp"
#include "engines/registry.hpp"
#include "formats/qasm/qasm.hpp"
#include "psifos/errors.hpp"

namespace psifos::test {
namespace {

/// Its search ends at `seconds_after`, or at a limit if that is unset. It runs as the dense engine does.
class SearchingEngine final : public Engine {
 public:
  struct Script {
    double seconds_before = 1e-9;
    std::optional<double> seconds_after = {};
    std::vector<std::string> events = {};
  };

  std::string_view name() const override { return "searching"; }
  Candidacy candidacy(const Region& /*region*/) const override {
    return script != nullptr ? Candidacy::Always : Candidacy::Never;
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    return region.trial != nullptr ? std::optional(region.trial->estimate(region, pricing)) : std::nullopt;
  }

  std::unique_ptr<Trial> begin_trial(const Region& region, const StateContext& /*context*/,
                                     double /*max_bytes*/) const override {
    return std::make_unique<ScriptedSearch>(region, *script);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    script->events.emplace_back("run");
    Region plain = region;
    plain.trial = nullptr;
    return find_engine("dense")->prepare(plain, context);
  }

  Script* script = nullptr;

 private:
  class ScriptedSearch final : public SearchTrial {
   public:
    ScriptedSearch(const Region& region, Script& notes)
        : SearchTrial(region, 0), notes_(notes), seconds_(notes.seconds_before) {}

    bool finished() const override { return true; }
    std::span<const Gate> gates_left() const override { return region_.gates; }
    double operations() const override { return 0; }
    std::uint64_t bytes() const override { return 0; }
    Estimate estimate(const Region& /*region*/, const Pricing& /*pricing*/) const override {
      return {.seconds = seconds_, .reason = "as scripted"};
    }
    std::string sharing() const override { return ""; }

    void commit(const Commitment& /*commitment*/) override {
      notes_.events.emplace_back("search");
      if (!notes_.seconds_after) throw LimitError("no way fits");
      seconds_ = *notes_.seconds_after;
    }

   private:
    void work(const Budget& /*budget*/) override {}

    Script& notes_;
    double seconds_;
  };

  std::optional<std::string> obstacle(const Region& /*region*/) const override {
    return script != nullptr ? std::nullopt : std::optional<std::string>("it has no script");
  }
};

class Searches : public ::testing::Test {
 protected:
  static SearchingEngine& searching() {
    static SearchingEngine engine;
    return engine;
  }

  void SetUp() override {
    if (find_engine(searching().name()) == nullptr) register_engine(searching());
    searching().script = &script;
    options.backend = Backend::Cpu;
    options.shots = 1;
    options.parameters["a"] = 0.3;
    callbacks.warning = [this](const std::string& message) { script.events.push_back(message); };
  }

  void TearDown() override { searching().script = nullptr; }

  /// The other engines are slow enough on it for trials to be made.
  Circuit circuit = parse_qasm(
      "OPENQASM 3.0; include \"stdgates.inc\"; input float a; qubit[21] q;"
      "for int l in [1:2] { ry(a) q; for int i in [1:20] { cx q[i - 1], q[i]; } }",
      "chain.qasm");
  SearchingEngine::Script script;
  Options options;
  Callbacks callbacks;
};

TEST_F(Searches, ALimitThatOneMeetsIsPlannedAround) {
  for (const auto& perform : {run, explain}) {
    const plan::Report report = perform(circuit, options, callbacks, {}).plan;
    EXPECT_NE(report.regions.at(0).engine, "searching");
    EXPECT_THAT(report.notes, ::testing::Contains("searching was replaced during the run: no way fits"));
  }
  options.engine = "searching";
  EXPECT_THROW(run(circuit, options), LimitError);
}

TEST_F(Searches, ALongJobTellsItsEstimateBeforeEachLongPart) {
  using ::testing::ElementsAre;
  using ::testing::HasSubstr;
  options.engine = "searching";
  script = {36000, 1800};
  run(circuit, options, callbacks);
  EXPECT_THAT(script.events,
              ElementsAre(HasSubstr("looks like 10 h"), "search", HasSubstr("take 30 min"), "run"));
  script = {500, 400};
  run(circuit, options, callbacks);
  EXPECT_THAT(script.events, ElementsAre("search", "run"));
  script = {36000, 1800};
  explain(circuit, options, callbacks);
  EXPECT_THAT(script.events, ElementsAre("search"));
}

}  // namespace
}  // namespace psifos::test
