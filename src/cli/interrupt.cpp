#include "cli/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

#include "cli/command.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<bool> asked_to_stop = false;
std::atomic<bool> orderly = false;
timer_t deadline;

void stop_now(int /*signal*/) {
  _exit(exit_status::interrupted);
}

void on_interrupt(int signal) {
  constexpr itimerspec grace{.it_interval = {}, .it_value = {0, 500'000'000}};
  if (interrupted.exchange(true) || !orderly || timer_settime(deadline, 0, &grace, nullptr) != 0) {
    stop_now(signal);
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void install_signal_handlers() {
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
  // The deadline arrives as a second Ctrl-C.
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGINT;
  handle(SIGINT, timer_create(CLOCK_MONOTONIC, &event, &deadline) == 0 ? on_interrupt : stop_now);
}

OrderlyStop::OrderlyStop() {
  orderly = true;
}

OrderlyStop::~OrderlyStop() {
  orderly = false;
}

void check_interrupt() {
  if (interrupted) throw Cancelled();
}

void catch_stop_requests() {
  for (const int signal : {SIGTERM, SIGUSR1}) handle(signal, [](int) { asked_to_stop = true; });
}

bool stop_requested() {
  return asked_to_stop;
}

}  // namespace psifos::cli
