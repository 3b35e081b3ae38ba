#pragma once

#include <bit>

#include "active_shots.hpp"

namespace psifos::kernels {

/// An ActiveVector for one shot on a CPU, whose lowest coordinates number the SIMD lanes. It stays in a
/// nearer cache than the vectors of several shots would. Lanes beyond its size hold 0.
template <int Lanes>
class SimdActiveVector {
 public:
  using Real = typename LanesOfDouble<Lanes>::type;
  using Amplitude = typename ActiveVector<Real>::Amplitude;

  explicit SimdActiveVector(Amplitude* first) : at_(first) {
    for (int lane = 0; lane < Lanes; ++lane) lanes_[lane] = lane;
  }

  /// As ActiveVector::run.
  template <class Shot>
  void run(const ActiveStep* step, const ActiveStep* end, const AngleTerm* terms, Shot& shot) const {
    at_[0] = {Real{1}, Real{}};
    for (; step != end; ++step) {
      if (step->kind == ActiveStep::Kind::Conjoin) {
        shot.conjoin(*step);
      } else if (step->kind == ActiveStep::Kind::Measure) {
        if (!(step->pivot < lane_bits ? measure<true>(*step, shot) : measure<false>(*step, shot))) return;
      } else {
        const HalfAngle<double> angle = angle_of<double>(*step, terms, shot);
        if (step->kind == ActiveStep::Kind::Activate && step->dimension >= lane_bits) {
          const bool is_undone = step + 1 != end && removes_highest_diagonally(step[1]);
          if (!is_undone) activate(*step, angle);
          if (is_undone && !measure_weakly(*++step, angle, shot)) return;
        } else if (step->imaginary) {
          rotate<true>(*step, angle);
        } else {
          rotate<false>(*step, angle);
        }
      }
    }
  }

 private:
  using Index = decltype(Real{} < Real{});

  static constexpr std::uint32_t lane_bits = std::countr_zero(unsigned{Lanes});

  static std::uint32_t vectors_for(std::uint32_t dimension) {
    return ((1U << dimension) + Lanes - 1) / Lanes;
  }

  /// The lanes of `second` are numbered after those of `first`.
  static Amplitude pick(const Amplitude& first, const Amplitude& second, Index lanes) {
#ifdef __clang__
    Amplitude picked{};
    for (int lane = 0; lane < Lanes; ++lane) {
      const Amplitude& source = lanes[lane] < Lanes ? first : second;
      picked.re[lane] = source.re[lanes[lane] % Lanes];
      picked.im[lane] = source.im[lanes[lane] % Lanes];
    }
    return picked;
#else
    return {__builtin_shuffle(first.re, second.re, lanes), __builtin_shuffle(first.im, second.im, lanes)};
#endif
  }

  /// -1 where an odd number of the lowest four bits are set, and otherwise 1.
  static Real signs_of(Index bits) {
    bits ^= bits >> 2;
    return ((bits ^ (bits >> 1)) & 1) != 0 ? Real{} - 1 : Real{} + 1;
  }

  static bool removes_highest_diagonally(const ActiveStep& step) {
    return step.kind == ActiveStep::Kind::Measure && step.x == 0 && step.pivot + 1 == step.dimension;
  }

  static double sum_of(const Real& values) {
    double sum = 0;
    for (int lane = 0; lane < Lanes; ++lane) sum += values[lane];
    return sum;
  }

  /// An activation, and a measurement that removes its coordinate again, without the larger vector between
  /// them.
  template <class Shot>
  bool measure_weakly(const ActiveStep step, const HalfAngle<double> angle, Shot& shot) const {
    const std::uint32_t size = vectors_for(step.pivot);
    const std::uint32_t z = step.z >> lane_bits;
    const Real even = (1 + signs_of(lanes_ & step.z)) / 2;
    const Real evens[2] = {even, 1 - even};
    Real even_sums{};
    Real odd_sums{};
    for (std::uint32_t i = 0; i < size; ++i) {
      const Real square = at_[i].re * at_[i].re + at_[i].im * at_[i].im;
      even_sums += evens[parity(i & z)] * square;
      odd_sums += evens[parity(i & z) ^ 1] * square;
    }
    const double kept = angle.cosine * angle.cosine;
    const double flipped = angle.sine * angle.sine;
    double zero = kept * sum_of(even_sums) + flipped * sum_of(odd_sums);
    double one = flipped * sum_of(even_sums) + kept * sum_of(odd_sums);
    if (!shot.measure(step, zero, one)) return false;
    Amplitude factors[2];
    for (int odd = 0; odd < 2; ++odd) {
      factors[odd] = {angle.cosine * (zero * evens[odd] + one * evens[odd ^ 1]),
                      -angle.sine * (zero * evens[odd ^ 1] + one * evens[odd])};
    }
    for (std::uint32_t i = 0; i < size; ++i) {
      const Amplitude& factor = factors[parity(i & z)];
      const Amplitude a = at_[i];
      at_[i] = {factor.re * a.re - factor.im * a.im, factor.re * a.im + factor.im * a.re};
    }
    return true;
  }

