// The measured Paulis are multiplied by earlier ones until each flips a coordinate of its own, or none. One
// that flips a dormant coordinate is a fair coin. One that flips an active coordinate is turned into Z there,
// on a copy of the vector, which leaves the later ones alone. All but the coins are then parities of an
// index.
#include "engines/near_clifford/tableaus/outcomes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "execute/host_loops.hpp"
#include "psifos/errors.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

using kernels::tableau::highest_one;
using kernels::tableau::odd_ones;

constexpr std::size_t keys_a_run = 16;

void flip(std::span<std::uint64_t> bits, std::span<const std::uint64_t> by) {
  for (std::size_t word = 0; word < by.size(); ++word) bits[word] ^= by[word];
}

/// A product of measured Paulis, as a row of the frame.
struct Product {
  Product(const HostFrame& frame, std::uint32_t row)
      : bits(&frame.x(row, 0), &frame.x(row + 1, 0)), power(frame.powers[row]) {}

  void multiply(const Product& by) {
    const std::size_t words = bits.size() / 2;
    std::uint64_t crossings = 0;
    for (std::size_t word = 0; word < words; ++word) crossings ^= bits[words + word] & by.bits[word];
    flip(bits, by.bits);
    power += by.power + 2 * odd_ones(crossings);
  }

  /// Dormant coordinates are the highest.
  std::uint32_t highest_flipped() const {
    for (auto word = static_cast<std::uint32_t>(bits.size() / 2); word-- > 0;) {
      if (bits[word] != 0) return 64 * word + highest_one(bits[word]);
    }
    return no_coordinate;
  }

  std::vector<std::uint64_t> bits;
  unsigned power;
  std::uint32_t pivot = no_coordinate;
  std::vector<std::uint64_t> flips;  ///< The bits of the outcome that it is a factor of.
};

std::vector<Product> reduced_products(const FramedVector& state, std::span<const Qubit> qubits) {
  std::vector<Product> products;
  for (std::size_t bit = 0; bit < qubits.size(); ++bit) {
    if (bit % 64 == 63) state.context().tick(0);
    Product product(state.frame(), z_row(qubits[bit]));
    for (Product& earlier : products) {
      if (earlier.pivot == no_coordinate || !get_bit(product.bits, earlier.pivot)) continue;
      product.multiply(earlier);
      set_bit(earlier.flips, bit, true);
    }
    product.pivot = product.highest_flipped();
    product.flips.resize(words_for(qubits.size()));
    set_bit(product.flips, bit, true);
    products.push_back(std::move(product));
  }
  return products;
}

}  // namespace

Outcomes::Outcomes(const FramedVector& state, std::span<const Qubit> qubits)
    : qubits_(qubits.begin(), qubits.end()), origin_(words_for(qubits.size())) {
  const HostFrame& frame = state.frame();
  std::span<const Amplitude> vector = state.amplitudes();
  state.require_room(static_cast<double>(qubits.size() * (8 * (2 * frame.width() + origin_.size()) + 100)) +
                     bytes_an_amplitude * static_cast<double>(vector.size()));
  std::vector<Amplitude> turned;
  for (Product& product : reduced_products(state, qubits)) {
    const std::uint64_t z = product.bits[frame.width()] & frame.active_mask(0);
    if (product.pivot == no_coordinate) {
      if (product.power % 4 == 2) flip(origin_, product.flips);
      add_parity(z, product.flips);
    } else if (product.pivot >= frame.dimension) {
      coin_flips_.push_back(std::move(product.flips));
    } else {
      if (turned.empty()) turned.assign(vector.begin(), vector.end());
      vector = turned;
      // (1 + Z B) / sqrt 2 takes B to Z.
      const std::uint64_t pivot = std::uint64_t{1} << product.pivot;
      constexpr double root_half = std::numbers::sqrt2 / 2;
      mix(state.context(), turned, {product.bits[0], z ^ pivot, (product.power + 2) % 4}, root_half,
          {root_half, 0});
      add_parity(pivot, product.flips);
    }
  }
  weigh_keys(vector, state.context());
}

double Outcomes::random_bits(const FramedVector& state, std::span<const Qubit> qubits) {
  const std::uint32_t dimension = state.frame().dimension;
  const auto coins = std::ranges::count_if(reduced_products(state, qubits), [&](const Product& product) {
    return product.pivot != no_coordinate && product.pivot >= dimension;
  });
  return std::min(static_cast<double>(coins + dimension), static_cast<double>(qubits.size()));
}

bool Outcomes::are_of(std::span<const Qubit> qubits) const {
  return std::ranges::equal(qubits, qubits_);
}

