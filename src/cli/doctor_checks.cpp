#include "cli/doctor_checks.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "cli/doctor_circuits.hpp"
#include "linalg/lapack.hpp"
#include "linalg/lapack_library.hpp"
#include "machine/driver.hpp"
#include "machine/environment.hpp"
#include "machine/gpu_libraries.hpp"
#include "machine/node_json.hpp"
#include "machine/problem_error.hpp"
#include "machine/system_files.hpp"

namespace psifos::cli {
namespace {

void run_check(Json& entry, const kernels::Module& module, Options options) {
  entry["module"] = module.info().name;
  entry["space"] = module.info().space;
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    options.precision = precision;
    const std::optional<std::string> fault = fault_in_known_circuits(options);
    if (!fault) continue;
    throw machine::ProblemError(
        {.code = "wrong-result",
         .cause = fmt::format("{} gave a wrong result in {} precision: {}", module.info().name,
                              precision == Precision::Double ? "double" : "single", *fault),
         .fix = "trust no result from it; build it again in an empty folder, and try another node"});
  }
}

std::string loaded_cudart() {
  for (const std::string& line : machine::split(machine::read_text("/proc/self/maps"), '\n')) {
    if (line.find("/libcudart") != std::string::npos) return line.substr(line.find('/'));
  }
  return "static, inside the module";
}

}  // namespace

void inspect_module(Json& entry, const machine::ModuleFile& file) {
  const kernels::Module& module = machine::load_module(file);
  const kernels::ModuleInfo& info = module.info();
  entry["space"] = info.space;
  entry["kokkos"] = fmt::format("{}.{}.{:02}", info.kokkos_version / 10000, info.kokkos_version / 100 % 100,
                                info.kokkos_version % 100);
  entry["compiler"] = info.compiler;
  if (file.sm == 0) return;
  entry["cuda_compiler"] = machine::format_cuda_version(info.cuda_compiler_version);
  entry["cuda_headers"] = machine::format_cuda_version(info.cuda_header_version);
  if (const int runtime = module.cuda_runtime_version(); runtime != 0) {
    entry["cuda_runtime"] = machine::format_cuda_version(runtime);
  }
  entry["libcudart"] = loaded_cudart();
}

void inspect_driver(Json& entry) {
  const machine::Driver driver;
  entry["library"] = driver.path();
  entry["cuda_version"] = machine::format_cuda_version(driver.version());
  entry["cards"] = driver.cards();
}

void inspect_lapack(Json& entry) {
  if (const auto problem = linalg::lapack::why_missing()) throw machine::ProblemError(*problem);
  entry["library"] = linalg::lapack::library_path();
  // MKL and FlexiBLAS load more at their first call, and end the process if they cannot.
  std::array<Complex, 4> room{1};
  linalg::lapack::solver().factor_lq({room.data(), 1, 1, 1}, machine::LqFactor::Basis);
}

void inspect_gpu_solver(Json& entry) {
  const machine::GpuLibraries& libraries = machine::gpu_libraries();
  if (libraries.problem) throw machine::ProblemError(*libraries.problem);
  entry["cublas"] = libraries.blas_path;
  entry["cusolver"] = libraries.solver_path;
}

void check_host(Json& entry) {
  Options options;
  options.backend = Backend::Cpu;
  run_check(entry, machine::host_module(), options);
}

void check_card(Json& entry, int device) {
  const machine::Gpu gpu = machine::probe_gpu(device);
  if (!gpu.card) throw machine::ProblemError(gpu.problem);
  entry["card"] = *gpu.card;
  Options options;
  options.backend = Backend::Cuda;
  options.device = device;
  run_check(entry, machine::cuda_module(device), options);
}

}  // namespace psifos::cli
