#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

#include "formats/stim/listing.hpp"
#include "formats/stim/scanner.hpp"
#include "formats/stim/stim.hpp"
#include "formats/stim/tags.hpp"
#include "formats/stim/targets.hpp"

namespace psifos::stim {
namespace {

constexpr std::uint64_t largest_count = INT64_MAX;

/// An instruction as it is written.
struct Written {
  Named named;
  Position at;
  std::vector<double> arguments = {};
  std::vector<Target> targets = {};

  const Definition& definition() const { return *named.definition; }
};

/// Whole periods go before the product is rounded, so a large multiple of a quarter turn remains one.
double radians(double half_turns) {
  return std::remainder(half_turns, 4) * std::numbers::pi;
}

std::vector<Qubit> qubits_of(std::span<const Target> targets) {
  std::vector<Qubit> qubits;
  qubits.reserve(targets.size());
  for (const Target& target : targets) qubits.push_back(target.value);
  return qubits;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& name, const Limits& limits, const Deadline& deadline)
      : scanner_(text, name, limits), deadline_(deadline), program_{name} {}

  Program parse() && {
    for (scanner_.skip_to_instruction(); !scanner_.at_end(); scanner_.skip_to_instruction()) {
      const Position at = scanner_.position();
      if (deadline_.has_passed())
        deadline_.check(
            fmt::format("while reading the instruction at {}", scanner_.sources().place(at).text()));
      if (scanner_.take("}")) {
        close_block(at);
      } else {
        read_instruction();
      }
    }
    if (!open_.empty()) scanner_.fail(open_.back().at, "this REPEAT has no '}' to end its block");
    listing_.sweep_bits.assign(sweep_bits_.begin(), sweep_bits_.end());
    for (const std::uint32_t bit : sweep_bits_) program_.parameters.push_back(fmt::format("sweep[{}]", bit));
    program_.listing = std::make_shared<const Listing>(std::move(listing_));
    return std::move(program_);
  }

 private:
  /// While it is open, the program's counts include its first turn alone.
  struct OpenBlock {
    RepeatBlock block;
    Position at;
    std::uint64_t measurements_before = 0;
    std::uint64_t detectors_before = 0;
  };

  void read_instruction() {
    const Position at = scanner_.position();
    const std::string_view name = scanner_.word();
    if (name.empty()) scanner_.expected("an instruction's name");
    Written written{find_instruction(name), at};
    if (written.named.definition == nullptr) scanner_.fail(at, why_unknown(name));
    std::optional<TaggedGate> tagged =
        scanner_.peek() == '[' ? read_tag(scanner_, written.named) : std::nullopt;
    const bool spaced = read_arguments(written);
    if (tagged) written = {tagged->gate, at, std::move(tagged->arguments)};
    if (written.definition().action == Action::Repeat) return open_block(at);
    written.targets = read_targets(scanner_, written.named, spaced);
    note_targets(written);
    list(written);
  }

  /// Returns whether blanks or brackets have set the name apart from what follows.
  bool read_arguments(Written& written) {
    const Position start = scanner_.position();
    const bool spaced = scanner_.skip_blanks();
    const bool bracketed = scanner_.take("(");
    for (scanner_.skip_blanks(); bracketed && !scanner_.take(")"); scanner_.skip_blanks()) {
      written.arguments.push_back(read_argument(written.named));
      scanner_.skip_blanks();
      if (scanner_.peek() != ')' && !scanner_.take(",")) scanner_.expected("',' or ')'");
    }
    scanner_.skip_blanks();
    check_arguments(written, start);
    return spaced || bracketed;
  }

  void check_arguments(Written& written, Position start) const {
    const Definition& definition = written.definition();
    std::vector<double>& arguments = written.arguments;
    if (arguments.size() < definition.least_arguments || arguments.size() > definition.most_arguments) {
      const std::uint32_t most = definition.most_arguments;
      const bool is_reset = definition.action == Action::Reset;
      scanner_.fail(start,
                    fmt::format("{} takes {}{} argument{} in brackets after its name, but is given {}{}",
                                written.named.name, definition.least_arguments < most ? "at most " : "", most,
                                most == 1 ? "" : "s", arguments.size(),
                                is_reset ? "; it is a reset, and the rotations are R_X, R_Y and R_Z" : ""));
    }
    if (definition.arguments != ArgumentRule::Probabilities) return;
    constexpr double allowed_by_stim = 1.0000001;
    const double total = std::accumulate(arguments.begin(), arguments.end(), 0.0);
    if (total > allowed_by_stim) {
      scanner_.fail(start, fmt::format("the probabilities of {} add up to {:.9g}, which is over 1",
                                       written.named.name, total));
    }
    for (double& chance : arguments) chance /= std::max(total, 1.0);
  }

