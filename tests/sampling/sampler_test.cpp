#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <fstream>
#include <functional>
#include <iterator>
#include <psifos/psifos.hpp>
#include <tuple>

#include "support/process.hpp"

namespace psifos {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t detectors = 70;

/// It has three observables.
std::string memory_experiment(const std::string& turn) {
  return "MR 1\nREPEAT 70 {\n" + turn + R"(
      X_ERROR(0.01) 0 2
      CX 0 1 2 1
      MR(0.01) 1
      DETECTOR rec[-1] rec[-2]
    }
    M(0.2) 0 2
    OBSERVABLE_INCLUDE(0) rec[-1]
    OBSERVABLE_INCLUDE(2) rec[-2])";
}

std::vector<std::string> digits_of(const Bytes& rows, std::uint64_t count, std::size_t bits) {
  std::vector<std::string> digits(count);
  const std::size_t bytes = (bits + 7) / 8;
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t bit = 0; bit < 8 * bytes; ++bit) {
      const bool one = (rows[row * bytes + bit / 8] >> (bit % 8) & 1) != 0;
      if (bit < bits || one) digits[row] += one ? '1' : '0';
    }
  }
  return digits;
}

/// The buffer starts with every bit set, so padding that is not cleared shows.
std::vector<std::string> drawn(Sampler& sampler, std::uint64_t shots,
                               Observables where = Observables::Appended) {
  Bytes rows(shots * sampler.row_bytes(where), 0xff);
  const std::uint64_t kept = sampler.sample(shots, rows, where);
  return digits_of(rows, kept, detectors + (where == Observables::Omitted ? 0 : 3));
}

struct Way {
  const char* name;
  const char* turn;
  const char* engine;
  std::uint64_t compiled_for;
};

class EveryWay : public ::testing::TestWithParam<Way> {
 protected:
  static Sampler compiled(int threads = 2) {
    Options options;
    options.seed = 9;
    options.engine = GetParam().engine;
    options.shots = GetParam().compiled_for;
    options.threads = threads;
    options.backend = Backend::Cpu;
    return Sampler::parse(memory_experiment(GetParam().turn), Sampled::Detectors, options);
  }

  static std::uint64_t shots() { return GetParam().compiled_for > 100 ? 9000 : 150; }
};

TEST_P(EveryWay, ShotsDependOnNeitherCallsNorThreads) {
  Sampler whole = compiled(1);
  const std::vector<std::string> rows = drawn(whole, shots());
  Sampler cut = compiled(3);
  std::vector<std::string> joined;
  for (const std::uint64_t part : {std::uint64_t{1}, std::uint64_t{0}, std::uint64_t{70}, shots() - 71}) {
    for (std::string& row : drawn(cut, part)) joined.push_back(std::move(row));
  }
  EXPECT_EQ(joined, rows);
  EXPECT_EQ(cut.next_shot(), shots());
  cut.seek(33);
  EXPECT_EQ(drawn(cut, 50), std::vector(rows.begin() + 33, rows.begin() + 83));
}

TEST_P(EveryWay, EveryLayoutAndTheTallyHoldTheKeptShots) {
  Sampler sampler = compiled();
  std::vector<std::string> rows = drawn(sampler, shots());
  std::erase_if(rows, [](const std::string& row) { return row.find('1') < 10 || row[66] == '1'; });
  std::vector<std::string> events;
  std::vector<std::string> flips;
  std::vector<std::string> prepended;
  Tally counted{shots(), shots() - rows.size(), 0, std::vector<std::uint64_t>(detectors), {0, 0, 0}};
  for (const std::string& row : rows) {
    events.push_back(row.substr(0, detectors));
    flips.push_back(row.substr(detectors));
    prepended.push_back(flips.back() + events.back());
    counted.errors += flips.back() == "000" ? 0 : 1;
    for (std::size_t bit = 0; bit < detectors; ++bit) counted.detector_counts[bit] += row[bit] - '0';
    for (std::size_t bit = 0; bit < 3; ++bit) counted.observable_counts[bit] += row[detectors + bit] - '0';
  }
  ASSERT_GT(counted.discards, 0);
  ASSERT_GT(counted.errors, 0);

  sampler.postselect("0-9,66");
  const auto again = [&]() -> Sampler& {
    sampler.seek(0);
    return sampler;
  };
  EXPECT_EQ(drawn(again(), shots()), rows);
  EXPECT_EQ(drawn(again(), shots(), Observables::Omitted), events);
  EXPECT_EQ(drawn(again(), shots(), Observables::Prepended), prepended);
  Bytes event_rows(shots() * sampler.row_bytes(), 0xff);
  Bytes flip_rows(shots(), 0xff);
  const std::uint64_t kept = again().sample(shots(), event_rows, flip_rows);
  EXPECT_EQ(digits_of(event_rows, kept, detectors), events);
  EXPECT_EQ(digits_of(flip_rows, kept, 3), flips);
  const Tally tally = again().tally(shots());
  EXPECT_EQ(
      std::tie(tally.shots, tally.discards, tally.errors, tally.detector_counts, tally.observable_counts),
      std::tie(counted.shots, counted.discards, counted.errors, counted.detector_counts,
               counted.observable_counts));
  EXPECT_EQ(sampler.plan().regions.at(0).engine, GetParam().engine);
}

INSTANTIATE_TEST_SUITE_P(Samplers, EveryWay,
                         ::testing::Values(Way{"Clifford", "", "stabilizer", 1'000'000},
                                           Way{"ManyRotated", "R_X(0.02) 0", "near-clifford", 1'000'000},
                                           Way{"FewRotated", "R_X(0.02) 0", "near-clifford", 1},
                                           Way{"Batches", "R_X(0.02) 0", "trajectory", 64}),
                         [](const auto& way) { return std::string(way.param.name); });

