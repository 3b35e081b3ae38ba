#pragma once

namespace psifos::cli {

/// Makes a closed pipe or an oversized file a failed write, and Ctrl-C end the program with status 130.
void install_signal_handlers();

/// While one exists, Ctrl-C leaves the work half a second to notice and to remove its unfinished files.
/// At other times there is nothing to tidy, and it ends the program at once.
class OrderlyStop {
 public:
  OrderlyStop();
  ~OrderlyStop();
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
};

/// Throws Cancelled if Ctrl-C has been pressed.
void check_interrupt();

/// For a run with a checkpoint: makes SIGTERM and SIGUSR1 ask it to save and stop, rather than end the
/// program.
void catch_stop_requests();

bool stop_requested();

}  // namespace psifos::cli
