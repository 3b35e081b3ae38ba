#include "engines/cut/product_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engines/mps/costs.hpp"
#include "execute/amplitude_limit.hpp"
#include "execute/host_loops.hpp"

namespace psifos::cut {
namespace {

using linalg::Array;

/// A sum whose terms cancel to this share of their sizes is zero but for rounding.
constexpr double cancellation_level = 1e-14;

/// A shot finds its leaf by bisection and then reads the leaf's rows. This many keep the Gram matrices of
/// all leaves to half the size of the amplitudes.
double leaf_rows(double rows, double columns) {
  return std::min(rows, std::max(32.0, std::exp2(std::ceil(std::log2(2 * columns)))));
}

std::size_t leaf_rows(const Array& amplitudes) {
  return static_cast<std::size_t>(
      leaf_rows(static_cast<double>(amplitudes.rows), static_cast<double>(amplitudes.columns)));
}

std::span<const Complex> leaf(const Array& amplitudes, std::size_t index) {
  const std::size_t size = leaf_rows(amplitudes) * amplitudes.columns;
  return std::span(amplitudes.entries).subspan(index * size, size);
}

/// Entry (a, b) sums column a times the conjugate of column b, over rows of `columns` entries.
Array gram(std::span<const Complex> rows, std::size_t columns) {
  Array conjugates(rows.size() / columns, columns);
  std::ranges::copy(rows, conjugates.entries.begin());
  const Array turned = linalg::transposed(conjugates);
  for (Complex& entry : conjugates.entries) entry = std::conj(entry);
  return linalg::contract(turned.entries, conjugates.entries, conjugates.rows);
}

Array ones(std::size_t size) {
  Array result(size, size);
  std::ranges::fill(result.entries, 1);
  return result;
}

/// Multiplies the overlap of each pair of terms by that of their columns in one more factor.
Array with_factor(Array overlaps, const Factor& factor, std::span<const Complex> factor_gram) {
  for (std::size_t a = 0; a < overlaps.rows; ++a) {
    const auto row = factor_gram.subspan(factor.columns[a] * factor.amplitudes.columns);
    for (std::size_t b = 0; b < overlaps.rows; ++b)
      overlaps(a, b) = linalg::times(overlaps(a, b), row[factor.columns[b]]);
  }
  return overlaps;
}

/// The probability of the rows whose Gram matrix is given.
double mass(const Array& form, std::span<const Complex> rows_gram) {
  double sum = 0;
  for (std::size_t i = 0; i < form.size(); ++i) {
    sum += form.entries[i].real() * rows_gram[i].real() - form.entries[i].imag() * rows_gram[i].imag();
  }
  return sum;
}

/// Calls `item`, which takes about `operations`, for 0 to `count` - 1 on the context's threads.
template <typename Item>
void for_each_item(std::size_t count, double operations, const StateContext& context, const Item& item) {
  const auto grain = static_cast<std::size_t>(1 + 1e5 / operations);
  for_each_range(context, count, grain, operations, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) item(index);
  });
  context.tick(0);
}

}  // namespace

double ProductSum::bytes(std::size_t num_qubits, double columns, bool listing) {
  const double rows = std::exp2(num_qubits);
  const double grams = (rows / leaf_rows(rows, columns) + 4) * columns * columns;
  return ((listing ? 2 : 1) * rows * columns + grams) * linalg::bytes_per_entry;
}

double ProductSum::preparation_cost(std::size_t num_qubits, double columns) {
  const double rows = std::exp2(num_qubits);
  const double leaf = leaf_rows(rows, columns);
  return 15 * rows * columns + rows / leaf * (200 + linalg::contraction_cost(leaf * columns * columns));
}

double ProductSum::shot_cost(std::size_t num_qubits, double columns, double terms) {
  const double pairs = columns * columns;
  return 500 + 4 * terms * terms + static_cast<double>(num_qubits) * (60 + pairs) +
         linalg::contraction_cost(leaf_rows(std::exp2(num_qubits), columns) * pairs);
}

