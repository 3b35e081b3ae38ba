#include "run/sampling/squeezed_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace psifos {
namespace {

using kernels::SqueezedLines;

void expand_plainly(std::byte* to, const SqueezedLines& from) {
  std::memset(to, 0, SqueezedLines::bytes);
  const unsigned char* value = from.values;
  for (std::uint64_t mask : from.masks) {
    for (; mask != 0; mask &= mask - 1) to[std::countr_zero(mask)] = std::byte{*value++};
    to += SqueezedLines::line_bytes;
  }
}

#ifdef __x86_64__
/// Its stores pass by the caches, so that memory is not read only to be overwritten.
__attribute__((target("avx512bw,avx512vbmi2,popcnt"))) void expand_by_lines(std::byte* to,
                                                                            const SqueezedLines& from) {
  const unsigned char* value = from.values;
  for (const std::uint64_t& mask : from.masks) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to),
                        _mm512_maskz_expand_epi8(mask, _mm512_loadu_si512(value)));
    // The next lines come from memory, in pieces too short for the CPU to foresee.
    __builtin_prefetch(value + sizeof(from));
    __builtin_prefetch(reinterpret_cast<const char*>(&mask) + sizeof(from));
    value += __builtin_popcountll(mask);
    to += SqueezedLines::line_bytes;
  }
}
#endif

void expand_one(std::span<std::byte> to, const SqueezedLines* from, std::size_t number) {
  const std::size_t lead = SqueezedLines::lead_of(to.data());
  const std::size_t start = number * SqueezedLines::bytes;
  const std::size_t first = std::max(start, lead);
  const std::size_t end = std::min(start + SqueezedLines::bytes, lead + to.size());
  std::byte* const own = to.data() + (first - lead);
  if (end - first < SqueezedLines::bytes) {
    std::array<std::byte, SqueezedLines::bytes> whole{};
    expand_plainly(whole.data(), from[number]);
    std::memcpy(own, whole.data() + (first - start), end - first);
    return;
  }
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vbmi2")) return expand_by_lines(own, from[number]);
#endif
  expand_plainly(own, from[number]);
}

}  // namespace

void expand_lines(std::span<std::byte> to, const SqueezedLines* from, std::size_t first, std::size_t end) {
  for (std::size_t number = first; number < end; ++number) expand_one(to, from, number);
#ifdef __x86_64__
  _mm_sfence();  // Other threads see streamed stores only after this.
#endif
}

}  // namespace psifos
