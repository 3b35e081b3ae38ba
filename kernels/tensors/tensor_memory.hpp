#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "../host_allocation.hpp"
#include "../launcher.hpp"

namespace psifos::kernels {

constexpr const char* tensor_label = "psifos::tensors::entries";

#ifdef PSIFOS_CUDA_SM

/// Every gate makes and frees tensors, and a managed View would stop the device each time. These come from a
/// pool of CUDA's, in the order of the stream. The pool gives its memory back when the last of them goes.
class TensorMemory {
 public:
  explicit TensorMemory(Launcher<Space>& launcher) : launcher_(launcher) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = launcher.space().cuda_device();
    std::uint64_t kept_bytes = UINT64_MAX;
    require(cudaMemPoolCreate(&pool_, &properties), 0);
    require(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes), 0);
  }
  TensorMemory(const TensorMemory&) = delete;
  TensorMemory& operator=(const TensorMemory&) = delete;

  ~TensorMemory() {
    if (!launcher_.watch().lost()) cudaMemPoolDestroy(pool_);
  }

  void* stream() {
    launcher_.watch().throw_if_lost();
    require(cudaSetDevice(launcher_.space().cuda_device()), 0);
    return launcher_.space().cuda_stream();
  }

  std::shared_ptr<char> allocate(std::size_t bytes) {
    void* data = nullptr;
    require(cudaMallocFromPoolAsync(&data, bytes, pool_, static_cast<cudaStream_t>(stream())), bytes);
    ++live_;
    const bool shown = tool_is_listening();
    if (shown) Kokkos::Profiling::allocateData(space_handle(), tensor_label, data, bytes);
    return {static_cast<char*>(data), [this, bytes, shown](char* first) {
              if (shown) Kokkos::Profiling::deallocateData(space_handle(), tensor_label, first, bytes);
              release(first);
            }};
  }

 private:
  static Kokkos::Profiling::SpaceHandle space_handle() {
    return Kokkos::Profiling::make_space_handle(Space::memory_space::name());
  }

  void release(void* data) {
    if (launcher_.watch().lost()) return;
    cudaFreeAsync(data, launcher_.space().cuda_stream());
    if (--live_ > 0) return;
    launcher_.watch().look_for_failure(launcher_.space());
    cudaMemPoolTrimTo(pool_, 0);
  }

  void require(cudaError_t status, std::size_t bytes) {
    if (status == cudaSuccess) return;
    DeviceWatch::forget_allocation_failure();
    launcher_.check();
    if (status != cudaErrorMemoryAllocation)
      throw DeviceError(std::string("taking the GPU's memory for tensors failed: ") +
                        cudaGetErrorString(status));
    throw DeviceAllocationError("could not allocate " + std::to_string(bytes) + " bytes for " + tensor_label +
                                " on the GPU: out of memory");
  }

  Launcher<Space>& launcher_;
  cudaMemPool_t pool_ = nullptr;
  std::atomic<std::size_t> live_ = 0;
};

#else

class TensorMemory {
 public:
  explicit TensorMemory(Launcher<Space>& /*launcher*/) {}

  static void* stream() { return nullptr; }

  static std::shared_ptr<char> allocate(std::size_t bytes) {
    try {
      auto owner = std::make_shared<HostAllocation>(tensor_label, bytes);
      char* const data = owner->data();
      return {std::move(owner), data};
    } catch (const std::exception&) {
      throw AllocationError("could not allocate " + std::to_string(bytes) + " bytes for " + tensor_label +
                            " on the host: out of memory");
    }
  }
};

#endif

}  // namespace psifos::kernels
