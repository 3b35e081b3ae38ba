#include <stdexcept>

#include "load.hpp"
#include "tableau_shot.hpp"

namespace psifos::kernels {
namespace tableau {

template <int FixedWords>
struct Filler {
  static constexpr bool gpu = is_gpu<Space>;
  static constexpr int team_size = widest_block;
  using Bounds = Kokkos::LaunchBounds<team_size, 16>;
  static constexpr std::uint64_t fixed_words = 0;

  LoadedProgram program;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, const ShotBlock& block) const {
    if constexpr (gpu) {
      const auto number = static_cast<std::uint32_t>(team.team_rank());
      if (number < program.layout.block_shots) run_shot(team, block, number);
    } else {
      for (std::uint32_t number = block.begin; number < block.end; ++number) run_shot(team, block, number);
    }
  }

  template <class Team>
  PSIFOS_FLAT_FUNCTION void run_shot(const Team& team, const ShotBlock& block, std::uint32_t number) const {
    // The host's compiler can see that no store changes a copy.
    std::conditional_t<gpu, const LoadedProgram&, const LoadedProgram> own = program;
    Shot<FixedWords, gpu> shot(own, block, number);
    for (std::uint32_t place = 0; place != own.layout.finish;) {
      do {
        place = shot.run(place);
      } while (place > own.layout.finish);
      // Threads wait for those in conditional code. Out of step, their accesses would no longer coalesce.
      if (gpu && own.layout.block_shots == team_size) team.team_barrier();
    }
    shot.finish();
  }
};

/// Gives no result once a shot has passed the program's bound on the dimension.
template <int FixedWords>
class CheckedShots final : public ShotKernel {
 public:
  CheckedShots(const TableauProgram& program, const ShotResources& resources)
      : launcher_(resources.launcher),
        flag_(launcher_, "psifos::shots::overflow"),
        overflow_(flag_.reserve<std::uint32_t>(1).data()),
        shots_(resources, shape_of(program), [&](Tables<Space>& tables) { return send(program, tables); }) {
    const std::uint32_t none = 0;
    transfer<Space::memory_space, Kokkos::HostSpace>(launcher_, overflow_, &none, sizeof(none));
  }

  void draw(const ShotRange& shots, const PackedRows& rows, const Poll& poll) override {
    shots_.draw(shots, rows, poll);
    check();
  }

  ShotTally tally(const ShotRange& shots, std::uint64_t first_observable, const Poll& poll) override {
    ShotTally result = shots_.tally(shots, first_observable, poll);
    check();
    return result;
  }

 private:
  static BlockShape shape_of(const TableauProgram& program) {
    const std::uint32_t shots = program.layout.block_shots;
    return {shots, program.width, std::max<std::uint64_t>((program.width + 63) / 64, 1),
            program.layout.bytes() * (is_gpu<Space> ? shots : 1), program.nanoseconds * shots};
  }

  Filler<FixedWords> send(const TableauProgram& program, Tables<Space>& tables) const {
    const auto [code, steps, terms, sites, errors] =
        tables.send<Instruction, Step, std::uint32_t, Site, SiteError>(
            program.code, program.steps, program.terms, program.sites, program.errors);
    return {{program.layout, shape_of(program).row_words, code.data(), steps.data(), terms.data(),
             sites.data(), errors.data(), overflow_}};
  }

  void check() {
    std::uint32_t overflow = 0;
    transfer<Kokkos::HostSpace, Space::memory_space>(launcher_, &overflow, overflow_, sizeof(overflow));
    if (overflow != 0) throw std::logic_error("a shot passed the bound on its active dimension");
  }

  Launcher<Space>& launcher_;
  Buffer<Space> flag_;
  std::uint32_t* overflow_;
  SpaceShots<Space, Filler<FixedWords>> shots_;
};

}  // namespace tableau

std::unique_ptr<ShotKernel> load_shots(const TableauProgram& program, const ShotResources& resources) {
  if (program.layout.words == 1) return std::make_unique<tableau::CheckedShots<1>>(program, resources);
  return std::make_unique<tableau::CheckedShots<0>>(program, resources);
}

}  // namespace psifos::kernels
