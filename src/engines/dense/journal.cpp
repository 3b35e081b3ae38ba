#include "engines/dense/journal.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "checkpoint/lists.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/remaining_gates.hpp"
#include "execute/saved_gates.hpp"

namespace psifos::dense {
namespace {

using checkpoint::Reader;
using checkpoint::Writer;

/// Some ten million gates. A longer log is dropped, and the state resumes by its plain gates.
constexpr std::size_t most_log_bytes = std::size_t{256} << 20;

/// A replay has not arrived where the saved run was.
struct Diverged : std::exception {};

/// Takes the memory's place during a replay.
class Idle final : public kernels::Amplitudes {
 public:
  using Poll = kernels::Poll;
  using Values = std::complex<double>;

  explicit Idle(const kernels::Geometry& geometry) : geometry_(geometry) {}

  kernels::Geometry geometry() const override { return geometry_; }
  void run_pass(const kernels::Pass&, const Poll& poll) override { poll(1); }
  void apply_matrix(int, std::span<const int>, kernels::Subspace, std::span<const Values>,
                    const Poll&) override {}
  void write(std::uint64_t, std::span<const Values>) override {}
  void write_bytes(std::uint64_t, std::span<const std::byte>) override {}

  void marginal(int, std::uint64_t, kernels::Subspace, std::span<double>, const Poll&) override { refuse(); }
  void search(std::span<const std::uint64_t>, std::span<const kernels::SearchBlock>, std::span<const double>,
              std::span<std::uint64_t>, const Poll&) override {
    refuse();
  }
  void survey(const kernels::Survey&, std::span<double>, const Poll&) override { refuse(); }
  void write_image(int, int, std::span<const kernels::ImageTerm>, const Poll&) override { refuse(); }
  void read(std::uint64_t, std::span<const std::uint64_t>, std::span<Values>) override { refuse(); }
  void copy_from(Amplitudes&, int, const Poll&) override { refuse(); }
  void swap_bits(std::span<const int>, Values, const Poll&) override { refuse(); }
  std::byte* host_bytes() override { refuse(); }
  void read_bytes(std::uint64_t, std::span<std::byte>) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw Diverged(); }

  kernels::Geometry geometry_;
};

double read_positive(Reader& in) {
  const double value = in.real();
  in.require(value > 0, "a factor is not positive");
  return value;
}

}  // namespace

bool Journal::log(Event event) {
  if (!history_.kept || history_.overflowed || replaying_ != nullptr) return false;
  if (history_.log.bytes().size() > most_log_bytes) {
    history_.overflowed = true;
    std::exchange(history_.log, {});
    return false;
  }
  history_.log.number(static_cast<std::uint64_t>(event));
  return true;
}

void Journal::log_gate(const Gate& gate, std::span<const Gate> rest) {
  ++history_.changes;
  last_gate_ = &gate;
  if (replaying_ == nullptr) rest_ = rest;
  if (log(Event::Gate)) write_gate(history_.log, gate);
}

void Journal::note_collapse(Qubit qubit, bool outcome, double probability) {
  ++history_.changes;
  if (!log(Event::Collapse)) return;
  history_.log.number(qubit);
  history_.log.flag(outcome);
  history_.log.real(probability);
}

void Journal::note_settle(Mask wires) {
  if (log(Event::Settle)) history_.log.number(wires);
}

void Journal::log_start() {
  if (parts_.layout.bits() == 0 || !log(Event::Start)) return;
  history_.log.numbers(qubits_in_memory());
  history_.log.real(parts_.gain);
}

void Journal::expect_saving() {
  history_.kept = true;
  log_start();
}

void Journal::pause() {
  const ScopedValue paused(paused_, history_.kept && !set_aside_);
  parts_.context.tick(0);
}

void Journal::begin_step(const Layout& layout, int bits) {
  if (!history_.kept) return;
  const ScopedValue held(step_layout_, std::pair(&layout, bits));
  if (set_aside_ && history_.steps == replaying_->steps) rejoin();
  pause();
  ++history_.steps;
  history_.advanced = history_.advanced || !set_aside_;
}

std::vector<Qubit> Journal::qubits_in_memory() const {
  const auto [layout, bits] = step_layout_.value_or(std::pair(&parts_.layout, parts_.layout.bits()));
  const std::vector<Qubit> qubit_on = qubits_on_wires(parts_.fuser, parts_.num_qubits);
  std::vector<Qubit> qubits(bits);
  for (int position = 0; position < bits; ++position)
    qubits[position] = qubit_on.at(layout->wire_at(position));
  return qubits;
}

std::string Journal::standing() const {
  std::vector<Gate> gates = remaining_gates(parts_.fuser, parts_.num_qubits);
  if (wide_gate_waits_) gates.push_back(*last_gate_);
  Writer out;
  out.numbers(qubits_in_memory());
  out.real(parts_.gain);
  write_gates(out, gates);
  out.number(history_.changes);
  return std::move(out).bytes();
}

