#pragma once

#include "../amplitudes/lanes.hpp"
#include "offsets.hpp"

namespace psifos::kernels {

/// Measures or scales a piece of one section. The tables begin with a double for each section: its largest
/// part, or its factor.
template <class ExecSpace, class Real, bool Scales>
struct SectionKernel {
  static constexpr std::size_t most_piece_bits = is_gpu<ExecSpace> ? 5 : 10;

  Packed<Real>* entries;
  int section_bits;
  int piece_size;
  std::int64_t places;  ///< Where the table of a piece's entries starts.
  Spread section_start;
  Spread piece_start;
  std::int64_t* tables = nullptr;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t piece = item >> section_bits;
    const std::int64_t section = item - (piece << section_bits);
    Packed<Real>* const first = entries + section_start(tables, section) + piece_start(tables, piece);
    std::int64_t* const own = tables + section;
    if constexpr (Scales) {
      double wide = 0;
      memcpy(&wide, own, sizeof wide);
      const auto factor = static_cast<Real>(wide);
      for (int entry = 0; entry < piece_size; ++entry) {
        Packed<Real>& value = first[tables[places + entry]];
        value = {factor * value.re, factor * value.im};
      }
    } else {
      Real real = 0;
      Real imaginary = 0;
      for (int entry = 0; entry < piece_size; ++entry) {
        const Packed<Real> value = first[tables[places + entry]];
        real = larger_magnitude(real, value.re);
        imaginary = larger_magnitude(imaginary, value.im);
      }
      raise_largest<ExecSpace>(own, larger_magnitude(real, imaginary));
    }
  }
};

}  // namespace psifos::kernels
