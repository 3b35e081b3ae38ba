#include "machine/module_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>

#include "machine/environment.hpp"
#include "machine/problem_error.hpp"
#include "machine/shared_library.hpp"
#include "machine/start.hpp"
#include "machine/system_files.hpp"

namespace psifos::machine {
namespace {

std::optional<ModuleFile> identify(const std::string& folder, const std::string& file_name) {
  constexpr std::string_view prefix = "psifos-";
  constexpr std::string_view suffix = ".so";
  constexpr std::string_view cuda = "cuda-sm";
  if (!file_name.starts_with(prefix) || !file_name.ends_with(suffix)) return {};
  ModuleFile file;
  file.path = folder + "/" + file_name;
  file.name = file_name.substr(prefix.size(), file_name.size() - prefix.size() - suffix.size());
  if (file.name == "host") {
    file.vector_bits = 128;
  } else if (file.name == "host-avx2") {
    file.vector_bits = 256;
  } else if (file.name == "host-avx512") {
    file.vector_bits = 512;
  } else if (file.name.starts_with(cuda)) {
    file.sm = static_cast<int>(leading_number(file.name.substr(cuda.size())).value_or(0));
    if (file.sm <= 0 || file.name != fmt::format("{}{}", cuda, file.sm)) return {};
  } else {
    return {};
  }
  return file;
}

Problem damaged(const ModuleFile& file, std::string_view fault) {
  return {.code = "bad-module",
          .cause = fmt::format("the module {} {}", file.path, fault),
          .fix = "install it again, or remove it"};
}

Problem load_failure(const ModuleFile& file, const SharedLibrary& library) {
  if (const auto missing = library.missing_library()) return missing_library_problem(file.path, *missing);
  if (library.error().find("undefined symbol: cu") != std::string::npos) {
    return {.code = "old-driver",
            .cause = fmt::format("the NVIDIA driver is too old for a module ({})", library.error()),
            .fix = "update the driver, or build the module with an older CUDA toolkit"};
  }
  if (library.error().find("undefined symbol") != std::string::npos ||
      library.error().find("not found (required by") != std::string::npos) {
    return {.code = "wrong-library",
            .cause = fmt::format("the module {} found other libraries than it was built with ({})", file.path,
                                 library.error()),
            .fix = "load the compiler and Kokkos that it was built with, and check LD_LIBRARY_PATH"};
  }
  return damaged(file, fmt::format("cannot be loaded ({})", library.error()));
}

struct AddedFolders {
  std::mutex mutex;
  std::vector<std::string> names;
};

AddedFolders& added_folders() {
  static AddedFolders folders;
  return folders;
}

/// The loader's own name for a library may be relative to a working folder that has changed since.
std::string file_mapped_at(std::uintptr_t address) {
  for (const std::string& line : split(read_text("/proc/self/maps"), '\n')) {
    char* dash = nullptr;
    const std::uintptr_t first = std::strtoull(line.c_str(), &dash, 16);
    const std::size_t path = line.find('/');
    if (path != std::string::npos && first <= address && address < std::strtoull(dash + 1, nullptr, 16))
      return line.substr(path);
  }
  return real_path("/proc/self/exe");
}

}  // namespace

void add_module_folder(const std::string& folder) {
  const std::scoped_lock lock(added_folders().mutex);
  added_folders().names.push_back(real_path(folder));
}

std::string installation_prefix() {
  const std::string file = file_mapped_at(reinterpret_cast<std::uintptr_t>(&file_mapped_at));
  return real_path(file.substr(0, file.rfind('/')) + "/..");
}

std::vector<std::string> module_folders() {
  std::vector<std::string> named = split(variable("PSIFOS_MODULE_PATH").value_or(""), ':');
  const std::scoped_lock lock(added_folders().mutex);
  named.insert(named.end(), added_folders().names.begin(), added_folders().names.end());
  named.push_back(installation_prefix() + "/lib/psifos");
  std::vector<std::string> folders;
  for (const std::string& name : named) {
    const std::string folder = real_path(name);
    if (std::find(folders.begin(), folders.end(), folder) == folders.end()) folders.push_back(folder);
  }
  return folders;
}

std::vector<ModuleFile> find_modules(const std::vector<std::string>& folders) {
  std::vector<ModuleFile> files;
  for (const std::string& folder : folders) {
    for (const std::string& name : list_folder(folder)) {
      if (auto file = identify(folder, name)) files.push_back(std::move(*file));
    }
  }
  return files;
}

std::string describe_search(const std::vector<ModuleFile>& files) {
  std::string names;
  for (const ModuleFile& file : files) names += (names.empty() ? "" : ", ") + file.name;
  std::string folders;
  for (const std::string& folder : module_folders()) folders += (folders.empty() ? "" : ":") + folder;
  return fmt::format("found {} in {}", names.empty() ? "no module" : names, folders);
}

std::vector<ModuleFile> modules_for_cpu(std::vector<ModuleFile> files, int vector_bits) {
  std::erase_if(files,
                [&](const ModuleFile& file) { return file.sm != 0 || file.vector_bits > vector_bits; });
  std::ranges::stable_sort(files, std::ranges::greater(), &ModuleFile::vector_bits);
  return files;
}

std::vector<ModuleFile> modules_for_card(std::vector<ModuleFile> files, int card_sm) {
  std::erase_if(files, [&](const ModuleFile& file) { return file.sm == 0 || !sm_suits(file.sm, card_sm); });
  std::ranges::stable_sort(files, std::ranges::greater(), &ModuleFile::sm);
  return files;
}

kernels::Module& load_module(const ModuleFile& file) {
  if (is_cut_short(file.path)) throw ProblemError(damaged(file, "is cut short"));
  const KokkosEnvironment environment;
  SharedLibrary library(file.path);
  if (!library) throw ProblemError(load_failure(file, library));

  const auto get_entry = library.function<decltype(psifos_kernels_entry)>(kernels::entry_symbol);
  if (get_entry == nullptr) throw ProblemError(damaged(file, "has no Psifos entry point"));
  const kernels::Entry& entry = *get_entry();
  if (entry.interface_version != kernels::interface_version ||
      std::string_view(entry.psifos_version) != PSIFOS_VERSION) {
    throw ProblemError(
        {.code = "module-version",
         .cause = fmt::format("the module {} is of Psifos {} (interface {}), but this is {} (interface {})",
                              file.path, entry.psifos_version, entry.interface_version, PSIFOS_VERSION,
                              kernels::interface_version),
         .fix = "build it again from this version, or take it out of PSIFOS_MODULE_PATH"});
  }
  kernels::Module& module = *entry.module();
  const kernels::ModuleInfo& info = module.info();
  if (file.name != info.name || file.sm != info.cuda_arch) {
    throw ProblemError(damaged(file, fmt::format("was built as '{}'", info.name)));
  }
  library.keep_loaded();
  return module;
}

}  // namespace psifos::machine
