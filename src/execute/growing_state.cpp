#include "execute/growing_state.hpp"

#include "result/saved_results.hpp"

namespace psifos {

GrowingState::GrowingState(std::unique_ptr<State> state, const Succession& succession)
    : WatchedState(std::move(state)),
      succession_(succession),
      allowed_operations_(inner().operations() + succession.operations_to_adopt) {}

void GrowingState::apply(std::span<const Gate> gates) {
  if (handed_over_ || !succession_.adopt) return inner().apply(gates);
  allowed_operations_ += static_cast<double>(gates.size()) * succession_.operations_per_gate;
  hand_over(inner().advance(gates, {allowed_operations_, succession_.max_bytes}));
}

/// Does nothing unless gates are left.
void GrowingState::hand_over(const std::vector<Gate>& left) {
  if (left.empty()) return;
  if (!succession_.adopt) return inner().apply(left);
  std::unique_ptr<State> successor = succession_.adopt([&](const AmplitudeSink& sink) { amplitudes(sink); });
  earlier_error_ = inner().truncation_error();
  earlier_truncation_ = inner().truncation();
  replace_inner(std::move(successor));
  handed_over_ = true;
  if (saving_ && saveable() != nullptr) expect_saving();
  inner().apply(left);
}

std::unique_ptr<State> GrowingState::clone() {
  auto copy = std::make_unique<GrowingState>(inner().clone(), succession_);
  copy->allowed_operations_ = allowed_operations_;
  copy->handed_over_ = handed_over_;
  copy->earlier_error_ = earlier_error_;
  copy->earlier_truncation_ = earlier_truncation_;
  copy->saving_ = saving_;
  return copy;
}

void GrowingState::expect_saving() {
  saving_ = true;
  inner().saveable()->expect_saving();
}

void GrowingState::save(checkpoint::Writer& out) {
  write_flag_and_truncations(out, handed_over_, {earlier_truncation_});
  out.real(allowed_operations_);
  out.real(earlier_error_);
  inner().saveable()->save(out);
}

void GrowingState::load(checkpoint::Reader& in) {
  saving_ = true;
  handed_over_ = read_flag_and_truncations(in, {&earlier_truncation_});
  allowed_operations_ = in.real();
  earlier_error_ = in.real();
  inner().saveable()->load(in);
}

std::vector<Gate> GrowingState::resume() {
  hand_over(inner().saveable()->resume());
  return {};
}

}  // namespace psifos
