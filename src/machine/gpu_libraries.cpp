#include "machine/gpu_libraries.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "machine/environment.hpp"
#include "machine/shared_library.hpp"

namespace psifos::machine {
namespace {

/// Looks up routines, and remembers the first that a library lacks.
class RoutineFinder {
 public:
  explicit RoutineFinder(const SharedLibrary& file) : file_(file) {}

  template <class Function>
  void operator()(const char* name, Function*& function) {
    function = file_.function<Function>(name);
    if (function == nullptr && lacking_ == nullptr) lacking_ = name;
  }

  const char* lacking() const { return lacking_; }

 private:
  const SharedLibrary& file_;
  const char* lacking_ = nullptr;
};

void find_blas_routines(RoutineFinder& find, GpuRoutines& routines) {
  find("cublasCreate_v2", routines.create_blas);
  find("cublasSetStream_v2", routines.set_blas_stream);
  find("cublasZgemm_v2", routines.zgemm);
  find("cublasZherk_v2", routines.zherk);
  find("cublasCgemmStridedBatched", routines.cgemm_batched);
  find("cublasZgemmStridedBatched", routines.zgemm_batched);
}

void find_solver_routines(RoutineFinder& find, GpuRoutines& routines) {
  find("cusolverDnXsyevBatched", routines.syev_batched);
  find("cusolverDnXsyevBatched_bufferSize", routines.syev_batched_size);
  find("cusolverDnCreate", routines.create_solver);
  find("cusolverDnCreateParams", routines.create_parameters);
  find("cusolverDnSetStream", routines.set_solver_stream);
  find("cusolverDnZgeqrf_bufferSize", routines.zgeqrf_size);
  find("cusolverDnZgeqrf", routines.zgeqrf);
  find("cusolverDnZungqr_bufferSize", routines.zungqr_size);
  find("cusolverDnZungqr", routines.zungqr);
  find("cusolverDnZgesvd_bufferSize", routines.zgesvd_size);
  find("cusolverDnZgesvd", routines.zgesvd);
}

struct WantedLibrary {
  const char* title;
  const char* variable;
  std::array<const char*, 2> files;  ///< CUDA 12's comes first, since it runs on more drivers than 13's.
  void (*find_routines)(RoutineFinder&, GpuRoutines&);
};

/// Returns the file's path, or sets the problem.
std::string load_gpu_library(const WantedLibrary& wanted, GpuLibraries& loaded) {
  std::vector<std::string> names(wanted.files.begin(), wanted.files.end());
  if (const std::string named = variable(wanted.variable).value_or(""); !named.empty()) names = {named};
  std::string faults;
  for (const std::string& name : names) {
    SharedLibrary file(name, Loading::Lazy);
    faults += faults.empty() ? "" : ", ";
    if (!file) {
      faults += file.missing_library() == name ? "no " + name : file.error();
      continue;
    }
    RoutineFinder find(file);
    wanted.find_routines(find, loaded.routines);
    if (find.lacking() == nullptr) {
      file.keep_loaded();
      return file.path();
    }
    faults += fmt::format("{} is too old to have {}", name, find.lacking());
  }
  loaded.problem = Problem{
      .code = "no-gpu-solver",
      .cause = fmt::format("tensors on a GPU need {}, but none could be loaded ({})", wanted.title, faults),
      .fix = fmt::format("put that of CUDA 12.6.2 or later on LD_LIBRARY_PATH, or name its file in {}",
                         wanted.variable)};
  return {};
}

GpuLibraries load_gpu_libraries() {
  GpuLibraries loaded;
  loaded.blas_path = load_gpu_library(
      {"cuBLAS", "PSIFOS_CUBLAS_LIBRARY", {"libcublas.so.12", "libcublas.so.13"}, find_blas_routines},
      loaded);
  if (loaded.problem) return loaded;
  loaded.solver_path = load_gpu_library({"cuSOLVER",
                                         "PSIFOS_CUSOLVER_LIBRARY",
                                         {"libcusolver.so.11", "libcusolver.so.12"},
                                         find_solver_routines},
                                        loaded);
  return loaded;
}

}  // namespace

const GpuLibraries& gpu_libraries() {
  static const GpuLibraries loaded = load_gpu_libraries();
  return loaded;
}

}  // namespace psifos::machine
