#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/any_space.hpp"

namespace psifos::kernels::tableau {

PSIFOS_ON_ANY_SPACE unsigned odd_ones(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word) & 1;
#else
  return __builtin_parityll(word);
#endif
}

PSIFOS_ON_ANY_SPACE std::uint32_t highest_one(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(word));
#else
  return 63 - __builtin_clzll(word);
#endif
}

/// One shot's values. Where shots are `Interleaved`, those of the others lie between them.
template <class Value, bool Interleaved>
struct Array {
  Value* data = nullptr;
  std::uint32_t shots = 1;

  PSIFOS_ON_ANY_SPACE Value& operator[](std::size_t index) const {
    return data[Interleaved ? index * shots : index];
  }
};

struct alignas(16) Amplitude {
  double real;
  double imaginary;

  PSIFOS_ON_ANY_SPACE Amplitude operator+(Amplitude other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  PSIFOS_ON_ANY_SPACE Amplitude operator*(double factor) const { return {real * factor, imaginary * factor}; }
  PSIFOS_ON_ANY_SPACE Amplitude operator*(Amplitude other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
  PSIFOS_ON_ANY_SPACE double norm() const { return real * real + imaginary * imaginary; }
};

/// i^power X^x Z^z on the active coordinates.
struct ActivePauli {
  std::uint64_t x = 0;
  std::uint64_t z = 0;
  unsigned power = 0;

  PSIFOS_ON_ANY_SPACE bool is_scalar() const { return (x | z) == 0; }

  /// The coordinate that measuring it removes.
  PSIFOS_ON_ANY_SPACE std::uint32_t pivot() const { return highest_one(x != 0 ? x : z); }

  PSIFOS_ON_ANY_SPACE Amplitude phase() const {
    const double sign = (power & 2) != 0 ? -1 : 1;
    return (power & 1) != 0 ? Amplitude{0, sign} : Amplitude{sign, 0};
  }

  PSIFOS_ON_ANY_SPACE double sign_of(std::uint64_t index) const {
    return static_cast<double>(1 - 2 * static_cast<int>(odd_ones(z & index)));
  }
};

/// The squared norms of a vector's parts with the eigenvalues 1 and -1.
struct Weights {
  double zero = 0;
  double one = 0;
};

/// The amplitudes on the active coordinates. A Pauli that is no scalar splits them into pairs, which are
/// numbered by the coordinates other than its pivot. Each function takes the pairs from `begin` to `end`.
template <bool Interleaved>
struct Vector {
  Array<Amplitude, Interleaved> amplitudes;

  /// Multiplies by `kept` + `factor` P.
  PSIFOS_ON_ANY_SPACE void mix(ActivePauli pauli, double kept, Amplitude factor, std::uint64_t begin,
                               std::uint64_t end) const {
    factor = factor * pauli.phase();
    const std::uint64_t pivot = std::uint64_t{1} << pauli.pivot();
    const bool flips = pauli.x != 0;
    for (std::uint64_t pair = begin; pair < end; ++pair) {
      const std::uint64_t low = lower_of(pair, pivot);
      const std::uint64_t high = low ^ (flips ? pauli.x : pivot);
      const Amplitude a = amplitudes[low];
      const Amplitude b = amplitudes[high];
      const Amplitude from_a = factor * a * pauli.sign_of(low);
      const Amplitude from_b = factor * b * pauli.sign_of(high);
      amplitudes[low] = a * kept + (flips ? from_b : from_a);
      amplitudes[high] = b * kept + (flips ? from_a : from_b);
    }
  }

  /// The Pauli is Hermitian, as in the next.
  PSIFOS_ON_ANY_SPACE Weights weigh(ActivePauli pauli, std::uint64_t begin, std::uint64_t end) const {
    Weights weights;
    for (std::uint64_t pair = begin; pair < end; ++pair) {
      weights.zero += part(pauli, pair, false).norm();
      weights.one += part(pauli, pair, true).norm();
    }
    return weights;
  }

  /// Leaves one outcome's part in the first half, as Frame::retire expects it. Ranges must come in order.
  PSIFOS_ON_ANY_SPACE void project(ActivePauli pauli, bool outcome, double scale, std::uint64_t begin,
                                   std::uint64_t end) const {
    for (std::uint64_t pair = begin; pair < end; ++pair)
      amplitudes[pair] = part(pauli, pair, outcome) * scale;
  }

 private:
  PSIFOS_ON_ANY_SPACE static std::uint64_t lower_of(std::uint64_t pair, std::uint64_t pivot) {
    return pair + (pair & (0 - pivot));
  }

  /// The component of a pair along the eigenvector of an outcome.
  PSIFOS_ON_ANY_SPACE Amplitude part(ActivePauli pauli, std::uint64_t pair, bool outcome) const {
    const std::uint64_t pivot = std::uint64_t{1} << pauli.pivot();
    const std::uint64_t low = lower_of(pair, pivot);
    if (pauli.x == 0) {
      const bool of_low = ((odd_ones(pauli.z & low) ^ (pauli.power >> 1)) & 1) != 0;
      return amplitudes[of_low == outcome ? low : low | pivot];
    }
    constexpr double root_half = 0.70710678118654752440;
    const std::uint64_t high = low ^ pauli.x;
    const Amplitude moved = pauli.phase() * amplitudes[high] * pauli.sign_of(high);
    return (amplitudes[low] + moved * (outcome ? -1.0 : 1.0)) * root_half;
  }
};

}  // namespace psifos::kernels::tableau
