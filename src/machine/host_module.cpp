#include <fmt/core.h>

#include <algorithm>

#include "machine/machine.hpp"
#include "machine/module_files.hpp"
#include "machine/problem_error.hpp"
#include "machine/room.hpp"
#include "machine/start.hpp"

namespace psifos::machine {
namespace {

kernels::Module& load_host_module(int vector_bits) {
  const std::vector<ModuleFile> files = find_modules();
  std::optional<Problem> first_problem;
  for (const ModuleFile& file : modules_for_cpu(files, vector_bits)) {
    try {
      return load_module(file);
    } catch (const ProblemError& error) {
      if (!first_problem) first_problem = error.problem();
    }
  }
  throw ProblemError(first_problem.value_or(
      Problem{.code = "no-host-module",
              .cause = fmt::format("no host module suits this CPU, which has {}-bit vectors: {}", vector_bits,
                                   describe_search(files)),
              .fix = "install psifos-host.so, or add its folder to PSIFOS_MODULE_PATH"}));
}

/// OpenMP ends the process when it cannot create a thread.
void check_threads(int threads, const Host& resources) {
  const int most = std::max(256, 4 * resources.hardware_threads);
  if (threads <= most) return;
  throw InputError(fmt::format("{} threads were asked for, but the most allowed on {} hardware threads is {}",
                               threads, resources.hardware_threads, most));
}

}  // namespace

kernels::Module& host_module(int threads) {
  static kernels::Module* started = nullptr;
  const std::scoped_lock lock(module_mutex());
  if (started != nullptr) return *started;

  const Host resources = host();
  check_threads(threads, resources);
  kernels::Module* linked = linked_modules().host;
  if (linked == nullptr) require_room_for_pool(pool_size(threads));
  kernels::Module& module = linked != nullptr ? *linked : load_host_module(resources.vector_bits);
  start_module(module, {.threads = pool_size(threads)});
  started = &module;
  return module;
}

}  // namespace psifos::machine
