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

}  // namespace psifos::test
