#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "device_watch.hpp"
#include "kernels/poll.hpp"
#include "portability.hpp"
#include "sharing_balance.hpp"
#include "tools.hpp"

namespace psifos::kernels {

/// Shared by the launchers of all instances, where Kokkos has no lock of its own.
inline std::mutex host_launch_mutex;

constexpr std::size_t scratch_alignment = 128;

/// Items first to end - 1, and the workers that share them. A GPU has one for each item. A host space gets
/// one work item per thread, which is how one call is kept to fewer threads than Kokkos's pool has.
struct Share {
  std::int64_t first;
  std::int64_t end;
  std::int64_t workers;
  std::int64_t* claimed;  ///< On the host: how many items have been taken.

  /// Host threads take a few items at a time, so that none waits for a slower core.
  template <class ExecSpace, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_items_of([[maybe_unused]] std::int64_t worker,
                                                const Body& body) const {
    if constexpr (is_gpu<ExecSpace>) {
      body(first + worker);
    } else {
      const std::int64_t few = (end - first) / (16 * workers) + 1;
      for (std::int64_t item = 0; (item = first + Kokkos::atomic_fetch_add(claimed, few)) < end;) {
        for (const std::int64_t stop = item + few < end ? item + few : end; item < stop; ++item) body(item);
      }
    }
  }
};

template <class ExecSpace, class Kernel>
struct ItemLaunch {
  Kernel kernel;
  Share share;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t worker) const {
    share.for_items_of<ExecSpace>(worker, kernel);
  }

  PSIFOS_ONE_COPY void on_host(std::int64_t worker) const { (*this)(worker); }
};

/// A team on the host is one thread, whether Kokkos launched it or the work was too small to wake others for.
struct OneThread {
  KOKKOS_INLINE_FUNCTION static int team_rank() { return 0; }
  KOKKOS_INLINE_FUNCTION static int team_size() { return 1; }
  KOKKOS_INLINE_FUNCTION static void team_barrier() {}
};

/// A kernel may declare `only_fast_scratch` if it never asks a GPU for over 32 KiB. Its teams then start
/// sooner, since they need not look for the slower kind.
template <class Kernel>
constexpr bool has_only_fast_scratch = requires {
  Kernel::only_fast_scratch;
};

template <class ExecSpace, class Kernel>
struct TeamLaunch {
  Kernel kernel;
  Share share;
  std::size_t scratch_bytes;
  int level;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const int used = is_gpu<ExecSpace> && has_only_fast_scratch<Kernel> ? 0 : level;
    run(team, team.league_rank(), team.team_scratch(used).get_shmem(scratch_bytes + scratch_alignment));
  }

  template <class Team>
  void on_host(const Team& team) const {
    on_host(team.league_rank(), team.team_scratch(level).get_shmem(scratch_bytes + scratch_alignment));
  }

  PSIFOS_ONE_COPY void on_host(std::int64_t worker, void* scratch) const {
    run(OneThread{}, worker, scratch);
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Team& team, std::int64_t worker, void* unaligned) const {
    void* scratch =
        static_cast<char*>(unaligned) + (0 - reinterpret_cast<std::uintptr_t>(unaligned)) % scratch_alignment;
    share.for_items_of<ExecSpace>(worker,
                                  [&](std::int64_t item) PSIFOS_INLINED { kernel(team, item, scratch); });
  }
};

/// A launch on the host, which adds up how long its threads work.
template <class Launch>
struct TimedLaunch {
  Launch launch;
  std::atomic<SharingBalance::Time::rep>* nanoseconds;

  /// nvcc compiles every kernel for the device too.
  template <class Worker>
  KOKKOS_INLINE_FUNCTION void operator()([[maybe_unused]] const Worker& worker) const {
#ifndef __CUDA_ARCH__
    const auto start = std::chrono::steady_clock::now();
    launch.on_host(worker);
    *nanoseconds += SharingBalance::Time(std::chrono::steady_clock::now() - start).count();
#endif
  }
};

/// A kernel's items, and what one costs: the values it touches times the instructions on each.
struct Workload {
  const char* label;
  std::int64_t items;
  double item_cost;
  int threads;
};

/// Work of this cost outlasts a wait for a core, so it is shared on a busy node too.
constexpr double always_shared_cost = 0x1p26;

/// Launches kernels on one execution space, one at a time and in ranges short enough to cancel.
template <class ExecSpace>
class Launcher {
 public:
  explicit Launcher(const ExecSpace& space) : space_(space) {}

  const ExecSpace& space() const { return space_; }
  DeviceWatch& watch() { return watch_; }

  /// Calls `work` and returns true, if short work is now better done by the calling thread alone.
  template <class Work>
  bool try_alone(const Work& work) {
    if (!balance_.in_debt()) return false;
    const auto start = std::chrono::steady_clock::now();
    work();
    balance_.count_alone(std::chrono::steady_clock::now() - start);
    return true;
  }

