#include "engines/dense/turn_merger.hpp"

#include <algorithm>
#include <utility>

#include "engines/dense/phase_table.hpp"

namespace psifos::dense {
namespace {

/// An instruction, with those that hold its further tables.
struct Order {
  enum class Kind : std::uint8_t { Diagonal, Rotation, Other };

  const kernels::Instruction* head = nullptr;
  Kind kind = Kind::Other;
  Mask bits = ~Mask{0};  ///< The register bits that it concerns.
  bool written = false;
  const kernels::Instruction* late =
      nullptr;  ///< For a Shear: the Phase that directly follows it on its bit.

  bool is_simple_turn() const {
    return kind == Kind::Rotation && head->code < kernels::Shear && head->more == 0;
  }
  bool takes_late(const kernels::Instruction& next) const {
    return kind == Kind::Rotation && head->code >= kernels::Shear && late == nullptr && next.more == 0 &&
           next.code == kernels::Phase + std::countr_zero(bits);
  }
  bool is_fixed_pair_phase() const {
    return kind == Kind::Diagonal && !std::has_single_bit(bits) && head->mask == 0 && head->more == 0;
  }
};

int pair_of(Mask bits) {
  return kernels::pair_index(std::countr_zero(bits), highest_bit(bits));
}

Order order_of(const kernels::Instruction& head) {
  using Kind = Order::Kind;
  const int code = head.code;
  for (const kernels::Code first : {kernels::Turn, kernels::Shear, kernels::Phase}) {
    if (code >= first && code < first + kernels::max_register_bits)
      return {&head, first == kernels::Phase ? Kind::Diagonal : Kind::Rotation, bit(code - first)};
  }
  if (code < kernels::PairPhase ||
      code >= kernels::PairPhase + kernels::pair_index(0, kernels::max_register_bits))
    return {&head};
  const int pair = code - kernels::PairPhase;
  return {&head, Kind::Diagonal, bit(kernels::low_of_pair(pair)) | bit(kernels::high_of_pair(pair))};
}

class TurnMerger {
 public:
  TurnMerger(kernels::Pass& pass, int lane_bits)
      : pass_(pass), lane_bits_(lane_bits), unmerged_(std::exchange(pass.instructions, {})) {}

  void merge(kernels::PassStage& stage) {
    orders_.clear();
    for (std::uint32_t i = stage.first; i < stage.end; i += 1 + unmerged_[i].more) {
      const kernels::Instruction& head = unmerged_[i];
      if (!orders_.empty() && orders_.back().takes_late(head)) {
        orders_.back().late = &head;
      } else {
        orders_.push_back(order_of(head));
      }
    }
    stage.first = static_cast<std::uint32_t>(pass_.instructions.size());
    for (std::size_t i = 0; i < orders_.size(); ++i) {
      Order& order = orders_[i];
      if (order.written || waits(i)) continue;
      if (order.late != nullptr) {
        write_late(i);
      } else if (!order.is_simple_turn() || !write_merged(i)) {
        write(order);
      }
    }
    stage.end = static_cast<std::uint32_t>(pass_.instructions.size());
  }

 private:
  static constexpr std::size_t window = 12;

  /// The Turn that needs a PairPhase follows it, with only phases between them.
  bool waits(std::size_t number) {
    const Order& order = orders_[number];
    if (!order.is_fixed_pair_phase()) return false;
    std::size_t next = number + 1;
    while (next < orders_.size() && (orders_[next].written || orders_[next].kind == Order::Kind::Diagonal))
      ++next;
    if (next == orders_.size() || !orders_[next].is_simple_turn() || (orders_[next].bits & order.bits) == 0)
      return false;
    ties_.push_back(&orders_[number]);
    return true;
  }

  void write(Order& order) {
    pass_.instructions.insert(pass_.instructions.end(), order.head, order.head + 1 + order.head->more);
    order.written = true;
  }