ProductSum::ProductSum(std::vector<Factor> factors, StateContext context)
    : factors_(std::move(factors)),
      context_(std::move(context)),
      terms_(factors_.front().columns.size()),
      later_overlaps_(factors_.size(), ones(terms_)) {
  for (const Factor& factor : factors_) grams_.push_back(running_grams(factor));
  for (std::size_t part = factors_.size() - 1; part > 0; --part) {
    later_overlaps_[part - 1] =
        with_factor(later_overlaps_[part], factors_[part], grams_[part].row(grams_[part].rows - 1));
  }
  if (context_.precision == Precision::Single) normalise();
}

/// Takes out the drift of the parts' states. Only their sum has a known norm.
void ProductSum::normalise() {
  Array& grams = grams_.front();
  const double squared_norm = mass(form_for(0, ones(terms_)), grams.row(grams.rows - 1));
  const double factor = 1 / std::sqrt(squared_norm);
  for (Complex& entry : factors_.front().amplitudes.entries) entry *= factor;
  for (Complex& entry : grams.entries) entry *= factor * factor;
}

Array ProductSum::running_grams(const Factor& factor) const {
  const Array& amplitudes = factor.amplitudes;
  Array grams(amplitudes.rows / leaf_rows(amplitudes), amplitudes.columns * amplitudes.columns);
  const double cost = linalg::contraction_cost(static_cast<double>(leaf_rows(amplitudes) * grams.columns));
  for_each_item(grams.rows, 200 + cost, context_, [&](std::size_t index) {
    std::ranges::copy(gram(leaf(amplitudes, index), amplitudes.columns).entries, grams.row(index).begin());
  });
  for (std::size_t index = 1; index < grams.rows; ++index) {
    linalg::add_scaled(grams.row(index), 1, grams.row(index - 1));
  }
  return grams;
}

/// The quadratic form on a part's columns that gives its rows' probabilities. `earlier` holds the overlaps
/// between terms of the outcomes of the parts before it; the parts after it are summed over.
Array ProductSum::form_for(std::size_t part, const Array& earlier) const {
  const Factor& factor = factors_[part];
  Array form(factor.amplitudes.columns, factor.amplitudes.columns);
  for (std::size_t a = 0; a < terms_; ++a) {
    for (std::size_t b = 0; b < terms_; ++b) {
      form(factor.columns[a], factor.columns[b]) += linalg::times(earlier(a, b), later_overlaps_[part](a, b));
    }
  }
  return form;
}

std::size_t ProductSum::draw_row(std::size_t part, const Array& form, double coarse, double fine) const {
  const Array& grams = grams_[part];
  const Array& amplitudes = factors_[part].amplitudes;
  const double target = coarse * mass(form, grams.row(grams.rows - 1));
  std::size_t index = 0;
  for (std::size_t stride = grams.rows / 2; stride > 0; stride /= 2) {
    if (mass(form, grams.row(index + stride - 1)) <= target) index += stride;
  }

  const auto rows = leaf(amplitudes, index);
  const Array weighted = linalg::contract(rows, form.entries, form.rows);
  std::vector<double> running(weighted.rows);
  double sum = 0;
  for (std::size_t row = 0; row < weighted.rows; ++row) {
    sum += std::max(
        0.0, linalg::inner_product(rows.subspan(row * form.rows, form.rows), weighted.row(row)).real());
    running[row] = sum;
  }
  const auto found = std::upper_bound(running.begin(), running.end() - 1, fine * sum);
  return index * weighted.rows + static_cast<std::size_t>(found - running.begin());
}

