#include "formats/small_demand.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "base/number_ranges.hpp"
#include "base/text.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

class BasisStateList {
 public:
  explicit BasisStateList(std::uint32_t num_qubits) : num_qubits_(num_qubits) {}

  /// `subject` begins a message about it.
  template <class Subject>
  void add(std::string_view bits, const Subject& subject) {
    if (const std::size_t wrong = bits.find_first_not_of("01"); wrong != std::string_view::npos) {
      const std::string_view rest = bits.substr(wrong);
      throw InputError(fmt::format("{} is {}, which has {}, but must be one string of 0 and 1", subject(),
                                   in_quotes(bits), in_quotes(rest.substr(0, character_length(rest)))));
    }
    if (bits.size() != num_qubits_ || bits.empty()) {
      throw InputError(
          fmt::format("{} is {}, of {} bits, but must have one for each of the circuit's {} qubits",
                      subject(), in_quotes(bits), bits.size(), num_qubits_));
    }
    if (const auto [entry, is_new] = seen_.emplace(bits); is_new) order_.push_back(*entry);
  }

  void add_file(const std::string& path, const Limits& limits) {
    const std::string text = decode_document(read_bytes(path, limits), path, limits);
    bool has_any = false;
    std::size_t number = 0;
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      ++number;
      line = line.substr(0, line.find('#'));
      line = line.substr(0, line.find_last_not_of(" \t") + 1);
      if (line.empty()) continue;
      add(line.substr(line.find_first_not_of(" \t")),
          [&] { return fmt::format("{}:{}: the line", path, number); });
      has_any = true;
    }
    if (!has_any)
      throw InputError(fmt::format("{} has no string of bits, but --amplitude needs one to a line", path));
  }

  ShotTable table() const {
    ShotTable states(order_.size(), num_qubits_);
    for (std::size_t row = 0; row < order_.size(); ++row) {
      for (Qubit qubit = 0; qubit < num_qubits_; ++qubit)
        set_bit(states.row(row), qubit, order_[row][num_qubits_ - 1 - qubit] == '1');
    }
    return states;
  }

 private:
  std::uint32_t num_qubits_;
  std::unordered_set<std::string> seen_;
  std::vector<std::string_view> order_;
};

Subsystem read_subsystem(std::string_view flag, std::string_view text, std::uint32_t num_qubits) {
  const auto fault = [&](const std::string& rule) {
    return InputError(fmt::format("--{} is {}, {}", flag, in_quotes(text), rule));
  };
  const std::optional<std::vector<NumberRange>> ranges = number_ranges(text);
  if (!ranges) throw fault("but must be qubits' numbers and ranges with commas, such as 0,4-7");
  Subsystem qubits;
  std::vector<bool> named(num_qubits);
  for (const NumberRange& range : *ranges) {
    if (range.last >= num_qubits)
      throw fault(fmt::format("which names qubit {}, but the circuit has {}, numbered from 0", range.last,
                              num_qubits));
    for (auto qubit = static_cast<Qubit>(range.first); qubit <= range.last; ++qubit) {
      if (named[qubit]) throw fault(fmt::format("which names qubit {} twice, but may name each once", qubit));
      named[qubit] = true;
      qubits.push_back(qubit);
    }
  }
  return qubits;
}

}  // namespace

std::shared_ptr<const SmallDemand> read_small_demand(const Options& options, std::uint32_t num_qubits) {
  if (options.amplitudes.empty() && options.density_matrices.empty() && options.entropies.empty())
    return nullptr;
  BasisStateList list(num_qubits);
  for (const std::string& value : options.amplitudes) {
    if (value.starts_with('@')) {
      list.add_file(value.substr(1), options.limits);
    } else {
      list.add(value, [] { return "--amplitude"; });
    }
  }
  SmallDemand demand{list.table()};
  for (const std::string& text : options.density_matrices) {
    const Subsystem& qubits =
        demand.density_matrices.emplace_back(read_subsystem("density-matrix", text, num_qubits));
    if (qubits.size() <= widest_density_matrix) continue;
    throw InputError(fmt::format("--density-matrix is {}, which names {} qubits, but may name at most {}",
                                 in_quotes(text), qubits.size(), widest_density_matrix));
  }
  for (const std::string& text : options.entropies)
    demand.entropies.push_back(read_subsystem("entropy", text, num_qubits));
  return std::make_shared<const SmallDemand>(std::move(demand));
}

std::string basis_state_text(const ShotTable& basis_states, std::size_t row) {
  std::string text(basis_states.width(), '0');
  for (std::size_t qubit = 0; qubit < text.size(); ++qubit) {
    if (get_bit(basis_states.row(row), qubit)) text[text.size() - 1 - qubit] = '1';
  }
  return text;
}

std::string subsystem_text(const Subsystem& qubits) {
  std::string text;
  for (auto first = qubits.begin(); first != qubits.end();) {
    auto last = first;
    while (last + 1 != qubits.end() && last[1] == *last + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", *first);
    if (last != first) text += fmt::format("-{}", *last);
    first = last + 1;
  }
  return text;
}

}  // namespace psifos
