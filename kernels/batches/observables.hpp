#pragma once

#include "crew.hpp"

namespace psifos::kernels::batches {

/// Expectations and images of Pauli sums. A crew takes one tile's worth of consecutive amplitudes, and each
/// thread eight at a time, so that a term costs it one parity and eight multiply-adds.
struct Observables {
  static constexpr int at_once = 1 << term_bits;

  const std::uint32_t* first_bands;
  const Band* bands;
  const Term* terms;
  std::uint32_t count;
  int tile_bits;
  const double* weights = nullptr;  ///< See Rows.
  std::uint32_t rows = 0;

  /// `state` has only the `held` bits of an index.
  PSIFOS_FLAT_FUNCTION void add_expectations(const Crew crew, const Value* state, Mask held) const {
    for (std::uint32_t observable = 0; observable < count; ++observable) {
      Lane sum{};
      for (std::uint32_t band = first_bands[observable]; band < first_bands[observable + 1]; ++band) {
        for_firsts(crew,
                   [&](Mask first) PSIFOS_INLINED { sum += share_of(bands[band], first, state, held); });
      }
      crew.add(observable, sum, true);
    }
  }

  /// Of one observable, or of all if the rows have weights for them.
  PSIFOS_FLAT_FUNCTION void write_image(std::uint32_t observable, const Crew crew, const Value* state,
                                        Value* image) const {
    for_firsts(crew, [&](Mask first) PSIFOS_INLINED {
      Value sums[at_once] = {};
      for (std::uint32_t each = observable; each < (weights != nullptr ? count : observable + 1); ++each) {
        const Lane weight = weights != nullptr ? weights_of(crew.block, each) : Lane{} + 1;
        for (std::uint32_t band = first_bands[each]; band < first_bands[each + 1]; ++band)
          add_image(bands[band], weight, first, state, sums);
      }
      unroll<at_once>([&](int k) PSIFOS_INLINED { image[index_of(first, k)] = sums[k]; });
    });
  }

 private:
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_firsts(const Crew& crew, const Body& body) const {
    for (Mask low = crew.rank; low < Mask{1} << (tile_bits - term_bits); low += crew.size())
      body(crew.part << tile_bits | low);
  }

  KOKKOS_FORCEINLINE_FUNCTION Mask index_of(Mask first, int k) const {
    return first | static_cast<Mask>(k) << (tile_bits - term_bits);
  }

  KOKKOS_FORCEINLINE_FUNCTION static double weight_at(const Term& term, Mask index) {
    return term.weight * (1 - 2 * static_cast<int>(is_odd(index & term.sign)));
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane weights_of(std::size_t block, std::uint32_t observable) const {
    Lane all{};
    for (std::size_t lane = 0; lane < lanes && block * lanes + lane < rows; ++lane)
      reinterpret_cast<double*>(&all)[lane] = weights[(block * lanes + lane) * count + observable];
    return all;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_image(const Band band, const Lane& weight, Mask first,
                                             const Value* state, Value* sums) const {
    double factors[at_once] = {};
    for (std::uint32_t i = band.first_term; i < band.end_term; ++i) {
      const Term& term = terms[i];
      double own[at_once] = {weight_at(term, first ^ band.flip)};
      unroll<at_once>([&](int k) PSIFOS_INLINED {
        const int high = k < 4 ? k / 2 : 2;
        if (k > 0) own[k] = own[k - (1 << high)] * term.high_signs[high];
        factors[k] += own[k];
      });
    }
    unroll<at_once>([&](int k) PSIFOS_INLINED {
      const Value x = state[index_of(first, k) ^ band.flip];
      const Value turned = band.imaginary ? Value{-x.im, x.re} : x;
      const Lane factor = factors[k] * weight;
      sums[k] = {sums[k].re + factor * turned.re, sums[k].im + factor * turned.im};
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane share_of(const Band band, Mask first, const Value* state,
                                            Mask held) const {
    Lane p[at_once];
    unroll<at_once>([&](int k) PSIFOS_INLINED {
      const Value own = state[index_of(first & held, k)];
      const Value partner = band.flip == 0 ? own : state[index_of(first & held, k) ^ band.flip];
      p[k] = band.imaginary ? imaginary_overlap(own, partner) : real_overlap(own, partner);
    });
    Lane sum{};
    for (std::uint32_t i = band.first_term; i < band.end_term; ++i) {
      const Term& term = terms[i];
      const double* s = term.high_signs;
      const Lane low = (p[0] + s[0] * p[1]) + s[1] * (p[2] + s[0] * p[3]);
      const Lane high = (p[4] + s[0] * p[5]) + s[1] * (p[6] + s[0] * p[7]);
      sum += weight_at(term, first) * (low + s[2] * high);
    }
    return sum;
  }
};

}  // namespace psifos::kernels::batches
