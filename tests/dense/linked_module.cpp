#include "dense/spaces.hpp"
#include "psifos/linked_modules.hpp"

namespace psifos::test {

std::vector<std::string> module_names() {
  kernels::Module* cuda = kernels::linked_cuda_module();
  machine::use_linked_module(cuda != nullptr ? *cuda : kernels::linked_host_module());
  return {cuda != nullptr ? "cuda" : "host"};
}

kernels::Module& started_module(const std::string& name) {
  return name == "cuda" ? machine::cuda_module() : machine::host_module(most_threads);
}

TEST(LinkedKernels, HaveTheWidestVectorsOfThisCpu) {
  const int bits = kernels::linked_cuda_module() != nullptr ? 128 : machine::host().vector_bits;
  EXPECT_STREQ(kernels::linked_host_module().info().name,
               bits == 512 ? "host-avx512" : (bits == 256 ? "host-avx2" : "host"));
}

}  // namespace psifos::test