  void activate(const ActiveStep& step, const HalfAngle<double> angle) const {
    const std::uint32_t size = vectors_for(step.dimension);
    for (std::uint32_t i = 0; i < size; ++i) {
      const Amplitude a = at_[i];
      at_[i] = {angle.cosine * a.re, angle.cosine * a.im};
      at_[size + i] = {angle.sine * a.im, -angle.sine * a.re};
    }
  }

  template <bool Imaginary>
  void rotate(const ActiveStep step, const HalfAngle<double> angle) const {
    const std::uint32_t size = vectors_for(step.dimension);
    const std::uint32_t x = step.x >> lane_bits;
    const std::uint32_t z = step.z >> lane_bits;
    const Index partners = lanes_ ^ (step.x % Lanes);
    const Real sine = angle.sine * signs_of(lanes_ & step.z);
    const Real sines[2] = {sine, -sine};
    const auto turned = [&](const Amplitude& a, const Amplitude& other, const Real& s) -> Amplitude {
      const Amplitude b = pick(other, other, partners);
      if constexpr (Imaginary) return {angle.cosine * a.re - s * b.re, angle.cosine * a.im - s * b.im};
      return {angle.cosine * a.re + s * b.im, angle.cosine * a.im - s * b.re};
    };
    if (x == 0) {
      for (std::uint32_t i = 0; i < size; ++i) at_[i] = turned(at_[i], at_[i], sines[parity(i & z)]);
      return;
    }
    const std::uint32_t pivot = step.pivot - lane_bits;
    const int crossing = parity(x & z);
    for (std::uint32_t rest = 0; rest < size / 2; ++rest) {
      const std::uint32_t i = rest + (rest >> pivot << pivot);
      const int odd = parity(i & z);
      const Amplitude a = at_[i];
      const Amplitude b = at_[i ^ x];
      at_[i] = turned(a, b, sines[odd]);
      at_[i ^ x] = turned(b, a, sines[odd ^ crossing]);
    }
  }

  /// Set `InLanes` if the pivot is one of the coordinates that number the lanes.
  template <bool InLanes, class Shot>
  bool measure(const ActiveStep step, Shot& shot) const {
    const std::uint32_t flip = step.x != 0 ? step.x : 1U << step.pivot;
    const Index own = InLanes ? lanes_ + (lanes_ >> step.pivot << step.pivot) : lanes_;
    const Index partners = own ^ (flip % Lanes);
    const Real sign = signs_of(own & step.z);
    const Real signs[2] = {sign, -sign};
    const std::uint32_t pivot = InLanes ? 0 : step.pivot - lane_bits;
    const std::uint32_t half = vectors_for(step.dimension - 1);
    if (step.dimension <= lane_bits) at_[1] = {Real{}, Real{}};

    // Gives `use` what each outcome would leave of each vector.
    const auto for_outcomes = [&](const auto& use) {
      for (std::uint32_t rest = 0; rest < half; ++rest) {
        const std::uint32_t i = rest + (rest >> pivot << pivot);
        const Real s = signs[parity(i & (step.z >> lane_bits))];
        const std::uint32_t other = InLanes ? i + 1 : i ^ (flip >> lane_bits);
        const Amplitude a = InLanes ? pick(at_[i], at_[other], own) : Amplitude{at_[i].re, at_[i].im};
        Amplitude b = pick(at_[InLanes ? i : other], at_[other], partners);
        if (step.x == 0) {
          const Index even = s > 0;
          use(rest, {even ? a.re : b.re, even ? a.im : b.im}, {even ? b.re : a.re, even ? b.im : a.im});
        } else {
          b = step.imaginary ? Amplitude{s * b.im, -s * b.re} : Amplitude{s * b.re, s * b.im};
          use(rest, {a.re + b.re, a.im + b.im}, {a.re - b.re, a.im - b.im});
        }
      }
    };
    Amplitude zeros{};
    Amplitude ones{};
    for_outcomes([&](std::uint32_t, const Amplitude& u, const Amplitude& v) {
      zeros = {zeros.re + u.re * u.re, zeros.im + u.im * u.im};
      ones = {ones.re + v.re * v.re, ones.im + v.im * v.im};
    });
    double zero = sum_of(zeros.re + zeros.im);
    double one = sum_of(ones.re + ones.im);
    if (!shot.measure(step, zero, one)) return false;
    for_outcomes([&](std::uint32_t rest, const Amplitude& u, const Amplitude& v) {
      at_[rest] = {zero * u.re + one * v.re, zero * u.im + one * v.im};
    });
    return true;
  }

  Amplitude* at_;
  Index lanes_ = {};
};

}  // namespace psifos::kernels
