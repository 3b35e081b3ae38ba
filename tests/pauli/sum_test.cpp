#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "pauli/spaces.hpp"

namespace psifos::test {
namespace {

/// A coefficient's bits and a string on 32 qubits.
using Row = std::array<std::uint64_t, 2>;

constexpr TransferMatrix about_z{{{1, 0, 0, 0}, {0, 0.6, 0.8, 0}, {0, -0.8, 0.6, 0}, {0, 0, 0, 1}}};

void load_rows(pauli::PauliSum& sum, const std::vector<Row>& rows) {
  checkpoint::Writer out;
  out.array(rows);
  checkpoint::Reader in(out.bytes(), "rows");
  sum.load(in);
}

/// By ascending string.
std::vector<Row> rows_of(pauli::PauliSum& sum) {
  checkpoint::Writer out;
  sum.save(out);
  checkpoint::Reader in(out.bytes(), "rows");
  std::vector<Row> rows = in.array<Row>();
  std::sort(rows.begin(), rows.end(), [](const Row& one, const Row& other) { return one[1] < other[1]; });
  return rows;
}

void apply_to_first_qubit(pauli::PauliSum& sum, const TransferMatrix& matrix) {
  pauli::StepQueue queue(32);
  queue.restart(0, pauli::StepQueue::Codes(32, 15));
  TransferCache transfers;
  const std::vector<pauli::Step> steps{{{0}, matrix}};
  queue.refill(steps, transfers);
  ASSERT_EQ(sum.apply(queue.waiting(), queue.weights(), UINT64_MAX).size(), 1U);
}

TEST_P(PauliSpaces, KeepApartStringsWhoseHashesAgree) {
  // Among this many, some ten pairs share all 32 bits of their hash. Half have X first, and half the
  // identity.
  constexpr std::size_t count = 450000;
  std::mt19937_64 random(1);
  std::vector<Row> rows(count);
  for (std::size_t index = 0; index < count; ++index)
    rows[index] = {std::bit_cast<std::uint64_t>(1.0), random() << 2 | index % 2};
  pauli::PauliSum sum(32, context);
  load_rows(sum, rows);
  // First the X strings look for each other, and then the identities look for them.
  apply_to_first_qubit(sum, about_z);
  EXPECT_EQ(sum.size(), count + count / 2);
  apply_to_first_qubit(sum, {{{1, 0, 0, 0}, {0.6, 0, 0, 0}, {0.8, 0, 0, 0}, {0, 0, 0, 1}}});
  EXPECT_EQ(sum.size(), count);
}

TEST_P(PauliSpaces, ChangeEveryTermOfASumThatEndsAtAnyEdgeOfItsBatches) {
  std::mt19937_64 random(3);
  for (const std::size_t edge : {64U, 128U, 256U, 2048U, 8192U, 8192U + 64}) {
    for (const std::size_t count : {edge - 1, edge, edge + 1}) {
      std::vector<Row> rows;
      std::vector<Row> expected;
      for (std::uint64_t rest = 0; rest < count; ++rest) {
        const std::uint64_t code = 1 + random() % 2;
        rows.push_back({std::bit_cast<std::uint64_t>(1.0), rest << 2 | code});
        expected.push_back({std::bit_cast<std::uint64_t>(code == 1 ? 0.6 : -0.8), rest << 2 | 1});
        expected.push_back({std::bit_cast<std::uint64_t>(code == 1 ? 0.8 : 0.6), rest << 2 | 2});
      }
      pauli::PauliSum sum(32, context);
      load_rows(sum, rows);
      apply_to_first_qubit(sum, about_z);
      EXPECT_TRUE(rows_of(sum) == expected) << count;
    }
  }
}

TEST_P(PauliSpaces, KeepTheLargestAndBreakTiesByTheStringsAlone) {
  std::mt19937_64 random(2);
  std::vector<Row> rows(20000);
  for (Row& row : rows)
    row = {std::bit_cast<std::uint64_t>(std::ldexp(random() % 2 == 0 ? 1.0 : -1.0, -(random() % 8))),
           random()};
  const auto size_of = [](const Row& row) { return std::abs(std::bit_cast<double>(row[0])); };
  const auto total_of = [&](const std::vector<Row>& some) {
    return std::transform_reduce(some.begin(), some.end(), 0.0, std::plus(), size_of);
  };
  for (const std::uint64_t most : {1U, 3000U, 12000U}) {
    pauli::PauliSum sum(32, context);
    load_rows(sum, rows);
    const kernels::PauliTally tally = sum.keep_largest(most);
    const std::vector<Row> kept = rows_of(sum);
    EXPECT_EQ(tally.size, kept.size());
    EXPECT_LE(kept.size(), most);
    EXPECT_GE(kept.size(), most < 4096 ? most : most - most / 16);
    EXPECT_NEAR(tally.dropped, total_of(rows) - total_of(kept), 1e-6);

    std::sort(rows.begin(), rows.end(),
              [&](const Row& one, const Row& other) { return size_of(one) > size_of(other); });
    EXPECT_EQ(total_of(kept), total_of({rows.begin(), rows.begin() + std::ssize(kept)}));
    const StateContext host = on_host();
    pauli::PauliSum reordered(32, host);
    load_rows(reordered, rows);
    reordered.keep_largest(most);
    EXPECT_TRUE(rows_of(reordered) == kept);
  }
}

}  // namespace
}  // namespace psifos::test
