#include "engines/mps/engine.hpp"

#include "engines/mps/estimate.hpp"

namespace psifos::mps {
namespace {

class MpsEngine final : public GrowingEngine {
 public:
  std::string_view name() const override { return "mps"; }
  Repertoire repertoire() const override {
    return {.noise_channels = true,
            .truncation = true,
            .caps = {Cap::MaxBond, Cap::Cutoff},
            .compact_regions = true};
  }

  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Tensors; }

  std::optional<Estimate> estimate_at_caps(const Region& region, const Pricing& pricing) const override {
    if (pricing.caps.max_bond == 0) return std::nullopt;
    return estimate_at_cap(region, pricing);
  }

  Estimate estimate_from(const State& state, const Region& region, const Pricing& pricing) const override {
    return mps::estimate_from(dynamic_cast<const MpsState&>(state), region, pricing);
  }

  double forecast_bytes(const State& state, std::span<const Gate> all,
                        std::span<const Gate> left) const override {
    return mps::forecast_bytes(dynamic_cast<const MpsState&>(state), all, left);
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return std::make_unique<MpsState>(region.num_qubits, context, region.gates, region.dynamic_gates,
                                      region.gate_weight);
  }
};

}  // namespace

const GrowingEngine& engine() {
  static const MpsEngine instance;
  return instance;
}

}  // namespace psifos::mps
