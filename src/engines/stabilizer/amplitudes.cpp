#include "engines/stabilizer/amplitudes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "execute/host_loops.hpp"

namespace psifos::stabilizer {
namespace {

constexpr std::uint32_t block_qubits = 12;
constexpr std::uint32_t piece_qubits = 18;

std::uint32_t parity(std::uint64_t word) {
  return static_cast<std::uint32_t>(__builtin_parityll(word));
}

/// The string X^x Z^z, which multiplies the state by i^quarters.
struct Symmetry {
  std::uint64_t x = 0;
  std::uint64_t z = 0;
  std::uint32_t quarters = 0;

  /// Amplitude `index ^ x` is amplitude `index` times i to this power.
  std::uint32_t ratio(std::uint64_t index) const { return (2 * parity(z & index) - quarters) % 4; }

  void move(Anchor& anchor) const {
    anchor.eighths += 2 * ratio(anchor.index);
    anchor.index ^= x;
  }

  void multiply(const Symmetry& right) {
    quarters += right.quarters + 2 * parity(z & right.x);
    x ^= right.x;
    z ^= right.z;
  }
};

/// The state must be an eigenstate of X^x Z^z.
Symmetry symmetry(const Tableau& tableau, std::uint64_t x, std::uint64_t z) {
  Symmetry image;
  const auto multiply = [&](std::size_t row) {
    image.multiply({tableau.bits(row)[0], tableau.bits(row)[1], tableau.phase(row)});
  };
  for_each_set_bit(x, [&](Qubit qubit) { multiply(Tableau::x_row(qubit)); });
  for_each_set_bit(z, [&](Qubit qubit) { multiply(Tableau::z_row(qubit)); });
  return {x, z, image.quarters};
}

/// The stabilizer that began as Z on `origin`. It anticommutes with the rows that have an X there.
Symmetry generator(const Tableau& tableau, std::size_t origin) {
  std::uint64_t x = 0;
  std::uint64_t z = 0;
  for (Qubit qubit = 0; qubit < tableau.num_qubits(); ++qubit) {
    x |= ((*tableau.bits(Tableau::z_row(qubit)) >> origin) & 1) << qubit;
    z |= ((*tableau.bits(Tableau::x_row(qubit)) >> origin) & 1) << qubit;
  }
  return symmetry(tableau, x, z);
}

/// A symmetry that flips this qubit alone: its X row times Z rows, with no X left.
std::optional<Symmetry> symmetry_flipping(const Tableau& tableau, Qubit flipped) {
  struct Combination {
    std::uint64_t x = 0;
    std::uint64_t qubits = 0;
  };
  std::array<Combination, 64> by_pivot;
  const auto reduce = [&](Combination sum) {
    while (sum.x != 0) {
      const Combination& other = by_pivot[std::countr_zero(sum.x)];
      if (other.x == 0) break;
      sum = {sum.x ^ other.x, sum.qubits ^ other.qubits};
    }
    return sum;
  };
  for (Qubit qubit = 0; qubit < tableau.num_qubits(); ++qubit) {
    const Combination rest = reduce({*tableau.bits(Tableau::z_row(qubit)), std::uint64_t{1} << qubit});
    if (rest.x != 0) by_pivot[std::countr_zero(rest.x)] = rest;
  }
  const Combination rest = reduce({*tableau.bits(Tableau::x_row(flipped)), 0});
  if (rest.x != 0) return std::nullopt;
  return symmetry(tableau, std::uint64_t{1} << flipped, rest.qubits);
}

/// Writes any block of a state vector. Every block is zero, or the anchor's block moved by a symmetry.
class BlockWriter {
 public:
  BlockWriter(const Tableau& tableau, const Anchor& anchor, Complex phase)
      : size_(std::size_t{1} << std::min(tableau.num_qubits(), block_qubits)),
        home_(anchor.index & ~(size_ - 1)),
        codes_(size_, zero_code) {
    int rank = 0;
    for (Qubit origin = 0; origin < tableau.num_qubits(); ++origin) {
      const Symmetry rest = reduce(generator(tableau, origin), 0, 1);
      if (rest.x == 0) continue;
      by_top_bit_[std::bit_width(rest.x) - 1] = rest;
      ++rank;
    }
    fill_codes(anchor.index);
    Complex value = phase * std::polar(std::exp2(-0.5 * rank), std::numbers::pi / 4 * (anchor.eighths % 8));
    for (std::size_t code = 0; code < zero_code; ++code) {
      values_[code] = value;
      value = {-value.imag(), value.real()};
    }
  }

  std::size_t size() const { return size_; }

  Complex at(std::uint64_t index, const Anchor& anchor) const {
    const Symmetry move = reduce({}, index ^ anchor.index, 1);
    return move.x == (index ^ anchor.index) ? values_[move.ratio(anchor.index)] : Complex();
  }

