#include "engines/tensor/network.hpp"

#include <algorithm>
#include <bit>

#include "engines/tensor/absorb.hpp"

namespace psifos::tensor {
namespace {

/// How much the operator that is traced back from the ends may involve a wire.
enum class Involvement : std::uint8_t { None, Diagonal, Any };

/// The elements that do not cancel against their conjugates, in order.
std::vector<const Element*> cone_of(const Elements& elements, const Question& question) {
  std::vector<Involvement> involved(elements.wire_of.size(),
                                    question.doubled ? Involvement::None : Involvement::Any);
  for (const auto [wire, reading] : question.ends) {
    const bool flips = reading == Reading::Pair || reading == Reading::X || reading == Reading::Y;
    involved[wire] = std::max(involved[wire], flips ? Involvement::Any : Involvement::Diagonal);
  }
  std::vector<const Element*> cone;
  for (std::size_t number = question.elements; number-- > 0;) {
    const Element& element = elements.list[number];
    bool commutes = true;
    for (std::size_t place = 0; commutes && place < element.wires.size(); ++place) {
      commutes = involved[element.wires[place]] <=
                 (element.is_diagonal(place) ? Involvement::Diagonal : Involvement::None);
    }
    if (commutes) continue;
    cone.push_back(&element);
    for (std::size_t place = 0; place < element.wires.size(); ++place) {
      Involvement& wire = involved[element.wires[place]];
      wire = std::max(wire, element.is_diagonal(place) ? Involvement::Diagonal : Involvement::Any);
    }
  }
  std::ranges::reverse(cone);
  return cone;
}

class NetworkBuilder {
 public:
  explicit NetworkBuilder(std::size_t num_wires) : num_wires_(num_wires), ends_(2 * num_wires, zero) {}

  void add(const Element& element, bool conjugate) {
    const std::size_t width = element.wires.size();
    const std::size_t ports = element.outputs.size();
    const auto end_of = [&](std::size_t port) -> Index& {
      return ends_[element.wires[port % width] + (conjugate || port >= width ? num_wires_ : 0)];
    };
    std::vector<Index> names(element.num_indices);
    for (std::size_t own = 0; own < names.size(); ++own) names[own] = own < ports ? end_of(own) : new_index();
    for (SmallTensor tensor : element.tensors) {
      for (Index& index : tensor.indices) index = names[index];
      for (Complex& entry : tensor.entries) entry = conjugate ? std::conj(entry) : entry;
      network_.tensors.push_back(std::move(tensor));
    }
    for (std::size_t port = 0; port < ports; ++port) end_of(port) = names[element.outputs[port]];
  }

  void read(const WireEnd& end, bool doubled) {
    const Index ket = own_index(end.wire);
    if (end.reading == Reading::Pair) {
      open_conjugates_.push_back(own_index(num_wires_ + end.wire));
    } else if (doubled) {
      const Index bra = own_index(num_wires_ + end.wire);
      meanings_[bra] = {ket, end.reading == Reading::X || end.reading == Reading::Y};
    }
    switch (end.reading) {
      case Reading::Zero:
      case Reading::One:
        meanings_[ket] = {zero, end.reading == Reading::One};
        break;
      case Reading::Chosen:
        network_.graph.chosen.push_back(ket);
        network_.chosen_wires.push_back(end.wire);
        break;
      case Reading::Open:
      case Reading::Pair:
        network_.graph.open.push_back(ket);
        break;
      case Reading::X:
        break;
      case Reading::Y:
        network_.tensors.push_back({{ket}, {{0, 1}, {0, -1}}});
        break;
      case Reading::Z:
        network_.tensors.push_back({{ket}, {1, -1}});
        break;
    }
    ends_[end.wire] = ends_[num_wires_ + end.wire] = zero;
  }

  /// Joins the two sides of every wire that has not been read.
  void trace_rest() {
    for (Wire wire = 0; wire < num_wires_; ++wire) {
      if (ends_[wire] == zero && ends_[num_wires_ + wire] == zero) continue;
      const Index ket = own_index(wire);
      const Index bra = own_index(num_wires_ + wire);
      meanings_[bra] = {ket, false};
    }
  }

