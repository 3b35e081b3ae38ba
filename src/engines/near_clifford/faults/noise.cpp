#include "engines/near_clifford/faults/noise.hpp"

#include <cmath>
#include <numeric>

namespace psifos::near_clifford::faults {
namespace {

/// Towards a chance of 1/2, flips must be drawn many times over, only to cancel.
constexpr double likeliest_flip = 0.35;

/// Gives the chance that a Poisson number of this mean is odd.
double rate_for(double chance) {
  return -std::log1p(-2 * chance) / 2;
}

std::size_t number_of(const PauliString& error) {
  std::size_t number = 0;
  for (const PauliFactor& factor : error) {
    if (factor.axis != Axis::Z) number |= std::size_t{1} << (2 * factor.qubit);
    if (factor.axis != Axis::X) number |= std::size_t{2} << (2 * factor.qubit);
  }
  return number;
}

/// The rates of independent Paulis whose product follows the channel, if there are any. Each parity of a
/// Pauli's number is flipped at the sum of the rates of those that have it odd, and a Walsh transform undoes
/// those sums.
std::optional<std::vector<double>> independent_rates(const record::PauliNoise& noise) {
  if (noise.heralded || noise.width > 3) return std::nullopt;
  const std::size_t size = std::size_t{1} << (2 * noise.width);
  const auto is_odd = [](std::size_t a, std::size_t b) { return std::popcount(a & b) % 2 != 0; };
  std::vector<double> parity_rates(size);
  for (std::size_t parity = 1; parity < size; ++parity) {
    double chance = 0;
    for (const PauliTerm& error : *noise.errors)
      chance += is_odd(parity, number_of(error.string)) ? error.coefficient : 0;
    if (chance > likeliest_flip) return std::nullopt;
    parity_rates[parity] = rate_for(chance);
  }
  const double rounding = 1e-14 * std::ranges::max(parity_rates);
  std::vector<double> rates(size);
  for (std::size_t pauli = 1; pauli < size; ++pauli) {
    double sum = 0;
    for (std::size_t parity = 1; parity < size; ++parity)
      sum += is_odd(parity, pauli) ? parity_rates[parity] : -parity_rates[parity];
    const double rate = 2 * sum / static_cast<double>(size);
    if (rate < -rounding) return std::nullopt;
    rates[pauli] = rate > rounding ? rate : 0;
  }
  return rates;
}

}  // namespace

double chance_of_any(const Site& site) {
  double sum = 0;
  for (const Outcome& outcome : site) sum += outcome.chance;
  return std::min(sum, 1.0);
}

void Noise::add_rate(ColumnId column, double rate) {
  if (column == 0) return;
  if (column >= rates.size()) rates.resize(column + 1);
  rates[column] += rate;
}

void Noise::add_site(Site site) {
  std::erase_if(site, [](const Outcome& outcome) { return outcome.column == 0 || outcome.chance <= 0; });
  if (site.empty()) return;
  const ColumnId first = site[0].column;
  const double chance = chance_of_any(site);
  if (chance <= likeliest_flip &&
      std::ranges::all_of(site, [&](const Outcome& each) { return each.column == first; }))
    return add_rate(first, rate_for(chance));
  sites.push_back(std::move(site));
}

double Noise::expected_faults() const {
  double sum = std::accumulate(rates.begin(), rates.end(), 0.0);
  for (const Site& site : sites) sum += chance_of_any(site);
  return sum;
}

void NoiseCollector::collect(const Errors& errors) {
  const record::PauliNoise& channel = *errors.noise;
  const auto [known, is_new] = known_rates_.try_emplace(&channel);
  if (is_new) {
    effort_.spend(50 * static_cast<double>(channel.errors->size() * channel.errors->size()));
    known->second = independent_rates(channel);
  }
  for (std::size_t number = 0; number < channel.qubits.size() / channel.width; ++number) {
    const std::span group = std::span(channel.qubits).subspan(number * channel.width, channel.width);
    if (const PauliRates& rates = known->second) {
      add_flips(group, *rates);
      continue;
    }
    Site site;
    for (PauliTerm error : *channel.errors) {
      for (PauliFactor& factor : error.string) factor.qubit = group[factor.qubit];
      SparseBits effect = effects_.of_error(error.string);
      if (channel.heralded) xor_into(effect, effects_.of_signal(errors.first_herald + number));
      site.push_back({error.coefficient, columns_.intern(effect)});
    }
    add_site(std::move(site));
  }
}

void NoiseCollector::collect(const Choice& choice) {
  Site site;
  Signal signal = choice.first;
  for (const double chance : choice.chances)
    site.push_back({chance, columns_.intern(effects_.of_signal(signal++))});
  add_site(std::move(site));
}

void NoiseCollector::add_flips(std::span<const Qubit> group, const std::vector<double>& rates) {
  if (products_.size() < rates.size()) products_.resize(rates.size());
  for (std::size_t pauli = 1; pauli < rates.size(); ++pauli) {
    const int lowest = std::countr_zero(pauli);
    assign_xor(products_[pauli], products_[pauli & (pauli - 1)],
               effects_.of_error(group[lowest / 2], lowest % 2 == 0 ? Axis::X : Axis::Z));
    effort_.spend(15 + 3 * static_cast<double>(products_[pauli].size()));
    if (rates[pauli] > 0) noise_.add_rate(columns_.intern(products_[pauli]), rates[pauli]);
  }
}

void NoiseCollector::add_site(Site site) {
  effort_.hold(static_cast<double>(64 + 3 * site.size() * sizeof(Outcome)), "the table of faults");
  noise_.add_site(std::move(site));
}

}  // namespace psifos::near_clifford::faults
