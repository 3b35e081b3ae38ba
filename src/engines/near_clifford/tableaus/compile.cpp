#include "engines/near_clifford/tableaus/compile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/memory_limit_error.hpp"
#include "engines/near_clifford/tableaus/dry_run.hpp"
#include "engines/near_clifford/tableaus/encoder.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"
#include "psifos/errors.hpp"

namespace psifos::near_clifford {
namespace tableaus {
namespace {

/// The work of decoding one instruction and doing its classical part. See `seconds_per_operation`.
constexpr double instruction_operations = 3;

class TableauSampler final : public Sampler {
 public:
  TableauSampler(Encoding encoding, const DryRun& dry) : program_(std::move(encoding.program)) {
    kernels::tableau::Layout& layout = program_.layout;
    const std::uint32_t qubits = layout.num_qubits;
    layout.largest_dimension = dry.largest_dimension;
    program_.nanoseconds =
        30 + HostFrame::bytes(qubits) / 32 + qubits + instruction_operations * encoding.instructions +
        HostFrame::row_operations(qubits) * encoding.row_products +
        HostFrame::reflect_operations(qubits) * dry.reflections +
        HostFrame::activate_operations(qubits) * dry.activations + amplitude_operations * dry.amplitudes;
    // A block can be neither shared nor interrupted, so slow or large shots come in small ones.
    const double fitting = std::min(3e7 / program_.nanoseconds, 0x1p26 / (shot_bytes() + row_bytes()));
    layout.block_shots = std::bit_floor(
        static_cast<std::uint32_t>(std::clamp<double>(fitting, 1, kernels::tableau::widest_block)));
    compile_operations_ = dry.operations + 2 * table_bytes(program_);
  }

  std::uint64_t width() const override { return program_.width; }
  kernels::ShotProgram program() const override { return &program_; }

  /// What the host needs for one thread.
  double least_bytes() const { return 2 * table_bytes(program_) + block_bytes(false); }

  Estimate estimate(double shots, bool tallied, const Pricing& pricing) const override {
    const bool on_gpu = pricing.placement.kind == SpaceKind::Gpu;
    const double blocks = std::max(std::ceil(shots / program_.layout.block_shots), 1.0);
    const double fitting = std::floor(static_cast<double>(pricing.memory_limit) / 2 / block_bytes(on_gpu));
    const double teams = std::clamp(std::min(blocks, fitting), 1.0, on_gpu ? gpu_teams : pricing.threads);
    const double shot_seconds = program_.nanoseconds * seconds_per_operation;

    Estimate estimate{compile_operations_ * seconds_per_operation + pricing.space.pass_seconds};
    estimate.bytes.host = 2 * table_bytes(program_);
    estimate.bytes[pricing.placement.state_pool()] += teams * block_bytes(on_gpu);
    if (on_gpu) {
      const double waiting = std::ceil(blocks / teams) * shot_seconds * gpu_slowness;
      const double streaming = shots * program_.nanoseconds * gpu_amplitudes_an_operation;
      estimate.seconds += std::max(waiting, streaming / std::max(pricing.space.amplitudes, 1.0));
      estimate.bytes.device += table_bytes(program_);
      if (!tallied) {
        estimate.seconds += shots * row_bytes() / std::max(pricing.space.copied_bytes, 1.0);
        estimate.bytes.device += std::min(shots * row_bytes(), 0x1p26);
      }
    } else {
      estimate.seconds += shots * shot_seconds / teams;
    }
    estimate.reason = fmt::format("a tableau for each shot, active dimension at most {}",
                                  program_.layout.largest_dimension);
    return estimate;
  }

 private:
  /// A GPU runs about this many blocks at once. One of its threads, which waits for memory at each step, is
  /// this much slower than a core; and all together move this many amplitudes' worth for a core's operation.
  static constexpr double gpu_teams = 8448;
  static constexpr double gpu_slowness = 150;
  static constexpr double gpu_amplitudes_an_operation = 1;

  double shot_bytes() const { return static_cast<double>(program_.layout.bytes()); }
  double row_bytes() const { return 8 * static_cast<double>(words_for(program_.width)); }

  double block_bytes(bool on_gpu) const {
    const double shots = program_.layout.block_shots;
    return shots * row_bytes() + (on_gpu ? shots : 1) * shot_bytes();
  }

  kernels::TableauProgram program_;
  double compile_operations_ = 0;
};

void require_room(double bytes, const SamplerRequest& request, const std::string& what) {
  const auto limit = static_cast<double>(request.memory_limit);
  if (bytes <= limit) return;
  throw MemoryLimitError(fmt::format("{} needs {:.4g} MiB, but the memory limit is {:.4g} MiB", what,
                                     bytes / 0x1p20, limit / 0x1p20));
}

}  // namespace
}  // namespace tableaus

std::unique_ptr<Sampler> compile_tableaus(const record::Circuit& circuit, const SamplerRequest& request) {
  const record::Census census = record::census_of(circuit);
  if (census.tracks_paulis && request.rows == record::RowKind::Parities)
    throw LimitError(
        "an observable includes a Pauli that is not measured, which only Pauli frames can follow");
  if (std::max(census.records, census.detectors) > 0x1p53)
    throw LimitError(fmt::format("a shot has {:.4g} bits, but no memory holds more than 2^53",
                                 std::max(census.records, census.detectors)));

  tableaus::Encoding encoding = tableaus::encode(circuit, census, request);
  const std::uint32_t qubits = encoding.program.layout.num_qubits;
  tableaus::require_room(tableaus::HostFrame::bytes(qubits), request,
                         fmt::format("a tableau of {} qubits", qubits));
  const tableaus::DryRun dry = tableaus::dry_run(circuit, census, encoding.numbers, qubits, request);
  if (dry.largest_dimension > tableaus::largest_dimension) {
    throw LimitError(
        fmt::format("the active dimension of a shot may pass {}, and no memory holds such a state",
                    tableaus::largest_dimension));
  }
  auto sampler = std::make_unique<tableaus::TableauSampler>(std::move(encoding), dry);
  tableaus::require_room(sampler->least_bytes(), request,
                         fmt::format("a shot of active dimension {}", dry.largest_dimension));
  return sampler;
}

}  // namespace psifos::near_clifford
