#pragma once

#include <string>
#include <vector>

#include "kernels/module.hpp"

namespace psifos::machine {

/// A file psifos-NAME.so. Its name alone says what it needs, because merely loading a module that was
/// built for a newer CPU may end the process.
struct ModuleFile {
  std::string path;
  std::string name;
  int vector_bits = 0;  ///< What a host module needs of the CPU; 0 for a CUDA module.
  int sm = 0;           ///< 0 for a host module.
};

/// The folder above that of the program or shared library that holds this code.
std::string installation_prefix();

/// The folders of PSIFOS_MODULE_PATH, those that were added, and then lib/psifos in the installation.
std::vector<std::string> module_folders();

std::vector<ModuleFile> find_modules(const std::vector<std::string>& folders = module_folders());

/// "found host, cuda-sm80 in /usr/lib/psifos", for a message about a module that is not there.
std::string describe_search(const std::vector<ModuleFile>& files);

/// Machine code runs on cards of its own major version and an equal or higher minor one.
constexpr bool sm_suits(int module_sm, int card_sm) {
  return module_sm / 10 == card_sm / 10 && module_sm <= card_sm;
}

/// The modules that a CPU or a card can run, the best first.
std::vector<ModuleFile> modules_for_cpu(std::vector<ModuleFile> files, int vector_bits);
std::vector<ModuleFile> modules_for_card(std::vector<ModuleFile> files, int card_sm);

/// Loads a module for good, without starting it. Throws ProblemError.
kernels::Module& load_module(const ModuleFile& file);

}  // namespace psifos::machine