TEST(Sampler, GivesTheShotsOfTheCommand) {
  const test::TemporaryFolder folder;
  const std::string path = folder.write("a.stim", memory_experiment("R_X(0.02) 0"));
  Options options;
  options.seed = 4;
  options.shots = 500;
  Sampler sampler = Sampler::read(path, Sampled::Measurements, options);
  EXPECT_EQ(std::tuple(sampler.num_qubits(), sampler.num_measurements(), sampler.num_detectors(),
                       sampler.num_observables(), sampler.row_bytes(), sampler.seed()),
            std::tuple(3, 73, 70, 3, 10, 4));
  Bytes rows(500 * sampler.row_bytes());
  sampler.sample(500, rows);
  const test::ProcessResult printed = test::run_process(
      {test::build_folder() / "bin/psifos", "sample", path, "--seed=4", "--shots=500", "--out_format=b8"});
  EXPECT_EQ(Bytes(printed.out.begin(), printed.out.end()), rows);

  Options files;
  files.out_path = path + ".b8";
  files.out_format = "b8";
  sampler.seek(0);
  sampler.write(500, files);
  std::ifstream written(files.out_path, std::ios::binary);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(written), {}), printed.out);
}

TEST(Sampler, WritesWholeGroupsFromAnyShotOn) {
  const test::TemporaryFolder folder;
  Sampler sampler = Sampler::parse(memory_experiment(""), Sampled::Detectors);
  Options files;
  files.out_path = folder.path() / "events";
  files.out_format = "b8";
  files.obs_out_path = folder.path() / "flips";
  files.obs_out_format = "ptb64";
  // A chunk ends at this power of two.
  constexpr std::uint64_t first = (std::uint64_t{1} << 40) - 70;
  constexpr std::uint64_t shots = 192;
  sampler.seek(first);
  sampler.write(shots, files);
  EXPECT_EQ(sampler.next_shot(), first + shots);

  Bytes events(shots * sampler.row_bytes());
  Bytes flips(shots);
  sampler.seek(first);
  sampler.sample(shots, events, flips);
  Bytes transposed(shots / 8 * 3);
  for (std::size_t shot = 0; shot < shots; ++shot) {
    for (std::size_t bit = 0; bit < 3; ++bit)
      transposed[(shot / 64 * 3 + bit) * 8 + shot % 64 / 8] |= (flips[shot] >> bit & 1) << (shot % 8);
  }
  EXPECT_EQ(test::read_file(files.out_path), std::string(events.begin(), events.end()));
  EXPECT_EQ(test::read_file(files.obs_out_path), std::string(transposed.begin(), transposed.end()));
}

TEST(Sampler, TakesABuiltCircuitWithItsValuesAndNoise) {
  Circuit circuit(2);
  circuit.gate("ry", {0}, {parameter("theta")}).gate("x", {1});
  Options options;
  options.seed = 1;
  Sampler sampler(circuit.bind({{"theta", 1.0}}), options, {},
                  Noise::parse(R"({"gates": [{"on": ["x"], "channel": "bit_flip", "p": 0.25}]})"));
  constexpr std::uint64_t shots = 10'000;
  Bytes rows(shots);
  sampler.sample(shots, rows);
  std::array<double, 2> ones = {};
  for (const std::uint8_t row : rows) {
    ones[0] += row & 1;
    ones[1] += row >> 1;
  }
  EXPECT_NEAR(ones[0] / shots, std::pow(std::sin(0.5), 2), 0.02);
  EXPECT_NEAR(ones[1] / shots, 0.75, 0.02);
}

TEST(Sampler, ACancelledCallLeavesItAsItWas) {
  double done = 0;
  bool armed = false;
  Callbacks callbacks;
  callbacks.progress = [&](double share) { done = share; };
  callbacks.cancel = [&] { return armed && done > 0; };
  Options options;
  options.backend = Backend::Cpu;
  Sampler sampler = Sampler::parse(memory_experiment(""), Sampled::Detectors, options, callbacks);
  armed = true;
  EXPECT_THROW(sampler.tally(1'000'000'000'000), Cancelled);
  EXPECT_LT(done, 0.01);
  EXPECT_EQ(sampler.next_shot(), 0);
  armed = false;
  EXPECT_EQ(sampler.tally(10).shots, 10);
}

TEST(Sampler, RefusesWhatItCannotDo) {
  const auto expect_refused = [](const char* words, const std::function<void()>& action) {
    EXPECT_THAT(action, ThrowsMessage<InputError>(HasSubstr(words)));
  };
  Sampler events = Sampler::parse(memory_experiment(""), Sampled::Detectors);
  Sampler measurements = Sampler::parse(memory_experiment(""), Sampled::Measurements);
  Bytes rows(89);
  Bytes flips(2);
  expect_refused("89 bytes, but needs 9 for each of 10 shots", [&] { events.sample(10, rows); });
  expect_refused("observables has 2 bytes", [&] { events.sample(3, rows, flips); });
  expect_refused("detector 70", [&] { events.postselect("70"); });
  expect_refused("sampled for measurements", [&] { measurements.tally(1); });
  expect_refused("sampled for measurements", [&] { measurements.sample(1, rows, Observables::Appended); });
  events.seek(UINT64_MAX);
  expect_refused("below 2^63", [&] { events.tally(2); });
  for (const auto* flag : {"out", "checkpoint", "sweep"}) {
    Options options;
    set_option(options, flag, "somewhere");
    expect_refused(flag, [&] { Sampler::parse("M 0", Sampled::Measurements, options); });
  }
}

}  // namespace
}  // namespace psifos
