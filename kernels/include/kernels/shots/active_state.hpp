#pragma once

#include <cstdint>

#include "kernels/any_space.hpp"

/// The dense vector on the active coordinates, whose bits make its index, and the steps that a shot takes on
/// it.
namespace psifos::kernels {

/// One of the rotations that a step merges.
struct AngleTerm {
  double cosine = 1;  ///< Of half the angle, like `sine`.
  double sine = 0;
  std::uint64_t sign_bit = 0;  ///< A 1 in this bit of the shot's row reverses it.
};

/// Its Pauli is X^x Z^z, times i where that is needed to make it Hermitian.
struct ActiveStep {
  enum class Kind : std::uint8_t {
    Activate,  ///< Adds a highest coordinate, in |0>, and rotates it about X.
    Rotate,
    Measure,  ///< Removes the highest coordinate in `x`, or else in `z`. Outcome 1 applies `column`.
    Conjoin,  ///< Applies `column` if the row's bits number `x` and `z` are both 1.
  };

  Kind kind = Kind::Rotate;
  std::uint8_t dimension = 0;  ///< Before the step.
  std::uint8_t pivot = 0;      ///< That highest coordinate.
  bool imaginary = false;
  std::uint32_t column = 0;
  std::uint32_t x = 0;
  std::uint32_t z = 0;
  /// For a measurement: which of FaultProgram::settled applies after it, or 0 to look at none.
  std::uint32_t settled = 0;
  std::uint32_t first_term = 0;
  std::uint32_t end_term = 0;
  double cosine = 1;  ///< Of the part of the rotation that no shot changes.
  double sine = 0;
};

/// The chance of outcome 1, from the squared norms of both outcomes. What rounding alone gives counts as 0.
PSIFOS_ON_ANY_SPACE double chance_of_one(double zero, double one, bool even_odds) {
  constexpr double rounding = 1e-20;
  if (one <= rounding * zero) return 0;
  if (zero <= rounding * one) return 1;
  return even_odds ? 0.5 : one / (zero + one);
}

template <class Real>
struct HalfAngle {
  Real cosine;
  Real sine;
};

/// Of a rotation, with the signs that `shots` gives its terms. See ActiveVector.
template <class Real, class Shots>
PSIFOS_ON_ANY_SPACE HalfAngle<Real> angle_of(const ActiveStep& step, const AngleTerm* terms,
                                             const Shots& shots) {
  HalfAngle<Real> sum{Real{} + step.cosine, Real{} + step.sine};
  for (const AngleTerm* term = terms + step.first_term; term != terms + step.end_term; ++term) {
    const Real sine = shots.sign(term->sign_bit) * term->sine;
    sum = {sum.cosine * term->cosine - sum.sine * sine, sum.sine * term->cosine + sum.cosine * sine};
  }
  return sum;
}

/// `Real` is a number, or a SIMD vector with a lane for each of several shots.
template <class Real>
class ActiveVector {
 public:
  struct alignas(2 * sizeof(Real) < 64 ? 2 * sizeof(Real) : 64) Amplitude {
    Real re;
    Real im;
  };

  /// Amplitude i is `stride` times i after the first.
  PSIFOS_ON_ANY_SPACE ActiveVector(Amplitude* first, std::uint32_t stride) : first_(first), stride_(stride) {}

  /// Takes the steps from |0>. `shots` has:
  /// - `sign(bit)`, which is -1 where the row has a 1 and otherwise 1;
  /// - `conjoin(step)`;
  /// - `measure(step, zero, one)`, which is given the outcomes' squared norms. It replaces that of the chosen
  ///   one by the factor that normalises it, and the other by 0. It returns false to stop.
  template <class Shots>
  PSIFOS_ON_ANY_SPACE void run(const ActiveStep* step, const ActiveStep* end, const AngleTerm* terms,
                               Shots& shots) const {
    at(0) = {Real{} + 1, Real{}};
    for (; step != end; ++step) {
      if (step->kind == ActiveStep::Kind::Conjoin) {
        shots.conjoin(*step);
      } else if (step->kind == ActiveStep::Kind::Measure) {
        const bool goes_on = step->x == 0      ? measure_diagonal(*step, shots)
                             : step->imaginary ? measure_pairs<true>(*step, shots)
                                               : measure_pairs<false>(*step, shots);
        if (!goes_on) return;
      } else {
        const HalfAngle<Real> angle = angle_of<Real>(*step, terms, shots);
        rotate(*step, angle.cosine, angle.sine);
      }
    }
  }

 private:
  PSIFOS_ON_ANY_SPACE Amplitude& at(std::uint32_t index) const {
    return first_[std::size_t{index} * stride_];
  }

  PSIFOS_ON_ANY_SPACE static bool is_odd(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
    return (__popc(bits) & 1) != 0;
#else
    return __builtin_parity(bits) != 0;
#endif
  }

  /// The index whose bit `pivot` is 0, and whose others are those of `rest`.
  PSIFOS_ON_ANY_SPACE static std::uint32_t with_gap(std::uint32_t rest, std::uint32_t pivot) {
    return rest + (rest >> pivot << pivot);
  }

