#include "kernels/module.hpp"

#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "amplitudes/space_amplitudes.hpp"
#include "batches/load.hpp"
#include "call_queue.hpp"
#include "launcher.hpp"
#include "paulis/table.hpp"
#include "shots/load.hpp"
#include "tensors/load.hpp"
#include "tools.hpp"

namespace psifos::kernels {
namespace {

class KokkosModule final : public Module {
 public:
  KokkosModule() = default;
  KokkosModule(const KokkosModule&) = delete;
  KokkosModule& operator=(const KokkosModule&) = delete;

  ~KokkosModule() override {
    const std::scoped_lock lock(guests().mutex);
    std::erase(guests().modules, this);
    release_launcher();
  }

  const ModuleInfo& info() const override {
#ifdef PSIFOS_CUDA_SM
    static const ModuleInfo facts{PSIFOS_MODULE_NAME, Space::name(),
                                  KOKKOS_VERSION,     PSIFOS_COMPILER,
                                  PSIFOS_CUDA_SM,     __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10,
                                  CUDART_VERSION};
#else
    static const ModuleInfo facts{
        PSIFOS_MODULE_NAME, Space::name(), KOKKOS_VERSION, PSIFOS_COMPILER, 0, 0, 0};
#endif
    return facts;
  }

  int cuda_runtime_version() const override {
    int version = 0;
#ifdef PSIFOS_CUDA_SM
    if (cudaRuntimeGetVersion(&version) != cudaSuccess) return 0;
#endif
    return version;
  }

  void start(const StartOptions& options) override {
    const std::scoped_lock lock(mutex_);
    if (launcher_) return;
    if (Kokkos::is_initialized()) return start_as_guest(Space());
    borrows_tool_ = options.tool != nullptr;
    if (borrows_tool_) borrow_tool(options.tool);
    initialize(options);
    owns_kokkos_ = true;
    launcher_.emplace(Space());
  }

  void stop() override {
    const std::scoped_lock lock(mutex_);
    if (!launcher_) return;
    // The tool's owner may have finalised it already.
    if (borrows_tool_) Kokkos::Tools::Experimental::pause_tools();
    if (is_gpu<Space>) launcher_->watch().wait(launcher_->space());
    if (launcher_->watch().lost()) return;
    release_launcher();
    if (owns_kokkos_) Kokkos::finalize();
    owns_kokkos_ = false;
  }

  std::uint64_t free_device_bytes() override {
    std::size_t free = 0;
#ifdef PSIFOS_CUDA_SM
    launcher().finish();
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the GPU's free memory");
#endif
    return free;
  }

  std::unique_ptr<Amplitudes> allocate(int bits, Precision precision, int threads) override {
    return borrow(nullptr, bits, precision, threads);
  }

  std::unique_ptr<Amplitudes> borrow(void* memory, int bits, Precision precision, int threads) override {
    if (precision == Precision::Single)
      return std::make_unique<SpaceAmplitudes<Space, float>>(launcher(), bits, threads, memory);
    return std::make_unique<SpaceAmplitudes<Space, double>>(launcher(), bits, threads, memory);
  }

  std::unique_ptr<ShotKernel> load(ShotProgram program, int threads, std::uint64_t memory_limit) override {
    const ShotResources resources{launcher(), threads, memory_limit};
    return std::visit([&](const auto* each) { return load_shots(*each, resources); }, program);
  }

  std::unique_ptr<BatchKernel> load_batch(const batches::Code& code, const batches::Room& room,
                                          int threads) override {
    return load_rows(launcher(), code, room, threads);
  }

  std::unique_ptr<PauliTable> make_pauli_table(const PauliTableShape& shape) override {
    return make_table(launcher(), shape);
  }

  Tensors& tensors() override {
    const std::scoped_lock lock(mutex_);
    if (!tensors_) tensors_ = make_tensors(launcher());
    return *tensors_;
  }

  std::unique_ptr<Module> on_instance(const void* instance) const override {
    auto guest = std::make_unique<KokkosModule>();
    guest->start_as_guest(*static_cast<const Space*>(instance));
    return guest;
  }

  void parallel_for(std::int64_t count, int threads, const std::function<void(std::int64_t)>& body) override {
    if (count > 1 && threads > 1 && !tool_is_listening())
      return run_loop("psifos::host::parallel_for", count, threads, body);
    for (std::int64_t call = 0; call < count; ++call) body(call);
  }

