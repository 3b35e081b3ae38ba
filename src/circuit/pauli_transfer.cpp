#include "circuit/pauli_transfer.hpp"

#include <bit>
#include <cmath>

namespace psifos {
namespace {

/// So that rz(pi/2) has one image, and rz(pi/2 + 1e-12) two.
constexpr double rounding = 1e-14;

constexpr std::size_t max_cached_transfers = 4096;

/// A pattern as the matrix that takes |j> to `entry(j)` |j ^ flips>.
class PauliMatrix {
 public:
  explicit PauliMatrix(PauliPattern pattern) {
    for (std::size_t bit = 1; pattern != 0; pattern >>= 2, bit <<= 1) {
      const unsigned code = code_at(pattern, 0);
      if (code == 1 || code == 2) flips_ |= bit;
      if (code >= 2) signs_ |= bit;
      if (code == 2) phase_ = {-phase_.imag(), phase_.real()};
    }
  }

  static PauliPattern pattern(std::size_t flips, std::size_t signs) {
    constexpr std::array<PauliPattern, 4> codes{0, 1, 3, 2};
    PauliPattern result = 0;
    for (std::size_t shift = 0; (flips | signs) != 0; shift += 2, flips >>= 1, signs >>= 1) {
      result |= codes[(flips & 1) + 2 * (signs & 1)] << shift;
    }
    return result;
  }

  std::size_t flips() const { return flips_; }
  Complex entry(std::size_t column) const {
    return std::popcount(column & signs_) % 2 == 0 ? phase_ : -phase_;
  }

  /// Its coefficient in a matrix.
  Complex share_of(const Matrix& matrix) const {
    Complex trace = 0;
    for (std::size_t j = 0; j < matrix.size(); ++j) trace += entry(j) * matrix(j, j ^ flips_);
    return trace / static_cast<double>(matrix.size());
  }

  /// Adds left^dagger P right to `sum`.
  void add_between(const Matrix& left, const Matrix& right, Matrix& sum) const {
    for (std::size_t j = 0; j < sum.size(); ++j) {
      for (std::size_t row = 0; row < sum.size(); ++row) {
        const Complex factor = std::conj(left(j ^ flips_, row)) * entry(j);
        for (std::size_t column = 0; column < sum.size(); ++column)
          sum(row, column) += factor * right(j, column);
      }
    }
  }

 private:
  std::size_t flips_ = 0;
  std::size_t signs_ = 0;
  Complex phase_ = 1;
};

void add_image(std::vector<PauliImage>& images, PauliPattern pattern, double weight) {
  if (std::abs(weight) > rounding) images.push_back({pattern, weight});
}

std::vector<PauliImage> kraus_images(std::span<const Matrix> kraus, PauliPattern pattern) {
  Matrix sum(kraus.front().size());
  for (const Matrix& matrix : kraus) PauliMatrix(pattern).add_between(matrix, matrix, sum);
  std::vector<PauliImage> images;
  for (PauliPattern image = 0; image < sum.entries().size(); ++image) {
    add_image(images, image, PauliMatrix(image).share_of(sum).real());
  }
  return images;
}

/// The gate is 1 + |v><v| D, where v holds the controls' values and D is the targets' matrix less 1.
std::vector<PauliImage> controlled_images(const Matrix& matrix, std::span<const Control> controls,
                                          PauliPattern pattern) {
  const std::size_t target_patterns = matrix.entries().size();
  const PauliMatrix on_targets(pattern % target_patterns);
  const PauliMatrix on_controls(pattern / target_patterns);
  Matrix one(matrix.size());
  Matrix change = matrix;
  for (std::size_t j = 0; j < matrix.size(); ++j) change(j, j) -= one(j, j) = 1;
  Matrix one_sided(matrix.size());
  Matrix two_sided(matrix.size());
  on_targets.add_between(one, change, one_sided);
  if (on_controls.flips() == 0) on_targets.add_between(change, change, two_sided);

  std::size_t values = 0;
  for (std::size_t i = 0; i < controls.size(); ++i) values |= std::size_t{controls[i].value} << i;
  const std::size_t control_states = std::size_t{1} << controls.size();
  std::vector<PauliImage> images;
  for (PauliPattern low = 0; low < target_patterns; ++low) {
    const Complex first = PauliMatrix(low).share_of(one_sided);
    const double second = PauliMatrix(low).share_of(two_sided).real();
    for (std::size_t signs = 0; signs < control_states; ++signs) {
      const PauliPattern high = PauliMatrix::pattern(on_controls.flips(), signs);
      const Complex overlap =
          PauliMatrix(high).entry(values ^ on_controls.flips()) * on_controls.entry(values);
      const double added = 2 * (overlap * first).real() + overlap.real() * second;
      const PauliPattern image = high * target_patterns + low;
      add_image(images, image, added / static_cast<double>(control_states) + (image == pattern ? 1 : 0));
    }
  }
  return images;
}

std::vector<PauliImage> mixture_images(std::span<const PauliTerm> mixture, PauliPattern pattern) {
  double flipped = 0;
  for (const auto& [probability, string] : mixture) {
    bool anticommutes = false;
    for (const PauliFactor& factor : string) {
      const unsigned code = code_at(pattern, factor.qubit);
      if (code != 0 && code != pattern_of(factor.axis, 0)) anticommutes = !anticommutes;
    }
    if (anticommutes) flipped += probability;
  }
  std::vector<PauliImage> images;
  add_image(images, pattern, 1 - 2 * flipped);
  return images;
}

template <class Value>
void append_bytes(std::string& key, const Value& value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Value)>>(value);
  key.append(bytes.data(), bytes.size());
}

}  // namespace

