#include "psifos/v1/sampler.hpp"

#include <utility>

#include "api/bridge.hpp"
#include "api/guarded_callbacks.hpp"
#include "api/sampling.hpp"
#include "result/packed_rows.hpp"

namespace psifos::v1 {
namespace {

RowKind row_kind(Sampled sampled) {
  return sampled == Sampled::Detectors ? RowKind::Parities : RowKind::Measurements;
}

std::span<std::byte> bytes_of(RowSpan rows) {
  return std::as_writable_bytes(std::span(rows.data, rows.size));
}

}  // namespace

struct Sampler::Contents {
  Contents(SamplingRequest request, const Options& options, Callbacks given)
      : callbacks(std::move(given)), sampler(with_callbacks(callbacks, [&](const psifos::Callbacks& guarded) {
          guarded.progress(0);
          return CompiledSampler(std::move(request), options, guarded);
        })) {}

  std::uint64_t sample(std::uint64_t shots, const ShotBuffers& buffers) {
    return with_callbacks(
        callbacks, [&](const psifos::Callbacks& guarded) { return sampler.sample(shots, buffers, guarded); });
  }

  Callbacks callbacks;
  CompiledSampler sampler;
};

Sampler::Sampler(std::unique_ptr<Contents> contents) : contents_(std::move(contents)) {}

Sampler::Sampler(const Circuit& circuit, const Options& options, Callbacks callbacks,
                 const std::optional<Noise>& noise) {
  // A copy shares the operations, and keeps them from later changes.
  const auto copy = std::make_shared<const Circuit>(circuit);
  SamplingRequest request{sampling_source_of({copy, &Bridge::core(*copy)}), RowKind::Measurements,
                          noise ? Bridge::core(*noise) : nullptr};
  contents_ = std::make_unique<Contents>(std::move(request), Bridge::with_values_of(circuit, options),
                                         std::move(callbacks));
}

Sampler Sampler::parse(std::string_view text, Sampled sampled, const Options& options, Callbacks callbacks,
                       const std::string& name) {
  SamplingRequest request{parse_sampling_source(text, name, options), row_kind(sampled)};
  return Sampler(std::make_unique<Contents>(std::move(request), options, std::move(callbacks)));
}

Sampler Sampler::read(const std::string& path, Sampled sampled, const Options& options, Callbacks callbacks) {
  SamplingRequest request{read_sampling_source(path, options), row_kind(sampled)};
  return Sampler(std::make_unique<Contents>(std::move(request), options, std::move(callbacks)));
}

Sampler::Sampler(Sampler&& other) noexcept = default;
Sampler& Sampler::operator=(Sampler&& other) noexcept = default;
Sampler::~Sampler() = default;

std::uint32_t Sampler::num_qubits() const {
  return contents_->sampler.sizes().qubits;
}

std::uint64_t Sampler::num_measurements() const {
  return contents_->sampler.sizes().measurements;
}

std::uint64_t Sampler::num_detectors() const {
  return contents_->sampler.sizes().detectors;
}

std::uint64_t Sampler::num_observables() const {
  return contents_->sampler.sizes().observables;
}

std::size_t Sampler::row_bytes(Observables observables) const {
  return bytes_for(contents_->sampler.row_bits(observables == Observables::Prepended,
                                               observables == Observables::Appended));
}

std::uint64_t Sampler::seed() const {
  return contents_->sampler.seed();
}

std::uint64_t Sampler::next_shot() const {
  return contents_->sampler.next_shot();
}

void Sampler::seek(std::uint64_t shot) {
  contents_->sampler.seek(shot);
}

void Sampler::postselect(std::string_view detectors) {
  contents_->sampler.postselect(detectors);
}

std::uint64_t Sampler::sample(std::uint64_t shots, RowSpan rows, Observables observables) {
  return contents_->sample(
      shots, {bytes_of(rows), observables == Observables::Prepended, observables == Observables::Appended});
}

std::uint64_t Sampler::sample(std::uint64_t shots, RowSpan detectors, RowSpan observables) {
  if (observables.size == 0 && shots > 0 && num_observables() > 0)
    throw InputError("the buffer for the observables is empty, but needs a row for each shot");
  return contents_->sample(shots, {.rows = bytes_of(detectors), .observables = bytes_of(observables)});
}

void Sampler::write(std::uint64_t shots, const Options& files) {
  with_callbacks(contents_->callbacks,
                 [&](const psifos::Callbacks& guarded) { contents_->sampler.write(shots, files, guarded); });
}

Tally Sampler::tally(std::uint64_t shots) {
  Tallies counted = with_callbacks(contents_->callbacks, [&](const psifos::Callbacks& guarded) {
    return contents_->sampler.tally(shots, guarded);
  });
  return {counted.shots, counted.discards, counted.errors, std::move(counted.detector_counts),
          std::move(counted.observable_counts)};
}

Plan Sampler::plan() const {
  psifos::Result planned;
  planned.plan = contents_->sampler.plan();
  return Bridge::wrap(std::move(planned)).plan();
}

}  // namespace psifos::v1
