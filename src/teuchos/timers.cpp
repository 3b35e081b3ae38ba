#include <Teuchos_TimeMonitor.hpp>

#include <atomic>

#include "psifos/v1/deck.hpp"

namespace psifos::v1::detail {
namespace {

/// Teuchos's timers form one stack with no lock, so only one call at a time is timed.
class Turn {
 public:
  static bool take() { return !taken.exchange(true); }

  Turn() = default;
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { taken = false; }

 private:
  static inline std::atomic<bool> taken = false;
};

struct Timing {
  explicit Timing(const std::string& name) : monitor(*Teuchos::TimeMonitor::getNewCounter(name)) {}

  Turn turn;
  Teuchos::TimeMonitor monitor;
};

}  // namespace

std::shared_ptr<void> start_timer(const char* function) {
  const std::string name = std::string("Psifos: ") + function;
  return Turn::take() ? std::make_shared<Timing>(name) : nullptr;
}

}  // namespace psifos::v1::detail
