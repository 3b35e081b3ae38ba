#pragma once

#include <cstdint>

#include "execute/estimate.hpp"
#include "execute/rates.hpp"

namespace psifos::pauli {

/// The work of a propagation, in the parts that threads and a GPU speed up differently.
struct Effort {
  double host = 0;   ///< Operations of the calling thread.
  double calls = 0;  ///< The steps, or runs of relabelling steps, that the table is given.
  double table = 0;  ///< Operations on terms.

  double operations() const;

  Effort& operator+=(const Effort& other) {
    return *this = {host + other.host, calls + other.calls, table + other.table};
  }
  Effort operator*(double times) const { return {host * times, calls * times, table * times}; }
};

/// Of a table of `size` terms and so many bytes, which `steps` steps search and `touched` times change a term
/// of.
Effort effort_of_steps(double steps, double size, double bytes, double touched, bool only_relabels);

/// For a step of which nothing is known.
Effort effort_of_usual_step(double size, double bytes);

/// With no reason. The table takes `bytes` at the most, and the host holds `held` of them now.
Estimate price(const Effort& effort, double bytes, double held, const Pricing& pricing);

}  // namespace psifos::pauli
