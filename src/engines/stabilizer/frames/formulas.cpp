#include "engines/stabilizer/frames/formulas.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "circuit/expression_node.hpp"
#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {
namespace {

using ShotMask = std::array<std::uint64_t, kernels::FrameProgram::max_slot_words>;

/// The shots of `among` that agree with `example` on all of `bits`. Their values are written to `memory`.
template <std::size_t Words>
ShotMask alike_in(ShotMask among, std::size_t example, std::span<const Bit> bits,
                  const std::uint64_t* variables, std::span<std::uint64_t> memory) {
  for (const Bit bit : bits) {
    const std::uint64_t* const values = variables + bit * Words;
    const std::uint64_t value = values[example / 64] >> (example % 64) & 1;
    set_bit(memory, bit, value != 0);
    for (std::size_t word = 0; word < Words; ++word) among[word] &= values[word] ^ (value - 1);
  }
  return among;
}

}  // namespace

void Formulas::evaluate(record::Variable request, std::span<std::uint64_t> variables,
                        std::span<const std::uint64_t> shots) const {
  const Formula& formula = list[request - first_request];
  const std::size_t words = shots.size();
  const std::size_t bits = std::max<std::size_t>(formula.bits, 1);
  std::uint64_t* const values = &variables[first_value * words];
  std::fill_n(values, bits * words, 0);

  thread_local std::vector<std::uint64_t> memory;
  memory.resize(std::max(memory.size(), words_for(first_value)));
  const auto alike_as = words == 8 ? alike_in<8> : words == 4 ? alike_in<4> : alike_in<1>;
  ShotMask left = {};
  std::copy(shots.begin(), shots.end(), left.begin());
  for (std::size_t first = 0; first < words; ++first) {
    while (left[first] != 0) {
      const std::size_t example = 64 * first + static_cast<std::size_t>(std::countr_zero(left[first]));
      const ShotMask alike = alike_as(left, example, formula.reads, variables.data(), memory);
      const Value value = psifos::evaluate(formula.expression, {parameters, memory});
      for (std::size_t bit = 0; bit < bits; ++bit) {
        if (!(formula.bits == 0 ? value.truth() : value.bit(bit))) continue;
        for (std::size_t word = first; word < words; ++word) values[bit * words + word] |= alike[word];
      }
      for (std::size_t word = first; word < words; ++word) left[word] ^= alike[word];
    }
  }
}

}  // namespace psifos::stabilizer
