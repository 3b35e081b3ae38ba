// Preloaded into the command. Once MISHAP_AFTER bytes have gone to files, it raises the signal numbered
// MISHAP_SIGNAL, or without one fails every further write as a full disk does.
#include <dlfcn.h>
#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace {

long number(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atol(text) : 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int descriptor, const void* bytes, size_t size) {
  static long left = number("MISHAP_AFTER");
  if (descriptor > 2 && (left -= static_cast<long>(size)) < 0) {
    if (number("MISHAP_SIGNAL") == 0) {
      errno = ENOSPC;
      return -1;
    }
    std::raise(static_cast<int>(number("MISHAP_SIGNAL")));
  }
  return reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"))(descriptor, bytes, size);
}
