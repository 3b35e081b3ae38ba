#include <gtest/gtest.h>

#include <vector>

#include "api/run.hpp"
#include "formats/qasm/qasm.hpp"
#include "machine/hardware.hpp"
#include "psifos/errors.hpp"
#include "shard/merge.hpp"

namespace psifos {
namespace {

class InMemory : public ::testing::Test {
 protected:
  InMemory() {
    options.seed = 5;
    options.shots = 700;
    options.backend = Backend::Cpu;
  }

  Result run_shard(Shard place) const {
    Options own = options;
    own.shard = place;
    return run(circuit, own);
  }

  Circuit circuit = parse_qasm(
      "include \"stdgates.inc\"; qubit[3] q; bit[3] c; h q; t q[0]; c[0] = measure q[0];"
      "if (c[0]) { ry(0.4) q[1]; } cx q[1], q[0]; c[1:2] = measure q[0:1];",
      "test.qasm");
  Options options;
};

TEST_F(InMemory, AMergeKeepsTheOrderOfTheShots) {
  const std::vector<NamedShard> shards = {
      {"last", run_shard({2, 3})}, {"first", run_shard({0, 3})}, {"middle", run_shard({1, 3})}};

  const Result merged = shard::merge(shards);

  EXPECT_EQ(num_shots(merged.only_row()), 700U);
  EXPECT_TRUE(merged.only_row().shots == run(circuit, options).only_row().shots);
  EXPECT_EQ(merged.shard, nullptr);
}

TEST_F(InMemory, NodesWhoseCachesDifferAreSaidTo) {
  machine::Hardware other = machine::hardware_for(options);
  other.host.l2_bytes *= 2;
  options.shard = Shard{1, 2};
  const std::vector<NamedShard> shards = {
      {"here", run_shard({0, 2})}, {"there", run(circuit, options, {}, {.embedded = {.hardware = &other}})}};

  EXPECT_TRUE(shard::merge(shards).plan.notes.back().starts_with("the shards differed (L2 cache: "));
}

TEST_F(InMemory, WhatIsNoShardIsRefused) {
  const std::vector<NamedShard> whole = {{"whole", run(circuit, options)}};

  EXPECT_THROW(shard::merge(whole), InputError);
  EXPECT_THROW(shard::merge(std::vector<NamedShard>()), InputError);
  EXPECT_THROW(run_shard({3, 3}), InputError);
  EXPECT_THROW(run_shard({0, 0}), InputError);
}

}  // namespace
}  // namespace psifos
