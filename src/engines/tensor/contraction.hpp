#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "engines/tensor/network.hpp"
#include "engines/tensor/scaled.hpp"
#include "linalg/contractor.hpp"
#include "result/shots.hpp"

namespace psifos::tensor {

/// Some consecutive rows of a table, with a bit for each wire.
struct Strings {
  const ShotTable* table = nullptr;
  std::size_t first = 0;
  std::size_t count = 1;

  bool bit(std::size_t string, Wire wire) const { return get_bit(table->row(first + string), wire); }
};

/// The most that a Contraction's lists of strings take on the host.
double bytes_to_tell_strings(const order::Hypergraph& graph);

/// Contracts a network in one order, a slice at a time.
///
/// A tensor holds each value of its chosen indices that some string needs, once. Where far from all of them
/// are needed, a step gathers those and numbers them, and the bits of that number serve as indices from then
/// on.
///
/// The strings' values drift apart in size as a tensor takes in more chosen indices. So every few of those,
/// it is *levelled*: each string's part is scaled by a power of two, which that string's result then makes up
/// for.
class Contraction {
 public:
  /// The arguments must outlive it. Without chosen indices there is one string, whatever `strings` has.
  Contraction(const Network& network, const order::Order& order, const Strings& strings,
              linalg::Contractor& contractor);

  std::uint64_t slices() const { return std::uint64_t{1} << order_.sliced.size(); }

  /// How many values a slice has: for each string, one for each value of the open indices.
  std::size_t size() const { return places_.size() << network_.graph.open.size(); }

  /// After each step, `tick` is told about what share of the slice is done.
  Scaled slice(std::uint64_t number, const std::function<void(double)>& tick);

 private:
  struct Address;

  /// The values of some indices, for each row of a step's result or for each string.
  struct Gather {
    std::vector<Index> indices;
    std::vector<std::uint32_t> places;
  };

  struct Step {
    std::vector<Index> summed = {};
    Gather left = {};  ///< It has no places if the step gathers nothing.
    Gather right = {};
    std::vector<Index> row_bits = {};
    Gather levelled = {};  ///< By string. It has no places if the result is left as it is.
    double share = 0;      ///< Of a slice's work, up to and with this step.
  };

  void find_sums();
  Address address_of_leaf(std::size_t leaf, const Strings& strings) const;
  void find_gathers(const Strings& strings);
  Address join(Address left, Address right, Step& step);
  void upload(const Strings& strings);
  void level_leaf(std::size_t leaf, const Strings& strings, std::span<Complex> entries);
  linalg::BitTensor take(std::size_t tensor, std::uint64_t slice, bool is_shared_step);
  void run_step(std::size_t number, std::uint64_t slice, std::span<std::int64_t> exponents);

  const Network& network_;
  const order::Order& order_;
  linalg::Contractor& contractor_;
  std::vector<Step> steps_;
  std::map<Index, Wire> chosen_wires_;
  Index next_index_;
  std::vector<Index> address_;         ///< The result's indices that tell the strings apart.
  std::vector<std::uint32_t> places_;  ///< Their values for each string.
  std::vector<linalg::BitTensor> tensors_;
  std::size_t shared_done_ = 0;
  std::vector<std::int64_t> shared_exponents_;  ///< For each string, from the leaves and the shared steps.
};

}  // namespace psifos::tensor
