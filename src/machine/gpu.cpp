#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <memory>

#include "base/units.hpp"
#include "machine/driver.hpp"
#include "machine/environment.hpp"
#include "machine/hardware.hpp"
#include "machine/machine.hpp"
#include "machine/module_files.hpp"
#include "machine/problem_error.hpp"
#include "machine/start.hpp"

namespace psifos::machine {
namespace {

/// Kokkos needs CUDA 12 for C++20, so no module is older.
constexpr int oldest_toolkit = 12000;

/// Room for what Kokkos allocates as it starts, where a failure leaves it beyond repair.
constexpr std::uint64_t start_bytes = 64 << 20;

kernels::Module& load_cuda_module(const Driver& driver, const Card& card) {
  driver.require_toolkit(oldest_toolkit);
  std::string search;
  std::optional<Problem> first_problem;
  if (kernels::Module* linked = linked_modules().cuda) {
    driver.require_toolkit(linked->info().cuda_header_version);
    if (sm_suits(linked->info().cuda_arch, card.sm)) return *linked;
    search = fmt::format("the program is linked to {}", linked->info().name);
  } else {
    const std::vector<ModuleFile> files = find_modules();
    search = describe_search(files);
    for (const ModuleFile& file : modules_for_card(files, card.sm)) {
      try {
        kernels::Module& module = load_module(file);
        driver.require_toolkit(module.info().cuda_header_version);
        return module;
      } catch (const ProblemError& error) {
        if (!first_problem) first_problem = error.problem();
      }
    }
  }
  throw ProblemError(first_problem.value_or(Problem{
      .code = "no-module-for-card",
      .cause = fmt::format("no CUDA module suits {}: {}", describe_card(card), search),
      .fix = fmt::format("build with -DPSIFOS_ENABLE_CUDA=ON -DPSIFOS_CUDA_ARCH={0}, or add the folder "
                         "of a psifos-cuda-sm{0}.so to PSIFOS_MODULE_PATH",
                         card.sm)}));
}

void refuse_forced_ptx() {
  for (const char* name : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"}) {
    if (!positive_variable(name)) continue;
    throw ProblemError({.code = "forced-ptx",
                        .cause = fmt::format("{} makes the driver ignore the modules' machine code", name),
                        .fix = "unset it"});
  }
}

/// The process's dealings with CUDA: it chooses a card, may choose again, and starts one at most.
class Session {
 public:
  /// The chosen card, with its free memory as it is now. Throws ProblemError.
  Card probe(std::optional<int> device) {
    if (failure_) throw ProblemError(*failure_);
    if (started_) return probe_started(device);
    if (!driver_) driver_.emplace();
    const std::vector<Card> cards = driver_->cards();
    refuse_forced_ptx();
    if (!device) return choose_first_usable(*driver_, cards);
    if (*device >= 0 && static_cast<std::size_t>(*device) < cards.size())
      return choose(*driver_, cards[*device]);
    throw ProblemError(
        {.code = "no-such-device",
         .cause =
             fmt::format("device {} was asked for, but the visible devices number {}", *device, cards.size()),
         .fix = "count --device from 0 among the cards that CUDA_VISIBLE_DEVICES leaves visible"});
  }

  kernels::Module& start(std::optional<int> device) {
    if (started_ && !failure_ && device.value_or(card_.device) == card_.device) return *module_;
    // The card that a plan was made for is kept, even if an earlier one has since become free.
    probe(!device && module_ != nullptr ? card_.device : device);
    try {
      start_module(*module_, {.device = card_.device});
    } catch (const std::exception& error) {
      // Kokkos cannot be initialised a second time.
      failure_ = {.code = "start-failed",
                  .cause = fmt::format("CUDA did not start on {} ({})", describe_card(card_), error.what()),
                  .fix = "run psifos doctor, and check the card with nvidia-smi"};
      throw ProblemError(*failure_);
    }
    started_ = true;
    return *module_;
  }

 private:
  Card choose(const Driver& driver, Card card) {
    if (module_ == nullptr || card.device != card_.device) {
      kernels::Module& module = load_cuda_module(driver, card);
      context_ = std::make_unique<Driver::Context>(driver, card);
      module_ = &module;
      card_ = card;
    }
    card.free_bytes = context_->free_bytes();
    if (card.free_bytes < start_bytes) throw ProblemError(occupied_card(card, start_bytes));
    return card;
  }

  Card choose_first_usable(const Driver& driver, const std::vector<Card>& cards) {
    Problem all;
    for (const Card& card : cards) {
      try {
        return choose(driver, card);
      } catch (const ProblemError& error) {
        // A card that is merely busy is nearer to being usable than one without a module.
        if (all.code.empty() || all.code == "no-module-for-card") all = error.problem();
      }
    }
    if (cards.size() > 1)
      all.cause = fmt::format("none of {} devices is usable: {}", cards.size(), all.cause);
    throw ProblemError(all);
  }

  Card probe_started(std::optional<int> device) {
    if (device && *device != card_.device) {
      throw ProblemError({.code = "device-already-started",
                          .cause = fmt::format("device {} was asked for, but this process has started {}",
                                               *device, describe_card(card_)),
                          .fix = "use one process for each card"});
    }
    try {
      card_.free_bytes = context_->usable_bytes(module_->free_device_bytes());
    } catch (const DeviceError& error) {
      failure_ = {
          .code = "device-lost",
          .cause = fmt::format("{} failed earlier in this process ({})", describe_card(card_), error.what()),
          .fix = "start a new process, and run psifos doctor if it happens again"};
      throw ProblemError(*failure_);
    }
    return card_;
  }

  std::optional<Driver> driver_;
  std::unique_ptr<Driver::Context> context_;
  kernels::Module* module_ = nullptr;
  Card card_;
  bool started_ = false;
  std::optional<Problem> failure_;
};

/// A forked child cannot use its parent's card.
std::atomic<pid_t> process_with_gpu = 0;

Session& session() {
  // Never destroyed: by then the driver may have shut down, and exiting frees the context anyway.
  static auto* const instance = new Session;
  return *instance;
}

}  // namespace

Gpu probe_gpu(std::optional<int> device) {
  const std::scoped_lock lock(module_mutex());
  try {
    return {.card = session().probe(device), .problem = {}};
  } catch (const ProblemError& error) {
    return {.card = {}, .problem = error.problem()};
  }
}

kernels::Module& cuda_module(std::optional<int> device) {
  const std::scoped_lock lock(module_mutex());
  kernels::Module& module = session().start(device);
  process_with_gpu = getpid();
  return module;
}

bool has_started_gpu() {
  const pid_t process = process_with_gpu;
  return process != 0 && process == getpid();
}

Problem occupied_card(const Card& card, double needed_bytes) {
  return {
      .code = "occupied-device",
      .cause = fmt::format("{} is occupied: {} of its {} are free, but {} are needed", describe_card(card),
                           format_bytes(static_cast<double>(card.free_bytes)),
                           format_bytes(static_cast<double>(card.total_bytes)), format_bytes(needed_bytes)),
      .fix = "wait for the processes that nvidia-smi lists, or choose another card with --device"};
}

}  // namespace psifos::machine
