#include "engines/stabilizer/frames.hpp"

#include <algorithm>
#include <array>

#include "base/rare_events.hpp"
#include "engines/stabilizer/frame_program.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::stabilizer {
namespace {

/// A bit for each shot of a block.
struct alignas(64) Lanes {
  std::array<std::uint64_t, shots_per_block / 64> words = {};

  bool operator==(const Lanes&) const = default;

  friend Lanes operator^(Lanes left, const Lanes& right) {
    for (std::size_t i = 0; i < left.words.size(); ++i) left.words[i] ^= right.words[i];
    return left;
  }

  friend Lanes operator&(Lanes left, const Lanes& right) {
    for (std::size_t i = 0; i < left.words.size(); ++i) left.words[i] &= right.words[i];
    return left;
  }

  Lanes& operator^=(const Lanes& right) { return *this = *this ^ right; }
};

struct QubitFrames {
  Lanes x;
  Lanes z;
};

PSIFOS_WIDE_VECTORS void conjugate(std::span<QubitFrames> frames, std::span<const CliffordStep> steps) {
  for (const CliffordStep& step : steps) {
    QubitFrames& first = frames[step.first];
    QubitFrames& second = frames[step.second];
    switch (step.kind) {
      case CliffordStep::Kind::X:
      case CliffordStep::Kind::Z:
        break;
      case CliffordStep::Kind::H:
        std::swap(first.x, first.z);
        break;
      case CliffordStep::Kind::S:
        first.z ^= first.x;
        break;
      case CliffordStep::Kind::CX:
        second.x ^= first.x;
        first.z ^= second.z;
        break;
      case CliffordStep::Kind::CZ:
        first.z ^= second.x;
        second.z ^= first.x;
        break;
      case CliffordStep::Kind::Swap:
        std::swap(first, second);
        break;
    }
  }
}

/// Transposes a square of bits by exchanging ever smaller corners.
PSIFOS_WIDE_VECTORS void transpose(std::array<Lanes, 64>& squares) {
  std::uint64_t mask = 0xffffffff;
  for (std::size_t half = 32; half > 0; half /= 2, mask ^= mask << half) {
    for (std::size_t row = 0; row < 64; row = (row + half + 1) & ~half) {
      Lanes change;
      for (std::size_t i = 0; i < change.words.size(); ++i) {
        change.words[i] = ((squares[row].words[i] >> half) ^ squares[row + half].words[i]) & mask;
      }
      squares[row + half] ^= change;
      for (std::uint64_t& word : change.words) word <<= half;
      squares[row] ^= change;
    }
  }
}

/// The frames and the classical memory of one block of shots.
class FrameBlock {
 public:
  /// Only the shots from `begin` to `end` are wanted: no expression is evaluated for the others.
  FrameBlock(const Region& region, const RandomStream& random, std::uint64_t begin, std::uint64_t end)
      : parameters_(region.parameters),
        random_(random),
        first_shot_(begin - begin % shots_per_block),
        frames_(region.num_qubits),
        memory_(region.num_bits),
        one_memory_(words_for(region.num_bits)) {
    for (std::uint64_t shot = begin; shot < end; ++shot) set_bit(wanted_.words, shot - first_shot_, true);
  }

  void run(const FrameProgram& program) {
    for (const auto& instruction : program) std::visit(*this, instruction);
  }

  void operator()(const std::vector<CliffordStep>& steps) { conjugate(frames_, steps); }

  void operator()(const Measurement& readout) {
    memory_[readout.bit] = frames_[readout.qubit].x;
    if (readout.reference) memory_[readout.bit] ^= wanted_;
    if (!readout.error.possible()) return;
    const Lanes rises = hits(readout.error.p01);
    const Lanes falls = hits(readout.error.p10);
    Lanes& bit = memory_[readout.bit];
    bit ^= rises ^ (bit & (rises ^ falls));
  }

  void operator()(const Dephase& dephase) {
    for (std::uint64_t& word : frames_[dephase.qubit].z.words) word ^= random_.bits(first_shot_, draws_++);
  }

  void operator()(const Reset& reset) { frames_[reset.qubit].x = {}; }
  void operator()(const Noise& noise) { run(noise, wanted_); }
  void operator()(const Feedback& feedback) { run(feedback, wanted_); }

  /// Row 0 of the table is shot `first`.
  void write(ShotTable& table, std::uint64_t first) const {
    for (std::size_t word = 0; word < one_memory_.size(); ++word) {
      std::array<Lanes, 64> squares;
      std::copy_n(&memory_[64 * word], std::min<std::size_t>(64, memory_.size() - 64 * word),
                  squares.begin());
      transpose(squares);
      for (std::size_t square = 0; square < wanted_.words.size(); ++square) {
        for_each_set_bit(wanted_.words[square], [&](std::size_t shot) {
          table.row(first_shot_ + 64 * square + shot - first)[word] = squares[shot].words[square];
        });
      }
    }
  }

 private:
  double uniform() { return random_.uniform(first_shot_, draws_++); }

  Lanes hits(double chance) {
    Lanes lanes;
    if (chance > 0) {
      for_each_hit(
          chance, shots_per_block, [&] { return uniform(); },
          [&](std::size_t shot) { set_bit(lanes.words, shot, true); });
    }
    return lanes;
  }

