#pragma once

#include <memory>
#include <string_view>

#include "execute/growing_state.hpp"
#include "plan/plan.hpp"

/// How a stage goes on in another engine than the one that was planned.
namespace psifos {

/// Who takes over if the stage's state outgrows its trial. Its `adopt` is null if nobody does, or there is no
/// room. Otherwise that room is taken from `state_memory`. The other arguments must outlive it.
Succession succession_for(const plan::Stage& stage, plan::Plan& plan, const plan::Spaces& spaces,
                          std::uint64_t& state_memory);

/// Whether the group's state grows on a card that holds less than the host does.
bool has_more_room_on_host(const plan::Group& group, const plan::Spaces& spaces);

/// A checkpoint's state of this Saveable::kind. It need not be of the stage's engine, since another node may
/// plan otherwise.
std::unique_ptr<State> load_state(const plan::Stage& stage, const Succession& succession,
                                  std::string_view kind, checkpoint::Reader& in, const plan::Spaces& spaces);

/// Says in the plan if a checkpoint's state is of another engine than the stage's.
void note_change_of_engine(const plan::Stage& stage, std::string_view kind, plan::Plan& plan);

}  // namespace psifos
