#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "engines/tensor/network.hpp"
#include "engines/tensor/scaled.hpp"
#include "result/shots.hpp"

/// Shots are drawn together, a few wires at a time, from their exact probabilities given the other wires.
///
/// Either each pass draws more wires from a marginal, or the passes go through the circuit and draw again
/// the wires that some more gates may change (Bravyi, Gosset and Liu, 2022). The second way needs a pure
/// state, but only amplitudes, whose networks are half as deep.
namespace psifos::tensor {

struct Pass {
  std::vector<Wire> wires;
  std::size_t elements = 0;
};

struct Passes {
  std::vector<Pass> list;
  bool by_marginals = false;

  Question question(std::size_t pass, std::size_t num_wires, std::uint64_t shots) const;
};

/// Puts the elements in the order of the passes, which does not change the circuit.
Passes passes_for(Elements& elements, std::span<const Wire> measured);

/// Gives the pass's wires new values in each row, from the contraction of its question for those rows.
void draw_pass(const Passes& passes, std::size_t pass, const Scaled& found, const RandomStream& random,
               std::uint64_t first_shot, ShotTable& rows);

}  // namespace psifos::tensor
