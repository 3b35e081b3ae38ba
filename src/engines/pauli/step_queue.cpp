#include "engines/pauli/step_queue.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "execute/host_loops.hpp"

namespace psifos::pauli {
namespace {

constexpr std::uint8_t any_code = 15;

/// The queue ends at a multiple of this, so that a run which is resumed fills it as the first one did.
constexpr std::size_t steps_in_queue = 256;
constexpr std::size_t most_steps_fused = 32;

/// As in PauliTransfer.
constexpr double negligible_weight = 1e-14;

/// How many steps become one: the first, and those on its qubits up to the last that is on both.
std::size_t fusable(std::span<const Step> steps) {
  const std::vector<Qubit>& pair = steps.front().qubits;
  const auto in_pair = [&](Qubit qubit) { return qubit == pair.front() || qubit == pair.back(); };
  std::size_t count = 1;
  for (std::size_t next = 1; pair.size() == 2 && next < std::min(steps.size(), most_steps_fused); ++next) {
    if (steps[next].is_idle || !std::ranges::all_of(steps[next].qubits, in_pair)) break;
    if (steps[next].qubits.size() == 2) count = next + 1;
  }
  return count;
}

/// Of a set that seldom has more than one member. The library is not built for a processor that counts bits.
unsigned count_of_bits(unsigned set) {
  unsigned count = 0;
  for (; set != 0; set &= set - 1) ++count;
  return count;
}

unsigned swapped_codes(PauliPattern pattern) {
  return code_at(pattern, 0) << 2 | code_at(pattern, 1);
}

}  // namespace

/// What some steps on two qubits make of each pattern that can occur.
class StepQueue::Product {
 public:
  struct Row {
    unsigned images = 0;
    std::array<double, 16> weights;  ///< Set only for those.

    void add(PauliPattern image, double weight) {
      weights[image] = (images >> image & 1) != 0 ? weights[image] + weight : weight;
      images |= 1U << image;
    }
  };

  Product(unsigned first_codes, unsigned second_codes) {
    for_each_set_bit(second_codes, [&](unsigned code) { sources |= first_codes << 4 * code; });
    for_each_set_bit(sources, [&](unsigned source) { rows[source].add(source, 1); });
  }

  void multiply(const TransferMatrix& matrix, unsigned position) {
    replace_images([&](unsigned pattern, double weight, Row& row) {
      const unsigned code = code_at(pattern, position);
      for (unsigned image = 0; image < 4; ++image) {
        if (std::abs(matrix[code][image]) > negligible_weight)
          row.add(pattern ^ (code ^ image) << 2 * position, weight * matrix[code][image]);
      }
    });
  }

  void multiply(PauliTransfer& transfer, bool swapped) {
    replace_images([&](unsigned pattern, double weight, Row& row) {
      for (const PauliImage& image : transfer.images(swapped ? swapped_codes(pattern) : pattern))
        row.add(swapped ? swapped_codes(image.pattern) : image.pattern, weight * image.weight);
    });
  }

  /// Ends it, and takes out what rounding has left of gates that undo each other.
  void finish() {
    unsigned images = 0;
    for_each_set_bit(sources, [&](unsigned source) {
      Row& row = rows[source];
      for_each_set_bit(row.images, [&](unsigned image) {
        if (std::abs(row.weights[image]) <= negligible_weight) row.images ^= 1U << image;
      });
      shared_images_ |= images & row.images;
      images |= row.images;
      if (count_of_bits(row.images) != 1) return;
      double& weight = row.weights[std::countr_zero(row.images)];
      if (std::abs(std::abs(weight) - 1) <= negligible_weight) weight = std::copysign(1.0, weight);
    });
  }

  bool fixes(unsigned source) const {
    return rows[source].images == 1U << source && rows[source].weights[source] == 1;
  }

  /// Sources, and all their images.
  struct Block {
    unsigned sources = 0;
    unsigned images = 0;
  };

  /// The smallest that has this source, and shares no image with another.
  Block block_of(unsigned source) const {
    Block block{1U << source, rows[source].images};
    for (unsigned before = 0; before != block.sources && (block.images & shared_images_) != 0;) {
      before = block.sources;
      for_each_set_bit(sources & ~before, [&](unsigned other) {
        if ((rows[other].images & block.images) == 0) return;
        block = {block.sources | 1U << other, block.images | rows[other].images};
      });
    }
    return block;
  }

  unsigned sources = 0;
  std::array<Row, 16> rows;

 private:
  template <class AddImages>
  void replace_images(const AddImages& add_images) {
    // Every operation preserves the trace, so the identity stays.
    for_each_set_bit(sources & ~1U, [&](unsigned source) {
      Row next;
      const Row& row = rows[source];
      for_each_set_bit(row.images, [&](unsigned image) { add_images(image, row.weights[image], next); });
      rows[source].images = next.images;
      for_each_set_bit(next.images,
                       [&](unsigned image) { rows[source].weights[image] = next.weights[image]; });
    });
  }

