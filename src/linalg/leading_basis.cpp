#include "linalg/leading_basis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "linalg/sectors.hpp"

namespace psifos::linalg {
namespace {

/// Pivoting overstates the smallest singular value, but seldom by more than this.
constexpr double pivot_slack = 16;

/// The singular vectors of one sector, in order of weight.
struct Spectrum {
  Tensor vectors;
  std::vector<double> weights;
  bool ascending = false;
  std::function<void(std::size_t count)> write_vectors = nullptr;  ///< See PrincipalAxes::write_axes.
};

/// A matrix whose sectors are being factored.
struct Sectored {
  std::vector<Sector> sectors;
  std::vector<Spectrum> spectra;
  double weight = 0;
};

double allowance(const Cut& cut, double weight) {
  return std::max(cut.allowed_weight, cut.allowed_share * weight);
}

/// Keeps the weightiest vectors of all the sectors. `doubt` is how far the dropped weight may be understated.
RowBasis keep_leading(const Algebra& algebra, const Tensor& matrix, const Sectored& sectored,
                      std::uint64_t max_rank, double allowed, double doubt) {
  std::vector<std::pair<double, std::size_t>> weights;  // With their sectors.
  for (std::size_t sector = 0; sector < sectored.sectors.size(); ++sector) {
    for (const double weight : sectored.spectra[sector].weights) weights.emplace_back(weight, sector);
  }
  std::ranges::sort(weights, std::greater<>());
  std::size_t rank = weights.size();
  double dropped = 0;
  // Rounding can make the smallest negative, and a wide matrix has more of them than its rank.
  const std::size_t most = std::min<std::uint64_t>(max_rank, matrix.rows);
  while (rank > most || (rank > 1 && doubt + dropped + std::abs(weights[rank - 1].first) <= allowed))
    dropped += std::abs(weights[--rank].first);

  std::vector<SectorRows> rows(sectored.sectors.size());
  for (std::size_t kept = 0; kept < rank; ++kept) ++rows[weights[kept].second].count;
  algebra.for_each(rows.size(), [&](std::size_t sector) {
    const Spectrum& spectrum = sectored.spectra[sector];
    if (spectrum.write_vectors && rows[sector].count > 0) spectrum.write_vectors(rows[sector].count);
  });
  RowBasis result{.basis = {}, .capped = rank == max_rank && dropped > allowed};
  for (std::size_t sector = 0; sector < rows.size(); ++sector) {
    const Spectrum& spectrum = sectored.spectra[sector];
    const std::size_t first = spectrum.ascending ? spectrum.weights.size() - rows[sector].count : 0;
    rows[sector].window = spectrum.vectors.window(first);
    for (const double weight : std::span(spectrum.weights).subspan(first, rows[sector].count))
      result.singular_values.push_back(std::sqrt(std::max(weight, 0.0)));
  }
  result.basis = stack_rows(algebra, sectored.sectors, rows, matrix.columns);
  result.density = density_of(sectored.sectors, matrix);
  if (rank < weights.size()) result.dropped_weight = doubt + dropped;
  result.kept_weight = std::max(sectored.weight - result.dropped_weight, 0.0);
  return result;
}

/// Finds the rank first, which is several times quicker than singular values, and often all that is needed.
RowBasis precise_basis(const Algebra& algebra, const Tensor& matrix, const Cut& cut) {
  RowBasis least = least_basis(algebra, matrix);
  const bool fits = least.basis.rows <= cut.max_rank;
  if (least.basis.rows == 1 || (fits && !cut.allows_any())) return least;
  const std::vector<double> pivots =
      algebra.row_weights(algebra.product(least.basis, matrix, Adjoint::Right));
  const double weight = std::accumulate(pivots.begin(), pivots.end(), 0.0);
  const double allowed = allowance(cut, weight);
  if (fits && std::ranges::min(pivots) > pivot_slack * pivot_slack * allowed) return least;

  const Tensor reduced = algebra.product(matrix, least.basis, Adjoint::Right);
  Sectored sectored{find_sectors(algebra, reduced), {}, weight};
  sectored.spectra.resize(sectored.sectors.size());
  algebra.for_each(sectored.sectors.size(), [&](std::size_t sector) {
    RowBasis singular = singular_basis(algebra, entries_of(algebra, reduced, sectored.sectors[sector]));
    for (double& value : singular.singular_values) value *= value;
    sectored.spectra[sector] = {singular.basis, std::move(singular.singular_values)};
  });
  const double negligible = rounding_level * rounding_level * weight;
  RowBasis result = keep_leading(algebra, reduced, sectored, cut.max_rank, std::max(allowed, negligible), 0);
  if (result.dropped_weight <= negligible) result.dropped_weight = 0;
  result.basis = algebra.product(result.basis, least.basis);
  return result;
}

/// The eigenproblems of a matrix's sectors, and the entries that they read.
struct AxesJobs {
  std::vector<machine::PrincipalAxes> jobs;
  std::vector<Tensor> entries;
};

void add_job(const Algebra& algebra, const Tensor& matrix, const Sector& sector, bool is_gram, double weight,
             Sectored& sectored, AxesJobs& prepared) {
  const std::size_t order = sector.columns.size();
  sectored.weight += weight;
  sectored.spectra.push_back({algebra.workspace(order, order), {}, true});
  prepared.entries.push_back(entries_of(algebra, matrix, sector));
  prepared.jobs.push_back(
      {prepared.entries.back().view(), is_gram, weight, sectored.spectra.back().vectors.view(), {}});
}

AxesJobs prepare_axes(const Algebra& algebra, const Tensor& matrix, Sectored& sectored) {
  sectored.sectors = find_sectors(algebra, matrix);
  const std::vector<double> row_weights = algebra.row_weights(matrix);
  AxesJobs prepared;
  for (const Sector& sector : sectored.sectors) {
    double weight = 0;
    for (const std::uint32_t row : sector.rows) weight += row_weights[row];
    add_job(algebra, matrix, sector, false, weight, sectored, prepared);
  }
  return prepared;
}

AxesJobs prepare_gram_axes(const Algebra& algebra, const Tensor& gram, Sectored& sectored) {
  sectored.sectors = find_sectors(algebra, gram);
  const std::vector<Complex> diagonal = algebra.diagonal(gram);
  AxesJobs prepared;
  for (Sector& sector : sectored.sectors) {
    sector.rows = sector.columns;
    double weight = 0;
    for (const std::uint32_t row : sector.rows) weight += diagonal[row].real();
    add_job(algebra, gram, sector, true, weight, sectored, prepared);
  }
  return prepared;
}

/// By the eigenvectors of Gram matrices, those of all the matrices' sectors at once.
template <class Prepare>
std::vector<RowBasis> coarse_bases(const Algebra& algebra, std::span<const Tensor> matrices, const Cut& cut,
                                   const Prepare& prepare) {
  std::vector<Sectored> sectored(matrices.size());
  std::vector<AxesJobs> prepared(matrices.size());
  algebra.for_each(matrices.size(),
                   [&](std::size_t i) { prepared[i] = prepare(algebra, matrices[i], sectored[i]); });

  std::vector<machine::PrincipalAxes> jobs;
  for (const AxesJobs& some : prepared) jobs.insert(jobs.end(), some.jobs.begin(), some.jobs.end());
  if (algebra.on_gpu()) {
    algebra.solver().find_axes(jobs);
  } else {
    // With the largest first, the threads end together.
    std::vector<std::size_t> order(jobs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater<>(), [&](std::size_t job) { return jobs[job].axes.rows; });
    algebra.for_each(jobs.size(), [&](std::size_t i) { algebra.solver().find_axes({&jobs[order[i]], 1}); });
  }
  prepared.clear();
  auto job = jobs.begin();
  for (Sectored& one : sectored) {
    for (Spectrum& spectrum : one.spectra) {
      spectrum.weights = std::move(job->weights);
      spectrum.write_vectors = std::move((job++)->write_axes);
    }
  }

  std::vector<RowBasis> bases(matrices.size());
  algebra.for_each(matrices.size(), [&](std::size_t i) {
    const double weight = sectored[i].weight;
    bases[i] = keep_leading(algebra, matrices[i], sectored[i], cut.max_rank,
                            std::max(allowance(cut, weight), gram_resolution * weight),
                            4 * std::numeric_limits<double>::epsilon() * weight);
  });
  return bases;
}

/// Whether a matrix is small and can lose nothing, so that our own kernel is the quickest way.
bool stays_whole(const Tensor& matrix, const Cut& cut) {
  return !cut.allows_any() && std::min(matrix.rows, matrix.columns) <= cut.max_rank && is_small(matrix);
}

/// Whether the coarse way is allowed, or may turn out to be: if the cap drops far more than it can resolve.
bool tries_coarse(const Tensor& matrix, const Cut& cut) {
  if (cut.coarse) return !stays_whole(matrix, cut);
  return std::min(matrix.rows, matrix.columns) > cut.max_rank && !is_small(matrix);
}

bool is_clearly_capped(const RowBasis& found) {
  return found.capped && found.dropped_weight > 100 * gram_resolution * found.kept_weight;
}

}  // namespace

std::vector<RowBasis> leading_bases(const Algebra& algebra, std::span<const Tensor> matrices,
                                    const Cut& cut) {
  std::vector<Tensor> tried;
  for (const Tensor& matrix : matrices) {
    if (tries_coarse(matrix, cut)) tried.push_back(matrix);
  }
  std::vector<RowBasis> found;
  if (!tried.empty()) found = coarse_bases(algebra, tried, cut, prepare_axes);

  std::vector<RowBasis> bases(matrices.size());
  std::vector<std::size_t> precise;
  for (std::size_t i = 0, next = 0; i < matrices.size(); ++i) {
    RowBasis* coarse = tries_coarse(matrices[i], cut) ? &found[next++] : nullptr;
    if (coarse != nullptr && (cut.coarse || is_clearly_capped(*coarse))) {
      bases[i] = std::move(*coarse);
    } else {
      precise.push_back(i);
    }
  }
  algebra.for_each(precise.size(), [&](std::size_t i) {
    bases[precise[i]] = precise_basis(algebra, matrices[precise[i]], cut);
  });
  return bases;
}

RowBasis leading_basis_from_gram(const Algebra& algebra, const Tensor& gram, const Cut& cut) {
  return std::move(coarse_bases(algebra, {&gram, 1}, cut, prepare_gram_axes).front());
}

}  // namespace psifos::linalg
