#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/leading_basis.hpp"
#include "linalg/sectors.hpp"
#include "mps/arrays.hpp"
#include "mps/tensor_spaces.hpp"

namespace psifos::linalg {
namespace {

using test::adjoint;
using test::distance;
using test::distance_from_orthonormal;
using test::left_out;
using test::OnEverySpace;
using test::OnEveryTensorSpace;
using test::plain_product;
using test::random_array;
using test::RandomCircuits;

class Linalg : public OnEveryTensorSpace {
 protected:
  Algebra algebra(int threads = 2) const { return {*context.host, *context.space, threads}; }
  Tensor tensor(const Array& array) const { return algebra().upload(array.entries, array.rows); }
  Array array(const Tensor& tensor) const { return algebra().download(tensor); }

  RowBasis leading(const Array& matrix, const Cut& cut) const {
    return leading_bases(algebra(), std::vector{tensor(matrix)}, cut).front();
  }
};

/// With these singular values, in one sector or in several whose rows and columns are shuffled together.
Array with_spectrum(std::size_t rows, std::size_t columns, const std::vector<double>& values,
                    std::size_t sectors, std::uint64_t seed) {
  RandomCircuits random(seed);
  const auto orthonormal = [&](std::size_t length) {
    const std::vector<Qubit> places = random.qubits(length, length);
    Array vectors(values.size(), length);
    for (std::size_t k = 0; k < values.size(); ++k) {
      for (std::size_t i = k % sectors; i < length; i += sectors)
        vectors(k, places[i]) = {random.angle() + 0.1, random.angle()};
      for (std::size_t earlier = 0; earlier < 2 * k; ++earlier)
        add_scaled(vectors.row(k), -inner_product(vectors.row(earlier % k), vectors.row(k)),
                   vectors.row(earlier % k));
      normalise(vectors.row(k));
    }
    return vectors;
  };
  Array left = orthonormal(rows);
  for (std::size_t k = 0; k < values.size(); ++k) scale(left.row(k), values[k]);
  return plain_product(transposed(left), orthonormal(columns));
}

std::vector<double> falling(std::size_t count, double ratio) {
  std::vector<double> values;
  for (std::size_t k = 0; k < count; ++k) values.push_back(std::pow(ratio, k));
  return values;
}

double tail_weight(const std::vector<double>& values, std::size_t kept) {
  return std::inner_product(values.begin() + static_cast<std::ptrdiff_t>(kept), values.end(),
                            values.begin() + static_cast<std::ptrdiff_t>(kept), 0.0);
}

TEST_P(Linalg, ProductsAgreeWithPlainLoopsOnAnyNumberOfThreads) {
  RandomCircuits random(1);
  for (const auto [rows, inner, columns] : std::vector<std::array<std::size_t, 3>>{
           {1, 1, 1}, {3, 7, 5}, {9, 4, 18}, {40, 33, 29}, {301, 70, 110}}) {
    const Array left = random_array(rows, inner, random);
    const Array right = random_array(inner, columns, random);
    const Array expected = plain_product(left, right);
    for (const Adjoint which : {Adjoint::Neither, Adjoint::Left, Adjoint::Right}) {
      const Tensor a = tensor(which == Adjoint::Left ? adjoint(left) : left);
      const Tensor b = tensor(which == Adjoint::Right ? adjoint(right) : right);
      const Array found = array(algebra().product(a, b, which));
      EXPECT_LT(distance(found, expected), 1e-14 * std::sqrt(squared_norm(expected.entries)));
      EXPECT_EQ(array(algebra(1).product(a, b, which)).entries, found.entries);
    }
  }
}

TEST_P(Linalg, TransformsAndReadsRows) {
  RandomCircuits random(2);
  const Array matrix = random_array(4, 4, random);
  const Array entries = random_array(132, 132, random);
  Array wide(132, 132);
  for (std::size_t i = 0; i < wide.size(); ++i) {
    if (i / 132 / 4 == i % 132 / 4) wide.entries[i] = matrix(i / 132 % 4, i % 4);
  }
  EXPECT_LT(distance(array(algebra().transformed(matrix, tensor(entries))), plain_product(wide, entries)),
            1e-10);
  const std::vector<double> weights = algebra().row_weights(tensor(entries));
  const std::vector<Complex> diagonal = algebra().diagonal(tensor(entries));
  for (std::size_t row = 0; row < entries.rows; ++row) {
    EXPECT_NEAR(weights[row], squared_norm(entries.row(row)), 1e-10);
    EXPECT_EQ(diagonal[row], entries(row, row));
  }
}

TEST_P(Linalg, FindsSectorsThatOnlyAChainOfRowsJoins) {
  Array matrix(5, 200);
  for (const auto& [row, column] :
       std::vector<std::pair<int, int>>{{0, 199}, {0, 70}, {1, 5}, {3, 3}, {4, 3}, {4, 199}})
    matrix(row, column) = {0, 1e-300};
  const std::vector<Sector> sectors = find_sectors(algebra(), tensor(matrix));
  ASSERT_EQ(sectors.size(), 2);
  EXPECT_EQ(sectors[0].rows, (std::vector<std::uint32_t>{0, 3, 4}));
  EXPECT_EQ(sectors[0].columns, (std::vector<std::uint32_t>{3, 70, 199}));
  EXPECT_EQ(sectors[1].rows, std::vector<std::uint32_t>{1});
  EXPECT_EQ(sectors[1].columns, std::vector<std::uint32_t>{5});
}

TEST_P(Linalg, ExactFactoringsLoseNothingAndKeepSectors) {
  for (const auto [rows, columns, rank, sectors] :
       std::vector<std::array<std::size_t, 4>>{{1, 5, 1, 1},
                                               {4, 4, 4, 2},
                                               {16, 8, 3, 1},
                                               {8, 32, 8, 2},
                                               {64, 64, 64, 1},
                                               {90, 40, 17, 1},
                                               {33, 150, 33, 1},
                                               {150, 120, 90, 3},
                                               {100, 140, 40, 5}}) {
    SCOPED_TRACE(rows);
    const Array matrix = with_spectrum(rows, columns, falling(rank, 0.9), sectors, rows);
    const Tensor least = least_basis(algebra(), tensor(matrix)).basis;
    EXPECT_EQ(least.rows, rank);
    for (const Tensor& basis : {least, spanning_basis(algebra(), tensor(matrix))}) {
      EXPECT_LT(left_out(matrix, array(basis)), 1e-13);
      EXPECT_LT(distance_from_orthonormal(array(basis)), 1e-13);
      EXPECT_GE(find_sectors(algebra(), basis).size(), sectors);
    }
    const Array fewer = array(fewer_rows(algebra(), tensor(matrix)));
    EXPECT_LE(fewer.rows, columns);
    EXPECT_LT(distance(plain_product(adjoint(fewer), fewer), plain_product(adjoint(matrix), matrix)), 1e-13);
  }
}

TEST_P(Linalg, KeepsWhatIsTinyButAboveRounding) {
  for (const std::size_t size : {8, 48}) {
    const RowBasis kept = leading(with_spectrum(size, size, {1, 0.5, 1e-11}, 1, 1), {.max_rank = 3});
    EXPECT_EQ(kept.basis.rows, 3);
    EXPECT_EQ(kept.dropped_weight, 0);
    EXPECT_LT(distance_from_orthonormal(array(kept.basis)), 1e-13);
  }
}

TEST_P(Linalg, DropsTheSmallestSingularValuesAndSaysHowMuch) {
  const std::vector<double> values = falling(30, 0.7);
  const double total = tail_weight(values, 0);
  for (const auto [rows, columns, sectors] :
       std::vector<std::array<std::size_t, 3>>{{30, 31, 1}, {90, 40, 1}, {40, 90, 2}, {120, 100, 4}}) {
    const Array matrix = with_spectrum(rows, columns, values, sectors, rows);
    const Tensor gram = tensor(plain_product(adjoint(matrix), matrix));
    EXPECT_NEAR(
        std::pow(left_out(matrix, array(leading_basis_from_gram(algebra(), gram, {.max_rank = 11}).basis)),
                 2),
        tail_weight(values, 11), 1e-13);
    for (const bool coarse : {false, true}) {
      for (const Cut& cut :
           {Cut{.max_rank = 11, .coarse = coarse},
            Cut{.allowed_weight = 1.1 * tail_weight(values, 11), .coarse = coarse},
            Cut{.max_rank = 12, .allowed_share = 1.1 * tail_weight(values, 11) / total, .coarse = coarse}}) {
        const RowBasis kept = leading(matrix, cut);
        ASSERT_EQ(kept.basis.rows, 11);
        EXPECT_EQ(kept.capped, cut.max_rank == 11);
        EXPECT_NEAR(kept.dropped_weight, tail_weight(values, 11), 1e-13);
        EXPECT_NEAR(kept.kept_weight + kept.dropped_weight, total, 1e-13);
        EXPECT_NEAR(std::pow(left_out(matrix, array(kept.basis)), 2), kept.dropped_weight, 1e-13);
        EXPECT_LT(distance_from_orthonormal(array(kept.basis)), 1e-13);
        const Array weighted = plain_product(array(kept.basis), adjoint(matrix));
        for (std::size_t row = 0; row < 11; ++row)
          EXPECT_NEAR(std::sqrt(squared_norm(weighted.row(row))), kept.singular_values[row], 1e-12);
      }
    }
  }
}

TEST_P(Linalg, ABatchOfManySizesGivesWhatEachGivesAlone) {
  const std::vector<double> values = falling(12, 0.5);
  std::vector<Array> matrices;
  std::vector<Tensor> tensors;
  for (const std::size_t size : {12, 13, 20, 33, 70, 75, 76, 90, 100, 100}) {
    matrices.push_back(with_spectrum(size + 3, size, values, 1, matrices.size()));
    tensors.push_back(tensor(matrices.back()));
  }
  const std::vector<RowBasis> bases = leading_bases(algebra(), tensors, {.max_rank = 7, .coarse = true});
  for (std::size_t i = 0; i < bases.size(); ++i)
    EXPECT_NEAR(std::pow(left_out(matrices[i], array(bases[i].basis)), 2), tail_weight(values, 7), 1e-13)
        << i;
}

TEST_P(Linalg, TakesAMatrixOfZeros) {
  for (const std::size_t size : {4, 48}) {
    for (const bool coarse : {false, true}) {
      const RowBasis kept = leading(Array(size, size), {.allowed_weight = 0.1, .coarse = coarse});
      EXPECT_EQ(kept.basis.rows, 1);
      EXPECT_EQ(kept.dropped_weight, 0);
      EXPECT_EQ(distance_from_orthonormal(array(kept.basis)), 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Linalg, OnEveryTensorSpace::all(), OnEverySpace::name);

}  // namespace
}  // namespace psifos::linalg