  Network finish(Complex factor, std::uint64_t strings) && {
    order::Hypergraph& graph = network_.graph;
    graph.open.insert(graph.open.end(), open_conjugates_.begin(), open_conjugates_.end());
    graph.strings = graph.chosen.empty() ? 1 : std::bit_ceil(strings);
    for (SmallTensor& tensor : network_.tensors) tensor = substituted(tensor);
    network_.tensors.push_back({{}, {factor}});
    std::vector<bool> kept(meanings_.size());
    for (const auto* list : {&graph.open, &graph.chosen}) {
      for (const Index index : *list) kept[index] = true;
    }
    network_.exponent = absorb_small_tensors(network_.tensors, kept);
    while (network_.tensors.size() < 2) network_.tensors.push_back({{}, {1}});
    number_indices();
    return std::move(network_);
  }

 private:
  /// The index that has only the value 0.
  static constexpr Index zero = 0;

  /// An index stands for another, or for its opposite.
  struct Meaning {
    Index index;
    bool flipped;
  };

  Index new_index() {
    return meanings_.emplace_back(Meaning{static_cast<Index>(meanings_.size()), false}).index;
  }

  /// The end of a wire, as an index that no other end has.
  Index own_index(std::size_t end) {
    if (ends_[end] != zero) return ends_[end];
    network_.tensors.push_back({{new_index()}, {1, 0}});
    return network_.tensors.back().indices.front();
  }

  SmallTensor substituted(const SmallTensor& tensor) const {
    SmallTensor result;
    std::vector<std::size_t> strides;
    std::size_t flips = 0;
    for (std::size_t bit = 0; bit < tensor.indices.size(); ++bit) {
      const Meaning first = meanings_[tensor.indices[bit]];
      const Meaning last = meanings_[first.index];
      if (first.flipped != last.flipped) flips |= std::size_t{1} << bit;
      if (last.index == zero) continue;
      const auto place =
          static_cast<std::size_t>(std::ranges::find(result.indices, last.index) - result.indices.begin());
      if (place == strides.size()) {
        result.indices.push_back(last.index);
        strides.push_back(0);
      }
      strides[place] |= std::size_t{1} << bit;
    }
    result.entries.reserve(std::size_t{1} << strides.size());
    for (const std::size_t place : subset_sums(strides))
      result.entries.push_back(tensor.entries[place ^ flips]);
    return result;
  }

  /// In order of first use, so that networks of one shape have equal graphs.
  void number_indices() {
    constexpr Index unused = UINT32_MAX;
    order::Hypergraph& graph = network_.graph;
    std::vector<Index> numbers(meanings_.size(), unused);
    Index count = 0;
    const auto renumber = [&](std::vector<Index>& indices) {
      for (Index& index : indices) {
        if (numbers[index] == unused) numbers[index] = count++;
        index = numbers[index];
      }
    };
    for (SmallTensor& tensor : network_.tensors) {
      renumber(tensor.indices);
      graph.tensors.push_back(tensor.indices);
    }
    renumber(graph.open);
    renumber(graph.chosen);
    graph.bits.assign(count, 1);
  }

  std::size_t num_wires_;
  std::vector<Index> ends_;  ///< Of the wires, and then of their conjugates.
  std::vector<Meaning> meanings_{{zero, false}};
  std::vector<Index> open_conjugates_;
  Network network_;
};

}  // namespace

double Network::bytes() const {
  constexpr std::size_t for_each_tensor = 200;
  std::size_t total = 0;
  for (const SmallTensor& tensor : tensors)
    total += for_each_tensor + tensor.entries.size() * sizeof(Complex);
  return static_cast<double>(total);
}

Network network_of(const Elements& elements, const Question& question) {
  NetworkBuilder builder(elements.wire_of.size());
  for (const Element* element : cone_of(elements, question)) {
    builder.add(*element, false);
    if (question.doubled && !element->is_channel) builder.add(*element, true);
  }
  for (const WireEnd& end : question.ends) builder.read(end, question.doubled);
  if (question.doubled) builder.trace_rest();
  return std::move(builder).finish(question.doubled ? 1 : elements.phase, question.strings);
}

}  // namespace psifos::tensor
