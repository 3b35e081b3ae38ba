#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engines/dense/dense.hpp"
#include "engines/dense/encoder.hpp"
#include "engines/dense/fuser.hpp"
#include "engines/dense/journal.hpp"
#include "engines/dense/ordering.hpp"
#include "engines/dense/pauli_sums.hpp"
#include "engines/dense/readout.hpp"
#include "engines/dense/reduced_matrix.hpp"
#include "engines/dense/scheduler.hpp"
#include "execute/spectrum.hpp"
#include "result/subsystems.hpp"

namespace psifos::dense {
namespace {

thread_local PassCosts work_done;

/// A state vector with gates waiting to run. Gates wait until something is read, so that the scheduler sees
/// as many as possible; phases wait even then, unless amplitudes are read.
class DenseState final : public StateVector {
 public:
  DenseState(std::uint32_t num_qubits, const StateContext& context)
      : DenseState(
            num_qubits, context,
            context.space->allocate(static_cast<int>(num_qubits), context.precision, context.threads)) {}

  DenseState(std::uint32_t num_qubits, const StateContext& context,
             std::unique_ptr<kernels::Amplitudes> memory)
      : context_(context),
        num_qubits_(static_cast<int>(num_qubits)),
        memory_(std::move(memory)),
        shape_(shape_for(memory_->geometry(), num_qubits_,
                         static_cast<std::uint64_t>(state_vector_bytes(0, context.precision)),
                         context.cache_bytes)),
        fuser_(num_qubits, shape_.register_bits),
        journal_({*this, context_, num_qubits, memory_, fuser_, layout_, gain_, gates_applied_}) {}

  void assume_filled() {
    fuser_.flush().assume_live(bit(num_qubits_) - 1);
    for (Wire wire = 0; wire < std::max(num_qubits_, shape_.min_tile_bits); ++wire) layout_.place(wire);
  }

  void load(const std::function<void(const AmplitudeSink&)>& source) {
    assume_filled();
    if (num_qubits_ < shape_.min_tile_bits)
      memory_->write(0, std::vector<Complex>(bit(shape_.min_tile_bits)));
    std::uint64_t written = 0;
    source([&](std::span<const Complex> values) {
      if (written + values.size() > bit(num_qubits_))
        throw std::logic_error("too many amplitudes for the state");
      memory_->write(written, values);
      written += values.size();
    });
    if (written != bit(num_qubits_)) throw std::logic_error("too few amplitudes for the state");
  }

  void apply(std::span<const Gate> gates) override {
    constexpr std::size_t most_waiting = 1 << 15;
    for (const Gate& gate : gates) {
      ++gates_waiting_;
      ++gates_applied_;
      journal_.note_gate(gate, gates.subspan(&gate - gates.data() + 1));
      if (const std::optional<WideGate> wide = fuser_.add(gate)) apply_wide(*wide);
      if (fuser_.num_nodes() >= nodes_left_over_ + most_waiting) run_waiting();
      if (gates_applied_ % 4096 == 0) journal_.pause();
    }
  }

  void flush() override { run_waiting(); }

  void control_drift(const DriftControl& control) override { drift_ = control; }

  double squared_norm() override {
    run_waiting();
    return readout().marginal({})[0] / (gain_ * gain_);
  }

  double probability_of_one(Qubit qubit) override {
    const Wire wire = fuser_.wire_of(qubit);
    journal_.note_flush();
    if (const Graph& graph = fuser_.flush(); !graph.live(wire)) return graph.known_value(wire) ? 1 : 0;
    run_waiting();
    const std::vector<double> sums = readout().marginal(std::array{layout_.position_of(wire)});
    const double total = sums[0] + sums[1];
    if (std::min(sums[0], sums[1]) <= total * rounding_level()) return sums[0] < sums[1] ? 1 : 0;
    return sums[1] / total;
  }

  void collapse(Qubit qubit, bool outcome, double probability) override {
    journal_.note_collapse(qubit, outcome, probability);
    fuser_.flush().add_projection(fuser_.wire_of(qubit), outcome, 1 / std::sqrt(probability));
  }

  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    const Graph& graph = run_waiting();
    std::vector<double> uniforms(request.shots.size());
    for (std::size_t i = 0; i < uniforms.size(); ++i)
      uniforms[i] = request.random.uniform(request.shots[i], request.first_draw);
    const std::vector<int> order = logical_order();
    const std::vector<Mask> outcomes = pausing_readout().sample(order, uniforms);

