#include "linalg/lapack_library.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "machine/environment.hpp"
#include "machine/room.hpp"
#include "machine/shared_library.hpp"
#include "psifos/errors.hpp"

namespace psifos::linalg::lapack {
namespace {

using machine::SharedLibrary;

static_assert(std::endian::native == std::endian::little, "see Integer");

struct Library {
  std::string path;  ///< Empty if there is none.
  std::string why_none;
  Routines routines;
  // These are null unless the library has them.
  int (*get_openmp_threads)() = nullptr;
  void (*set_openmp_threads)(int) = nullptr;
  int (*exchange_mkl_threads)(int) = nullptr;
  void* (*take_openblas_buffer)(int) = nullptr;
  void (*return_openblas_buffer)(void*) = nullptr;
};

/// Confines the calling thread to one CPU while it lives. As it loads, OpenBLAS starts a thread for each
/// further CPU that it may use; its environment variable would do too, but is not ours to set in an
/// application with threads.
class OneCpu {
 public:
  OneCpu() {
    const int cpu = sched_getcpu();
    if (cpu < 0 || sched_getaffinity(0, sizeof(before_), before_.data()) != 0) return;
    Mask one{};
    CPU_SET_S(cpu, sizeof(one), one.data());
    confined_ = sched_setaffinity(0, sizeof(one), one.data()) == 0;
  }
  OneCpu(const OneCpu&) = delete;
  OneCpu& operator=(const OneCpu&) = delete;
  ~OneCpu() {
    if (confined_) sched_setaffinity(0, sizeof(before_), before_.data());
  }

 private:
  using Mask = std::array<cpu_set_t, 16>;  // One set ends at 1,024 CPUs.
  Mask before_{};
  bool confined_ = false;
};

template <typename Function>
bool find(const SharedLibrary& file, const char* name, Function*& function) {
  function = file.function<Function>(name);
  return function != nullptr;
}

bool find_openmp(const SharedLibrary& file, Library& library) {
  return find(file, "omp_get_max_threads", library.get_openmp_threads) &&
         find(file, "omp_set_num_threads", library.set_openmp_threads);
}

std::optional<Library> library_in(SharedLibrary& file) {
  Library library;
  Routines& found = library.routines;
  if (!find(file, "zgemm_", found.zgemm) || !find(file, "zgeqp3_", found.zgeqp3) ||
      !find(file, "zungqr_", found.zungqr) || !find(file, "zgesdd_", found.zgesdd) ||
      !find(file, "zgesvd_", found.zgesvd) || !find(file, "zherk_", found.zherk) ||
      !find(file, "zhetrd_", found.zhetrd) || !find(file, "dstedc_", found.dstedc) ||
      !find(file, "zunmtr_", found.zunmtr) || !find(file, "zgeqrf_", found.zgeqrf) ||
      !find(file, "cgemm_", found.cgemm)) {
    return {};
  }
  file.keep_loaded();
  library.path = file.path();
  if (!find_openmp(file, library)) {
    // FlexiBLAS loads its backend, and so that one's OpenMP, by itself.
    SharedLibrary openmp("libgomp.so.1", machine::Loading::IfLoaded);
    if (find_openmp(openmp, library)) openmp.keep_loaded();
  }
  find(file, "MKL_Set_Num_Threads_Local", library.exchange_mkl_threads);
  if (find(file, "blas_memory_free", library.return_openblas_buffer))
    find(file, "blas_memory_alloc", library.take_openblas_buffer);
  return library;
}

/// The reference LAPACK's name comes last, as that one is far slower than the others.
std::vector<std::string> candidates() {
  const std::string named = machine::variable("PSIFOS_LAPACK_LIBRARY").value_or("");
  if (!named.empty()) return {named};
  return {
#ifdef PSIFOS_LAPACK_LIBRARY
      PSIFOS_LAPACK_LIBRARY,
#endif
      "libopenblas.so.0",    "libflexiblas.so.3", "libmkl_rt.so",   "libmkl_rt.so.3", "libmkl_rt.so.2",
      "libsci_gnu.so",       "libsci_gnu.so.6",   "libsci_cray.so", "liblapack.so.3"};
}

Library load() {
  const OneCpu one_cpu;
  std::string faults;
  for (const std::string& name : candidates()) {
    SharedLibrary file(name, machine::Loading::Lazy);
    if (std::optional<Library> library = library_in(file)) return *library;
    faults += faults.empty() ? "" : ", ";
    if (file) {
      faults += name + " lacks some of their routines";
    } else {
      faults += file.missing_library() == name ? "no " + name : file.error();
    }
  }
  Library none;
  none.why_none = fmt::format("large tensors need BLAS and LAPACK, but none could be loaded ({})", faults);
  return none;
}

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

/// OpenBLAS maps a buffer for each thread that is in it at once, and tries for ever if that fails. So the
/// room is tried beforehand, and the first buffer is taken at once; the library keeps it.
void claim_openblas_buffer(const Library& loaded) {
  constexpr std::size_t buffer_mebibytes = 128;
  thread_local bool claimed = false;
  if (claimed || loaded.take_openblas_buffer == nullptr) return;
  if (!machine::can_map((buffer_mebibytes + 1) << 20)) {
    throw AllocationError(fmt::format(
        "OpenBLAS needs {} MiB of address space for each thread, more than ulimit -v or -d leaves",
        buffer_mebibytes));
  }
  loaded.return_openblas_buffer(loaded.take_openblas_buffer(0));
  claimed = true;
}

}  // namespace

// A library built on OpenMP asks at each call how many threads it may use. Both settings are the thread's
// own.
Session::Session() : routines_(&library().routines) {
  const Library& loaded = library();
  if (const std::optional<machine::Problem> problem = why_missing()) throw LimitError(problem->message());
  claim_openblas_buffer(loaded);
  if (loaded.set_openmp_threads != nullptr) {
    openmp_threads_ = loaded.get_openmp_threads();
    loaded.set_openmp_threads(1);
  }
  if (loaded.exchange_mkl_threads != nullptr) mkl_threads_ = loaded.exchange_mkl_threads(1);
}

Session::~Session() {
  const Library& loaded = library();
  if (loaded.exchange_mkl_threads != nullptr) loaded.exchange_mkl_threads(mkl_threads_);
  if (loaded.set_openmp_threads != nullptr) loaded.set_openmp_threads(openmp_threads_);
}

std::optional<machine::Problem> why_missing() {
  if (!library().path.empty()) return {};
  return machine::Problem{.code = "no-lapack",
                          .cause = library().why_none,
                          .fix = "install OpenBLAS, or name a library in PSIFOS_LAPACK_LIBRARY"};
}

std::string library_path() {
  return library().path;
}

}  // namespace psifos::linalg::lapack