PauliTransfer::PauliTransfer(const Gate& gate)
    : num_qubits_(gate.targets.size() + gate.controls.size()),
      compute_([matrix = target_matrix(gate), controls = gate.controls](PauliPattern pattern) {
        std::vector<PauliImage> images = controls.empty() ? kraus_images({&matrix, 1}, pattern)
                                                          : controlled_images(matrix, controls, pattern);
        if (images.size() == 1) images[0].weight = std::round(images[0].weight);
        return images;
      }) {}

PauliTransfer::PauliTransfer(const Channel& channel)
    : num_qubits_(channel.qubits.size()),
      compute_([kraus = channel.kraus, paulis = channel.paulis](PauliPattern pattern) {
        return paulis ? mixture_images(*paulis, pattern) : kraus_images(*kraus, pattern);
      }) {}

PauliTransfer::PauliTransfer(const TransferMatrix& matrix)
    : num_qubits_(1), compute_([matrix](PauliPattern pattern) {
        std::vector<PauliImage> images;
        for (PauliPattern image = 0; image < 4; ++image) add_image(images, image, matrix[pattern][image]);
        return images;
      }) {}

std::span<const PauliImage> PauliTransfer::images(PauliPattern pattern) {
  if (const auto found = known_.find(pattern); found != known_.end()) return found->second;
  // Every operation preserves the trace.
  return known_[pattern] = pattern == 0 ? std::vector<PauliImage>{{0, 1}} : compute_(pattern);
}

bool PauliTransfer::fixes(PauliPattern pattern) {
  const std::span<const PauliImage> all = images(pattern);
  return all.size() == 1 && all[0].pattern == pattern && all[0].weight == 1;
}

template <class Source>
std::shared_ptr<PauliTransfer> TransferCache::find_or_make(const Source& source) {
  if (const auto found = transfers_.find(key_); found != transfers_.end()) return found->second;
  if (transfers_.size() == max_cached_transfers) transfers_.clear();
  return transfers_[key_] = std::make_shared<PauliTransfer>(source);
}

std::shared_ptr<PauliTransfer> TransferCache::of(const Gate& gate) {
  key_.assign(1, 'g');
  append_bytes(key_, gate.kind);
  append_bytes(key_, gate.power);
  if (gate.matrix) append_bytes(key_, std::bit_cast<std::uintptr_t>(gate.matrix.get()));
  for (const Angle& angle : gate.angles) append_bytes(key_, angle.value);
  for (const Control& control : gate.controls) append_bytes(key_, control.value);
  return find_or_make(gate);
}

std::shared_ptr<PauliTransfer> TransferCache::of(const Channel& channel) {
  key_.assign(1, 'c');
  append_bytes(key_, std::bit_cast<std::uintptr_t>(channel.kraus.get()));
  append_bytes(key_, std::bit_cast<std::uintptr_t>(channel.paulis.get()));
  append_bytes(key_, channel.qubits.size());
  return find_or_make(channel);
}

std::vector<Qubit> qubits_of(const Gate& gate) {
  std::vector<Qubit> qubits = gate.targets;
  for (const Control& control : gate.controls) qubits.push_back(control.qubit);
  return qubits;
}

std::vector<PauliPattern> patterns_in(const Matrix& matrix) {
  std::vector<PauliPattern> patterns;
  for (PauliPattern pattern = 0; pattern < matrix.entries().size(); ++pattern) {
    if (std::abs(PauliMatrix(pattern).share_of(matrix)) > rounding) patterns.push_back(pattern);
  }
  return patterns;
}

}  // namespace psifos