    std::vector<Mask> columns(order.size());
    for (std::size_t i = 0; i < qubits.size(); ++i) {
      const Wire wire = fuser_.wire_of(qubits[i]);
      if (!graph.live(wire)) continue;
      columns[std::find(order.begin(), order.end(), layout_.position_of(wire)) - order.begin()] =
          bit(static_cast<int>(i));
    }
    const Mask known = known_ones(qubits);
    ShotTable table(outcomes.size(), qubits.size());
    if (qubits.empty()) return table;
    const BitMover to_columns(columns);
    for (std::size_t shot = 0; shot < outcomes.size(); ++shot)
      table.row(shot)[0] = known | to_columns(outcomes[shot]);
    return table;
  }

  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override {
    const Graph& graph = run_waiting();
    std::vector<int> positions;
    std::vector<int> columns;
    for (int position = 0; position < layout_.bits(); ++position) {
      const Wire wire = layout_.wire_at(position);
      const auto place =
          std::find_if(qubits.begin(), qubits.end(), [&](Qubit q) { return fuser_.wire_of(q) == wire; });
      if (place == qubits.end() || !graph.live(wire)) continue;
      positions.push_back(position);
      columns.push_back(static_cast<int>(place - qubits.begin()));
    }
    // Wide marginals come in pieces, one for each value of the highest bits.
    const auto inner =
        std::span(positions).first(std::min<std::size_t>(positions.size(), AmplitudeReader::widest_marginal));
    const auto outer = std::span(positions).subspan(inner.size());
    const Mask pieces = bit(static_cast<int>(outer.size()));
    const double total = readout().marginal({})[0];
    const Mask known = known_ones(qubits);
    for (Mask piece = 0; piece < pieces; ++piece) {
      const std::vector<double> sums =
          readout().marginal(inner, {scatter_bits(pieces - 1, outer), scatter_bits(piece, outer)});
      for (Mask i = 0; i < sums.size(); ++i) {
        if (sums[i] <= total * rounding_level()) continue;
        const Mask outcome = known | scatter_bits(piece << inner.size() | i, columns);
        sink({&outcome, words_for(qubits.size())}, sums[i] / total);
      }
    }
  }

  void amplitudes(const AmplitudeSink& sink) override {
    std::vector<Mask> toggles;
    for (int qubit = 0; qubit < std::min(num_qubits_, 18); ++qubit) toggles.push_back(bit(qubit));
    std::vector<Complex> values(std::size_t{1} << toggles.size());
    settle(bit(num_qubits_) - 1);
    const double correction = norm_correction();
    for (Mask first = 0; first < bit(num_qubits_); first += values.size()) {
      if (first > 0) context_.tick(0);
      read_scaled(first, toggles, values, correction);
      sink(values);
    }
  }

  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override {
    const Complex phase = settle(bit(num_qubits_) - 1).global_phase();
    const Complex factor = phase * norm_correction() / gain_;
    const std::vector<int> order = logical_order();
    std::vector<Complex> chosen(basis_states.shots());
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      if (row % 1024 == 0) context_.tick(0);
      memory_->read(scatter_bits(basis_states.row(row)[0], order), {}, {&chosen[row], 1});
      chosen[row] *= factor;
    }
    return chosen;
  }

  Matrix reduced_density_matrix(std::span<const Qubit> qubits) override {
    return reduced_matrix(*this, num_qubits_, qubits, context_);
  }

  std::vector<double> schmidt_weights(std::span<const Qubit> qubits) override {
    return spectrum(reduced_density_matrix(smaller_side(qubits, num_qubits_)), context_);
  }

  void read(std::uint64_t base, std::span<const std::uint64_t> toggles, std::span<Complex> values) override {
    read_scaled(base, toggles, values, 1);
  }

  std::vector<double> expectations(std::span<const PauliString> strings) override {
    // Phases that are owed on other wires commute with the strings, and can go on waiting.
    Mask flipped = 0;
    for (const PauliString& string : strings) flipped |= on_wires(string).flips;
    const Graph& graph = settle(flipped);
    std::vector<PauliMasks> masks;
    std::vector<double> factors;
    for (const PauliString& string : strings) {
      PauliMasks wires = on_wires(string);
      double& factor = factors.emplace_back(1 / (gain_ * gain_));
      for_bits(wires.signs, [&](Wire wire) {
        if (graph.live(wire)) return;
        wires.signs ^= bit(wire);
        if (graph.known_value(wire)) factor = -factor;
      });
      masks.push_back(in_memory(wires));
    }
    // The identity shares a read of the state with the strings.
    const std::optional<double> wanted = squared_norm_to_restore();
    if (wanted) masks.emplace_back();
    std::vector<double> values = pauli_sums(pausing_readout(), masks);
    const double correction = wanted ? *wanted * gain_ * gain_ / values.back() : 1;
    values.resize(strings.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i] * correction;
    return values;
  }