std::uint64_t Journal::memory_bytes(std::size_t bits) const {
  if (bits == 0) return 0;
  return static_cast<std::uint64_t>(
      state_vector_bytes(static_cast<std::uint32_t>(bits), parts_.context.precision));
}

void Journal::save(Writer& out) {
  out.text(standing());
  write_gates(out, rest_);
  out.number(parts_.gates_applied);
  out.text(history_.log.bytes());
  out.number(history_.steps);
  out.raw(memory_bytes(qubits_in_memory().size()), [&](std::uint64_t offset, std::span<std::byte> piece) {
    parts_.memory->read_bytes(offset, piece);
  });
}

void Journal::load(Reader& in) {
  Loaded& loaded = loaded_.emplace(Loaded{});
  loaded.name = in.name();
  loaded.standing = in.text();
  loaded.rest = read_gates(in, parts_.num_qubits);
  loaded.gates_applied = in.number();
  loaded.log = in.text();
  loaded.steps = in.number();
  Reader standing(loaded.standing, loaded.name);
  const std::size_t bits = checkpoint::read_distinct(standing, parts_.num_qubits).size();
  // A page lies beside the thread that touches it first, and only one thread reads the file.
  parts_.memory->copy_from(*parts_.memory, static_cast<int>(bits), [&](double) { parts_.context.tick(0); });
  in.raw(memory_bytes(bits), [&](std::uint64_t offset, std::span<const std::byte> piece) {
    parts_.memory->write_bytes(offset, piece);
    parts_.context.tick(0);
  });
}

std::vector<Gate> Journal::resume() {
  if (!loaded_) return {};
  Loaded loaded = *std::move(loaded_);
  loaded_.reset();
  try {
    replay(loaded);
  } catch (const Diverged&) {
    parts_.memory = std::move(set_aside_);
    apply_plainly(loaded);
    return {};
  }
  rest_ = {};
  parts_.state.apply(loaded.rest);
  return {};
}

/// For a new fuser and layout. The memory holds an arbitrary state of these qubits, and the others are 0.
void Journal::start_from(std::span<const Qubit> qubits, double gain) {
  Layout& layout = parts_.layout;
  parts_.gain = gain;
  if (qubits.empty()) return;
  for (const Qubit qubit : qubits) layout.place(static_cast<Wire>(qubit));
  parts_.fuser.flush().assume_live(layout.placed());
  for (Wire wire = 0; layout.bits() < parts_.memory->geometry().min_tile_bits; ++wire) {
    if (has(layout.placed(), wire)) continue;
    parts_.memory->write(bit(layout.bits()), std::vector<Complex>(bit(layout.bits())));
    layout.place(wire);
  }
}

void Journal::replay(const Loaded& loaded) {
  const ScopedValue replaying(replaying_, &loaded);
  history_.kept = true;
  history_.log.raw(std::as_bytes(std::span(loaded.log)));
  rest_ = loaded.rest;
  set_aside_ = std::exchange(parts_.memory, std::make_unique<Idle>(parts_.memory->geometry()));

  Reader in(loaded.log, loaded.name);
  for (bool first = true; !in.at_end(); first = false) {
    switch (static_cast<Event>(in.below(static_cast<std::uint64_t>(Event::Run) + 1))) {
      case Event::Start: {
        in.require(first, "a state starts twice");
        const std::vector<Qubit> qubits = checkpoint::read_distinct(in, parts_.num_qubits);
        start_from(qubits, read_positive(in));
        break;
      }
      case Event::Gate: {
        const Gate gate = read_gate(in, parts_.num_qubits);
        parts_.state.apply({&gate, 1});
        break;
      }
      case Event::Collapse: {
        const auto qubit = static_cast<Qubit>(in.below(parts_.num_qubits));
        const bool outcome = in.flag();
        parts_.state.collapse(qubit, outcome, read_positive(in));
        break;
      }
      case Event::Flush:
        parts_.fuser.flush();
        break;
      case Event::Settle:
        parts_.fuser.flush().settle(in.below(bit(static_cast<int>(parts_.num_qubits))));
        break;
      case Event::Run:
        parts_.state.flush();
        break;
    }
  }
  if (set_aside_) rejoin();
}

void Journal::rejoin() {
  if (standing() != replaying_->standing) throw Diverged();
  parts_.memory = std::move(set_aside_);
  parts_.gates_applied = replaying_->gates_applied;
}

void Journal::apply_plainly(const Loaded& loaded) {
  parts_.fuser = Fuser(parts_.num_qubits, parts_.memory->geometry().register_bits);
  parts_.layout = {};
  parts_.gates_applied = loaded.gates_applied;
  history_ = {};
  wide_gate_waits_ = false;
  Reader in(loaded.standing, loaded.name);
  const std::vector<Qubit> qubits = checkpoint::read_distinct(in, parts_.num_qubits);
  start_from(qubits, read_positive(in));
  expect_saving();
  std::vector<Gate> gates = read_gates(in, parts_.num_qubits);
  gates.insert(gates.end(), loaded.rest.begin(), loaded.rest.end());
  parts_.state.apply(gates);
}

}  // namespace psifos::dense