  /// A later Turn of the same form on one of `allowed` that can run beside this one, since nothing before it
  /// concerns its bit.
  Order* twin_of(std::size_t number, Mask allowed) {
    allowed &= ~orders_[number].bits;
    const std::size_t end = std::min(orders_.size(), number + window);
    for (std::size_t i = number + 1; i < end && allowed != 0; ++i) {
      Order& order = orders_[i];
      if (order.written) continue;
      const bool alike = orders_[number].late != nullptr ? order.late != nullptr : order.is_simple_turn();
      if (alike && (order.bits & allowed) != 0) return &order;
      allowed &= ~order.bits;
    }
    return nullptr;
  }

  void write_late(std::size_t number) {
    Order& turn = orders_[number];
    Order* const twin = twin_of(number, ~Mask{0});
    if (twin == nullptr)
      return write_turn(turn, kernels::LateTurn + std::countr_zero(turn.bits), turn.head->data);
    write_twins(kernels::LateTwinTurn, nullptr, turn, *twin);
  }

  bool write_merged(std::size_t number) {
    Order& turn = orders_[number];
    Mask tied = 0;
    for (const Order* tie : ties_) tied |= tie->bits;
    Order* const twin = twin_of(number, ties_.empty() ? ~Mask{0} : tied);
    if (twin == nullptr && ties_.empty()) return false;

    const Mask bits = twin != nullptr ? turn.bits | twin->bits : ties_.front()->bits;
    const Order* merged_tie = nullptr;
    for (Order* tie : ties_) {
      if (merged_tie == nullptr && tie->bits == bits) {
        merged_tie = tie;
      } else {
        write(*tie);
      }
    }
    ties_.clear();

    if (twin != nullptr) {
      write_twins(kernels::TwinTurn, merged_tie, turn, *twin);
    } else {
      write_turn(turn, kernels::TiedTurn + 2 * pair_of(bits) + (bits - turn.bits < turn.bits ? 1 : 0),
                 write_data(merged_tie, std::array{&turn}));
    }
    return true;
  }

  void write_twins(kernels::Code first, const Order* tie, Order& one, Order& other) {
    const std::array turns = one.bits < other.bits ? std::array{&one, &other} : std::array{&other, &one};
    const std::uint32_t data = write_data(tie, turns);
    for (Order* turn : turns) write_turn(*turn, first + pair_of(one.bits | other.bits), data);
    pass_.instructions.end()[-2].more = 1;
  }

  void write_turn(Order& turn, int code, std::uint32_t data) {
    kernels::Instruction& written =
        pass_.instructions.emplace_back(turn.late != nullptr ? *turn.late : *turn.head);
    written.code = static_cast<std::uint8_t>(code);
    written.data = data;
    turn.written = true;
  }

  /// The pair's phase, and the tangents.
  std::uint32_t write_data(const Order* tie, std::span<Order* const> turns) {
    std::vector<double>& reals = pass_.coefficients;
    const std::uint32_t data = reserve_packed(reals, lane_bits_, 1);
    const std::size_t lanes = bit(lane_bits_);
    if (tie == nullptr) {
      std::fill_n(&reals[data], lanes, 1);
    } else {
      std::copy_n(&pass_.tables[tie->head->table], 2 * lanes, &reals[data]);
    }
    for (const Order* turn : turns) reals.push_back(double{reals[turn->head->data]});
    return data;
  }

  kernels::Pass& pass_;
  int lane_bits_;
  std::vector<kernels::Instruction> unmerged_;
  std::vector<Order> orders_;
  std::vector<Order*> ties_;  ///< PairPhases that wait for the next Turn.
};

}  // namespace

void merge_turns(kernels::Pass& pass, int lane_bits) {
  TurnMerger merger(pass, lane_bits);
  for (kernels::PassStage& stage : pass.stages) merger.merge(stage);
}

}  // namespace psifos::dense