void Outcomes::add_parity(std::uint64_t mask, const Bits& flips) {
  for (std::size_t bit = 0; bit < key_masks_.size(); ++bit) {
    if ((mask ^ key_masks_[bit]) > mask) continue;
    mask ^= key_masks_[bit];
    flip(key_flips_[bit], flips);
  }
  if (mask == 0) return;
  key_masks_.push_back(mask);
  key_flips_.push_back(flips);
}

void Outcomes::weigh_keys(std::span<const Amplitude> vector, const StateContext& context) {
  // Counting up flips a run of the index's lowest bits.
  std::vector<std::uint64_t> changes(std::bit_width(vector.size()));
  for (std::size_t run = 0; run < changes.size(); ++run) {
    for (std::size_t bit = 0; bit < key_masks_.size(); ++bit)
      changes[run] |= std::uint64_t{odd_ones(key_masks_[bit] & ((std::uint64_t{2} << run) - 1))} << bit;
  }
  weights_.resize(std::size_t{1} << key_masks_.size());
  std::uint64_t key = 0;
  for (std::size_t index = 0; index < vector.size(); ++index) {
    constexpr std::size_t between_ticks = 1 << 21;
    if (index % between_ticks == between_ticks - 1) context.tick(0);
    weights_[key] += vector[index].norm();
    key ^= changes[static_cast<std::size_t>(std::countr_one(index))];
  }
  double sum = 0;
  for (key = 0; key < weights_.size(); ++key) {
    if (weights_[key] < impossible) weights_[key] = 0;
    sum += weights_[key];
    if ((key + 1) % keys_a_run == 0 || key + 1 == weights_.size()) sums_.push_back(sum);
  }
}

void Outcomes::start_from_key(std::uint64_t key, std::span<std::uint64_t> outcome) const {
  std::ranges::copy(origin_, outcome.begin());
  for_each_set_bit(key, [&](std::size_t bit) { flip(outcome, key_flips_[bit]); });
}

ShotTable Outcomes::sample(const ShotRequest& request, const StateContext& context) const {
  ShotTable table(request.shots.size(), qubits_.size());
  const auto nanoseconds =
      static_cast<double>(50 + (coin_flips_.size() + key_flips_.size()) * (2 + origin_.size()));
  for_each_range(context, table.shots(), 64, nanoseconds, [&](std::size_t begin, std::size_t end) {
    for (std::size_t shot = begin; shot < end; ++shot) {
      const std::uint64_t number = request.shots[shot];
      const double point = std::min(request.random.uniform(number, request.first_draw) * sums_.back(),
                                    std::nextafter(sums_.back(), 0.0));
      const auto run = static_cast<std::size_t>(std::ranges::upper_bound(sums_, point) - sums_.begin());
      std::uint64_t key = run * keys_a_run;
      for (double sum = (run > 0 ? sums_[run - 1] : 0) + weights_[key]; sum <= point;) sum += weights_[++key];
      const std::span<std::uint64_t> outcome = table.row(shot);
      start_from_key(key, outcome);
      for (std::size_t first = 0; first < coin_flips_.size(); first += 64) {
        const std::size_t count = std::min<std::size_t>(coin_flips_.size() - first, 64);
        const std::uint64_t coins =
            request.random.bits(number, request.first_draw + 1 + first / 64) >> (64 - count);
        for_each_set_bit(coins, [&](std::size_t coin) { flip(outcome, coin_flips_[first + coin]); });
      }
    }
  });
  return table;
}

void Outcomes::enumerate(const OutcomeSink& sink, const StateContext& context) const {
  constexpr std::size_t most_coins = 40;
  if (coin_flips_.size() > most_coins) {
    throw LimitError(
        fmt::format("there are at least 2^{} outcomes, too many to list: draw shots, or measure fewer qubits",
                    coin_flips_.size()));
  }
  const std::uint64_t tosses = std::uint64_t{1} << coin_flips_.size();
  Bits outcome(origin_.size());
  std::uint64_t listed = 0;
  for (std::uint64_t key = 0; key < weights_.size(); ++key) {
    if (weights_[key] == 0) continue;
    start_from_key(key, outcome);
    for (std::uint64_t toss = 0; toss < tosses; ++toss) {
      if (++listed % 16384 == 0) context.tick(0);
      // In Gray-code order one coin changes at a time.
      if (toss > 0) flip(outcome, coin_flips_[static_cast<std::size_t>(std::countr_zero(toss))]);
      sink(outcome, weights_[key] / sums_.back() / static_cast<double>(tosses));
    }
  }
}

}  // namespace psifos::near_clifford::tableaus
