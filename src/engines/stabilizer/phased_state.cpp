#include "engines/stabilizer/phased_state.hpp"

#include <cmath>
#include <numbers>

#include "execute/host_loops.hpp"

namespace psifos::stabilizer {
namespace {

bool has_odd_overlap(std::span<const std::uint64_t> one, std::span<const std::uint64_t> other) {
  std::uint64_t both = 0;
  for (std::size_t word = 0; word < one.size(); ++word) both ^= one[word] & other[word];
  return std::popcount(both) % 2 == 1;
}

void toggle_bits(std::span<std::uint64_t> words, std::span<const std::uint64_t> mask) {
  for (std::size_t word = 0; word < words.size(); ++word) words[word] ^= mask[word];
}

void toggle_bit_if(bool wanted, std::span<std::uint64_t> words, std::size_t bit) {
  set_bit(words, bit, get_bit(words, bit) != wanted);
}

Complex times_i(Complex value, std::uint32_t power) {
  for (; power > 0; --power) value = {-value.imag(), value.real()};
  return value;
}

}  // namespace

PhasedState::PhasedState(std::uint32_t num_qubits)
    : words_(words_for(num_qubits)),
      bits_(4 * words_ * num_qubits),
      phases_(2 * std::size_t{num_qubits}),
      hadamards_(words_),
      basis_(words_) {
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    set_bit({rows()[Tableau::x_row(qubit)], words_}, qubit, true);
    set_bit({rows()[Tableau::z_row(qubit)] + words_, words_}, qubit, true);
  }
}

void PhasedState::apply(std::span<const CliffordStep> steps) {
  for (const CliffordStep& step : steps) {
    if (step.kind == CliffordStep::Kind::H) {
      apply_hadamard(step.first);
    } else if (step.kind == CliffordStep::Kind::X) {
      Image image = image_under_row(Tableau::x_row(step.first));
      basis_ = std::move(image.bits);
      eighths_ += 2 * image.quarters;
    } else {
      apply_steps(rows(), {&step, 1});
    }
  }
}

PhasedState::Image PhasedState::image_under(const std::uint64_t* string, std::uint32_t quarters) const {
  Image image{basis_, quarters};
  for (std::size_t word = 0; word < words_; ++word) {
    const std::uint64_t exchanged = (string[word] ^ string[words_ + word]) & hadamards_[word];
    const std::uint64_t x = string[word] ^ exchanged;
    const std::uint64_t z = string[words_ + word] ^ exchanged;
    image.quarters +=
        2 * static_cast<std::uint32_t>(std::popcount((x & z & hadamards_[word]) ^ (z & basis_[word])));
    image.bits[word] ^= x;
  }
  return image;
}

/// Puts gates at the start of C that act on the basis state as CX from one of these qubits to all the others,
/// and returns that qubit.
Qubit PhasedState::gather_difference(const Words& difference) {
  Words plain = difference;
  Words turned = difference;
  for (std::size_t word = 0; word < words_; ++word) {
    plain[word] &= ~hadamards_[word];
    turned[word] &= hadamards_[word];
  }
  const std::optional<std::size_t> first_plain = lowest_bit(plain.data(), words_);
  const std::size_t pivot = first_plain ? *first_plain : lowest_bit(turned.data(), words_).value_or(0);
  set_bit(first_plain ? plain : turned, pivot, false);
  for (std::size_t row = 0; row < phases_.size(); ++row) {
    const std::span x(rows()[row], words_);
    const std::span z(rows()[row] + words_, words_);
    const bool flips_turned = has_odd_overlap(x, turned);
    if (!first_plain) {  // CX from each turned qubit to the pivot.
      toggle_bit_if(flips_turned, x, pivot);
      if (get_bit(z, pivot)) toggle_bits(z, turned);
      continue;
    }
    // CX from the pivot to each plain qubit, and CZ with each turned one.
    toggle_bit_if(has_odd_overlap(z, plain) != flips_turned, z, pivot);
    if (!get_bit(x, pivot)) continue;
    toggle_bits(x, plain);
    toggle_bits(z, turned);
    phases_[row] += flips_turned ? 2 : 0;
  }
  return static_cast<Qubit>(pivot);
}

