#pragma once

#include <cstring>
#include <utility>

#include "../portability.hpp"

namespace psifos::kernels {

/// Calls `body` with 0 to Count - 1, each of which is a constant once `body` is inlined.
template <int Count, int Index = 0, class Body>
KOKKOS_FORCEINLINE_FUNCTION void unroll(const Body& body) {
  if constexpr (Index < Count) {
    body(Index);
    unroll<Count, Index + 1>(body);
  }
}

/// Complex numbers with the real and imaginary parts apart. `Lane` is a scalar or a SIMD vector.
template <class Lane>
struct alignas(2 * sizeof(Lane)) Packed {
  Lane re;
  Lane im;
};

template <class Factor, class Lane>
KOKKOS_FORCEINLINE_FUNCTION Packed<Lane> times(const Packed<Factor>& f, const Packed<Lane>& x) {
  return {f.re * x.re - f.im * x.im, f.re * x.im + f.im * x.re};
}

/// sum + f x, associated so that it is four fused multiply-adds.
template <class Factor, class Lane>
KOKKOS_FORCEINLINE_FUNCTION Packed<Lane> plus_times(const Packed<Lane>& sum, const Packed<Factor>& f,
                                                    const Packed<Lane>& x) {
  return {(sum.re + f.re * x.re) - f.im * x.im, (sum.im + f.re * x.im) + f.im * x.re};
}

/// sum + i t x.
template <class Real, class Lane>
KOKKOS_FORCEINLINE_FUNCTION Packed<Lane> plus_i_times(const Packed<Lane>& sum, Real t,
                                                      const Packed<Lane>& x) {
  return {sum.re - t * x.im, sum.im + t * x.re};
}

/// One amplitude to a lane, in a vector of `Bytes`, or in a scalar if that is 0.
template <class Real, std::size_t Bytes>
struct Lanes;

#ifndef __CUDACC__

/// GCC honours the attribute only on a typedef, and only outside the class that uses it.
template <class Real, std::size_t Bytes>
struct Vector {
  typedef Real type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
};

template <class Real, std::size_t Bytes>
struct Lanes {
  using Lane = typename Vector<Real, Bytes>::type;
  static constexpr int width = Bytes / sizeof(Real);
  static constexpr int bits = __builtin_ctz(width);