  double read_argument(const Named& named) {
    const Position at = scanner_.position();
    const double value = scanner_.finite_number();
    const ArgumentRule rule = named.definition->arguments;
    if (rule == ArgumentRule::Probabilities && (value < 0 || value > 1)) {
      scanner_.fail(
          at, fmt::format("{} is given the probability {}, which must be from 0 to 1", named.name, value));
    }
    if (rule == ArgumentRule::Index) {
      if (value < 0 || value != std::floor(value) || value > INT32_MAX) {
        scanner_.fail(at, fmt::format("{} is given the index {}, which must be a whole number from 0 to {}",
                                      named.name, value, INT32_MAX));
      }
      scanner_.sources().check_limit(at, &Limits::bits, static_cast<Integer>(value) + 1);
    }
    return value;
  }

  void note_targets(const Written& written) {
    const qasm::Sources& sources = scanner_.sources();
    size_ += std::max<std::size_t>(written.targets.size(), 1);
    sources.check_limit(written.at, &Limits::operations, size_);
    if (written.definition().targets == TargetRule::ZerosAndOnes) return;
    for (const Target& target : written.targets) {
      if (target.kind == Target::Kind::SweepBit) {
        sweep_bits_.insert(target.value);
      } else if (target.kind == Target::Kind::Lookback) {
        check_lookback(target);
      } else if (target.value >= program_.num_qubits) {
        program_.num_qubits = sources.checked_size(target.at, &Limits::qubits, target.value + 1);
      }
    }
  }

  void check_lookback(const Target& target) const {
    if (target.value == 0) scanner_.fail(target.at, "rec[-0] names no measurement; the latest is rec[-1]");
    const std::uint64_t made = program_.num_measurements;
    if (target.value <= made) return;
    scanner_.fail(
        target.at,
        fmt::format("rec[-{}] looks back past the start of the record, which has {} bit{} {}", target.value,
                    made, made == 1 ? "" : "s", open_.empty() ? "here" : "here in the first turn"));
  }

  void open_block(Position at) {
    const Position count = scanner_.position();
    const std::uint64_t turns = scanner_.whole_number("the number of turns", largest_count);
    if (turns == 0) scanner_.fail(count, "the number of turns is 0, but must be at least 1");
    scanner_.skip_to_instruction();
    if (!scanner_.take("{")) scanner_.expected("'{' after the number of turns");
    scanner_.sources().check_limit(at, &Limits::nesting, open_.size() + 1);
    scanner_.sources().check_limit(at, &Limits::operations, ++size_);
    open_.push_back({{{}, turns}, at, program_.num_measurements, program_.num_detectors});
  }

  void close_block(Position at) {
    if (open_.empty()) scanner_.fail(at, "this '}' has no REPEAT to end");
    OpenBlock closed = std::move(open_.back());
    open_.pop_back();
    const Integer measurements = program_.num_measurements - closed.measurements_before;
    const Integer detectors = program_.num_detectors - closed.detectors_before;
    closed.block.measures = measurements > 0;
    closed.block.has_detectors = detectors > 0;
    count_results(closed.at, measurements * (closed.block.turns - 1), detectors * (closed.block.turns - 1));
    if (!closed.block.body.empty()) add(closed.at, std::move(closed.block));
  }

  void count_results(Position at, Integer measurements, Integer detectors = 0) {
    const auto count = [&](std::uint64_t& total, Integer more, std::string_view what) {
      if (total + more <= largest_count) return void(total += static_cast<std::uint64_t>(more));
      scanner_.fail(at, fmt::format("this brings the circuit to {:.3g} {}, but it may have at most {}",
                                    static_cast<double>(total + more), what, largest_count));
    };
    count(program_.num_measurements, measurements, "measurements");
    count(program_.num_detectors, detectors, "detectors");
    if (measurements + detectors <= most_results_) return;
    most_results_ = measurements + detectors;
    listing_.most_results = at;
  }

  Statements& block() { return open_.empty() ? listing_.statements : open_.back().block.body; }

  void add(Position at, decltype(Statement::content) content) {
    block().push_back({std::move(content), at.line, at.column});
  }

  void list(const Written& written) {
    const Definition& definition = written.definition();
    switch (definition.action) {
      case Action::Unitary:
        return list_gates(written);
      case Action::Rotate:
      case Action::PhaseEigenspace:
        return list_rotations(written);
      case Action::Measure:
      case Action::MeasureAndReset:
        return list_measurements(written);
      case Action::Reset:
        if (!written.targets.empty()) add(written.at, Resets{definition.basis, qubits_of(written.targets)});
        return;
      case Action::Noise:
      case Action::HeraldedNoise:
        return list_noise(written);
      case Action::CorrelatedError:
      case Action::ElseCorrelatedError:
        return list_correlated_error(written);
      case Action::Detector:
      case Action::Observable:
        return list_parity(written);
      case Action::Repeat:
      case Action::Nothing:
        return;
    }
  }

