#pragma once

#include <functional>
#include <memory>

#include "execute/saveable.hpp"
#include "execute/watched_state.hpp"

namespace psifos {

/// When a state that grows is handed over, and to whom. All of it is counted, none clocked.
struct Succession {
  /// Null for a state that was loaded into a plan without a successor.
  std::function<std::unique_ptr<State>(const AmplitudeSource&)> adopt = nullptr;
  double max_bytes = 0;
  /// What the successor would spend on taking over, and then on each gate.
  double operations_to_adopt = 0;
  double operations_per_gate = 0;
};

/// Runs on a state that grows until it has cost more than its successor would have, then goes on there.
class GrowingState final : public WatchedState, public Saveable {
 public:
  /// Comes before the kind of the state within.
  static constexpr std::string_view kind_prefix = "growing ";

  /// The succession must outlive the state and its clones.
  GrowingState(std::unique_ptr<State> state, const Succession& succession);

  void apply(std::span<const Gate> gates) override;
  std::unique_ptr<State> clone() override;
  double truncation_error() const override { return earlier_error_ + inner().truncation_error(); }
  Truncation truncation() const override { return together(earlier_truncation_, inner().truncation()); }

  Saveable* saveable() override { return inner().saveable() != nullptr ? this : nullptr; }
  std::string kind() const override { return std::string(kind_prefix) + inner().saveable()->kind(); }
  void expect_saving() override;
  bool is_paused() const override { return inner().saveable()->is_paused(); }
  bool has_advanced() const override { return inner().saveable()->has_advanced(); }
  void save(checkpoint::Writer& out) override;
  void load(checkpoint::Reader& in) override;
  std::vector<Gate> resume() override;

 private:
  void hand_over(const std::vector<Gate>& left);

  const Succession& succession_;
  double allowed_operations_;
  bool handed_over_ = false;
  bool saving_ = false;
  double earlier_error_ = 0;
  Truncation earlier_truncation_;
};

}  // namespace psifos
