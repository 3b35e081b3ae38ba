#pragma once

#include <string>
#include <vector>

#include "circuit/circuit.hpp"
#include "run/inputs.hpp"

namespace psifos {

struct Region;

namespace stim {
struct Program;
}

/// One thing that decides what a job asks.
struct Mark {
  std::string name;   ///< "circuit", or a flag such as "--noise".
  std::string value;  ///< A flag's value, or a digest of what was read.

  bool operator==(const Mark&) const = default;
};

/// Tells jobs apart by what they ask, leaving out the seed and how and where they run. It is taken of what
/// was parsed, so included files count, while comments and the names of files do not.
///
/// Shards and checkpoints store these marks, so a change to how one is made disowns the files that exist.
std::vector<Mark> fingerprint(const Circuit& circuit, const Options& options, const Inputs& inputs);

/// A digest of a region's operations and observables.
std::string fingerprint(const Region& region);

std::string fingerprint(const Circuit& circuit);
std::string fingerprint(const stim::Program& program);

/// The marks that `sample` and `detect` share with `run`, given one of those two digests.
std::vector<Mark> fingerprint_of_sampling(std::string circuit, const Options& options,
                                          const std::shared_ptr<const noise::Model>& noise);

}  // namespace psifos
