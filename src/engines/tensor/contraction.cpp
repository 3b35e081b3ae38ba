#include "engines/tensor/contraction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace psifos::tensor {
namespace {

/// Removes these legs, and returns their strides.
std::vector<std::size_t> take_legs(linalg::BitTensor& tensor, std::span<const Index> indices) {
  std::vector<std::size_t> strides;
  for (const Index index : indices) {
    const auto leg = std::ranges::find(tensor.legs, index, &linalg::Leg::index);
    strides.push_back(static_cast<std::size_t>(leg->stride));
    tensor.legs.erase(leg);
  }
  return strides;
}

std::size_t offset_at(std::span<const std::size_t> strides, std::uint32_t place) {
  std::size_t offset = 0;
  for (; place != 0; place &= place - 1) offset += strides[std::countr_zero(place)];
  return offset;
}

void make_up_for(std::span<const int> powers, std::span<const std::uint32_t> places,
                 std::span<std::int64_t> exponents) {
  for (std::size_t string = 0; !powers.empty() && string < places.size(); ++string)
    exponents[string] -= powers[places[string]];
}

}  // namespace

/// Only a step that joins two tensors with chosen indices has lists as long as the strings.
double bytes_to_tell_strings(const order::Hypergraph& graph) {
  std::vector<bool> is_chosen(graph.bits.size());
  for (const Index index : graph.chosen) is_chosen[index] = true;
  const auto leaves = std::ranges::count_if(graph.tensors, [&](const std::vector<Index>& indices) {
    return std::ranges::any_of(indices, [&](Index index) { return is_chosen[index]; });
  });
  constexpr double for_each_leaf = 10;
  constexpr double for_step_in_hand = 100;
  return static_cast<double>(graph.strings) *
         (for_step_in_hand + for_each_leaf * static_cast<double>(leaves));
}

/// The indices of a tensor that tell the strings apart, and each string's values of them.
struct Contraction::Address {
  std::vector<Index> indices = {};
  std::vector<std::uint32_t> places = {};  ///< Empty without indices.
  bool is_tight = true;                    ///< No fewer indices would do.
  std::size_t drift = 0;                   ///< The chosen legs that it has taken in since it was levelled.
};

Contraction::Contraction(const Network& network, const order::Order& order, const Strings& strings,
                         linalg::Contractor& contractor)
    : network_(network),
      order_(order),
      contractor_(contractor),
      steps_(order.steps.size()),
      next_index_(static_cast<Index>(network.graph.bits.size())) {
  for (std::size_t place = 0; place < network.chosen_wires.size(); ++place)
    chosen_wires_[network.graph.chosen[place]] = network.chosen_wires[place];
  find_sums();
  find_gathers(strings);
  shared_exponents_.assign(places_.size(), network.exponent);
  upload(strings);
}

/// An index is summed by the step that brings the last of its tensors together.
void Contraction::find_sums() {
  const order::Hypergraph& graph = network_.graph;
  std::vector<std::uint32_t> holders(graph.bits.size());
  std::vector<std::map<Index, std::uint32_t>> inside(graph.tensors.size() + steps_.size());
  for (std::size_t tensor = 0; tensor < graph.tensors.size(); ++tensor) {
    for (const Index index : graph.tensors[tensor]) {
      ++holders[index];
      if (!std::ranges::binary_search(order_.sliced, index)) inside[tensor][index] = 1;
    }
  }
  for (const Index index : graph.open) ++holders[index];
  for (const Index index : graph.chosen) holders[index] = 0;
  double work = 0;
  for (std::size_t number = 0; number < steps_.size(); ++number) {
    auto& both = inside[graph.tensors.size() + number] = std::move(inside[order_.steps[number].left]);
    for (const auto& [index, count] : std::exchange(inside[order_.steps[number].right], {}))
      both[index] += count;
    int bits = 0;
    int chosen_bits = 0;
    for (const auto& [index, count] : both) {
      ++(holders[index] == 0 ? chosen_bits : bits);
      if (count == holders[index]) steps_[number].summed.push_back(index);
    }
    for (const Index index : steps_[number].summed) both.erase(index);
    if (number >= order_.shared_steps)
      work += std::ldexp(std::min(std::exp2(chosen_bits), static_cast<double>(graph.strings)), bits);
    steps_[number].share = work;
  }
  for (Step& step : steps_) step.share /= std::max(work, 1.0);
}