  void write(std::uint64_t first, Complex* block) const {
    const Symmetry move = reduce({}, first ^ home_, size_);
    if ((move.x ^ first ^ home_) >= size_) {
      std::fill_n(block, size_, Complex());
      return;
    }
    // The sign is a parity, so it splits into one for a run and one for a place in it.
    std::array<std::uint8_t, 64> signs = {};
    const std::size_t run = std::min(size_, signs.size());
    for (std::size_t i = 0; i < run; ++i) signs[i] = static_cast<std::uint8_t>(2 * parity(move.z & i));
    const std::size_t flips = move.x & (size_ - 1);
    for (std::size_t start = 0; start < size_; start += run) {
      const std::size_t source = start ^ (flips & ~(run - 1));
      const Complex* values = &values_[move.ratio(home_ | source)];
      const std::uint8_t* codes = &codes_[source];
      for (std::size_t i = 0; i < run; ++i) {
        const std::size_t from = i ^ (flips & (run - 1));
        block[start + i] = values[codes[from] + signs[from]];
      }
    }
  }

 private:
  /// A code is a power of i. Three are added without reducing them, and stay below this.
  static constexpr std::uint8_t zero_code = 12;

  /// Multiplies by generators until the flips differ from `goal` by less than `below`, or none can help.
  Symmetry reduce(Symmetry product, std::uint64_t goal, std::uint64_t below) const {
    while ((product.x ^ goal) >= below) {
      const Symmetry& other = by_top_bit_[std::bit_width(product.x ^ goal) - 1];
      if (other.x == 0) break;
      product.multiply(other);
    }
    return product;
  }

  void fill_codes(std::uint64_t anchor) {
    std::vector<std::uint64_t> known{anchor};
    codes_[anchor - home_] = 0;
    for (const Symmetry& move : by_top_bit_) {
      if (move.x == 0 || move.x >= size_) continue;
      for (std::size_t i = 0, count = known.size(); i < count; ++i) {
        const std::uint64_t index = known[i];
        codes_[(index ^ move.x) - home_] = (codes_[index - home_] + move.ratio(index)) % 4;
        known.push_back(index ^ move.x);
      }
    }
  }

  std::size_t size_;
  std::uint64_t home_;  ///< The first index of the anchor's block.
  std::vector<std::uint8_t> codes_;
  std::array<Symmetry, 64> by_top_bit_ = {};
  std::array<Complex, std::size_t{2}* zero_code> values_ = {};
};

}  // namespace

void Anchor::follow_step(const Tableau& tableau, const CliffordStep& step) {
  const std::uint64_t first = std::uint64_t{1} << step.first;
  const std::uint64_t second = std::uint64_t{1} << step.second;
  const bool on = (index & first) != 0;
  switch (step.kind) {
    case CliffordStep::Kind::X:
      index ^= first;
      break;
    case CliffordStep::Kind::Z:
    case CliffordStep::Kind::CZ:
      if (on && (index & second) != 0) eighths += 4;
      break;
    case CliffordStep::Kind::S:
      if (on) eighths += 2;
      break;
    case CliffordStep::Kind::CX:
      if (on) index ^= second;
      break;
    case CliffordStep::Kind::Swap:
      if (on != ((index & second) != 0)) index ^= first | second;
      break;
    case CliffordStep::Kind::H:
      if (const std::optional<Symmetry> flip = symmetry_flipping(tableau, step.first)) {
        // The pair (1, i^k) becomes (1 + i^k, 1 - i^k).
        if (on) flip->move(*this);
        const std::uint32_t k = flip->ratio(index);
        if (k == 1) eighths += 1;
        if (k == 2) index ^= first;
        if (k == 3) eighths += 7;
      } else if (on) {
        eighths += 4;
      }
      break;
  }
}

void Anchor::follow_collapse(const Tableau& tableau, Qubit qubit, bool outcome) {
  const std::optional<std::size_t> origin = lowest_bit(tableau.bits(Tableau::z_row(qubit)), 1);
  if (origin && get_bit({&index, 1}, qubit) != outcome) generator(tableau, *origin).move(*this);
}

double stream_bytes(std::uint32_t num_qubits) {
  return sizeof(Complex) * std::exp2(std::min(num_qubits, piece_qubits));
}

std::vector<Complex> amplitudes_at(const Tableau& tableau, const Anchor& anchor, Complex phase,
                                   const ShotTable& basis_states) {
  const BlockWriter writer(tableau, anchor, phase);
  std::vector<Complex> chosen(basis_states.shots());
  for (std::size_t row = 0; row < chosen.size(); ++row)
    chosen[row] = writer.at(basis_states.row(row)[0], anchor);
  return chosen;
}

void stream_amplitudes(const Tableau& tableau, const Anchor& anchor, Complex phase,
                       const StateContext& context, const AmplitudeSink& sink) {
  const BlockWriter writer(tableau, anchor, phase);
  std::vector<Complex> piece(std::size_t{1} << std::min(tableau.num_qubits(), piece_qubits));
  for (std::uint64_t first = 0; (first >> tableau.num_qubits()) == 0; first += piece.size()) {
    for_each_range(context, piece.size(), writer.size(), 1,
                   [&](std::size_t begin, std::size_t) { writer.write(first + begin, &piece[begin]); });
    sink(piece);
    context.tick(0);
  }
}

}  // namespace psifos::stabilizer
