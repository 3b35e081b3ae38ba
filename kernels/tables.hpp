#pragma once

#include <bit>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "buffer.hpp"

namespace psifos::kernels {

/// Brings a kernel's tables to its memory space. They are laid end to end, so that one copy sends them all.
template <class ExecSpace>
class Tables {
 public:
  Tables(Launcher<ExecSpace>& launcher, const char* label)
      : packed_(launcher, label), sent_(launcher, label) {}

  /// A View of each host array, converted to its type in `To`. They last until the next call.
  template <class... To, class... Arrays>
  std::tuple<SpaceView<ExecSpace, const To>...> send(const Arrays&... arrays) {
    const std::size_t size = (lines_for<To>(arrays.size()) + ...);
    Line* const lines = packed_.template reserve<Line>(std::bit_ceil(size)).data();
    Line* unwritten = lines;
    (std::uninitialized_copy(arrays.begin(), arrays.end(), take<To>(unwritten, arrays.size())), ...);
    const Line* unread = sent_.send(std::span<const Line>(lines, size)).data();
    // Braces evaluate their elements in order.
    return {SpaceView<ExecSpace, const To>(take<const To>(unread, arrays.size()), arrays.size())...};
  }

  /// The same for vectors that outlive the kernel, which a host space reads where they are.
  template <class... T>
  std::tuple<const T*...> lend(const std::vector<T>&... arrays) {
    if constexpr (is_gpu<ExecSpace>) {
      return std::apply([](const auto&... views) { return std::tuple(views.data()...); },
                        send<T...>(arrays...));
    } else {
      return {arrays.data()...};
    }
  }

 private:
  /// Each table starts on one, which aligns it for any SIMD load.
  struct alignas(scratch_alignment) Line {
    char bytes[scratch_alignment];
  };

  template <class T>
  static std::size_t lines_for(std::size_t count) {
    return (count * sizeof(T) + sizeof(Line) - 1) / sizeof(Line);
  }

  /// The place of `count` values, past which `next` is moved.
  template <class T, class AnyLine>
  static T* take(AnyLine*& next, std::size_t count) {
    return reinterpret_cast<T*>(std::exchange(next, next + lines_for<T>(count)));
  }

  Buffer<ExecSpace, Kokkos::HostSpace> packed_;
  Buffer<ExecSpace> sent_;
};

}  // namespace psifos::kernels