  void run_loop(const char* label, std::int64_t count, int threads,
                const std::function<void(std::int64_t)>& body) override {
    const std::int64_t workers = std::min<std::int64_t>(count, threads);
    if (workers <= 1 || inside_host_loop || is_gpu<Space>) {
      const UnlaunchedKernel shown(launcher().space(), label);
      for (std::int64_t call = 0; call < count; ++call) body(call);
      return;
    }
    CallQueue queue(count, body);
    drain_in_parallel<Space>(label, queue, static_cast<int>(workers));
    queue.rethrow();
  }

  bool push_region(std::string_view name, std::string_view detail) override {
    if (!tool_is_listening() || !Kokkos::is_initialized()) return false;
    std::string label(name);
    if (!detail.empty()) label.append("::").append(detail);
    Kokkos::Profiling::pushRegion(label);
    return true;
  }

  void pop_region() override {
    Kokkos::Profiling::popRegion();
  }

  const void* tool() const override {
    return lend_tool();
  }

 private:
  /// The modules that run on a Kokkos which somebody else will finalise.
  struct Guests {
    std::mutex mutex;
    std::vector<KokkosModule*> modules;
    bool hooked = false;
  };

  static Guests& guests() {
    // Never destroyed, since an application may finalise Kokkos at exit.
    static auto* const all = new Guests;
    return *all;
  }

  /// Kokkos aborts if an execution space instance outlives it.
  static void stop_guests() {
    const std::scoped_lock lock(guests().mutex);
    for (KokkosModule* module : guests().modules) module->release_launcher();
    guests().modules.clear();
  }

  void start_as_guest(const Space& space) {
    const std::scoped_lock lock(guests().mutex);
    if (!std::exchange(guests().hooked, true)) Kokkos::push_finalize_hook(stop_guests);
    guests().modules.push_back(this);
    launcher_.emplace(space);
  }

  void release_launcher() {
    tensors_.reset();
    launcher_.reset();
  }

  Launcher<Space>& launcher() {
    if (!launcher_) throw std::logic_error("the kernel module was used before it was started");
    return *launcher_;
  }

  template <class ExecSpace>
  void drain_in_parallel([[maybe_unused]] const char* label, CallQueue& queue, int workers) {
    if constexpr (!is_gpu<ExecSpace>) {
      Launcher<ExecSpace>& host = launcher();
      // Nobody knows how long the calls take, so the choice is made again after each.
      const auto make_call = [&] {
        const UnlaunchedKernel shown(host.space(), label);
        queue.make_next_call();
      };
      while (host.try_alone(make_call)) {
        if (queue.empty()) return;
      }
      host.for_items({label, workers, always_shared_cost, workers}, DrainKernel{&queue});
    }
  }

#ifdef PSIFOS_CUDA_SM
  static void check(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    DeviceWatch::forget_allocation_failure();
    const std::string what = std::string(doing) + " failed: " + cudaGetErrorString(status);
    if (status == cudaErrorMemoryAllocation) throw DeviceAllocationError(what);
    throw DeviceError(what);
  }

  static void initialize(const StartOptions& options) {
    // Kokkos aborts on some of the errors that making a context can bring, so the context comes first.
    check(cudaSetDevice(options.device), "starting the GPU");
    check(cudaFree(nullptr), "starting the GPU");
    try {
      initialize_kokkos(1, options.device);
    } catch (const std::exception& error) {
      throw DeviceError(std::string("starting Kokkos on the GPU failed: ") + error.what());
    }
  }
#else
  static void initialize(const StartOptions& options) {
    initialize_kokkos(options.threads, options.device);
  }
#endif

  std::mutex mutex_;
  std::optional<Launcher<Space>> launcher_;
  std::unique_ptr<Tensors> tensors_;
  bool owns_kokkos_ = false;
  bool borrows_tool_ = false;
};

Module* the_module() {
  // Never destroyed: at exit, Kokkos's own statics may be gone before this would be.
  static auto* const module = new KokkosModule;
  return module;
}

}  // namespace
}  // namespace psifos::kernels

extern "C" __attribute__((visibility("default"))) const psifos::kernels::Entry* psifos_kernels_entry() {
  static const psifos::kernels::Entry entry{psifos::kernels::interface_version, PSIFOS_VERSION,
                                            psifos::kernels::the_module};
  return &entry;
}
