#include <stdexcept>

#include "frame_filler.hpp"
#include "load.hpp"

namespace psifos::kernels {
namespace {

/// The host reads a program where it is.
template <class... T>
std::tuple<SpaceView<Space, const T>...> readable(Tables<Space>& tables, const std::vector<T>&... arrays) {
  if (is_gpu<Space>) return tables.send<T...>(arrays...);
  return {SpaceView<Space, const T>(arrays.data(), arrays.size())...};
}

template <int Words>
class FrameShots final : public ShotKernel {
 public:
  FrameShots(const FrameProgram& program, const ShotResources& resources)
      : threads_(resources.threads),
        shots_(resources, shape_of(program), [&](Tables<Space>& tables) { return filler(program, tables); }) {
  }

  void draw(const ShotRange& shots, const PackedRows& rows, const Poll& poll) override {
    host_calls_.during(poll, wave_share(shots),
                       [&](const Poll& between) { shots_.draw(shots, rows, between); });
  }

  ShotTally tally(const ShotRange& shots, std::uint64_t first_observable, const Poll& poll) override {
    return host_calls_.during(poll, wave_share(shots), [&](const Poll& between) {
      return shots_.tally(shots, first_observable, between);
    });
  }

 private:
  using Filler = FrameFiller<is_gpu<Space>, Words>;

  double wave_share(const ShotRange& shots) const {
    return 1 / std::max(1.0, std::ceil(static_cast<double>(shots.count) / (64.0 * Words * threads_)));
  }

  static BlockShape shape_of(const FrameProgram& program) {
    return {64 * Words, program.width, std::max<std::uint64_t>(1, (program.width + 63) / 64),
            sizeof(std::uint64_t) * Words * program.slots + sizeof(ChannelCursor) * program.channels.size(),
            program.nanoseconds};
  }

  Filler filler(const FrameProgram& program, Tables<Space>& tables) {
    const auto [instructions, operands, channels, errors, masks, reference] =
        readable(tables, program.instructions, program.operands, program.channels, program.errors,
                 program.masks, program.reference);
    const bool calls_host = !is_gpu<Space> && (program.call || program.nanoseconds > 5e7);
    return {.instructions = instructions.data(),
            .num_instructions = static_cast<std::uint32_t>(program.instructions.size()),
            .operands = operands.data(),
            .channels = channels.data(),
            .errors = errors.data(),
            .masks = masks.data(),
            .reference = reference.data(),
            .reference_words = program.reference.size(),
            .num_slots = program.slots,
            .num_channels = static_cast<std::uint32_t>(program.channels.size()),
            .ones = program.ones,
            .record_length = program.record_length,
            .row = program.row,
            .row_words = shape_of(program).row_words,
            .host_program = &program,
            .host_calls = calls_host ? &host_calls_ : nullptr};
  }

  int threads_;
  HostCalls host_calls_;
  SpaceShots<Space, Filler> shots_;
};

}  // namespace

std::unique_ptr<ShotKernel> load_shots(const FrameProgram& program, const ShotResources& resources) {
  if (is_gpu<Space> && program.call) throw std::logic_error("a GPU cannot call the host for a program");
  if (program.slot_words == 8) return std::make_unique<FrameShots<8>>(program, resources);
  if (program.slot_words == 4) return std::make_unique<FrameShots<4>>(program, resources);
  return std::make_unique<FrameShots<1>>(program, resources);
}

}  // namespace psifos::kernels
