#include "engines/stabilizer/frames/cost.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engines/stabilizer/frames/channels.hpp"
#include "engines/stabilizer/frames/translate.hpp"

namespace psifos::stabilizer {
namespace {

/// A team on a GPU waits for memory at every instruction, and is slower than a core. The card gains by
/// running many, until its memory is the limit.
constexpr double team_nanoseconds_per_instruction = 1000;
constexpr double team_slowness = 2;
constexpr double teams_at_once = 400;
constexpr double cores_to_a_card = 100;

double row_words_for(double width) {
  return std::max(1.0, std::ceil(width / 64));
}

double bytes_for_word(const FrameCost& cost) {
  return 8 * (cost.slots + 64 * row_words_for(cost.width));
}

}  // namespace

// Wide slots spread the cost of decoding, while a block fits the caches. A huge one is as small as can be.
std::uint32_t FrameCost::slot_words() const {
  const double bytes = bytes_for_word(*this);
  return bytes <= 0x1p18 ? 8 : bytes <= 0x1p22 ? 4 : 1;
}

double FrameCost::block_bytes() const {
  return slot_words() * bytes_for_word(*this);
}

double FrameCost::block_nanoseconds() const {
  const double words = slot_words();
  // An operation on one word costs nearly what one on a vector of them does.
  return 50 + 5 * instructions + std::max(words, 3.0) * word_nanoseconds +
         words * (slots / 4 + 200 * row_words_for(width));
}

Estimate FrameCost::estimate(double shots, bool tallied, const Pricing& pricing) const {
  const double blocks = std::max(1.0, std::ceil(shots / (64 * slot_words())));
  const bool on_host = pricing.placement.state_pool() == Pool::Host;
  const double fitting = std::floor(static_cast<double>(pricing.memory_limit) / 2 / block_bytes());
  const double teams = std::max(1.0, std::min({blocks, fitting, on_host ? pricing.threads : teams_at_once}));
  const double waves = std::ceil(blocks / teams);
  const double counts = tallied ? 8 * width * (on_host ? teams : 1) : 0;

  Estimate estimate{.reason = "every gate is Clifford, and shots are Pauli frames",
                    .follows_branches = false};
  estimate.bytes.host = (on_host ? 1 : 2) * program_bytes + counts;
  estimate.bytes[pricing.placement.state_pool()] += teams * block_bytes();
  if (on_host) {
    estimate.seconds = 1e-9 * waves * block_nanoseconds();
    return estimate;
  }
  const double team = team_nanoseconds_per_instruction * instructions + team_slowness * block_nanoseconds();
  const double copied = program_bytes + (tallied ? counts : shots * width / 8);
  estimate.seconds = 1e-9 * std::max(waves * team, blocks * block_nanoseconds() / cores_to_a_card) +
                     10 * pricing.space.pass_seconds + copied / std::max(pricing.space.copied_bytes, 1e9);
  estimate.bytes.device += program_bytes + counts + (tallied ? 0 : std::min(shots * width / 8, 0x1p26));
  return estimate;
}

FrameCost cost_of(const kernels::FrameProgram& program) {
  using Kind = kernels::FrameInstruction::Kind;
  FrameCost cost{.slots = static_cast<double>(program.slots + program.channels.size()),
                 .width = static_cast<double>(program.width),
                 .program_bytes = bytes_of(program)};
  std::vector<double> turns{1};
  for (const kernels::FrameInstruction& instruction : program.instructions) {
    const std::uint32_t* const operands = program.operands.data() + instruction.first_operand;
    if (instruction.kind == Kind::Repeat)
      turns.push_back(turns.back() * (operands[0] + 0x1p32 * operands[1]));
    cost.instructions += turns.back();
    double each = 0.15 * instruction.arity;
    if (instruction.kind == Kind::Randomize || instruction.kind == Kind::Reset) each += 1;
    if (instruction.kind == Kind::Call) each = 1000;
    if (instruction.kind == Kind::Noise) each = nanoseconds_for_word(program.channels[instruction.channel]);
    cost.word_nanoseconds += turns.back() * instruction.count * each;
    if (instruction.kind == Kind::EndRepeat) turns.pop_back();
  }
  return cost;
}

}  // namespace psifos::stabilizer
