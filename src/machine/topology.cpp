#include "machine/topology.hpp"

#include <dlfcn.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "machine/environment.hpp"

namespace psifos::machine {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

int vector_bits() {
#if defined(__x86_64__)
  // The builtin also checks that the operating system saves the registers, but lacks some names.
  unsigned unused = 0;
  unsigned basic = 0;
  unsigned extended = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                  (basic & bit_F16C) != 0 && (basic & bit_MOVBE) != 0 && (extended & bit_LZCNT) != 0;
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v3) return v4 ? 512 : 256;
#endif
  return 128;
}

Topology load_topology() {
  // hwloc's plugins find I/O devices, and loading them takes ten times as long as the discovery.
  ScopedEnvironment environment;
  environment.set("HWLOC_PLUGINS_PATH", "");
  hwloc_topology_t created = nullptr;
  if (hwloc_topology_init(&created) != 0) return {nullptr, hwloc_topology_destroy};

  Topology topology(created, hwloc_topology_destroy);
  hwloc_topology_set_all_types_filter(created, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const auto type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    hwloc_topology_set_type_filter(created, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
#if HWLOC_API_VERSION >= 0x00020500
  hwloc_topology_set_flags(created, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#endif
  if (hwloc_topology_load(created) != 0) topology.reset();
  return topology;
}

/// Under OMP_PROC_BIND, an OpenMP runtime that is already loaded has narrowed this thread's mask to one
/// place. Its list of places is what remains of the mask that the process began with.
void add_openmp_places(hwloc_bitmap_t cpus) {
  const auto count_places = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  const auto count_cpus = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  const auto list_cpus = reinterpret_cast<void (*)(int, int*)>(dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  if (count_places == nullptr || count_cpus == nullptr || list_cpus == nullptr) return;
  for (int place = 0; place < count_places(); ++place) {
    std::vector<int> members(count_cpus(place));
    list_cpus(place, members.data());
    for (const int cpu : members) hwloc_bitmap_set(cpus, cpu);
  }
}

CpuSet usable_cpus(hwloc_topology_t topology) {
  const hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(topology);
  CpuSet cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_topology_is_thissystem(topology) != 0 &&
      hwloc_get_cpubind(topology, cpus.get(), HWLOC_CPUBIND_PROCESS) == 0) {
    add_openmp_places(cpus.get());
    hwloc_bitmap_and(cpus.get(), cpus.get(), allowed);
  }
  if (hwloc_bitmap_iszero(cpus.get()) != 0) hwloc_bitmap_copy(cpus.get(), allowed);
  return cpus;
}

std::vector<hwloc_obj_t> objects_in(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                                    hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, nullptr); object != nullptr;
       object = object->next_cousin) {
    if (hwloc_bitmap_intersects(object->cpuset, cpus) != 0) objects.push_back(object);
  }
  return objects;
}

int count_cores(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
  const auto cores = static_cast<int>(objects_in(topology, cpus, HWLOC_OBJ_CORE).size());
  return cores > 0 ? cores : std::max(1, hwloc_bitmap_weight(cpus));
}

/// The least that any usable core has to itself, or 0 if unknown.
std::uint64_t l2_share(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
  std::uint64_t least = 0;
  for (hwloc_obj_t cache : objects_in(topology, cpus, HWLOC_OBJ_L2CACHE)) {
    const std::uint64_t share = cache->attr->cache.size / count_cores(topology, cache->cpuset);
    if (least == 0 || share < least) least = share;
  }
#if defined(_SC_LEVEL2_CACHE_SIZE)
  // Some sandboxes hide the caches from /sys, but the C library asks the processor.
  if (least == 0) least = std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE));
#endif
  return least;
}

}  // namespace

Host read_topology() {
  Host host;
  host.vector_bits = vector_bits();
  host.cpu_model = "unknown";
  const Topology topology = load_topology();
  if (!topology) {
    host.cores = host.hardware_threads = static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
    return host;
  }

  const CpuSet cpus = usable_cpus(topology.get());
  host.cores = count_cores(topology.get(), cpus.get());
  host.hardware_threads = hwloc_bitmap_weight(cpus.get());
  if (const std::uint64_t share = l2_share(topology.get(), cpus.get()); share > 0) host.l2_bytes = share;
  for (hwloc_obj_t cache : objects_in(topology.get(), cpus.get(), HWLOC_OBJ_L3CACHE)) {
    host.l3_bytes = std::max<std::uint64_t>(host.l3_bytes, cache->attr->cache.size);
  }
  for (hwloc_obj_t package : objects_in(topology.get(), cpus.get(), HWLOC_OBJ_PACKAGE)) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) host.cpu_model = model;
  }
  return host;
}

}  // namespace psifos::machine
