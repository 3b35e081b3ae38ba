#include "engines/tensor/passes.hpp"

#include <algorithm>
#include <list>

#include "psifos/errors.hpp"

namespace psifos::tensor {
namespace {

/// So many wires are drawn at once if they are all, and else so many in each pass.
constexpr std::size_t widest_only_pass = 16;
constexpr std::size_t widest_pass = 6;

/// Moves to `done` the waiting elements that can run next and change no more than `width` wires in all.
Pass next_pass(std::list<Element>& waiting, std::vector<Element>& done, std::size_t num_wires,
               std::size_t width) {
  constexpr std::size_t most_passed_over = 1024;
  Pass pass;
  std::vector<bool> blocked(num_wires);
  std::size_t passed_over = 0;
  for (auto next = waiting.begin(); next != waiting.end() && passed_over < most_passed_over;) {
    std::vector<Wire> changed = pass.wires;
    for (std::size_t place = 0; place < next->wires.size(); ++place) {
      if (!next->is_diagonal(place) && std::ranges::count(changed, next->wires[place]) == 0)
        changed.push_back(next->wires[place]);
    }
    const bool fits = pass.wires.empty() || changed.size() <= std::max(width, pass.wires.size());
    if (fits && std::ranges::none_of(next->wires, [&](Wire wire) { return blocked[wire]; })) {
      pass.wires = std::move(changed);
      done.push_back(std::move(*next));
      next = waiting.erase(next);
    } else {
      for (const Wire wire : (next++)->wires) blocked[wire] = true;
      ++passed_over;
    }
  }
  pass.elements = done.size();
  return pass;
}

}  // namespace

Question Passes::question(std::size_t pass, std::size_t num_wires, std::uint64_t shots) const {
  std::vector<Reading> readings(num_wires, Reading::Zero);
  for (const Pass& earlier : std::span(list).first(pass)) {
    for (const Wire wire : earlier.wires) readings[wire] = Reading::Chosen;
  }
  Question asked{.doubled = by_marginals, .elements = list[pass].elements, .strings = shots};
  for (const Wire wire : list[pass].wires) asked.ends.push_back({wire, readings[wire] = Reading::Open});
  for (Wire wire = 0; wire < num_wires; ++wire) {
    if (readings[wire] == Reading::Chosen || (readings[wire] == Reading::Zero && !by_marginals))
      asked.ends.push_back({wire, readings[wire]});
  }
  return asked;
}

Passes passes_for(Elements& elements, std::span<const Wire> measured) {
  const std::size_t num_wires = elements.wire_of.size();
  const bool few_measured = measured.size() <= widest_only_pass;
  Passes passes{{}, elements.mixed || (few_measured && num_wires > widest_only_pass)};
  if (passes.by_marginals) {
    for (const Wire wire : measured) {
      if (passes.list.empty() || (!few_measured && passes.list.back().wires.size() == widest_pass))
        passes.list.push_back({{}, elements.list.size()});
      passes.list.back().wires.push_back(wire);
    }
    return passes;
  }
  std::list<Element> waiting(std::make_move_iterator(elements.list.begin()),
                             std::make_move_iterator(elements.list.end()));
  elements.list.clear();
  while (!waiting.empty())
    passes.list.push_back(next_pass(waiting, elements.list, num_wires,
                                    num_wires <= widest_only_pass ? num_wires : widest_pass));
  return passes;
}

void draw_pass(const Passes& passes, std::size_t pass, const Scaled& found, const RandomStream& random,
               std::uint64_t first_shot, ShotTable& rows) {
  const std::vector<Wire>& wires = passes.list[pass].wires;
  const std::size_t outcomes = std::size_t{1} << wires.size();
  std::vector<double> sums(outcomes);
  const auto weight_of = [&](Complex value) {
    return passes.by_marginals ? std::max(value.real(), 0.0) : std::norm(value);
  };
  for (std::size_t shot = 0; shot < rows.shots(); ++shot) {
    // The first pass has one distribution for all shots. A shot's exponent is common to its outcomes.
    if (shot * outcomes < found.values.size()) {
      double sum = 0;
      for (std::size_t outcome = 0; outcome < outcomes; ++outcome) {
        sums[outcome] = sum += weight_of(found.values[shot * outcomes + outcome]);
      }
    }
    if (!(sums.back() > 0))
      throw LimitError("rounding has left one of the tensor engine's shots without any outcome");
    const double point = (1 - random.uniform(first_shot + shot, pass)) * sums.back();
    const auto outcome = std::ranges::lower_bound(sums, point) - sums.begin();
    for (std::size_t place = 0; place < wires.size(); ++place)
      set_bit(rows.row(shot), wires[place], (outcome >> place & 1) != 0);
  }
}

}  // namespace psifos::tensor
