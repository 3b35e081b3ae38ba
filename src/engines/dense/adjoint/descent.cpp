#include "engines/dense/adjoint/descent.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "circuit/observable_set.hpp"
#include "execute/saveable.hpp"
#include "result/saved_results.hpp"

namespace psifos::adjoint {
namespace {

/// Follows the outline in a checkpoint whose image is scaled.
constexpr std::string_view scaled_mark = " scaled";

/// The power of two to take out of an observable, so that the products of its image and the state neither
/// overflow nor vanish. Zero for coefficients of ordinary size.
int exponent_to_remove(const Observable& observable) {
  constexpr int ordinary = 16;
  double largest = 0;
  for (const PauliTerm& term : observable) largest = std::max(largest, std::abs(term.coefficient));
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  return std::abs(exponent) > ordinary ? exponent : 0;
}

Observable without_exponent(Observable observable, int exponent) {
  for (PauliTerm& term : observable) term.coefficient = std::ldexp(term.coefficient, -exponent);
  return observable;
}

}  // namespace

Descent::Descent(const Region& region, const TangentsOf& tangents_of, std::size_t num_parameters,
                 const StateContext& context)
    : region_(region),
      tangents_of_(tangents_of),
      context_(context),
      num_parameters_(num_parameters),
      rounds_(backward_rounds(region.num_qubits, region.gates, tangents_of)) {}

std::vector<Expectation> Descent::finish() {
  const ObservableSet& observables = *region_.demand.observables;
  if (state_) saveable()->resume();
  while (finished_.size() < observables.size()) {
    // A constant has no gradient, and a large one would only add rounding.
    double constant = 0;
    Observable varying;
    for (const auto& [coefficient, string] : observables.terms(finished_.size())) {
      if (observables.strings()[string].empty()) {
        constant += coefficient;
      } else {
        varying.push_back({coefficient, observables.strings()[string]});
      }
    }
    if (!state_) partial_ = blank();
    if (!varying.empty()) descend(varying);
    partial_.value += constant;
    finished_.push_back(std::move(partial_));
    advanced_ = true;
  }
  return finished_;
}

void Descent::descend(const Observable& varying) {
  if (!state_) {
    state_ = dense::make_state(region_.num_qubits + 1, context_);
    if (saving_ && saveable() != nullptr) saveable()->expect_saving();
    next_step_ = Forward;
  }
  if (next_step_ <= Attach) image_is_scaled_ = exponent_to_remove(varying) != 0;
  const int exponent = image_is_scaled_ ? exponent_to_remove(varying) : 0;
  while (next_step_ < num_steps()) take_step(varying, exponent, partial_);
  image_is_scaled_ = false;
  state_.reset();
}

// A saved state finishes the gates that it was given, so a step of gates counts as taken before it begins.
void Descent::take_step(const Observable& varying, int exponent, Expectation& expectation) {
  if (next_step_ == Forward) {
    ++next_step_;
    return state_->apply(region_.gates);
  }
  if (next_step_ == Attach) {
    state_->attach_image(without_exponent(varying, exponent));
  } else if (next_step_ == Overlap) {
    const double overlap = state_->expectations(std::array{PauliString{{region_.num_qubits, Axis::X}}})[0];
    expectation.value = std::ldexp(overlap / 2, exponent);
  } else if (const Round& round = rounds_[(next_step_ - FirstRound) / 2];
             (next_step_ - FirstRound) % 2 == 0) {
    ++next_step_;
    return state_->apply(round.gates());
  } else if (!round.probes.empty()) {
    std::vector<PauliString> strings(round.strings.size());
    std::ranges::transform(round.strings, strings.begin(), &PauliBits::string);
    const std::vector<double> values = state_->expectations(strings);
    for (const Probe& probe : round.probes) {
      for (const Slope& slope : *probe.slopes) {
        expectation.gradient[slope.parameter] +=
            std::ldexp(probe.weight * values[probe.string] * slope.value.real(), exponent);
      }
    }
  }
  ++next_step_;
  advanced_ = advanced_ || saveable() != nullptr;
}

bool Descent::can_save() const {
  return saveable() == nullptr || saveable()->is_paused();
}

bool Descent::has_advanced() const {
  return advanced_ || (saveable() != nullptr && saveable()->has_advanced());
}

std::string Descent::outline() const {
  checkpoint::Writer out;
  for (const Round& round : rounds_) {
    const std::vector<Gate> gates = round.gates();
    out.number(gates.size());
    for (const Gate& gate : gates) {
      out.number(static_cast<std::uint64_t>(gate.kind));
      out.numbers(gate.targets);
    }
    out.number(round.probes.size());
  }
  return checkpoint::digest(out.bytes());
}

void Descent::save(checkpoint::Writer& out) {
  out.text(outline().append(image_is_scaled_ ? scaled_mark : ""));
  out.number(finished_.size());
  write_expectations(out, finished_);
  out.flag(saveable() != nullptr);
  if (saveable() == nullptr) return;
  out.number(next_step_);
  write_expectations(out, {&partial_, 1});
  saveable()->save(out);
}

bool Descent::load(checkpoint::Reader& in) {
  const std::string saved_outline = in.text();
  const auto matches = [&] { return saved_outline == outline().append(image_is_scaled_ ? scaled_mark : ""); };
  image_is_scaled_ = saved_outline.ends_with(scaled_mark);
  if (!matches()) {
    std::vector<Round> usual = std::exchange(
        rounds_, backward_rounds(region_.num_qubits, region_.gates, tangents_of_, Ladders::OnlyZZ));
    if (!matches()) {
      rounds_ = std::move(usual);
      image_is_scaled_ = false;
      return false;
    }
  }
  const auto read = [&](std::size_t count) {
    std::vector<Expectation> expectations = read_expectations(in, count);
    for (const Expectation& each : expectations)
      in.require(each.gradient.size() == num_parameters_, "a gradient has the wrong length");
    return expectations;
  };
  finished_ = read(in.below(region_.demand.observables->size()));
  if (!in.flag()) return true;
  next_step_ = in.below(num_steps() + 1);
  partial_ = read(1).front();
  state_ = dense::make_state(region_.num_qubits + 1, context_);
  in.require(saveable() != nullptr, "it holds a state that is never saved");
  saveable()->load(in);
  return true;
}

}  // namespace psifos::adjoint