  PSIFOS_ON_ANY_SPACE void rotate(const ActiveStep step, const Real cosine, const Real sine) const {
    const std::uint32_t size = 1U << step.dimension;
    const Real sines[2] = {sine, -sine};
    if (step.kind == ActiveStep::Kind::Activate) {
      for (std::uint32_t i = 0; i < size; ++i) {
        const Amplitude a = at(i);
        at(i) = {cosine * a.re, cosine * a.im};
        at(size + i) = {sine * a.im, -sine * a.re};
      }
    } else if (step.x == 0) {
      for (std::uint32_t i = 0; i < size; ++i) {
        const Real s = sines[is_odd(i & step.z)];
        const Amplitude a = at(i);
        at(i) = {cosine * a.re + s * a.im, cosine * a.im - s * a.re};
      }
    } else if (step.imaginary) {
      for (std::uint32_t rest = 0; rest < size / 2; ++rest) {
        const std::uint32_t i = with_gap(rest, step.pivot);
        const Real s = sines[is_odd(i & step.z)];
        const Amplitude a = at(i);
        const Amplitude b = at(i ^ step.x);
        at(i) = {cosine * a.re - s * b.re, cosine * a.im - s * b.im};
        at(i ^ step.x) = {cosine * b.re + s * a.re, cosine * b.im + s * a.im};
      }
    } else {
      for (std::uint32_t rest = 0; rest < size / 2; ++rest) {
        const std::uint32_t i = with_gap(rest, step.pivot);
        const Real s = sines[is_odd(i & step.z)];
        const Amplitude a = at(i);
        const Amplitude b = at(i ^ step.x);
        at(i) = {cosine * a.re + s * b.im, cosine * a.im - s * b.re};
        at(i ^ step.x) = {cosine * b.re + s * a.im, cosine * b.im - s * a.re};
      }
    }
  }

  /// Both kinds of measurement write amplitude `rest` after the last use of what was there.
  template <class Shots>
  PSIFOS_ON_ANY_SPACE bool measure_diagonal(const ActiveStep step, Shots& shots) const {
    const std::uint32_t half = 1U << step.dimension >> 1;
    const std::uint32_t flip = 1U << step.pivot;
    Amplitude zero_sums{};
    Amplitude one_sums{};
    for (std::uint32_t rest = 0; rest < half; ++rest) {
      std::uint32_t even = with_gap(rest, step.pivot);
      even |= is_odd(even & step.z) ? flip : 0;
      add_squares(zero_sums, at(even));
      add_squares(one_sums, at(even ^ flip));
    }
    Real zero = zero_sums.re + zero_sums.im;
    Real one = one_sums.re + one_sums.im;
    if (!shots.measure(step, zero, one)) return false;
    for (std::uint32_t rest = 0; rest < half; ++rest) {
      std::uint32_t even = with_gap(rest, step.pivot);
      even |= is_odd(even & step.z) ? flip : 0;
      const Amplitude a = at(even);
      const Amplitude b = at(even ^ flip);
      at(rest) = {zero * a.re + one * b.re, zero * a.im + one * b.im};
    }
    return true;
  }

  template <bool Imaginary, class Shots>
  PSIFOS_ON_ANY_SPACE bool measure_pairs(const ActiveStep step, Shots& shots) const {
    const std::uint32_t half = 1U << step.dimension >> 1;
    Amplitude zero_sums{};
    Amplitude one_sums{};
    for (std::uint32_t rest = 0; rest < half; ++rest) {
      const std::uint32_t i = with_gap(rest, step.pivot);
      const Amplitude a = at(i);
      const Amplitude b = image<Imaginary>(step, i);
      add_squares(zero_sums, {a.re + b.re, a.im + b.im});
      add_squares(one_sums, {a.re - b.re, a.im - b.im});
    }
    Real zero = zero_sums.re + zero_sums.im;
    Real one = one_sums.re + one_sums.im;
    if (!shots.measure(step, zero, one)) return false;
    const Real own = zero + one;
    const Real other = zero - one;
    for (std::uint32_t rest = 0; rest < half; ++rest) {
      const std::uint32_t i = with_gap(rest, step.pivot);
      const Amplitude a = at(i);
      const Amplitude b = image<Imaginary>(step, i);
      at(rest) = {own * a.re + other * b.re, own * a.im + other * b.im};
    }
    return true;
  }

  /// Amplitude i of the step's Pauli times the vector.
  template <bool Imaginary>
  PSIFOS_ON_ANY_SPACE Amplitude image(const ActiveStep& step, std::uint32_t i) const {
    const double sign = 1 - 2 * static_cast<int>(is_odd(i & step.z));
    const Amplitude b = at(i ^ step.x);
    return Imaginary ? Amplitude{sign * b.im, -sign * b.re} : Amplitude{sign * b.re, sign * b.im};
  }

  PSIFOS_ON_ANY_SPACE static void add_squares(Amplitude& sums, const Amplitude& a) {
    sums = {sums.re + a.re * a.re, sums.im + a.im * a.im};
  }

  Amplitude* first_;
  std::uint32_t stride_;
};

}  // namespace psifos::kernels
