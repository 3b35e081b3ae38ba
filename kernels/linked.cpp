#include "kernels/module.hpp"
#include "psifos/linked_modules.hpp"

// Sealing gives each host build of module.cpp these names. Only some have an initialiser.
extern "C" const psifos::kernels::Entry* psifos_kernels_entry_host();
extern "C" const psifos::kernels::Entry* psifos_kernels_entry_avx2();
extern "C" const psifos::kernels::Entry* psifos_kernels_entry_avx512();
extern "C" __attribute__((weak)) void psifos_kernels_initialize_avx2();
extern "C" __attribute__((weak)) void psifos_kernels_initialize_avx512();

namespace psifos::kernels {
namespace {

const Entry* widest_entry() {
#ifdef PSIFOS_LINKS_AVX
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    const auto initialize = wide ? psifos_kernels_initialize_avx512 : psifos_kernels_initialize_avx2;
    if (initialize != nullptr) initialize();
    return wide ? psifos_kernels_entry_avx512() : psifos_kernels_entry_avx2();
  }
#endif
  return psifos_kernels_entry_host();
}

}  // namespace

Module& linked_host_module() {
  static const Entry* const entry = widest_entry();
  return *entry->module();
}

Module* linked_cuda_module() {
#ifdef PSIFOS_LINKS_CUDA
  return psifos_kernels_entry()->module();
#else
  return nullptr;
#endif
}

}  // namespace psifos::kernels
