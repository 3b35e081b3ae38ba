#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/tensor/agenda.hpp"
#include "engines/tensor/order/search.hpp"
#include "execute/search_trial.hpp"

namespace psifos::tensor {

/// Finds an order for each network of a region. A step makes a brief search of the networks that have been
/// looked at, and then looks at as many more. It can be committed at any point.
class OrderTrial final : public SearchTrial {
 public:
  OrderTrial(const Region& region, StateContext context, double max_bytes);

  bool finished() const override { return searched_ || is_out_of_reach(); }
  std::span<const Gate> gates_left() const override { return region_.gates; }
  double operations() const override { return operations_; }
  std::uint64_t bytes() const override;
  Estimate estimate(const Region& region, const Pricing& pricing) const override;

  void commit(const Commitment& commitment) override;
  std::string sharing() const override { return sharing_; }

  bool is_committed() const { return committed_; }
  const std::optional<Shard>& shard() const { return shard_; }
  Agenda& agenda();

  /// On the host. The search, and after it the tensors, take the rest of the memory.
  double bytes_beside_tensors() const;

  /// That of its contractions, which is double wherever single would usually underflow.
  Precision precision() const;

  /// One for each item.
  const std::vector<order::Found>& orders() const { return orders_; }

  /// A short name for an item's network and sliced indices, which are all that the sum of a slice depends on.
  std::string label_of(std::size_t item) { return label_of(item, orders_[item].order); }
  std::string label_of(std::size_t item, const order::Order& order);

  /// For a second try at an item in double precision. Throws LimitError if there is no room for one.
  order::Found order_in_double(std::size_t item);

 private:
  void work(const Budget& budget) override;
  void look_at_more();
  void search_briefly(double seconds_to_beat);
  bool is_out_of_reach() const;
  Estimate guess(const Pricing& pricing) const;

  double memory_for_tensors() const;
  void require_fit(const order::Found& found, Precision precision) const;
  void improve(std::size_t item, const Commitment& commitment);
  void write_orders(checkpoint::Writer& out);
  bool read_orders(checkpoint::Reader& in, double peak);

  StateContext context_;
  SpaceKind space_ = SpaceKind::Cpu;
  std::optional<Agenda> agenda_;
  std::vector<Item> items_;
  /// The least seconds on one core of each item that has been looked at, from the last one back.
  std::vector<double> hopes_;
  std::size_t num_searched_ = 0;  ///< Of those.
  double hoped_seconds_ = 0;      ///< Their sum, with the price of its order for each that has one.
  double looking_seconds_ = 0;
  double results_bytes_ = 0;
  double strings_bytes_ = 0;  ///< That one contraction takes to tell its strings apart.
  double operations_ = 0;
  std::vector<order::Found> orders_;
  bool searched_ = false;
  bool committed_ = false;
  bool cut_short_ = false;  ///< A run would search longer.
  std::optional<Shard> shard_;
  std::string sharing_;
};

}  // namespace psifos::tensor
