#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engines/tensor/network.hpp"
#include "engines/tensor/passes.hpp"
#include "result/small_outputs.hpp"

namespace psifos::tensor {

/// So many amplitudes, or shots, share their work if the memory allows.
constexpr std::uint64_t most_amplitudes_at_once = 1 << 14;
constexpr std::uint64_t most_shots_at_once = 1 << 12;

/// What a network is contracted for.
struct Item {
  enum class Kind : std::uint8_t { Amplitudes, Probabilities, DensityMatrix, Entropy, PauliString, Pass };

  Kind kind = Kind::Amplitudes;
  std::size_t number = 0;     ///< Among those of its kind.
  std::uint64_t batches = 1;  ///< How often it is contracted, each time for other strings.
};

/// Why a demand needs a larger result than a contraction gives.
std::optional<std::string> obstacle_to_agenda(const Region& region);

/// The networks that a region's demand needs. The passes of its shots come last.
class Agenda {
 public:
  /// `memory` decides only how many strings a batch has, and how many networks are kept.
  Agenda(const Region& region, double memory);

  std::uint64_t amplitudes_at_once() const { return amplitudes_at_once_; }
  std::uint64_t shots_at_once() const { return shots_at_once_; }

  /// Whether its typical amplitudes or chances are too small for single precision.
  bool has_tiny_results() const;

  const std::vector<Item>& items() const { return items_; }
  const Passes& passes() const { return passes_; }
  const std::vector<Wire>& wire_of() const { return elements_.wire_of; }

  /// In the order of the bits of a probability's place.
  const std::vector<Wire>& measured() const { return measured_; }

  /// Those whose amplitudes are wanted, by wire.
  const ShotTable& basis_states() const { return basis_states_; }

  /// Networks are kept while they take little memory, and else made again.
  std::shared_ptr<const Network> network(std::size_t item);

  double bytes() const;

 private:
  Question question(const Item& item) const;
  Question amplitudes_question() const;
  std::uint64_t strings_that_fit(std::uint64_t most, std::size_t open_wires) const;

  Demand demand_;
  Elements elements_;
  double memory_;
  std::uint64_t amplitudes_at_once_ = 1;
  std::uint64_t shots_at_once_ = 1;
  std::vector<Wire> measured_;
  ShotTable basis_states_;
  Passes passes_;
  std::vector<Item> items_;
  std::vector<std::shared_ptr<const Network>> networks_;
  double network_bytes_ = 0;
};

}  // namespace psifos::tensor
