#include "engines/stabilizer/frames/channels.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "circuit/bits.hpp"

namespace psifos::stabilizer {
namespace {

/// A stretch takes one draw more than it has errors, but short ones keep a GPU's threads busy.
constexpr double errors_in_stretch = 8;

double nanoseconds_skipping(const kernels::FrameChannel& channel) {
  return 64 * channel.chance * (channel.errors == 1 ? 12 : 18);
}

double nanoseconds_by_words(const kernels::FrameChannel& channel) {
  return 16 + 16 * (channel.errors - 1.0);
}

/// Vose's construction. `keep` comes in as each error's chance over the mean.
void fill_aliases(std::span<kernels::FrameError> errors) {
  std::vector<std::uint32_t> light;
  std::vector<std::uint32_t> heavy;
  for (std::uint32_t error = 0; error < errors.size(); ++error)
    (errors[error].keep < 1 ? light : heavy).push_back(error);
  while (!light.empty() && !heavy.empty()) {
    kernels::FrameError& filled = errors[light.back()];
    light.pop_back();
    filled.alias = heavy.back();
    errors[filled.alias].keep -= 1 - filled.keep;
    if (errors[filled.alias].keep >= 1) continue;
    light.push_back(filled.alias);
    heavy.pop_back();
  }
}

}  // namespace

std::uint32_t ChannelTable::index_of(const std::vector<SlotError>& errors, std::size_t slots) {
  const auto [entry, is_new] =
      indices_.try_emplace(errors, static_cast<std::uint32_t>(program_.channels.size()));
  if (!is_new) return entry->second;

  kernels::FrameChannel channel{.first_error = static_cast<std::uint32_t>(program_.errors.size()),
                                .errors = static_cast<std::uint32_t>(errors.size()),
                                .first_mask = static_cast<std::uint32_t>(program_.masks.size()),
                                .mask_words = static_cast<std::uint32_t>(words_for(slots))};
  program_.errors.resize(program_.errors.size() + errors.size());
  program_.masks.resize(program_.masks.size() + errors.size() * channel.mask_words);
  const std::span<kernels::FrameError> table = std::span(program_.errors).subspan(channel.first_error);
  double total = 0;
  for (std::uint32_t error = channel.errors; error-- > 0;) {
    total += errors[error].chance;
    table[error] = {.share = errors[error].chance / total, .alias = error};
    const std::span<std::uint64_t> mask =
        std::span(program_.masks).subspan(channel.first_mask + error * channel.mask_words);
    for (const std::uint32_t position : errors[error].flips) set_bit(mask, position, true);
  }
  for (std::uint32_t error = 0; error < channel.errors; ++error)
    table[error].keep = errors[error].chance / total * channel.errors;
  fill_aliases(table);

  channel.chance = std::min(total, 1.0);
  if (nanoseconds_skipping(channel) < nanoseconds_by_words(channel)) {
    channel.skip_scale = 1 / std::log1p(-channel.chance);
    channel.stretch = static_cast<std::uint64_t>(std::min(errors_in_stretch / channel.chance, 0x1p40));
  }
  program_.channels.push_back(channel);
  return entry->second;
}

double nanoseconds_for_word(const kernels::FrameChannel& channel) {
  return std::min(nanoseconds_skipping(channel), nanoseconds_by_words(channel));
}

}  // namespace psifos::stabilizer
