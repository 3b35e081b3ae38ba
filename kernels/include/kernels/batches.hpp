#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/batches/code.hpp"
#include "kernels/poll.hpp"

namespace psifos::kernels {
namespace batches {

/// How a row departs from the code, from one place of the circuit until its next event.
struct Event {
  std::uint32_t place = 0;
  /// All its Pauli errors so far. They are never applied: later factors are conjugated by them instead.
  Mask flip = 0;
  Mask sign = 0;
  std::uint32_t matrix = none;  ///< With `scale`, it replaces that of a factor at this very place.
  double scale = 1;
  bool skips = false;  ///< The factors are left out.
};

/// The part of the circuit that a row runs in one call.
struct Script {
  std::uint32_t first_place = 0;
  std::uint32_t end_place = none;
  std::uint32_t first_pass = 0;  ///< Those that have any factor of these places.
  std::uint32_t end_pass = 0;
  std::uint32_t first_event = 0;
  std::uint32_t end_event = 0;
};

struct Rows {
  std::size_t count = 0;
  std::span<const double> values = {};   ///< By row, then column.
  std::span<const Script> scripts = {};  ///< One for each row, or none if all run the code as it is.
  std::span<const Event> events = {};    ///< Each row's are in order of place.
  std::span<const Mask> origins = {};    ///< For each row, the index at which an Order starts.
  /// By row, then observable. If there are any, a row has one gradient: that of its weighted sum.
  std::span<const double> weights = {};
};

/// Each goes by row first. Nothing is divided by a state's norm.
struct Readings {
  std::span<double> expectations = {};
  std::span<double> gradients = {};  ///< Then by observable, then by column.
  std::span<double> marginals = {};  ///< The sums of Code::marginal_order.
};

/// The expectation, in one row, of a band with one term of weight 1.
struct Probe {
  std::uint32_t row = 0;
  Mask flip = 0;
  Mask sign = 0;
  bool imaginary = false;
};

/// How much a kernel has room for.
struct Room {
  std::size_t rows = 0;
  std::size_t states = 0;  ///< How many of them run at once. Zero keeps states of one tile in scratch.
};

}  // namespace batches

/// Runs one code on many small states. A row's results depend on no other row, and not on the thread count.
class BatchKernel {
 public:
  virtual ~BatchKernel() = default;

  /// Takes rows from |0...0> through the whole code, and reads them.
  virtual void run(const batches::Rows& rows, const batches::Readings& readings, const Poll& poll) = 0;

  /// The same piece by piece, which needs room for each row's state: `start` sets so many to |0...0>, and
  /// `advance` takes each through the places of its script.
  virtual void start(std::size_t rows) = 0;
  virtual void advance(const batches::Rows& rows, const Poll& poll) = 0;
  virtual void probe(std::span<const batches::Probe> probes, std::span<double> values) = 0;
  virtual void read(const batches::Rows& rows, const batches::Readings& readings, const Poll& poll) = 0;

  /// For each shot, the step of Code::shot_order at which the running sum of its row passes its uniform
  /// number's share of the whole. The rows are those last read.
  virtual void draw(std::span<const std::uint32_t> rows, std::span<const double> uniforms,
                    std::span<batches::Mask> steps) = 0;
};

}  // namespace psifos::kernels
