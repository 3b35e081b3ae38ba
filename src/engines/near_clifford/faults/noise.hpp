#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engines/near_clifford/faults/columns.hpp"
#include "engines/near_clifford/faults/effects.hpp"

namespace psifos::near_clifford::faults {

struct Outcome {
  double chance = 0;
  ColumnId column = 0;
};

/// A place where a shot meets at most one of some errors.
using Site = std::vector<Outcome>;

double chance_of_any(const Site& site);

/// All the noise of a circuit. Most channels are independent flips, which can be merged and drawn faster.
struct Noise {
  /// By column: the mean number of times, in a Poisson distribution, that a shot gets it.
  std::vector<double> rates;
  std::vector<Site> sites;  ///< The channels that are not.

  void add_rate(ColumnId column, double rate);
  void add_site(Site site);

  double expected_faults() const;
};

/// Gathers the noise of a tape, during a walk of its Effects.
class NoiseCollector {
 public:
  NoiseCollector(const Effects& effects, ColumnSet& columns, Noise& noise, Effort& effort)
      : effects_(effects), columns_(columns), noise_(noise), effort_(effort) {}

  void collect(const Errors& errors);
  void collect(const Choice& choice);

 private:
  /// By Pauli, whose number has an X bit and a Z bit for each position in the group.
  using PauliRates = std::optional<std::vector<double>>;

  void add_flips(std::span<const Qubit> group, const std::vector<double>& rates);
  void add_site(Site site);

  const Effects& effects_;
  ColumnSet& columns_;
  Noise& noise_;
  Effort& effort_;
  std::map<const record::PauliNoise*, PauliRates> known_rates_;
  std::vector<SparseBits> products_;
};

}  // namespace psifos::near_clifford::faults
