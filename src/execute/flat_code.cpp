#include "execute/flat_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "psifos/errors.hpp"

namespace psifos::flat {
namespace {

class Flattener {
 public:
  std::vector<Instruction> code;

  void add_block(std::span<const Operation> operations) {
    // Gates join only within a block: a jump may land between those of two blocks.
    bool after_gate = false;
    for (const Operation& operation : operations) {
      if (std::holds_alternative<CallEnd>(operation)) continue;
      const auto* gate = std::get_if<Gate>(&operation);
      if (gate == nullptr) {
        add_other(operation);
      } else {
        if (!after_gate) code.emplace_back(Gates{});
        auto& run = std::get<Gates>(code.back());
        run.gates.push_back(*gate);
        for (const Angle& angle : gate->angles) run.bound = run.bound && !angle.expression;
      }
      after_gate = gate != nullptr;
    }
  }

 private:
  void add_other(const Operation& operation) {
    if (const auto* measure = std::get_if<Measure>(&operation)) {
      code.emplace_back(*measure);
      if (measure->error.possible()) code.emplace_back(Misread{measure->bit, measure->error});
    } else if (const auto* reset = std::get_if<Reset>(&operation)) {
      code.emplace_back(*reset);
    } else if (const auto* assignment = std::get_if<Assign>(&operation)) {
      code.emplace_back(*assignment);
    } else if (const auto* choice = std::get_if<If>(&operation)) {
      add_if(*choice);
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      add_loop(*loop);
    } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
      add_repeat(*repeat);
    } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
      code.emplace_back(*run);
    } else if (const auto* leave = std::get_if<Break>(&operation)) {
      const std::size_t jump = open_jump();
      ++breaks_;
      exits_.at(exits_.size() - leave->depth).push_back(jump);
    } else {
      code.emplace_back(std::get<Channel>(operation));
    }
  }

  void add_if(const If& choice) {
    const std::size_t breaks_before = breaks_;
    const std::size_t to_else = open_jump(choice.condition);
    add_block(choice.then_block);
    const std::size_t to_end = open_jump();
    land(to_else);
    add_block(choice.else_block);
    land(to_end);
    if (breaks_ > breaks_before) guards_.push_back(to_else);
  }

  void add_loop(const Loop& loop) {
    const std::size_t start = code.size();
    exits_.emplace_back();
    add_block(loop.body);
    code.emplace_back(LoopEnd{start, loop.place, !changes_its_guards(start)});
    for (const std::size_t jump : exits_.back()) land(jump);
    exits_.pop_back();
  }

  void add_repeat(const Repeat& repeat) {
    code.emplace_back(RepeatStart{open_repeats_++, repeat.turns});
    const std::size_t start = code.size();
    add_block(repeat.body);
    code.emplace_back(RepeatEnd{--open_repeats_, start});
  }

  /// Whether the code from `start` on writes a bit that decides if one of its breaks is taken.
  bool changes_its_guards(std::size_t start) const {
    std::unordered_set<Bit> tested;
    for (auto guard = guards_.rbegin(); guard != guards_.rend() && *guard >= start; ++guard) {
      for (const Bit bit : bits_read(std::get<Jump>(code[*guard]).unless)) tested.insert(bit);
    }
    const auto is_tested = [&](Bit bit) { return tested.contains(bit); };
    return std::ranges::any_of(std::span(code).subspan(start), [&](const Instruction& instruction) {
      if (const auto* measure = std::get_if<Measure>(&instruction)) return is_tested(measure->bit);
      const auto* assignment = std::get_if<Assign>(&instruction);
      return assignment != nullptr && std::ranges::any_of(assignment->bits, is_tested);
    });
  }

  std::size_t open_jump(Expression unless = nullptr) {
    code.emplace_back(Jump{0, std::move(unless)});
    return code.size() - 1;
  }

  void land(std::size_t jump) { std::get<Jump>(code[jump]).target = code.size(); }

  std::vector<std::vector<std::size_t>> exits_;  ///< For each open loop, the jumps that leave it.
  std::size_t open_repeats_ = 0;
  std::size_t breaks_ = 0;
  std::vector<std::size_t> guards_;  ///< The jumps of the conditions that have a break under them.
};

}  // namespace

std::vector<Instruction> flatten(std::span<const Operation> operations) {
  Flattener flattener;
  flattener.add_block(operations);
  return std::move(flattener.code);
}

void Position::take(const Gates& run, std::span<const double> parameters, State& state) {
  if (run.bound) {
    state.apply(run.gates);
  } else {
    std::vector<Gate> gates = run.gates;
    for (Gate& gate : gates) bind_angles(gate, {parameters, memory});
    state.apply(gates);
  }
  ++next;
}

std::span<const Gate> Position::take(const PackedGates& run, std::vector<Gate>& buffer, State& state) {
  const std::span<const Gate> gates = run.unpack(buffer);
  state.apply(gates);
  ++next;
  return gates;
}

void Position::take(const RepeatStart& start) {
  turns_left.resize(start.depth);
  turns_left.push_back(start.turns);
  ++next;
}

void Position::take(const RepeatEnd& end) {
  next = --turns_left[end.depth] > 0 ? end.target : next + 1;
}

void Position::take(const Assign& assignment, std::span<const double> parameters) {
  assign(assignment.bits, assignment.value, parameters, memory);
  ++next;
}

void Position::take(const Jump& jump, std::span<const double> parameters) {
  const bool falls_through = jump.unless && evaluate_condition(jump.unless, {parameters, memory});
  next = falls_through ? next + 1 : jump.target;
}

void Position::take(const LoopEnd& end, std::uint64_t max_turns) {
  if (end.endless) {
    throw InputError(fmt::format(
        "{}: this loop never ends: nothing in its body changes the bits that it tests", end.place));
  }
  if (++turns > max_turns) {
    throw InputError(
        fmt::format("{}: this loop has not ended, and the loops of one shot may turn at most {} times; "
                    "--limit shot-turns=N raises that",
                    end.place, max_turns));
  }
  next = end.target;
}

Ending::Ending(std::span<const Measure> measurements) {
  std::unordered_map<Qubit, std::size_t> columns;
  for (const Measure& measure : measurements) {
    const auto [column, is_new] = columns.emplace(measure.qubit, qubits.size());
    if (is_new) qubits.push_back(measure.qubit);
    to_memory.add(column->second, measure.bit);
    from_basis_state.add(measure.qubit, measure.bit);
  }
}

void Ending::draw(State& state, const ShotRequest& request, std::span<const std::uint64_t> memory,
                  std::uint64_t first_shot, ShotTable& rows) const {
  const bool blank = std::ranges::all_of(memory, [](std::uint64_t word) { return word == 0; });
  for (std::size_t first = 0; first < request.shots.size(); first += batch) {
    const auto shots = request.shots.subspan(first, std::min(batch, request.shots.size() - first));
    const ShotTable drawn = qubits.empty()
                                ? ShotTable(shots.size(), 0)
                                : state.sample(qubits, {request.random, shots, request.first_draw});
    for (std::size_t index = 0; index < shots.size(); ++index) {
      const auto row = rows.row(shots[index] - first_shot);
      if (!blank) std::ranges::copy(memory, row.begin());
      to_memory.copy(drawn.row(index), row);
    }
  }
}

}  // namespace psifos::flat
