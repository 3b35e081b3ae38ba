#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engines/tensor/network.hpp"
#include "linalg/contractor.hpp"
#include "result/shots.hpp"

namespace psifos::tensor {

/// Numbers that are all to be multiplied by 2 to the power `exponent`.
struct Scaled {
  std::vector<Complex> values;
  std::int64_t exponent = 0;

  /// Of as many values, unless this has none yet.
  void add(Scaled other);

  Complex at(std::size_t place) const;
};

/// Some consecutive rows of a table, with a bit for each wire.
struct Strings {
  const ShotTable* table = nullptr;
  std::size_t first = 0;
  std::size_t count = 1;

  bool bit(std::size_t string, Wire wire) const { return get_bit(table->row(first + string), wire); }
};

/// Contracts a network in one order, a slice at a time.
///
/// A tensor holds each value of its chosen indices that some string needs, once. Where far from all of them
/// are needed, a step gathers those and numbers them, and the bits of that number serve as indices from then
/// on.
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

  /// For each row of a step's result, the values that it takes of an operand's `indices`.
  struct Gather {
    std::vector<Index> indices;
    std::vector<std::uint32_t> places;
  };

  struct Step {
    std::vector<Index> summed = {};
    Gather left = {};  ///< It has no places if the step gathers nothing.
    Gather right = {};
    std::vector<Index> row_bits = {};
    double share = 0;  ///< Of a slice's work, up to and with this step.
  };

  void find_sums();
  void find_gathers(const Strings& strings);
  Address join(Address left, Address right, Step& step);
  void upload();
  linalg::BitTensor take(std::size_t tensor, std::uint64_t slice, bool is_shared_step);
  void run_step(std::size_t number, std::uint64_t slice);

  const Network& network_;
  const order::Order& order_;
  linalg::Contractor& contractor_;
  std::vector<Step> steps_;
  Index next_index_;
  std::vector<Index> address_;         ///< The result's indices that tell the strings apart.
  std::vector<std::uint32_t> places_;  ///< Their values for each string.
  std::vector<linalg::BitTensor> tensors_;
  std::size_t shared_done_ = 0;
};

}  // namespace psifos::tensor
