#include "machine/environment.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>

namespace psifos::machine {
namespace {

/// One thread may start a module while others plan.
std::mutex environment_mutex;

void assign(const char* name, const std::optional<std::string>& value) {
  const std::scoped_lock lock(environment_mutex);
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const std::scoped_lock lock(environment_mutex);
  const char* value = std::getenv(name);
  if (value == nullptr) return {};
  return value;
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return {};
  return number;
}

std::optional<std::uint64_t> positive_variable(const char* name) {
  const auto number = leading_number(variable(name).value_or(""));
  return number == 0U ? std::nullopt : number;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

ScopedEnvironment::~ScopedEnvironment() {
  for (; !saved_.empty(); saved_.pop_back()) assign(saved_.back().first.c_str(), saved_.back().second);
}

void ScopedEnvironment::set(const char* name, const std::optional<std::string>& value) {
  auto old = variable(name);
  if (old == value) return;
  saved_.emplace_back(name, std::move(old));
  assign(name, value);
}

}  // namespace psifos::machine