ShotTable ProductSum::sample(std::span<const Place> qubits, const ShotRequest& request) const {
  ShotTable table(request.shots.size(), qubits.size());
  double cost = 0;
  for (const Factor& factor : factors_) {
    cost += shot_cost(std::bit_width(factor.amplitudes.rows) - 1,
                      static_cast<double>(factor.amplitudes.columns), static_cast<double>(terms_));
  }
  for_each_item(table.shots(), cost, context_, [&](std::size_t shot) {
    const auto uniform = [&](std::size_t draw) {
      return request.random.uniform(request.shots[shot], request.first_draw + draw);
    };
    Array earlier = ones(terms_);
    std::vector<std::size_t> rows;
    for (std::size_t part = 0; part < factors_.size(); ++part) {
      const Factor& factor = factors_[part];
      rows.push_back(draw_row(part, form_for(part, earlier), uniform(2 * part), uniform(2 * part + 1)));
      if (part + 1 == factors_.size()) break;
      const Array drawn = gram(factor.amplitudes.row(rows.back()), factor.amplitudes.columns);
      earlier = with_factor(std::move(earlier), factor, drawn.entries);
    }
    for (std::size_t bit = 0; bit < qubits.size(); ++bit) {
      set_bit(table.row(shot), bit, ((rows[qubits[bit].part] >> qubits[bit].qubit) & 1) != 0);
    }
  });
  return table;
}

/// Walks the outcomes of one part after another, and leaves a branch as soon as it has no probability.
class ProductSum::Listing {
 public:
  Listing(const ProductSum& sum, std::span<const Place> qubits, const OutcomeSink& sink)
      : sum_(sum),
        qubits_(qubits),
        sink_(sink),
        masks_(sum.factors_.size()),
        kept_(sum.factors_.size()),
        outcome_(words_for(qubits.size())) {
    for (const Place& place : qubits) masks_[place.part] |= std::size_t{1} << place.qubit;
    for (std::size_t part = 0; part < masks_.size(); ++part) {
      // Gram matrices are kept for the next visit where they take less memory than the amplitudes.
      const Array& amplitudes = sum.factors_[part].amplitudes;
      const std::size_t outcomes = std::size_t{1} << std::popcount(masks_[part]);
      if (part > 0 && outcomes * (amplitudes.columns + 4) <= amplitudes.rows) kept_[part].resize(outcomes);
    }
  }

  void visit(std::size_t part, const Array& earlier, double probability) {
    const Array form = sum_.form_for(part, earlier);
    const double form_size = linalg::squared_norm(form.entries);
    const double floor = std::min(negligible(), 1e-12 * probability);
    std::size_t values = 0;
    for (std::size_t index = 0; index == 0 || values != 0;
         ++index, values = next_within(masks_[part], values)) {
      Array fresh;
      Array& overlaps = kept_[part].empty() ? fresh : kept_[part][index];
      if (overlaps.size() == 0) overlaps = marginal_gram(part, values);
      count_work(100 + 3 * form.size());
      const double weight = mass(form, overlaps.entries);
      const double noise = cancellation_level * std::sqrt(form_size * linalg::squared_norm(overlaps.entries));
      if (weight <= std::max(floor, noise)) continue;
      for (std::size_t bit = 0; bit < qubits_.size(); ++bit) {
        if (qubits_[bit].part == part) set_bit(outcome_, bit, ((values >> qubits_[bit].qubit) & 1) != 0);
      }
      if (part + 1 == masks_.size()) {
        sink_(outcome_, weight);
      } else {
        count_work(4 * earlier.size());
        visit(part + 1, with_factor(earlier, sum_.factors_[part], overlaps.entries), weight);
      }
    }
  }

 private:
  /// The next number with no bit outside `mask`, or 0 after the last.
  static std::size_t next_within(std::size_t mask, std::size_t value) { return (value - mask) & mask; }

  double negligible() const {
    return sum_.context_.precision == Precision::Single ? 1e-13 : mps::negligible_probability;
  }

  void count_work(std::size_t operations) {
    work_ += static_cast<double>(operations);
    if (work_ < mps::operations_per_tick) return;
    work_ = 0;
    sum_.context_.tick(0);
  }