/// H is (Z + X) / sqrt 2, so it makes a sum of two basis states.
void PhasedState::apply_hadamard(Qubit qubit) {
  Image first = image_under_row(Tableau::z_row(qubit));
  Image second = image_under_row(Tableau::x_row(qubit));
  Words difference = first.bits;
  toggle_bits(difference, second.bits);
  const bool same = first.bits == second.bits;
  const Qubit pivot = same ? 0 : gather_difference(difference);
  if (!same && get_bit(first.bits, pivot)) std::swap(first, second);
  basis_ = std::move(first.bits);
  eighths_ += 2 * first.quarters;
  std::uint32_t ratio = (second.quarters - first.quarters) % 4;
  const bool odd = ratio % 2 == 1;
  const bool turned = get_bit(hadamards_, pivot);
  if (same || (turned && odd)) {
    eighths_ += ratio == 1 ? 1 : 7;
    ratio = 4 - ratio;
  }
  if (same) return;
  // The pivot is now in |0> + i^ratio |1>, or in a basis state if it was turned and the ratio is real.
  set_bit(hadamards_, pivot, !turned || odd);
  set_bit(basis_, pivot, ratio >= 2);
  for (std::size_t row = 0; odd && row < phases_.size(); ++row) {
    if (!get_bit({rows()[row], words_}, pivot)) continue;
    toggle_bit_if(true, {rows()[row] + words_, words_}, pivot);
    phases_[row] += 3;
  }
}

void PhasedState::multiply_by_row(Pauli& pauli, std::size_t row) const {
  pauli.quarters += phases_[row] + multiply_strings(pauli.bits.data(), &bits_[2 * words_ * row], words_);
}

PhasedState::Pauli PhasedState::pauli(std::span<const std::uint32_t> tableau_rows,
                                      std::uint32_t quarters) const {
  Pauli product{Words(2 * words_), quarters};
  for (const std::uint32_t row : tableau_rows) multiply_by_row(product, row);
  return product;
}

PhasedState::Pauli PhasedState::flips(std::span<const std::uint64_t> basis_state) const {
  Pauli product{Words(2 * words_)};
  for (std::size_t word = 0; word < words_; ++word) {
    for_each_set_bit(basis_state[word], [&](std::uint32_t bit) {
      multiply_by_row(product, Tableau::x_row(static_cast<Qubit>(64 * word + bit)));
    });
  }
  return product;
}

/// Its X turns <0...0| into another basis state, on which its Z is a sign.
std::optional<std::uint32_t> PhasedState::quarters_at_zero(const Pauli& pauli) const {
  std::uint64_t signs = 0;
  for (std::size_t word = 0; word < words_; ++word) {
    const std::uint64_t x = pauli.bits[word];
    if (((x ^ basis_[word]) & ~hadamards_[word]) != 0) return std::nullopt;
    signs ^= x & (pauli.bits[words_ + word] ^ (basis_[word] & hadamards_[word]));
  }
  return (pauli.quarters + 2 * static_cast<std::uint32_t>(std::popcount(signs))) % 4;
}

Complex PhasedState::unit() const {
  int turned = 0;
  for (const std::uint64_t word : hadamards_) turned += std::popcount(word);
  return times_i(std::polar(std::exp2(-0.5 * turned), std::numbers::pi / 4 * (eighths_ % 2)),
                 eighths_ % 8 / 2);
}

Complex PhasedState::amplitude(std::span<const std::uint64_t> basis_state) const {
  const std::optional<std::uint32_t> quarters = quarters_at_zero(flips(basis_state));
  return quarters ? times_i(unit(), *quarters) : 0;
}

void PhasedState::save(checkpoint::Writer& out) const {
  for (const Words* list : {&bits_, &hadamards_, &basis_}) out.array(*list);
  out.array(phases_);
  out.number(eighths_ % 8);
}

void PhasedState::load(checkpoint::Reader& in) {
  for (Words* list : {&bits_, &hadamards_, &basis_}) in.array_into(*list);
  in.array_into(phases_);
  eighths_ = static_cast<std::uint32_t>(in.below(8));
}

}  // namespace psifos::stabilizer