  KOKKOS_FORCEINLINE_FUNCTION static Packed<Lane> load(const Real* interleaved) {
    Lane low;
    Lane high;
    std::memcpy(&low, interleaved, Bytes);
    std::memcpy(&high, interleaved + width, Bytes);
    return {pick(low, high, [](int i) { return 2 * i; }), pick(low, high, [](int i) { return 2 * i + 1; })};
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store(Real* interleaved, const Packed<Lane>& x) {
    const Lane low = pick(x.re, x.im, [](int i) { return i / 2 + i % 2 * width; });
    const Lane high = pick(x.re, x.im, [](int i) { return (width + i) / 2 + i % 2 * width; });
    std::memcpy(interleaved, &low, Bytes);
    std::memcpy(interleaved + width, &high, Bytes);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void swap_where(const Lane& flags, Lane& a, Lane& b) {
    const Lane old_a = a;
    a = flags != 0 ? b : a;
    b = flags != 0 ? old_a : b;
  }

  /// Transposes the choice between a and b with one bit of the lane number.
  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION static void exchange(Lane& a, Lane& b) {
    const Lane old_a = a;
    a = pick(old_a, b, [](int i) { return (i >> Bit & 1) != 0 ? width + i - (1 << Bit) : i; });
    b = pick(old_a, b, [](int i) { return (i >> Bit & 1) != 0 ? width + i : i + (1 << Bit); });
  }

  /// XORs each lane's number with the lowest bits of `flips`.
  template <int Bit = 0>
  KOKKOS_FORCEINLINE_FUNCTION static void flip_lanes(std::uint32_t flips, Packed<Lane>& x) {
    if constexpr (Bit < bits) {
      const auto source = [](int i) { return i ^ 1 << Bit; };
      if ((flips >> Bit & 1) != 0) x = {pick(x.re, x.re, source), pick(x.im, x.im, source)};
      flip_lanes<Bit + 1>(flips, x);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real get(const Lane& x, int lane) { return x[lane]; }
  KOKKOS_FORCEINLINE_FUNCTION static Lane all(Real value) { return value - Lane{}; }

 private:
  /// Lane i of the result is lane source(i) of `first` and `second` laid end to end.
  template <class Source>
  KOKKOS_FORCEINLINE_FUNCTION static Lane pick(const Lane& first, const Lane& second, Source source) {
    return pick(first, second, source, std::make_integer_sequence<int, width>{});
  }

  template <class Source, int... Index>
  KOKKOS_FORCEINLINE_FUNCTION static Lane pick(const Lane& first, const Lane& second, Source /*source*/,
                                               std::integer_sequence<int, Index...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(first, second, Source{}(Index)...);
#else
    return __builtin_shuffle(first, second, decltype(first < second){Source{}(Index)...});
#endif
  }
};

#endif

template <class Real>
struct Lanes<Real, 0> {
  using Lane = Real;
  static constexpr int width = 1;
  static constexpr int bits = 0;

  KOKKOS_FORCEINLINE_FUNCTION static Packed<Lane> load(const Real* interleaved) {
    return *reinterpret_cast<const Packed<Lane>*>(interleaved);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store(Real* interleaved, const Packed<Lane>& x) {
    *reinterpret_cast<Packed<Lane>*>(interleaved) = x;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void flip_lanes(std::uint32_t /*flips*/, Packed<Lane>& /*x*/) {}
  KOKKOS_FORCEINLINE_FUNCTION static Real get(const Lane& x, int /*lane*/) { return x; }
  KOKKOS_FORCEINLINE_FUNCTION static Lane all(Real value) { return value; }

  KOKKOS_FORCEINLINE_FUNCTION static void swap_where(const Lane& flags, Lane& a, Lane& b) {
    const Lane old_a = a;
    a = flags != 0 ? b : a;
    b = flags != 0 ? old_a : b;
  }
};

/// Two floats in the registers that one double takes. A GPU thread that holds such lanes decodes half as many
/// instructions for each amplitude, and moves 16 bytes at a time.
struct Duo {
  float low;
  float high;

  KOKKOS_FORCEINLINE_FUNCTION friend Duo operator+(Duo a, Duo b) { return {a.low + b.low, a.high + b.high}; }
  KOKKOS_FORCEINLINE_FUNCTION friend Duo operator-(Duo a, Duo b) { return {a.low - b.low, a.high - b.high}; }
  KOKKOS_FORCEINLINE_FUNCTION friend Duo operator*(Duo a, Duo b) { return {a.low * b.low, a.high * b.high}; }
  KOKKOS_FORCEINLINE_FUNCTION friend Duo operator*(float a, Duo b) { return Duo{a, a} * b; }
};

KOKKOS_FORCEINLINE_FUNCTION Duo opaque(Duo x) {
  return {opaque(x.low), opaque(x.high)};
}

template <>
struct Lanes<float, sizeof(Duo)> {
  using Lane = Duo;
  static constexpr int width = 2;
  static constexpr int bits = 1;

  KOKKOS_FORCEINLINE_FUNCTION static Packed<Duo> load(const float* interleaved) {
    return transposed(*reinterpret_cast<const Packed<Duo>*>(interleaved));
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store(float* interleaved, const Packed<Duo>& x) {
    *reinterpret_cast<Packed<Duo>*>(interleaved) = transposed(x);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Duo all(float value) { return {value, value}; }

  KOKKOS_FORCEINLINE_FUNCTION static void swap_where(const Duo& flags, Duo& a, Duo& b) {
    const Duo old_a = a;
    a = {flags.low != 0 ? b.low : a.low, flags.high != 0 ? b.high : a.high};
    b = {flags.low != 0 ? old_a.low : b.low, flags.high != 0 ? old_a.high : b.high};
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION static void exchange(Duo& a, Duo& b) {
    const float moved = a.high;
    a.high = b.low;
    b.low = moved;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void flip_lanes(std::uint32_t flips, Packed<Duo>& x) {
    if ((flips & 1) != 0) x = {{x.re.high, x.re.low}, {x.im.high, x.im.low}};
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static Packed<Duo> transposed(Packed<Duo> x) {
    exchange<0>(x.re, x.im);
    return x;
  }
};

/// For amplitudes that are aligned only as a Real is, which a CPU's vectors never mind.
template <class Real, std::size_t Bytes>
struct UnalignedLanes : Lanes<Real, Bytes> {
  using Aligned = Lanes<Real, Bytes>;
  using Value = Packed<typename Aligned::Lane>;
  static constexpr int reals = 2 * Aligned::width;

  KOKKOS_FORCEINLINE_FUNCTION static Value load(const Real* interleaved) {
    alignas(Value) Real copy[reals];
    unroll<reals>([&](int i) PSIFOS_INLINED { copy[i] = interleaved[i]; });
    return Aligned::load(copy);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store(Real* interleaved, const Value& x) {
    alignas(Value) Real copy[reals];
    Aligned::store(copy, x);
    unroll<reals>([&](int i) PSIFOS_INLINED { interleaved[i] = copy[i]; });
  }
};

template <class Real, std::size_t Bytes, bool Aligned>
using LanesFor = std::conditional_t<Aligned || Bytes >= 16, Lanes<Real, Bytes>, UnalignedLanes<Real, Bytes>>;

}  // namespace psifos::kernels