  /// Waits for every kernel. Those on the host are waited for as they are launched, since a later fence
  /// would wait for other threads' kernels too.
  void finish() {
    if constexpr (gpu) watch_.finish(space_);
  }

  /// Throws if an earlier kernel fails, which must be known before Kokkos touches the device again.
  void check() {
    watch_.look_for_failure(space_);
    watch_.throw_if_lost();
  }

  /// Runs kernel(item) for every item.
  template <class Kernel>
  void for_items(const Workload& work, const Kernel& kernel, const Poll& poll = nullptr) {
    in_ranges(work, poll, [&](const Share& share) {
      const ItemLaunch<ExecSpace, Kernel> launch{kernel, share};
      if constexpr (!gpu) {
        if (share.workers == 1) {
          const UnlaunchedKernel shown(space_, work.label);
          return launch.on_host(0);
        }
      }
      using Policy = Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<std::int64_t>>;
      submit(work.label, Policy(space_, 0, share.workers), launch);
    });
  }

  /// Runs kernel(team, item, scratch) for every item.
  template <class Kernel>
  void for_teams(const Workload& work, std::size_t scratch_bytes, const Kernel& kernel, const Poll& poll) {
    const int level = gpu && scratch_bytes <= 32 * std::size_t{1024} ? 0 : 1;
    in_ranges(work, poll, [&](const Share& share) {
      const TeamLaunch<ExecSpace, Kernel> launch{kernel, share, scratch_bytes, level};
      if constexpr (!gpu) {
        if (share.workers == 1) {
          const UnlaunchedKernel shown(space_, work.label);
          return launch.on_host(0, own_scratch(scratch_bytes));
        }
      }
      Kokkos::TeamPolicy<ExecSpace, typename Kernel::Bounds> policy(space_, static_cast<int>(share.workers),
                                                                    gpu ? Kernel::team_size : 1);
      policy.set_scratch_size(level, Kokkos::PerTeam(scratch_bytes + scratch_alignment));
      submit(work.label, policy, launch);
    });
  }

 private:
  static constexpr bool gpu = is_gpu<ExecSpace>;

  template <class Launch>
  void in_ranges(const Workload& work, const Poll& poll, const Launch& launch) {
    // Some tens of milliseconds of work for a range, and some microseconds for a thread worth waking.
    constexpr double range_cost = gpu ? 0x1p38 : 0x1p28;
    constexpr double waking_cost = 0x1p15;
    constexpr double most_teams = 0x1p30;
    const double cost = static_cast<double>(work.items) * work.item_cost;
    const std::int64_t threads =
        gpu || inside_host_loop ? 1
                                : static_cast<int>(std::clamp<double>(cost / waking_cost, 1, work.threads));
    const auto range =
        threads * static_cast<std::int64_t>(std::clamp(range_cost / work.item_cost, 1.0, most_teams));
    for (std::int64_t first = 0; first < work.items; first += range) {
      const std::int64_t count = std::min(range, work.items - first);
      alignas(scratch_alignment) std::int64_t claimed = 0;
      const auto launch_on = [&](std::int64_t some) { launch(Share{first, first + count, some, &claimed}); };
      const std::int64_t workers = gpu ? count : std::min(count, threads);
      const bool is_short = !gpu && workers > 1 && cost < always_shared_cost;
      if (!is_short || !try_alone([&] { launch_on(1); })) launch_on(workers);
      if (poll) poll(static_cast<double>(count) / static_cast<double>(work.items));
    }
  }

  template <class Policy, class Functor>
  void submit(const char* label, const Policy& policy, const Functor& functor) {
    const std::scoped_lock one_at_a_time(gpu || kokkos_guards_launches ? mutex_ : host_launch_mutex);
    check();
    if constexpr (gpu) {
      try {
        Kokkos::parallel_for(label, policy, functor);
      } catch (const std::runtime_error& error) {
        watch_.lose(label, error.what());
      }
      watch_.launched(label);
    } else {
      std::atomic<SharingBalance::Time::rep> work = 0;
      const auto start = std::chrono::steady_clock::now();
      Kokkos::parallel_for(label, policy, TimedLaunch<Functor>{functor, &work});
      fence(space_);
      balance_.count_shared(SharingBalance::Time(work.load()), std::chrono::steady_clock::now() - start);
    }
  }

  static void* own_scratch(std::size_t bytes) {
    thread_local std::vector<char> scratch;
    if (scratch.size() < bytes + scratch_alignment) scratch.resize(bytes + scratch_alignment);
    return scratch.data();
  }

  ExecSpace space_;
  DeviceWatch watch_;
  SharingBalance balance_;
  std::mutex mutex_;
};

}  // namespace psifos::kernels
