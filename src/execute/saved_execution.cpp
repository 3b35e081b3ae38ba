#include "execute/saved_execution.hpp"

#include "result/saved_results.hpp"

namespace psifos {

void write_execution(checkpoint::Writer& out, const Execution& execution) {
  write_small_outputs(out, execution.small_outputs);
  write_rows(out, execution.shots, 0, execution.shots.shots());
  write_distribution(out, execution.probabilities);
  out.real(execution.truncation_error);
  write_flag_and_truncations(out, execution.means.has_value(), {execution.truncation});
  if (execution.means) return write_means(out, *execution.means);
  write_expectations(out, execution.expectations);
}

Execution read_execution(checkpoint::Reader& in, const Request& request, std::uint32_t num_bits) {
  Execution execution{ShotTable(request.shots, num_bits), Distribution(num_bits)};
  if (const SmallDemand* demand = request.small_outputs) {
    SmallOutputs& outputs = execution.small_outputs;
    outputs.amplitudes.resize(demand->basis_states.shots());
    for (const Subsystem& qubits : demand->density_matrices)
      outputs.density_matrices.emplace_back(std::size_t{1} << qubits.size());
    outputs.entropies.resize(demand->entropies.size());
    read_small_outputs(in, outputs);
  }
  read_rows(in, execution.shots, 0, request.shots);
  read_distribution(in, execution.probabilities);
  in.require(!request.probabilities || request.noise_samples == 0 || execution.probabilities.size() > 0,
             "a result has no outcomes");
  execution.truncation_error = in.real();
  if (!read_flag_and_truncations(in, {&execution.truncation})) {
    execution.expectations =
        read_expectations(in, request.observables != nullptr ? request.observables->size() : 0);
    return execution;
  }
  if (request.observables == nullptr) in.fail("a result has expectations that were not asked for");
  execution.expectations = execution.means.emplace(read_means(in, *request.observables)).expectations();
  return execution;
}

}  // namespace psifos
