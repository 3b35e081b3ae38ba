#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engines/registry.hpp"
#include "engines/state_engine.hpp"
#include "execute/watched_state.hpp"

namespace psifos::test {

/// A growing engine with kernels. Its states are sparse ones that stay on the host, and note where they are
/// sent. It takes no region until `script` is set.
class StandInEngine final : public GrowingEngine {
 public:
  struct Move {
    SpaceKind space = SpaceKind::Cpu;
    double operations = 0;  ///< That the state had done by then.
  };

  struct Script {
    double gpu_speed = 1000;  ///< In times that of the CPU.
    std::string gpu_lacks;
    std::function<void()> before_moving_to_gpu = [] {};
    std::vector<SpaceKind> made_on;
    std::vector<Move> moves;
  };

  static StandInEngine& registered() {
    static StandInEngine engine;
    if (find_engine(engine.name()) == nullptr) register_engine(engine);
    return engine;
  }

  std::string_view name() const override { return "stand-in"; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Tensors; }
  Repertoire repertoire() const override { return {.noise_channels = true}; }

  Candidacy candidacy(const Region& /*region*/) const override {
    return script != nullptr ? Candidacy::Always : Candidacy::Never;
  }

  Estimate estimate_from(const State& state, const Region& region, const Pricing& pricing) const override {
    Estimate estimate = sparse().estimate_from(dynamic_cast<const Noted&>(state).inner(), region, pricing);
    if (pricing.placement.kind == SpaceKind::Cpu) return estimate;
    estimate.seconds /= script->gpu_speed;
    std::swap(estimate.bytes.host, estimate.bytes.device);
    if (!pricing.placement.devices.empty()) estimate.obstacle = script->gpu_lacks;
    return estimate;
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    script->made_on.push_back(context.space_kind());
    return std::make_unique<Noted>(sparse().make_state(region, context), *script);
  }

  Script* script = nullptr;

 private:
  class Noted final : public WatchedState {
   public:
    Noted(std::shared_ptr<State> state, Script& notes) : WatchedState(std::move(state)), notes_(notes) {}
    using WatchedState::inner;

    void apply(std::span<const Gate> gates) override { inner().apply(gates); }
    std::vector<Gate> advance(std::span<const Gate> gates, const Budget& budget) override {
      return inner().advance(gates, budget);
    }
    double operations() const override { return inner().operations(); }
    std::unique_ptr<State> clone() override { return std::make_unique<Noted>(inner().clone(), notes_); }

    void move_to(const StateContext& context) override {
      if (context.space_kind() == SpaceKind::Gpu) notes_.before_moving_to_gpu();
      notes_.moves.push_back({context.space_kind(), operations()});
      inner().move_to(context);
    }

   private:
    Script& notes_;
  };

  static const GrowingEngine& sparse() { return dynamic_cast<const GrowingEngine&>(*find_engine("sparse")); }

  std::optional<std::string> obstacle(const Region& /*region*/) const override {
    return script != nullptr ? std::nullopt : std::optional<std::string>("it has no script");
  }
};

}  // namespace psifos::test
