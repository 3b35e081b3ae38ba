#pragma once

#include <cmath>

#include "block_kernel.hpp"
#include "kernels/shots/tableaus.hpp"

namespace psifos::kernels::tableau {

/// A TableauProgram in a space's memory.
struct LoadedProgram {
  Layout layout;
  std::uint64_t row_words;
  const Instruction* code;
  const Step* steps;
  const std::uint32_t* terms;
  const Site* sites;
  const SiteError* errors;
  std::uint32_t* overflow;  ///< Set to 1 by a rotation that finds no room for its coordinate.
};

/// The interpreter of one shot. Shots are interleaved on a GPU, and take turns in one place on the host.
template <int FixedWords, bool OnGpu>
class Shot {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Shot(const LoadedProgram& program, const ShotBlock& block, std::uint32_t number)
      : program_(program),
        random_(block.random.branch(number)),
        row_(block.rows + number * program.row_words),
        flips_(block.flips),
        postselected_(block.postselected) {
    const Layout& layout = program.layout;
    const std::uint32_t shots = OnGpu ? layout.block_shots : 1;
    const std::uint32_t own = OnGpu ? number : 0;
    auto* const amplitudes = static_cast<Amplitude*>(block.work);
    auto* const bits = reinterpret_cast<std::uint64_t*>(amplitudes + shots * layout.amplitudes());
    std::uint64_t* const memory = bits + shots * layout.frame_words();
    auto* const powers = reinterpret_cast<std::uint16_t*>(memory + std::size_t{shots} * layout.memory_words);
    vector_ = {{amplitudes + own, shots}};
    frame_ = {{bits + own, shots}, {powers + own, shots}, layout.num_qubits, layout.words};
    memory_ = {memory + own, shots};

    vector_.amplitudes[0] = {1, 0};
    frame_.set_identity();
    for (std::uint32_t word = 0; word < layout.memory_words; ++word) memory_[word] = 0;
    for (std::uint64_t word = 0; word < program.row_words; ++word) row_[word] = 0;
    wind_clock();
  }

  /// Carries out an instruction, and returns the place of the next.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t run(std::uint32_t place) {
    const Instruction& instruction = program_.code[place];
    switch (instruction.op) {
      case Op::Steps:
        for (std::uint32_t step = instruction.first; step < instruction.end; ++step)
          frame_.apply(program_.steps[step]);
        break;
      case Op::Rotate:
        rotate(instruction);
        break;
      case Op::Measure:
      case Op::Reset:
        if (const bool outcome = measure(pauli_of(instruction)); instruction.op == Op::Measure) {
          write(instruction.target, (outcome != instruction.inverted) != strikes(instruction.value));
        } else {
          frame_.powers[program_.terms[instruction.first]] += outcome ? 2 : 0;
        }
        break;
      case Op::Noise:
        return add_noise(instruction);
      case Op::Herald: {
        const bool struck = strikes(instruction.value);
        if (struck) add_error(program_.sites[instruction.first]);
        write(to_record, struck);
        break;
      }
      case Op::Hold:
        held_ = parity_of(instruction);
        break;
      case Op::Store:
      case Op::StoreAnd:
        write(instruction.target, parity_of(instruction) && (instruction.op == Op::Store || held_));
        break;
      case Op::Detect:
        report(parity_of(instruction));
        // A GPU's threads stay in step, so none would gain by stopping.
        if (!OnGpu && is_discarded_by_latest()) return program_.layout.finish;
        break;
      case Op::Observe: {
        const std::uint64_t bit = program_.layout.first_observable + instruction.target;
        row_[bit / 64] ^= std::uint64_t{parity_of(instruction)} << (bit % 64);
        break;
      }
      case Op::Branch:
        return parity_of(instruction) ? instruction.target : place + 1;
      case Op::Jump:
        return instruction.target;
      case Op::Loop:
        if (++memory_[instruction.first] < static_cast<std::uint64_t>(instruction.value))
          return instruction.target;
        memory_[instruction.first] = 0;
        break;
    }
    return place + 1;
  }

  KOKKOS_FORCEINLINE_FUNCTION void finish() const {
    if (reported_ > 0) row_[(reported_ - 1) / 64] |= latest_word_;
  }

 private:
  /// With even odds, a smaller chance than this is taken for rounding.
  static constexpr double least_chance = 1e-14;

  KOKKOS_FORCEINLINE_FUNCTION double uniform() { return random_.uniform(draws_++); }

