#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "psifos/options.hpp"
#include "psifos/v1/circuit.hpp"
#include "psifos/v1/result.hpp"
#include "psifos/v1/simulator.hpp"

namespace psifos::v1 {

/// What a sampler gives for each shot.
enum class Sampled : std::uint8_t {
  Measurements,  ///< As `psifos sample`.
  Detectors,     ///< And observables, as `psifos detect`.
};

/// Where a row of detectors has the observables.
enum class Observables : std::uint8_t { Omitted, Appended, Prepended };

/// The caller's memory for shots. Each has a row of whole bytes, lowest bit first, and rows follow each other
/// without a gap.
struct RowSpan {
  RowSpan(std::uint8_t* first, std::size_t bytes) : data(first), size(bytes) {}
  RowSpan(std::vector<std::uint8_t>& vector) : RowSpan(vector.data(), vector.size()) {}

  std::uint8_t* data;
  std::size_t size;
};

struct Tally {
  std::uint64_t shots = 0;                     ///< Attempted.
  std::uint64_t discards = 0;                  ///< Shots in which a post-selected detector fired.
  std::uint64_t errors = 0;                    ///< Kept shots in which any observable flipped.
  std::vector<std::uint64_t> detector_counts;  ///< Over the kept shots, like the next.
  std::vector<std::uint64_t> observable_counts;
};

/// A circuit that is compiled once and sampled many times. Each call goes on from the shots of the last, so
/// how they are cut into calls does not change them. One thread uses it at a time.
///
/// Options::shots says how many it is compiled for, by default very many. Options::time_limit holds for
/// compiling and for each call. It refuses the options that name outputs, shards and checkpoints.
class Sampler {
 public:
  /// Options::format, or else the name's extension, picks the reader. Without either it is a Stim circuit.
  static Sampler parse(std::string_view text, Sampled sampled, const Options& options = {},
                       Callbacks callbacks = {}, const std::string& name = "<text>");
  static Sampler read(const std::string& path, Sampled sampled, const Options& options = {},
                      Callbacks callbacks = {});

  /// Its measurements are the circuit's registers side by side, the first declared lowest.
  explicit Sampler(const Circuit& circuit, const Options& options = {}, Callbacks callbacks = {},
                   const std::optional<Noise>& noise = {});

  /// One that has been moved from can only be assigned to or destroyed.
  Sampler(Sampler&& other) noexcept;
  Sampler& operator=(Sampler&& other) noexcept;
  ~Sampler();

  std::uint32_t num_qubits() const;
  std::uint64_t num_measurements() const;
  std::uint64_t num_detectors() const;
  std::uint64_t num_observables() const;
  std::size_t row_bytes(Observables observables = Observables::Omitted) const;

  std::uint64_t seed() const;

  /// The number of the next shot, which starts at 0. A call that throws leaves it as it was.
  std::uint64_t next_shot() const;
  void seek(std::uint64_t shot);

  /// In place of Options::postselect, and in its words. "" keeps every shot.
  void postselect(std::string_view detectors);

  /// Draws `shots`, for all of which `rows` has room, and returns how many were kept. Those come first.
  std::uint64_t sample(std::uint64_t shots, RowSpan rows, Observables observables = Observables::Omitted);

  /// The same, with rows of their own for the observables.
  std::uint64_t sample(std::uint64_t shots, RowSpan detectors, RowSpan observables);

  /// Streams the kept shots to Options::out_path of `files`, whose other options for written shots hold too.
  void write(std::uint64_t shots, const Options& files);

  /// For Sampled::Detectors.
  Tally tally(std::uint64_t shots);

  /// That of the last call, or before any, of the shots that it was compiled for.
  Plan plan() const;

 private:
  struct Contents;
  explicit Sampler(std::unique_ptr<Contents> contents);
  std::unique_ptr<Contents> contents_;
};

}  // namespace psifos::v1