  unsigned shared_images_ = 0;
};

StepQueue::StepQueue(std::uint32_t num_qubits) : codes_(num_qubits, identity_only) {}

void StepQueue::restart(std::size_t position, Codes codes) {
  codes_ = std::move(codes);
  for (std::uint8_t& each : codes_) each |= identity_only;
  position_ = end_ = position;
  taken_ = 0;
  queued_.clear();
}

StepQueue::Codes StepQueue::codes() const {
  Codes codes = codes_;
  for (std::size_t index = queued_.size(); index-- > taken_;) {
    codes[queued_[index].qubits[1]] = origins_[index].codes[1];
    codes[queued_[index].qubits[0]] = origins_[index].codes[0];
  }
  return codes;
}

bool StepQueue::refill(std::span<const Step> steps, TransferCache& transfers) {
  if (taken_ < queued_.size()) return true;
  taken_ = 0;
  queued_.clear();
  origins_.clear();
  weights_.clear();
  const std::size_t first = end_;
  const std::size_t stop = std::min((first / steps_in_queue + 1) * steps_in_queue, steps.size());
  while (end_ < stop) {
    const std::vector<Qubit>& qubits = steps[end_].qubits;
    if (steps[end_].is_idle ||
        std::ranges::all_of(qubits, [&](Qubit qubit) { return codes_[qubit] == identity_only; })) {
      ++end_;
      continue;
    }
    if (qubits.size() > 2) break;
    Product product(codes_[qubits.front()], qubits.size() == 2 ? codes_[qubits.back()] : identity_only);
    const std::span<const Step> fused = steps.subspan(end_, fusable(steps.subspan(end_)));
    for (const Step& step : fused) {
      const bool is_second = step.qubits.front() != qubits.front();
      std::visit(
          [&](const auto& action) {
            if constexpr (std::is_same_v<decltype(action), const TransferMatrix&>) {
              product.multiply(action, is_second ? 1 : 0);
            } else {
              product.multiply(*transfers.of(action), is_second);
            }
          },
          step.action);
    }
    product.finish();
    push({qubits.front(), qubits.back()}, product);
    end_ += fused.size();
  }
  pop(0);
  return end_ > first;
}

void StepQueue::push(std::array<Qubit, 2> qubits, const Product& product) {
  kernels::NarrowStep step{.qubits = {qubits[0], qubits[1]}};
  std::array<Product::Block, 16> blocks;
  unsigned num_blocks = 0;
  unsigned all_images = 0;
  for (unsigned rest = product.sources; rest != 0;) {
    const unsigned source = std::countr_zero(rest);
    const Product::Block block = product.block_of(source);
    rest &= ~block.sources;
    all_images |= block.images;
    const bool merges = block.sources != 1U << source;
    if (!merges && product.fixes(source)) continue;
    blocks[num_blocks++] = block;
    step.moved |= block.sources & ~1U;
    if (merges) step.merging |= block.sources;
    step.order =
        std::max<unsigned>(step.order, std::max(count_of_bits(block.sources), count_of_bits(block.images)));
  }
  if (num_blocks == 0) return;
  if (step.order > 4) step.order = 16;
  // A step that takes its qubits out of the strings adds no term, so it gains nothing by dropping any.
  step.applies_cutoff = all_images != 1;

  step.first_weight = static_cast<std::uint32_t>(weights_.size());
  weights_.resize(weights_.size() + num_blocks * step.order * step.order);
  for (std::uint64_t number = 0; number < num_blocks; ++number) {
    const Product::Block& block = blocks[number];
    const auto place_in = [](unsigned set, unsigned pattern) -> std::uint64_t {
      return count_of_bits(set & ((1U << pattern) - 1));
    };
    for_each_set_bit(block.images, [&](std::uint64_t image) {
      step.images[number] |= image << 4 * place_in(block.images, image);
    });
    for_each_set_bit(block.sources, [&](std::uint64_t source) {
      const std::uint64_t place = place_in(block.sources, source);
      step.blocks |= number << 4 * source;
      step.places |= place << 4 * source;
      step.sources[number] |= source << 4 * place;
      double* const row = &weights_[step.first_weight + (number * step.order + place) * step.order];
      for_each_set_bit(product.rows[source].images, [&](unsigned image) {
        const double weight = row[place_in(block.images, image)] = product.rows[source].weights[image];
        kernels::NarrowStep::Decay& decay = step.decays[source];
        if (image == source) {
          decay.own = weight;
        } else {
          decay = {decay.own, decay.others + std::abs(weight), decay.other_squares + weight * weight};
        }
      });
    });
  }

  queued_.push_back(step);
  origins_.push_back({end_, {codes_[qubits[0]], codes_[qubits[1]]}});
  codes_[qubits[0]] = codes_[qubits[1]] = identity_only;
  for_each_set_bit(all_images, [&](unsigned image) {
    for (std::size_t position = 0; position < 2; ++position)
      codes_[qubits[position]] |= 1U << code_at(image, position);
  });
}

void StepQueue::pop(std::size_t count) {
  taken_ += count;
  position_ = taken_ < queued_.size() ? origins_[taken_].position : end_;
}

void StepQueue::pass(const Step& wide) {
  for (const Qubit qubit : wide.qubits) codes_[qubit] = any_code;
  position_ = ++end_;
}

}  // namespace psifos::pauli