  void attach_image(const Observable& h) override {
    settle(bit(num_qubits_) - 1);
    const double correction = norm_drifts() ? 1 / squared_norm() : 1;
    std::vector<kernels::ImageTerm> terms;
    for (const PauliTerm& term : h) {
      const PauliMasks masks = in_memory(on_wires(term.string));
      const Complex coefficient = correction * term.coefficient * masks.phase();
      terms.push_back({masks.flips, masks.signs, coefficient.real() + coefficient.imag(),
                       is_odd(masks.flips & masks.signs)});
    }
    std::ranges::stable_sort(
        terms, {}, [](const kernels::ImageTerm& term) { return std::pair(term.flips, term.imaginary); });
    memory_->write_image(layout_.bits(), layout_.position_of(fuser_.wire_of(num_qubits_ - 1)), terms,
                         readout().poll);
  }

  void put_in_order() override {
    const Complex phase = settle(bit(num_qubits_) - 1).global_phase();
    const Complex factor = phase * norm_correction() / gain_;
    gain_ = 1;
    reorder(*memory_, layout_, logical_order(), factor, readout().poll);
    fuser_.flush().add_phase({}, std::conj(phase));
  }

  std::unique_ptr<State> clone() override {
    run_waiting();
    auto copy = std::make_unique<DenseState>(num_qubits_, context_);
    copy->memory_->copy_from(*memory_, layout_.bits(), readout().poll);
    copy->fuser_ = fuser_;
    copy->layout_ = layout_;
    copy->gain_ = gain_;
    copy->drift_ = drift_;
    copy->journal_.copy_history(journal_);
    copy->gates_applied_ = gates_applied_;
    copy->nodes_left_over_ = nodes_left_over_;
    return copy;
  }

  std::uint64_t bytes() const override {
    return static_cast<std::uint64_t>(state_vector_bytes(num_qubits_, context_.precision));
  }

  Saveable* saveable() override { return num_qubits_ >= Journal::fewest_qubits ? &journal_ : nullptr; }

 private:
  const Graph& run_waiting() {
    journal_.note_run();
    Graph& graph = fuser_.flush();
    if (layout_.bits() == 0) {
      layout_ = first_layout(graph, shape_);
      std::vector<Complex> ground(bit(layout_.bits()));
      ground[0] = 1;
      memory_->write(0, ground);
    }
    if (num_qubits_ >= fewest_qubits_to_factor) graph.factor_pairs();
    double cost = 0;
    for (const Node& node : graph.nodes()) cost += node.cost();
    const double gates = std::exchange(gates_waiting_, 0);
    if (cost == 0) {
      context_.tick(gates);
    } else {
      std::uint64_t passes = 0;
      schedule(graph, shape_, layout_, [&](const PassPlan& plan) {
        journal_.begin_step(plan.before, plan.bits_before);
        kernels::Pass pass = encode(plan, shape_, graph, gain_);
        dither_if_long(pass.coefficients, ++passes);
        dither_if_long(pass.tables, ++passes);
        memory_->run_pass(pass, [&](double share) { context_.tick(share * gates * plan.cost / cost); });
        const double size = std::ldexp(1.0, plan.after.bits());
        work_done = {work_done.amplitudes_moved + size, work_done.operations + size * plan.cost,
                     work_done.passes + 1};
        return true;
      });
      graph.drop_applied();
    }
    nodes_left_over_ = graph.nodes().size();
    return graph;
  }

  const Graph& settle(Mask wires) {
    journal_.note_settle(wires);
    fuser_.flush().settle(wires);
    return run_waiting();
  }

  /// The draws follow from what a replay counts again, so a resumed run has the same.
  void dither_if_long(std::span<double> coefficients, std::uint64_t pass) const {
    if (context_.precision == Precision::Single && (drift_.seed || gates_applied_ >= fewest_gates_to_dither))
      dither(coefficients, drift_.seed.value_or(0), gates_applied_, pass);
  }

  bool norm_drifts() const {
    return context_.precision == Precision::Single && gates_applied_ >= fewest_gates_to_rescale;
  }

  std::optional<double> squared_norm_to_restore() const {
    return norm_drifts() ? drift_.squared_norm : std::nullopt;
  }

  /// Results are multiplied by it, and the memory is left alone, so that reading changes nothing.
  double norm_correction() {
    const std::optional<double> wanted = squared_norm_to_restore();
    return wanted ? std::sqrt(*wanted / squared_norm()) : 1;
  }