  /// It draws for every shot of the block, so that none depends on which others are wanted.
  void run(const Noise& noise, const Lanes& shots) {
    const std::vector<double>& cumulative = noise.errors->cumulative;
    if (cumulative.empty()) return;
    const auto strike = [&](std::size_t shot) {
      const auto choice =
          std::upper_bound(cumulative.begin(), cumulative.end() - 1, uniform() * cumulative.back());
      const std::uint64_t lane = shots.words[shot / 64] & (std::uint64_t{1} << (shot % 64));
      for (const PauliFactor& factor : *noise.errors->strings[choice - cumulative.begin()]) {
        QubitFrames& frames = frames_[noise.qubits[factor.qubit]];
        if (factor.axis != Axis::Z) frames.x.words[shot / 64] ^= lane;
        if (factor.axis != Axis::X) frames.z.words[shot / 64] ^= lane;
      }
    };
    for_each_hit(
        cumulative.back(), shots_per_block, [&] { return uniform(); }, strike);
  }

  void run(const Feedback& feedback, const Lanes& shots) {
    if (const auto* choice = std::get_if<If>(feedback.source)) {
      Lanes taken;
      for_each_value(feedback.reads, shots, [&](const Lanes& alike) {
        if (evaluate_condition(choice->condition, {parameters_, one_memory_})) taken ^= alike;
      });
      run(feedback.then_branch, taken);
      run(feedback.else_branch, shots ^ taken);
      return;
    }
    const auto& assignment = std::get<Assign>(*feedback.source);
    for_each_value(feedback.reads, shots, [&](const Lanes& alike) {
      assign(assignment.bits, assignment.value, parameters_, one_memory_);
      for (const Bit bit : assignment.bits) {
        memory_[bit] ^= memory_[bit] & alike;
        if (get_bit(one_memory_, bit)) memory_[bit] ^= alike;
      }
    });
  }

  void run(const Branch& branch, const Lanes& shots) {
    for (const CliffordStep& pauli : branch.paulis) {
      QubitFrames& frames = frames_[pauli.first];
      (pauli.kind == CliffordStep::Kind::X ? frames.x : frames.z) ^= shots;
    }
    for (const Noise& noise : branch.noise) run(noise, shots);
    for (const Feedback& feedback : branch.nested) run(feedback, shots);
  }

  /// Calls `visit` with each set of the shots that agree on `bits`, whose values are then in `one_memory_`.
  template <class Visit>
  void for_each_value(std::span<const Bit> bits, Lanes shots, const Visit& visit) {
    for (std::size_t word = 0; word < shots.words.size(); ++word) {
      while (shots.words[word] != 0) {
        const std::size_t example = 64 * word + static_cast<std::size_t>(__builtin_ctzll(shots.words[word]));
        Lanes alike = shots;
        for (const Bit bit : bits) {
          const bool value = get_bit(memory_[bit].words, example);
          set_bit(one_memory_, bit, value);
          const Lanes ones = alike & memory_[bit];
          alike = value ? ones : alike ^ ones;
        }
        visit(alike);
        shots ^= alike;
      }
    }
  }

  std::span<const double> parameters_;
  RandomStream random_;
  std::uint64_t first_shot_;
  std::uint64_t draws_ = 0;
  std::vector<QubitFrames> frames_;
  std::vector<Lanes> memory_;
  std::vector<std::uint64_t> one_memory_;  ///< One shot's memory, as expressions read it.
  Lanes wanted_;
};

/// For one block.
double nanoseconds_for(const FrameProgram& program) {
  std::size_t steps = 0;
  for (const auto& instruction : program) {
    if (const auto* run = std::get_if<std::vector<CliffordStep>>(&instruction)) steps += run->size();
  }
  return static_cast<double>(100 * (program.size() + 1) + 5 * steps);
}

}  // namespace

double block_bytes(const Region& region) {
  return sizeof(Lanes) * (2.0 * region.num_qubits + region.num_bits);
}

ShotTable sample_frames(const Region& region, const StateContext& context, const RandomStream& random,
                        std::uint64_t first, std::uint64_t count) {
  if (count == 0) return {0, region.num_bits};
  const std::uint64_t first_block = first / shots_per_block;
  const std::uint64_t blocks = (first + count - 1) / shots_per_block + 1 - first_block;
  const std::uint64_t at_once = std::min(blocks, static_cast<std::uint64_t>(context.threads));
  require_memory(context, static_cast<double>(at_once) * block_bytes(region),
                 "a block of Pauli frames on each thread");

  ShotTable table(count, region.num_bits);
  const auto block_at = [&](std::uint64_t index) {
    const std::uint64_t start = (first_block + index) * shots_per_block;
    return FrameBlock(region, random, std::max(first, start),
                      std::min(first + count, start + shots_per_block));
  };
  if (!region.compact) {
    const FrameProgram program = compile_frames(region, context);
    for_each_range(context, blocks, 1, nanoseconds_for(program), [&](std::size_t index, std::size_t) {
      FrameBlock block = block_at(index);
      block.run(program);
      block.write(table, first);
    });
    return table;
  }

  // The whole program would grow with the turns. Many blocks wait for each piece of it, and the reference run
  // is made again for the next such wave.
  const double wave_bytes = std::min(0x1p26, static_cast<double>(context.memory_limit) / 4);
  const std::uint64_t wave_size =
      std::max(at_once, static_cast<std::uint64_t>(wave_bytes / (block_bytes(region) + sizeof(FrameBlock))));
  for (std::uint64_t done = 0; done < blocks;) {
    std::vector<FrameBlock> wave;
    while (done < blocks && wave.size() < wave_size) wave.push_back(block_at(done++));
    stream_frames(region, context, [&](const FrameProgram& piece) {
      for_each_range(context, wave.size(), 1, nanoseconds_for(piece),
                     [&](std::size_t index, std::size_t) { wave[index].run(piece); });
    });
    for (const FrameBlock& block : wave) block.write(table, first);
  }
  return table;
}

}  // namespace psifos::stabilizer