  KOKKOS_FORCEINLINE_FUNCTION Pauli pauli_of(const Instruction& instruction) const {
    return {program_.terms + instruction.first, instruction.end - instruction.first, instruction.power};
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t amplitudes() const {
    return std::uint64_t{1} << frame_.dimension;
  }

  KOKKOS_FORCEINLINE_FUNCTION void rotate(const Instruction& instruction) {
    frame_.take(pauli_of(instruction));
    if (const std::uint32_t pivot = frame_.flipped_dormant(); pivot != no_coordinate) {
      if (frame_.dimension == program_.layout.largest_dimension) {
        Kokkos::atomic_fetch_or(program_.overflow, std::uint32_t{1});
        return;
      }
      for (std::uint64_t index = amplitudes(); index < 2 * amplitudes(); ++index)
        vector_.amplitudes[index] = {0, 0};
      frame_.activate(pivot);
    }
    const ActivePauli axis = frame_.active_part();
    if (!axis.is_scalar()) vector_.mix(axis, instruction.value, {0, -instruction.other}, 0, amplitudes() / 2);
  }

  KOKKOS_FORCEINLINE_FUNCTION bool measure(Pauli pauli) {
    frame_.take(pauli);
    if (const std::uint32_t pivot = frame_.flipped_dormant(); pivot != no_coordinate) {
      const bool outcome = (random_.bits(draws_++) & 1) != 0;
      frame_.reflect(pauli, outcome, pivot);
      return outcome;
    }
    const ActivePauli observable = frame_.active_part();
    if (observable.is_scalar()) return observable.power == 2;
    const Weights weights = vector_.weigh(observable, 0, amplitudes() / 2);
    double chance = weights.one / (weights.zero + weights.one);
    if (program_.layout.even_odds)
      chance = weights.one < least_chance ? 0 : weights.zero < least_chance ? 1 : 0.5;
    const bool outcome = uniform() < chance;
    const double scale = 1 / std::sqrt(outcome ? weights.one : weights.zero);
    vector_.project(observable, outcome, scale, 0, amplitudes() / 2);
    frame_.retire(pauli, outcome);
    return outcome;
  }

  /// The next error comes where the hazards add up to an exponential draw, so other sites need no draw.
  KOKKOS_FORCEINLINE_FUNCTION void wind_clock() { hazard_left_ = -std::log(1 - uniform()); }

  KOKKOS_FORCEINLINE_FUNCTION bool strikes(double hazard) {
    hazard_left_ -= hazard;
    if (hazard_left_ >= 0) return false;
    wind_clock();
    return true;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t add_noise(const Instruction& instruction) {
    double hazard = instruction.value;
    double passed = instruction.other;
    const std::uint32_t last = instruction.end - 1;
    for (std::uint32_t site = instruction.first; hazard > hazard_left_; ++site) {
      for (std::uint32_t latest = last; site < latest;) {
        const std::uint32_t middle = site + (latest - site) / 2;
        const bool by_middle = program_.sites[middle].hazard_so_far - passed > hazard_left_;
        latest = by_middle ? middle : latest;
        site = by_middle ? site : middle + 1;
      }
      wind_clock();
      const Site& struck = program_.sites[site];
      const std::uint32_t code = add_error(struck);
      if (struck.qubits == runs_code) return code;
      passed = struck.hazard_so_far;
      hazard = program_.sites[last].hazard_so_far - passed;
    }
    hazard_left_ -= hazard;
    return instruction.target;
  }

  /// Draws one of a site's errors. It applies a Pauli, and returns the place of code.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t add_error(const Site& site) {
    const double draw = uniform();
    std::uint32_t choice = site.first_error;
    while (choice + 1 < site.end_error && program_.errors[choice].share_so_far <= draw) ++choice;
    const SiteError error = program_.errors[choice];
    for (std::uint32_t term = error.first; term < error.end; ++term) {
      const std::uint32_t row = program_.terms[term];
      frame_.apply_factor(x_row(program_.terms[site.qubits + row / 2]) + row % 2);
    }
    return error.first;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t address_in_ring(std::uint32_t lookback) const {
    return (records_ - lookback) & (program_.layout.ring_bits - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION bool parity_of(const Instruction& instruction) const {
    std::uint64_t sum = instruction.inverted ? 1 : 0;
    for (std::uint32_t index = instruction.first; index < instruction.end; ++index) {
      const std::uint32_t term = program_.terms[index];
      const std::uint32_t address = term % 2 != 0 ? term / 2 : address_in_ring(term / 2);
      sum ^= memory_[address / 64] >> (address % 64);
    }
    return (sum & 1) != 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION void write(std::uint32_t address, bool bit) {
    if (address == to_record) {
      address = address_in_ring(0);
      ++records_;
      if (program_.layout.reports_record) report(bit);
    }
    std::uint64_t& word = memory_[address / 64];
    word = (word & ~(std::uint64_t{1} << (address % 64))) | (std::uint64_t{bit} << (address % 64));
  }

  /// Rows are not interleaved, so they are written a whole word at a time.
  KOKKOS_FORCEINLINE_FUNCTION void report(bool bit) {
    if (reported_ % 64 == 0) {
      finish();
      latest_word_ = 0;
    }
    latest_word_ |= std::uint64_t{bit} << (reported_++ % 64);
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_discarded_by_latest() const {
    const std::uint64_t bit = reported_ - 1;
    return ((((latest_word_ ^ flips_[bit / 64]) & postselected_[bit / 64]) >> (bit % 64)) & 1) != 0;
  }

  const LoadedProgram& program_;
  Frame<FixedWords, OnGpu> frame_;
  Vector<OnGpu> vector_;
  Array<std::uint64_t, OnGpu> memory_;
  std::uint32_t records_ = 0;  ///< It may wrap, as the ring does.
  bool held_ = false;

  DrawStream random_;
  std::uint64_t draws_ = 0;
  double hazard_left_ = 0;

  std::uint64_t* row_;
  const std::uint64_t* flips_;
  const std::uint64_t* postselected_;
  std::uint64_t reported_ = 0;
  std::uint64_t latest_word_ = 0;
};

}  // namespace psifos::kernels::tableau
