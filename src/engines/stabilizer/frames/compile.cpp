#include "engines/stabilizer/frames/compile.hpp"

#include <algorithm>

#include "engines/stabilizer/frames/cost.hpp"
#include "engines/stabilizer/frames/reference_run.hpp"
#include "engines/stabilizer/frames/translate.hpp"

namespace psifos::stabilizer {
namespace {

class FrameSampler final : public Sampler {
 public:
  FrameSampler(kernels::FrameProgram program, Effort& effort)
      : program_(std::move(program)),
        cost_(cost_of(program_)),
        compile_seconds_(effort.seconds()),
        compile_bytes_(effort.peak_bytes()) {
    program_.slot_words = cost_.slot_words();
    program_.instructions_run = cost_.instructions;
    program_.nanoseconds = cost_.block_nanoseconds();
    effort.require_room_for(cost_.block_bytes(), "a block of Pauli frames");
  }

  std::uint64_t width() const override { return program_.width; }
  kernels::ShotProgram program() const override { return &program_; }

  Estimate estimate(double shots, bool tallied, const Pricing& pricing) const override {
    Estimate estimate = cost_.estimate(shots, tallied, pricing);
    estimate.seconds += compile_seconds_;
    estimate.bytes.host = std::max(estimate.bytes.host, compile_bytes_);
    return estimate;
  }

 private:
  kernels::FrameProgram program_;
  FrameCost cost_;
  double compile_seconds_;
  double compile_bytes_;
};

}  // namespace

std::unique_ptr<Sampler> compile_frames(const record::Circuit& circuit, const SamplerRequest& request,
                                        Formulas formulas) {
  const record::Census census = record::census_of(circuit);
  if (census.rotations > 0) throw LimitError("the circuit has a rotation that is not Clifford");
  if (census.conditional_operations > 0)
    throw LimitError("Pauli frames take only Paulis as errors and as feedback, and the circuit has others");
  const double width = census.row_bits(request.rows);
  if (const double most = std::max({census.measurements, census.records, width}); most > 0x1p53)
    throw LimitError(fmt::format("a shot has {:.3g} results, and Pauli frames count at most 2^53", most));

  Effort effort(request, "Pauli frames");
  // A block that cannot fit is refused before any work is done.
  effort.require_room_for(8 * (2.0 * circuit.num_qubits + width), "a block of Pauli frames");
  std::vector<std::uint64_t> reference = run_reference(circuit, census, effort);
  kernels::FrameProgram program =
      translate_to_frames(circuit, census, request.rows, std::move(formulas), effort);
  program.reference = std::move(reference);
  return std::make_unique<FrameSampler>(std::move(program), effort);
}

}  // namespace psifos::stabilizer