Contraction::Address Contraction::address_of_leaf(std::size_t leaf, const Strings& strings) const {
  Address address;
  for (const Index index : network_.graph.tensors[leaf]) {
    const auto found = chosen_wires_.find(index);
    if (found == chosen_wires_.end()) continue;
    address.places.resize(strings.count);
    for (std::size_t string = 0; string < strings.count; ++string)
      address.places[string] |= (strings.bit(string, found->second) ? 1U : 0U) << address.indices.size();
    address.indices.push_back(index);
    address.is_tight = false;
  }
  address.drift = address.indices.size();
  return address;
}

void Contraction::find_gathers(const Strings& strings) {
  // A shot loses about a bit for each wire, and the product of two tensors has 60 to spare in single
  // precision.
  const std::size_t most_drift = contractor_.precision() == Precision::Single ? 16 : 64;
  constexpr std::size_t drift_once_level = 2;
  const order::Hypergraph& graph = network_.graph;
  std::vector<Address> results(steps_.size());
  const auto take_address = [&](std::size_t tensor) {
    return tensor < graph.tensors.size() ? address_of_leaf(tensor, strings)
                                         : std::move(results[tensor - graph.tensors.size()]);
  };
  for (std::size_t number = 0; number < steps_.size(); ++number) {
    Address left = take_address(order_.steps[number].left);
    Address right = take_address(order_.steps[number].right);
    const std::size_t drift = left.drift + right.drift;
    Address& joined = results[number] = join(std::move(left), std::move(right), steps_[number]);
    joined.drift = joined.indices.empty() ? 0 : drift;
    if (joined.drift < most_drift || number + 1 == steps_.size()) continue;
    steps_[number].levelled = {joined.indices, joined.places};
    joined.drift = drift_once_level;
  }
  address_ = std::move(results.back().indices);
  places_ = std::move(results.back().places);
  places_.resize(graph.chosen.empty() ? 1 : strings.count);
}

Contraction::Address Contraction::join(Address left, Address right, Step& step) {
  if (left.is_tight && right.indices.empty()) return left;
  if (right.is_tight && left.indices.empty()) return right;
  const std::size_t count = std::max(left.places.size(), right.places.size());
  left.places.resize(count);
  right.places.resize(count);
  const auto key_of = [&](std::size_t string) {
    return std::uint64_t{right.places[string]} << 32 | left.places[string];
  };
  std::vector<std::uint64_t> keys(count);
  for (std::size_t string = 0; string < count; ++string) keys[string] = key_of(string);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  const std::size_t rows = std::bit_ceil(keys.size());
  const auto needed_bits = static_cast<std::size_t>(std::countr_zero(rows));

  Address joined{left.indices, left.places};
  std::vector<std::size_t> new_bits;
  for (std::size_t bit = 0; bit < right.indices.size(); ++bit) {
    if (std::ranges::find(left.indices, right.indices[bit]) == left.indices.end()) new_bits.push_back(bit);
  }
  if (left.indices.size() + new_bits.size() <= needed_bits) {
    for (const std::size_t bit : new_bits) {
      for (std::size_t string = 0; string < count; ++string)
        joined.places[string] |= (right.places[string] >> bit & 1) << joined.indices.size();
      joined.indices.push_back(right.indices[bit]);
    }
    return joined;
  }
  for (std::size_t string = 0; string < count; ++string)
    joined.places[string] =
        static_cast<std::uint32_t>(std::ranges::lower_bound(keys, key_of(string)) - keys.begin());
  keys.resize(rows, keys.back());
  step.left.indices = std::move(left.indices);
  step.right.indices = std::move(right.indices);
  for (const std::uint64_t key : keys) {
    step.left.places.push_back(static_cast<std::uint32_t>(key));
    step.right.places.push_back(static_cast<std::uint32_t>(key >> 32));
  }
  while (step.row_bits.size() < needed_bits) step.row_bits.push_back(next_index_++);
  joined.indices = step.row_bits;
  return joined;
}

