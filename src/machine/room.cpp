#include "machine/room.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cctype>
#include <mutex>
#include <string_view>
#include <vector>

#include "machine/environment.hpp"
#include "psifos/errors.hpp"

namespace psifos::machine {
namespace {

/// OMP_STACKSIZE in bytes, or 0. Its unit is B, K, M or G, and K if there is none.
std::size_t asked_stack_bytes() {
  const std::string text = variable("OMP_STACKSIZE").value_or("");
  const std::size_t last = text.find_last_not_of(' ');
  if (last == std::string::npos) return 0;
  const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(text[last])));
  const std::size_t unit = std::string_view("BKMG").find(letter);
  return leading_number(text).value_or(0) << 10 * (unit == std::string_view::npos ? 1 : unit);
}

void* wait_at(void* gate) {
  const std::scoped_lock passed(*static_cast<std::mutex*>(gate));
  return nullptr;
}

}  // namespace

bool can_map(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

void require_room_for_pool(int threads) {
  constexpr std::size_t module_bytes = std::size_t{8} << 20;
  const auto wanted = static_cast<std::size_t>(threads - 1);
  std::vector<pthread_t> made;
  made.reserve(wanted);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (const std::size_t bytes = asked_stack_bytes()) pthread_attr_setstacksize(&attributes, bytes);

  std::mutex gate;
  gate.lock();
  pthread_t thread{};
  while (made.size() < wanted && pthread_create(&thread, &attributes, wait_at, &gate) == 0)
    made.push_back(thread);
  const bool fits = made.size() == wanted && can_map(module_bytes);
  gate.unlock();
  for (const pthread_t each : made) pthread_join(each, nullptr);
  pthread_attr_destroy(&attributes);

  if (fits) return;
  throw AllocationError(
      fmt::format("the limits on this process leave no room to start the kernels on {} thread{}; {}raise the "
                  "limit on memory (ulimit -v, -d) or on processes (ulimit -u)",
                  threads, threads == 1 ? "" : "s", threads == 1 ? "" : "lower --threads, or "));
}

}  // namespace psifos::machine
