#include <stdexcept>

#include "dense/spaces.hpp"
#include "machine/module_files.hpp"

namespace psifos::test {
namespace {

std::vector<machine::ModuleFile> host_modules() {
  return machine::modules_for_cpu(machine::find_modules(), machine::host().vector_bits);
}

}  // namespace

std::vector<std::string> module_names() {
  std::vector<std::string> names;
  for (const machine::ModuleFile& file : host_modules()) names.push_back(file.name);
  names.emplace_back("cuda");
  return names;
}

kernels::Module& started_module(const std::string& name) {
  if (name == "cuda") return machine::cuda_module();
  for (const machine::ModuleFile& file : host_modules()) {
    if (file.name != name) continue;
    kernels::Module& module = machine::load_module(file);
    module.start({.threads = most_threads});
    return module;
  }
  throw std::logic_error("no module " + name);
}

}  // namespace psifos::test
