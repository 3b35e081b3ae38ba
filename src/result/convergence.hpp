#pragma once

#include <string>
#include <vector>

#include "result/result.hpp"

/// Runs of one job with different caps.
namespace psifos {

/// By the bond, then the terms, then the cutoff. No cap is the finest.
bool is_coarser(const Caps& one, const Caps& other);

/// "--max-bond 16 --cutoff 1e-05".
std::string flags_of(const Caps& caps);

/// The result of the finest of the runs, which lists them all. There must be at least one.
Result with_convergence(std::vector<Result> runs, std::vector<Caps> unfinished);

}  // namespace psifos