  /// The Gram matrix of the rows in which the listed qubits have `values`.
  Array marginal_gram(std::size_t part, std::size_t values) {
    const Array& amplitudes = sum_.factors_[part].amplitudes;
    const std::size_t unlisted = (amplitudes.rows - 1) & ~masks_[part];
    Array rows(std::min(leaf_rows(amplitudes), std::size_t{1} << std::popcount(unlisted)),
               amplitudes.columns);
    Array total(amplitudes.columns, amplitudes.columns);
    std::size_t others = 0;
    for (bool first = true; first || others != 0; first = false) {
      for (std::size_t row = 0; row < rows.rows; ++row, others = next_within(unlisted, others)) {
        std::ranges::copy(amplitudes.row(values | others), rows.row(row).begin());
      }
      linalg::add_scaled(total.entries, 1, gram(rows.entries, rows.columns).entries);
      count_work(200 + rows.size() * rows.columns);
    }
    return total;
  }

  const ProductSum& sum_;
  std::span<const Place> qubits_;
  const OutcomeSink& sink_;
  std::vector<std::size_t> masks_;  ///< Each part's listed qubits.
  std::vector<std::vector<Array>> kept_;
  std::vector<std::uint64_t> outcome_;
  double work_ = 0;
};

void ProductSum::probabilities(std::span<const Place> qubits, const OutcomeSink& sink) const {
  Listing(*this, qubits, sink).visit(0, ones(terms_), 1);
}

std::vector<Complex> ProductSum::chosen_amplitudes(std::span<const Place> qubits,
                                                   const ShotTable& basis_states) const {
  std::vector<Complex> chosen(basis_states.shots());
  const auto cost = static_cast<double>(qubits.size() + 3 * terms_ * factors_.size());
  for_each_item(chosen.size(), cost, context_, [&](std::size_t index) {
    std::vector<std::size_t> rows(factors_.size());
    for (std::size_t qubit = 0; qubit < qubits.size(); ++qubit) {
      if (get_bit(basis_states.row(index), qubit))
        rows[qubits[qubit].part] |= std::size_t{1} << qubits[qubit].qubit;
    }
    for (std::size_t term = 0; term < terms_; ++term) {
      Complex product = 1;
      for (std::size_t part = 0; part < factors_.size(); ++part)
        product *= factors_[part].amplitudes(rows[part], factors_[part].columns[term]);
      chosen[index] += product;
    }
  });
  return chosen;
}

void ProductSum::amplitudes(std::span<const Place> qubits, const AmplitudeSink& sink) const {
  require_listable(qubits.size());
  const auto row_in = [&](std::size_t part, std::uint64_t index) {
    std::size_t row = 0;
    for (; index != 0; index &= index - 1) {
      const Place& place = qubits[static_cast<std::size_t>(std::countr_zero(index))];
      if (place.part == part) row |= std::size_t{1} << place.qubit;
    }
    return row;
  };
  std::vector<Complex> piece(std::size_t{1} << std::min<std::size_t>(qubits.size(), 15));
  std::vector<std::vector<std::size_t>> low_rows(factors_.size());
  for (std::size_t part = 0; part < factors_.size(); ++part) {
    for (std::size_t index = 0; index < piece.size(); ++index) low_rows[part].push_back(row_in(part, index));
  }
  std::vector<std::size_t> high_rows(factors_.size());
  for (std::uint64_t first = 0; first >> qubits.size() == 0; first += piece.size()) {
    for (std::size_t part = 0; part < factors_.size(); ++part) high_rows[part] = row_in(part, first);
    for_each_item(
        piece.size(), static_cast<double>(3 * terms_ * factors_.size()), context_, [&](std::size_t index) {
          piece[index] = 0;
          for (std::size_t term = 0; term < terms_; ++term) {
            Complex product = 1;
            for (std::size_t part = 0; part < factors_.size(); ++part) {
              const Factor& factor = factors_[part];
              product *= factor.amplitudes(high_rows[part] | low_rows[part][index], factor.columns[term]);
            }
            piece[index] += product;
          }
        });
    sink(piece);
  }
}

}  // namespace psifos::cut
