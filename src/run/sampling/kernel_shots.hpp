#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/spaces.hpp"
#include "run/sampling/shot_source.hpp"

namespace psifos {

/// Shots from the fastest sampler that an engine compiles, on the space where they come soonest.
class KernelShots final : public ShotSource {
 public:
  KernelShots(const CircuitForms& forms, Options options, const machine::Hardware& hardware,
              const ShotDemand& demand, const ShotWatch& watch);
  KernelShots(const KernelShots&) = delete;
  KernelShots& operator=(const KernelShots&) = delete;

  /// Without one, only `candidates` may be asked for.
  bool has_sampler() const { return sampler_ != nullptr; }

  /// Each engine that has shot kernels, on each space. None is marked as chosen.
  std::vector<plan::CandidateReport> candidates() const;

  void add_note(std::string note) { notes_.push_back(std::move(note)); }

  const Sampler* sampler() const override { return sampler_.get(); }
  double fixed_seconds() const override { return fixed_seconds_; }
  void expect(shard::Range shots, bool tallied, const ShotWatch& watch) override;
  double seconds_for(std::uint64_t shots) const override;
  std::uint64_t shots_side_by_side() const override;
  void draw(const MaskedShots& wanted, const kernels::PackedRows& rows, const ShotWatch& watch) override;
  kernels::ShotTally tally(const MaskedShots& wanted, std::uint64_t first_observable,
                           const ShotWatch& watch) override;
  plan::Report report(std::uint64_t shots) const override;

 private:
  struct Candidate {
    const Engine* engine = nullptr;
    std::optional<std::string> refusal = {};
    std::array<Estimate, 2> estimates = {};  ///< Of the whole demand, by SpaceKind.
  };

  void consider(const Engine& engine, const CircuitForms& forms, const ShotWatch& watch);
  Estimate predict(const Sampler& sampler, SpaceKind kind, std::uint64_t shots) const;
  std::optional<std::string> obstacle(const Engine& engine, SpaceKind kind, Estimate estimate) const;
  double gpu_gain(std::uint64_t shots) const;
  double gpu_start_seconds() const;
  std::string why_space(std::uint64_t shots) const;

  /// Calls `use` with the kernel of the chosen space, and again on the CPU if the GPU lets it down.
  template <class Use>
  void with_kernel(const MaskedShots& wanted, const ShotWatch& watch, const Use& use);

  Options options_;
  plan::Spaces spaces_;
  ShotDemand demand_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> notes_;
  std::uint32_t num_qubits_;
  double gates_ = 0;

  const Engine* engine_ = nullptr;
  std::unique_ptr<Sampler> sampler_;
  double fixed_seconds_ = HUGE_VAL;

  SpaceKind kind_ = SpaceKind::Cpu;
  std::uint64_t expected_shots_ = 0;
  double gain_forgone_ = 0;  ///< What the GPU would have saved in the calls so far.
  std::array<std::unique_ptr<kernels::ShotKernel>, 2> kernels_;  ///< By SpaceKind.
};

}  // namespace psifos