  void list_gates(const Written& written) {
    const std::size_t width = written.definition().width;
    GateCalls calls{written.named, {}, {}};
    for (const double half_turns : written.arguments) calls.angles.push_back({radians(half_turns)});
    const auto flush = [&] {
      if (!calls.qubits.empty())
        add(written.at, GateCalls{calls.gate, calls.angles, std::exchange(calls.qubits, {})});
    };
    for (std::span rest(written.targets); !rest.empty(); rest = rest.subspan(width)) {
      const std::span group = rest.first(width);
      if (std::ranges::any_of(group, &Target::is_bit)) {
        flush();
        list_feedback(written, group);
      } else {
        for (const Target& target : group) calls.qubits.push_back(target.value);
      }
    }
    flush();
  }

  void list_feedback(const Written& written, std::span<const Target> pair) {
    for (std::size_t side = 0; side < 2; ++side) {
      const Target& bit = pair[side];
      const Target& other = pair[1 - side];
      if (!bit.is_bit()) continue;
      const std::optional<Axis> axis = written.definition().feedback[side];
      if (!axis) {
        scanner_.fail(bit.at, fmt::format("{} would change this bit, which may only be the {} of its pair",
                                          written.named.name, side == 0 ? "second" : "first"));
      }
      if (!other.is_bit())
        add(bit.at, Feedback{{other.value, *axis}, bit.kind == Target::Kind::SweepBit, bit.value});
    }
  }

  void list_rotations(const Written& written) {
    if (written.targets.empty()) return;
    const bool phases = written.definition().action == Action::PhaseEigenspace;
    add(written.at,
        ProductRotations{written.named.name, products_of(written.targets, written.named, scanner_),
                         radians(phases ? written.definition().half_turns : written.arguments[0]), phases});
  }

  void list_measurements(const Written& written) {
    if (written.targets.empty()) return;
    Measurements measurements{products_of(written.targets, written.named, scanner_),
                              written.arguments.empty() ? 0 : written.arguments[0],
                              written.definition().action == Action::MeasureAndReset};
    count_results(written.at, measurements.products.size());
    add(written.at, std::move(measurements));
  }

  void list_noise(const Written& written) {
    if (written.targets.empty()) return;
    const Definition& definition = written.definition();
    auto& errors = channels_[{&definition, written.arguments}];
    if (!errors) {
      std::vector<PauliTerm> terms;
      const std::size_t sharing = definition.errors.size() / written.arguments.size();
      for (std::size_t index = 0; index < definition.errors.size(); ++index) {
        const double chance = written.arguments[index / sharing] / static_cast<double>(sharing);
        if (chance > 0) terms.push_back({chance, definition.errors[index]});
      }
      errors = std::make_shared<const std::vector<PauliTerm>>(std::move(terms));
    }
    const bool heralded = definition.action == Action::HeraldedNoise;
    if (heralded) count_results(written.at, written.targets.size());
    if (!errors->empty()) {
      add(written.at, record::PauliNoise{errors, definition.width, qubits_of(written.targets), heralded});
    } else if (heralded) {
      add(written.at, Measurements{std::vector<Product>(written.targets.size())});
    }
  }

  void list_correlated_error(const Written& written) {
    PauliTerm link{written.arguments[0], multiply(written.targets).product.string};
    const bool continues = written.definition().action == Action::ElseCorrelatedError;
    auto* chain = continues && !block().empty() ? std::get_if<ErrorChain>(&block().back().content) : nullptr;
    if (chain != nullptr) return chain->links.push_back(std::move(link));
    listing_.has_broken_chains = listing_.has_broken_chains || continues;
    add(written.at, ErrorChain{{std::move(link)}, continues});
  }

  void list_parity(const Written& written) {
    record::Parity parity;
    std::vector<Target> paulis;
    for (const Target& target : written.targets) {
      if (target.is_bit()) {
        parity.lookbacks.push_back(target.value);
      } else {
        paulis.push_back(target);
      }
    }
    if (written.definition().action == Action::Detector) {
      count_results(written.at, 0, 1);
      return add(written.at, record::Detector{std::move(parity)});
    }
    const auto index = static_cast<std::uint32_t>(written.arguments[0]);
    program_.num_observables = std::max(program_.num_observables, index + 1);
    add(written.at, record::ObservablePart{index, std::move(parity), multiply(paulis).product.string});
  }

  Scanner scanner_;
  const Deadline& deadline_;
  Program program_;
  Listing listing_;
  std::vector<OpenBlock> open_;
  std::set<std::uint32_t> sweep_bits_;
  /// Equal channels share their list of errors.
  std::map<std::pair<const Definition*, std::vector<double>>, std::shared_ptr<const std::vector<PauliTerm>>>
      channels_;
  Integer most_results_ = 0;
  std::uint64_t size_ = 0;  ///< In targets, with each loop's body counted once.
};

}  // namespace

Program parse(std::string_view text, const std::string& name, const Limits& limits,
              const Deadline& deadline) {
  return Parser(text, name, limits, deadline).parse();
}

}  // namespace psifos::stim
