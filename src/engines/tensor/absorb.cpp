#include "engines/tensor/absorb.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/array.hpp"

namespace psifos::tensor {
namespace {

bool has_index(const SmallTensor& tensor, Index index) {
  return std::ranges::find(tensor.indices, index) != tensor.indices.end();
}

std::vector<std::size_t> places_in(const SmallTensor& tensor, std::span<const Index> indices) {
  std::vector<std::size_t> strides;
  for (const Index index : indices) {
    const auto found = std::ranges::find(tensor.indices, index);
    strides.push_back(found == tensor.indices.end() ? 0 : std::size_t{1} << (found - tensor.indices.begin()));
  }
  return subset_sums(strides);
}

SmallTensor small_product(const SmallTensor& one, const SmallTensor& other, std::vector<Index> indices,
                          std::span<const Index> summed) {
  const std::vector<std::size_t> starts = places_in(one, indices);
  const std::vector<std::size_t> other_starts = places_in(other, indices);
  const std::vector<std::size_t> terms = places_in(one, summed);
  const std::vector<std::size_t> other_terms = places_in(other, summed);
  SmallTensor product{std::move(indices), std::vector<Complex>(starts.size())};
  for (std::size_t entry = 0; entry < starts.size(); ++entry) {
    for (std::size_t term = 0; term < terms.size(); ++term) {
      product.entries[entry] += linalg::times(one.entries[starts[entry] + terms[term]],
                                              other.entries[other_starts[entry] + other_terms[term]]);
    }
  }
  return product;
}

class Absorber {
 public:
  Absorber(std::vector<SmallTensor>& tensors, const std::vector<bool>& kept)
      : tensors_(tensors), kept_(kept), holders_(kept.size()) {
    for (std::size_t number = 0; number < tensors.size(); ++number) {
      for (const Index index : tensors[number].indices) holders_[index].push_back(number);
    }
  }

  std::int64_t run() {
    for (bool changed = true; changed;) {
      changed = false;
      for (std::size_t number = 0; number < tensors_.size(); ++number) {
        while (absorb_neighbour(number)) changed = true;
      }
    }
    SmallTensor factor{{}, {1}};
    for (SmallTensor& tensor : tensors_) {
      if (tensor.entries.empty()) continue;
      rescale(tensor);
      if (!tensor.indices.empty()) continue;
      factor.entries.front() *= tensor.entries.front();
      rescale(factor);
    }
    std::erase_if(tensors_, [](const SmallTensor& tensor) { return tensor.indices.empty(); });
    if (tensors_.empty()) tensors_.push_back({{}, {1}});
    for (Complex& entry : tensors_.front().entries) entry *= factor.entries.front();
    return exponent_;
  }

 private:
  /// Larger tensors are left to the kernels, and no more of an index's tensors are tried.
  static constexpr std::size_t most_indices = 8;
  static constexpr std::size_t most_tried = 64;

  void rescale(SmallTensor& tensor) {
    double largest = 0;
    for (const Complex entry : tensor.entries)
      largest = std::max({largest, std::abs(entry.real()), std::abs(entry.imag())});
    if (largest == 0 || (largest > 0.25 && largest < 4)) return;
    const int power = std::max(std::ilogb(largest), -1000);
    for (Complex& entry : tensor.entries) entry *= std::ldexp(1.0, -power);
    exponent_ += power;
  }

  /// A neighbour will do only if it shares an index that is then summed, or has all of this one's.
  bool absorb_neighbour(std::size_t number) {
    const std::vector<Index>& indices = tensors_[number].indices;
    if (indices.empty() || indices.size() > most_indices) return false;
    const Index rarest =
        *std::ranges::min_element(indices, {}, [&](Index index) { return holders_[index].size(); });
    for (const Index index : indices) {
      const std::vector<std::size_t>& holders = holders_[index];
      if (index != rarest && holders.size() != 2) continue;
      for (std::size_t place = 0; place < std::min(holders.size(), most_tried); ++place) {
        if (holders[place] != number && try_joining(number, holders[place])) return true;
      }
    }
    return false;
  }

  bool try_joining(std::size_t number, std::size_t neighbour) {
    SmallTensor& one = tensors_[number];
    SmallTensor& other = tensors_[neighbour];
    staying_.clear();
    summed_.clear();
    const auto sort_out = [&](Index index, std::size_t holders) {
      (!kept_[index] && holders_[index].size() == holders ? summed_ : staying_).push_back(index);
    };
    for (const Index index : one.indices) sort_out(index, has_index(other, index) ? 2 : 1);
    for (const Index index : other.indices) {
      if (!has_index(one, index)) sort_out(index, 1);
    }
    if (staying_.size() > std::min(std::max(one.indices.size(), other.indices.size()), most_indices))
      return false;
    for (const Index index : other.indices) {
      std::erase(holders_[index], neighbour);
      if (!has_index(one, index)) holders_[index].push_back(number);
    }
    one = small_product(one, other, staying_, summed_);
    other = {};
    rescale(one);
    return true;
  }

  std::vector<SmallTensor>& tensors_;  ///< One that has been absorbed has no entries.
  const std::vector<bool>& kept_;
  std::vector<std::vector<std::size_t>> holders_;  ///< The tensors on each index.
  std::vector<Index> staying_;
  std::vector<Index> summed_;
  std::int64_t exponent_ = 0;
};

}  // namespace

std::int64_t absorb_small_tensors(std::vector<SmallTensor>& tensors, const std::vector<bool>& kept) {
  return Absorber(tensors, kept).run();
}

}  // namespace psifos::tensor
