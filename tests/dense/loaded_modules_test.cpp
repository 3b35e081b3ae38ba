#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "support/compare.hpp"
#include "support/random_circuits.hpp"

namespace psifos::test {
namespace {

TEST(Modules, OneProcessRunsOnTheHostThenCudaThenTheHostAgain) {
  const std::vector<Gate> gates = RandomCircuits(1).gates(15, 100);
  const StateVector expected = reference_state(15, gates);
  const auto agrees_on = [&](kernels::Module& space) {
    const auto state =
        dense::make_state(15, {.host = &machine::host_module(2), .space = &space, .threads = 2});
    state->apply(gates);
    return states_agree(amplitudes_of(*state), expected, 1e-12);
  };
  EXPECT_TRUE(agrees_on(machine::host_module(2)));
  PSIFOS_NEED_GPU();
  EXPECT_TRUE(agrees_on(machine::cuda_module()));
  EXPECT_TRUE(agrees_on(machine::host_module(2)));
}

}  // namespace
}  // namespace psifos::test
