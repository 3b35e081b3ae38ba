// libFuzzer's entry points, for the target that PSIFOS_FUZZ_TARGET names. Without one, it lists them.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/target.hpp"

namespace psifos::fuzz {
namespace {

const Target& chosen_target() {
  static const std::vector<Target> targets = all_targets();
  static const char* const name = std::getenv("PSIFOS_FUZZ_TARGET");
  for (const Target& target : targets) {
    if (name != nullptr && target.name == name) return target;
  }
  for (const Target& target : targets) fmt::print("{}\n", target.name);
  std::exit(name == nullptr ? 0 : 2);
}

/// Into the working directory, unless an earlier process has done it.
void write_seeds_and_dictionary(const Target& target) {
  if (!std::filesystem::create_directory("seeds")) return;
  int number = 0;
  for (const std::string& seed : target.seeds()) std::ofstream(fmt::format("seeds/{}", ++number)) << seed;
  std::ofstream file("dictionary");
  for (const std::string& word : dictionary(target)) {
    file << '"';
    for (const char byte : word) file << fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
    file << "\"\n";
  }
}

}  // namespace
}  // namespace psifos::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  psifos::fuzz::write_seeds_and_dictionary(psifos::fuzz::chosen_target());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  psifos::fuzz::feed(psifos::fuzz::chosen_target(), {reinterpret_cast<const char*>(data), size});
  return 0;
}

/// Otherwise the leak checker misreads the thread-local storage of a loaded module, and crashes.
extern "C" const char* __asan_default_options() {
  return "intercept_tls_get_addr=0";
}