  void read_scaled(Mask base, std::span<const Mask> toggles, std::span<Complex> values, double scale) {
    const Complex factor = settle(bit(num_qubits_) - 1).global_phase() * scale / gain_;
    const std::vector<int> order = logical_order();
    std::vector<Mask> moved;
    for (const Mask toggle : toggles) moved.push_back(scatter_bits(toggle, order));
    memory_->read(scatter_bits(base, order), moved, values);
    for (Complex& value : values) value *= factor;
  }

  PauliMasks on_wires(const PauliString& string) const {
    PauliMasks wires;
    for (const PauliFactor& factor : string) {
      if (factor.axis != Axis::Z) wires.flips |= bit(fuser_.wire_of(factor.qubit));
      if (factor.axis != Axis::X) wires.signs |= bit(fuser_.wire_of(factor.qubit));
    }
    return wires;
  }

  PauliMasks in_memory(PauliMasks wires) const {
    return {layout_.positions_of(wires.flips), layout_.positions_of(wires.signs)};
  }

  void apply_wide(const WideGate& gate) {
    journal_.set_wide_gate_waits(true);
    run_waiting();
    journal_.begin_step(layout_, layout_.bits());
    journal_.set_wide_gate_waits(false);
    std::vector<int> targets;
    for (const Wire wire : gate.targets) targets.push_back(layout_.position_of(wire));
    std::vector<Complex> entries = gate.matrix.entries();
    dither_if_long({reinterpret_cast<double*>(entries.data()), 2 * entries.size()}, 0);
    memory_->apply_matrix(layout_.bits(), targets,
                          {layout_.positions_of(gate.where.mask), layout_.positions_of(gate.where.value)},
                          entries, readout().poll);
  }

  AmplitudeReader readout() {
    return {*memory_, layout_.bits(), [this](double /*share*/) { context_.tick(0); }};
  }

  /// For a long reading, during which the state may be saved.
  AmplitudeReader pausing_readout() {
    return {*memory_, layout_.bits(), [this](double /*share*/) { journal_.pause(); }};
  }

  /// The index bits in the order of their qubits, followed by any padding.
  std::vector<int> logical_order() const {
    std::vector<int> order;
    for (int i = 0; i < max_wires; ++i) {
      const Wire wire = i < num_qubits_ ? fuser_.wire_of(i) : i;
      if (has(layout_.placed(), wire)) order.push_back(layout_.position_of(wire));
    }
    return order;
  }

  /// Bit i is set if qubits[i] is known to be 1.
  Mask known_ones(std::span<const Qubit> qubits) {
    const Graph& graph = fuser_.flush();
    Mask ones = 0;
    for (std::size_t i = 0; i < qubits.size(); ++i) {
      if (graph.known_value(fuser_.wire_of(qubits[i]))) ones |= bit(static_cast<int>(i));
    }
    return ones;
  }

  /// The probability that rounding alone can give an outcome: the gates' errors add like a random walk.
  double rounding_level() const {
    const double error = context_.precision == Precision::Single
                             ? std::numeric_limits<float>::epsilon() / 2
                             : 16 * std::numeric_limits<double>::epsilon();
    return error * error * static_cast<double>(16 + gates_applied_);
  }

  StateContext context_;
  int num_qubits_;
  std::unique_ptr<kernels::Amplitudes> memory_;
  Shape shape_;
  Fuser fuser_;
  Layout layout_;
  double gain_ = 1;
  DriftControl drift_;
  double gates_waiting_ = 0;
  std::uint64_t gates_applied_ = 0;
  std::size_t nodes_left_over_ = 0;
  Journal journal_;
};

}  // namespace

PassCosts take_work_done() {
  return std::exchange(work_done, {});
}

std::unique_ptr<StateVector> make_state(std::uint32_t num_qubits, const StateContext& context) {
  if (num_qubits > max_qubits) throw std::logic_error("a dense state was asked for more than max_qubits");
  return std::make_unique<DenseState>(num_qubits, context);
}

std::unique_ptr<StateVector> make_state(std::uint32_t num_qubits, const StateContext& context,
                                        const std::function<void(const AmplitudeSink&)>& source) {
  auto state = make_state(num_qubits, context);
  static_cast<DenseState&>(*state).load(source);
  return state;
}

std::unique_ptr<StateVector> make_state_in(std::unique_ptr<kernels::Amplitudes> memory, bool filled,
                                           std::uint32_t num_qubits, const StateContext& context) {
  auto state = std::make_unique<DenseState>(num_qubits, context, std::move(memory));
  if (filled) state->assume_filled();
  return state;
}

}  // namespace psifos::dense
