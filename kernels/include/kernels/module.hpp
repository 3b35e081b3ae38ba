#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <variant>

#include "psifos/precision.hpp"

namespace psifos::kernels {

namespace batches {
struct Code;
struct Room;
}  // namespace batches

class Amplitudes;
class BatchKernel;
class PauliTable;
class ShotKernel;
class Tensors;
struct FaultProgram;
struct FrameProgram;
struct PauliTableShape;
struct TableauProgram;

/// A circuit compiled for one of the ways of drawing shots. Each has a header in shots/.
using ShotProgram = std::variant<const FaultProgram*, const FrameProgram*, const TableauProgram*>;

/// Changes whenever anything in this folder's headers does.
constexpr std::uint32_t interface_version = 6;

/// What a module was built from. Reading it starts nothing.
struct ModuleInfo {
  const char* name;    ///< "host", "host-avx2", "host-avx512", "cuda-sm90", ...
  const char* space;   ///< Kokkos's name for the execution space: "OpenMP", "Serial", "Cuda".
  int kokkos_version;  ///< 40601 for 4.6.01.
  const char* compiler;
  int cuda_arch;              ///< 90 for sm_90; 0 in a host module, like the next two.
  int cuda_compiler_version;  ///< 12090 for 12.9.
  int cuda_header_version;
};

struct StartOptions {
  int threads = 1;             ///< The size of the host's thread pool.
  int device = 0;              ///< CUDA's number for a visible device.
  const void* tool = nullptr;  ///< Another module's Module::tool, to use instead of loading one.
};

/// The kernels, built against one Kokkos for one execution space.
///
/// A module reports failure as DeviceError, DeviceAllocationError or AllocationError. After a failed
/// launch the device is lost: every later call throws the same DeviceError, which names the kernel.
class Module {
 public:
  virtual ~Module() = default;

  virtual const ModuleInfo& info() const = 0;

  /// The version of the CUDA runtime really in use, or 0. It needs no start.
  virtual int cuda_runtime_version() const = 0;

  /// Initialises Kokkos unless somebody has; later calls do nothing. Kokkos aborts on a card that is
  /// older than the module, so the caller checks that first.
  virtual void start(const StartOptions& options) = 0;

  /// Finalises Kokkos if start initialised it. Nothing that the module has made may be left.
  virtual void stop() = 0;

  /// The device memory that is free now; 0 in a host module.
  virtual std::uint64_t free_device_bytes() = 0;

  /// Uninitialised room for 2^bits amplitudes, or for one smallest tile if that is more.
  virtual std::unique_ptr<Amplitudes> allocate(int bits, Precision precision, int threads) = 0;

  /// The 2^bits amplitudes at `memory`, which is this space's, aligned at least as a real number is, and
  /// outlives them. Passes and surveys need Geometry::min_tile_bits.
  virtual std::unique_ptr<Amplitudes> borrow(void* memory, int bits, Precision precision, int threads) = 0;

  /// The program outlives the kernel, which keeps within `memory_limit` if one block of shots does.
  virtual std::unique_ptr<ShotKernel> load(ShotProgram program, int threads, std::uint64_t memory_limit) = 0;

  /// The code outlives the kernel.
  virtual std::unique_ptr<BatchKernel> load_batch(const batches::Code& code, const batches::Room& room,
                                                  int threads) = 0;

  /// An empty sum of Pauli strings.
  virtual std::unique_ptr<PauliTable> make_pauli_table(const PauliTableShape& shape) = 0;

  /// The memory and the kernels of tensors. They last until the module stops.
  virtual Tensors& tensors() = 0;

  /// A started module that runs on a copy of `*instance`, an execution space of this module's type and
  /// Kokkos. Like any module that did not initialise Kokkos, it stops when Kokkos is finalised.
  virtual std::unique_ptr<Module> on_instance(const void* instance) const = 0;

  /// Calls `body` for 0 to count - 1 on at most `threads` host threads, and rethrows the first
  /// exception. Nested calls, and kernels launched from `body`, run on the calling thread.
  /// While a tool is loaded the calls take turns, so that it sees their kernels and regions.
  virtual void parallel_for(std::int64_t count, int threads,
                            const std::function<void(std::int64_t)>& body) = 0;

  /// The same for a body that uses no module. A tool sees it as one kernel, and it stays parallel.
  virtual void run_loop(const char* label, std::int64_t count, int threads,
                        const std::function<void(std::int64_t)>& body) = 0;

  /// For ProfilingRegion. False if no tool was told, and then no pop_region follows. They need no start.
  virtual bool push_region(std::string_view name, std::string_view detail) = 0;
  virtual void pop_region() = 0;

  /// The Kokkos Tools library that this started module reports to, or null. Each module has a Kokkos of its
  /// own, but a tool can be initialised only once.
  virtual const void* tool() const = 0;
};

/// The layout of this struct never changes, so that a module of any version can be identified.
struct Entry {
  std::uint32_t interface_version;
  const char* psifos_version;
  Module* (*module)();
};

constexpr const char* entry_symbol = "psifos_kernels_entry";

}  // namespace psifos::kernels

extern "C" const psifos::kernels::Entry* psifos_kernels_entry();