/// In double precision, before the entries are rounded.
void Contraction::level_leaf(std::size_t leaf, const Strings& strings, std::span<Complex> entries) {
  const std::vector<Index>& indices = network_.graph.tensors[leaf];
  std::vector<std::size_t> strides;
  strides.reserve(indices.size());
  std::size_t sections = 1;
  for (const Index index : indices)
    strides.push_back(chosen_wires_.contains(index) ? std::exchange(sections, 2 * sections) : 0);
  if (sections == 1) return;
  const std::vector<std::size_t> section_of = subset_sums(strides);
  std::vector<double> largest(sections);
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    double& own = largest[section_of[entry]];
    own = std::max({own, std::abs(entries[entry].real()), std::abs(entries[entry].imag())});
  }
  const std::vector<int> powers = linalg::levelling_powers(largest, 1000);
  if (powers.empty()) return;
  for (std::size_t entry = 0; entry < entries.size(); ++entry)
    entries[entry] *= std::ldexp(1.0, powers[section_of[entry]]);
  make_up_for(powers, address_of_leaf(leaf, strings).places, shared_exponents_);
}

void Contraction::upload(const Strings& strings) {
  std::vector<Complex> entries;
  for (const SmallTensor& tensor : network_.tensors) {
    linalg::BitTensor& own = tensors_.emplace_back();
    own.rows = {std::ssize(entries)};
    for (const Index index : tensor.indices) own.legs.push_back({index, std::int64_t{1} << own.legs.size()});
    entries.insert(entries.end(), tensor.entries.begin(), tensor.entries.end());
    level_leaf(tensors_.size() - 1, strings, std::span(entries).last(tensor.entries.size()));
  }
  const std::shared_ptr<std::byte> all = contractor_.upload(entries);
  for (linalg::BitTensor& tensor : tensors_) tensor.entries = all;
  tensors_.resize(tensors_.size() + steps_.size());
}

/// What later slices need stays where it is.
linalg::BitTensor Contraction::take(std::size_t tensor, std::uint64_t slice, bool is_shared_step) {
  const std::size_t leaves = network_.tensors.size();
  if (is_shared_step || tensor >= leaves + order_.shared_steps) return std::exchange(tensors_[tensor], {});
  linalg::BitTensor view = tensors_[tensor];
  std::erase_if(view.legs, [&](const linalg::Leg& leg) {
    const auto found = std::ranges::lower_bound(order_.sliced, leg.index);
    if (found == order_.sliced.end() || *found != leg.index) return false;
    if ((slice >> (found - order_.sliced.begin()) & 1) != 0) view.rows.front() += leg.stride;
    return true;
  });
  return view;
}

void Contraction::run_step(std::size_t number, std::uint64_t slice, std::span<std::int64_t> exponents) {
  const Step& step = steps_[number];
  const auto operand = [&](std::size_t tensor, const Gather& gather) {
    linalg::BitTensor taken = take(tensor, slice, number < order_.shared_steps);
    if (gather.places.empty()) return taken;
    const std::vector<std::size_t> strides = take_legs(taken, gather.indices);
    const std::int64_t start = std::exchange(taken.rows, {}).front();
    for (const std::uint32_t place : gather.places)
      taken.rows.push_back(start + static_cast<std::int64_t>(offset_at(strides, place)));
    return taken;
  };
  linalg::BitTensor result =
      contractor_.contract(operand(order_.steps[number].left, step.left),
                           operand(order_.steps[number].right, step.right), step.summed);
  for (const Index index : step.row_bits)
    result.legs.push_back({index, std::int64_t{1} << result.legs.size()});
  result.rows = {0};
  if (!step.levelled.places.empty())
    make_up_for(contractor_.level(result, step.levelled.indices), step.levelled.places, exponents);
  tensors_[network_.tensors.size() + number] = std::move(result);
}

Scaled Contraction::slice(std::uint64_t number, const std::function<void(double)>& tick) {
  while (shared_done_ < order_.shared_steps) {
    run_step(shared_done_++, number, shared_exponents_);
    tick(0);
  }
  Scaled found{{}, shared_exponents_};
  for (std::size_t step = shared_done_; step < steps_.size(); ++step) {
    run_step(step, number, found.exponents);
    tick(steps_[step].share);
  }
  linalg::BitTensor last = std::exchange(tensors_.back(), {});
  const std::vector<Complex> entries = contractor_.download(last.entries, std::size_t{1} << last.legs.size());
  const std::vector<std::size_t> strides = take_legs(last, address_);
  const std::vector<std::size_t> open = subset_sums(take_legs(last, network_.graph.open));
  for (std::int64_t& exponent : found.exponents) exponent += last.exponent;
  found.values.reserve(size());
  for (const std::uint32_t place : places_) {
    const std::size_t start = offset_at(strides, place);
    for (const std::size_t offset : open) found.values.push_back(entries[start + offset]);
  }
  return found;
}

}  // namespace psifos::tensor
