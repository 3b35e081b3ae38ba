#include "engines/near_clifford/faults/signs.hpp"

#include <map>
#include <unordered_map>

namespace psifos::near_clifford::faults {
namespace {

/// Clears the sign of every activation. A gauge flips no sign of an earlier step, so an outcome's column
/// still steers only what comes after it.
Model with_gauges_applied(const Model& model, Effort& effort) {
  std::unordered_map<std::uint64_t, SparseBits> gauges;
  std::vector<std::uint64_t> cleared(words_for(model.row_bits));
  const auto apply = [&](BitsView column) {
    SparseBits result = copy_of(column);
    for (const ColumnWord& each : model.signs_of(column)) {
      const ColumnWord found{each.word, each.bits & cleared[each.word]};
      for_each_bit({&found, 1}, [&](std::uint64_t sign) {
        xor_into(result, gauges.at(sign));
        effort.spend(30 + 3 * static_cast<double>(result.size()));
      });
    }
    return result;
  };
  for (auto gauge = model.gauges.rbegin(); gauge != model.gauges.rend(); ++gauge) {
    gauges.emplace(gauge->sign, apply(model.columns[gauge->column]));
    set_bit(cleared, gauge->sign, true);
  }
  return with_columns_mapped(model, apply, effort);
}

/// Drops the last steps, where they change nothing.
void drop_idle_steps(std::vector<Step>& steps) {
  while (!steps.empty() && (steps.back().rotates() || steps.back().shape.column == 0)) steps.pop_back();
}

/// Sorts the signs into groups that every column flips together. Group 0 is of those that none flips.
std::vector<std::uint64_t> groups_of_signs(const Model& model, Effort& effort) {
  const std::uint64_t first = 64 * model.first_sign_word();
  std::vector<std::uint64_t> groups(model.row_bits - first);
  std::uint64_t count = 1;
  std::unordered_map<std::uint64_t, std::uint64_t> split;
  const auto split_by = [&](BitsView column) {
    split.clear();
    for_each_bit(model.signs_of(column), [&](std::uint64_t sign) {
      const auto [found, is_new] = split.try_emplace(groups[sign - first], count);
      count += is_new ? 1 : 0;
      groups[sign - first] = found->second;
      effort.spend(30);
    });
  };
  for (ColumnId column = 1; column < model.columns.size(); ++column) split_by(model.columns[column]);
  // The inputs of a Conjoin keep bits of their own, with their starting values.
  for (const Step& step : model.steps) {
    if (step.shape.kind != Step::Kind::Conjoin) continue;
    for (const std::uint64_t input : {step.shape.x, step.shape.z}) groups[input - first] = count++;
  }
  return groups;
}

Model with_signs_shared(Model model, Effort& effort) {
  drop_idle_steps(model.steps);
  const std::uint64_t first = 64 * model.first_sign_word();
  const std::vector<std::uint64_t> groups = groups_of_signs(model, effort);
  std::unordered_map<std::uint64_t, std::uint64_t> bit_of_group;
  std::vector<std::uint64_t> new_bits(groups.size(), UINT64_MAX);  // Of one sign in each group.
  const auto bit_for = [&](std::uint64_t sign) {
    const auto [found, is_new] = bit_of_group.try_emplace(groups[sign - first], first + bit_of_group.size());
    if (is_new) new_bits[sign - first] = found->second;
    return found->second;
  };

  SparseBits start = copy_of(model.reported_of(model.start));
  for (Step& step : model.steps) {
    if (step.shape.kind == Step::Kind::Conjoin) {
      for (std::uint32_t* input : {&step.shape.x, &step.shape.z}) {
        if (has_bit(model.start, *input)) toggle(start, *input);
        *input = static_cast<std::uint32_t>(bit_for(*input));
      }
    }
    std::map<std::uint64_t, double> by_bit;
    for (const SignedAngle& each : step.angles) {
      double& sum = groups[each.sign - first] == 0 ? step.fixed_angle : by_bit[bit_for(each.sign)];
      sum += has_bit(model.start, each.sign) ? -each.angle : each.angle;
    }
    step.angles.clear();
    for (const auto& [bit, angle] : by_bit) {
      if (angle != 0) step.angles.push_back({angle, bit});
    }
  }
  std::erase_if(model.steps, [](const Step& step) {
    return step.shape.kind == Step::Kind::Rotate && step.fixed_angle == 0 && step.angles.empty();
  });
  model.start = std::move(start);

  const std::uint64_t row_bits = first + bit_of_group.size();
  Model result = with_columns_mapped(
      model, [&](BitsView column) { return with_signs_moved(model, column, new_bits, effort); }, effort);
  result.row_bits = row_bits;
  return result;
}

}  // namespace

SparseBits with_signs_moved(const Model& model, BitsView column, std::span<const std::uint64_t> new_bits,
                            Effort& effort) {
  std::vector<std::uint64_t> moved;
  for_each_bit(model.signs_of(column), [&](std::uint64_t sign) {
    const std::uint64_t bit = new_bits[sign - 64 * model.first_sign_word()];
    if (bit != UINT64_MAX) moved.push_back(bit);
    effort.spend(20);
  });
  std::ranges::sort(moved);
  SparseBits result = copy_of(model.reported_of(column));
  for (const std::uint64_t bit : moved) {
    if (result.empty() || result.back().word != bit / 64) result.push_back({bit / 64, 0});
    result.back().bits |= single_bit(bit).bits;
  }
  return result;
}

Model with_fewer_signs(const Model& model, Effort& effort) {
  return with_signs_shared(with_gauges_applied(model, effort), effort);
}

}  // namespace psifos::near_clifford::faults
