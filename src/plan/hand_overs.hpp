#pragma once

#include <optional>
#include <string_view>

#include "plan/search.hpp"
#include "plan/split.hpp"

namespace psifos::plan {

/// Proposes the ways in which one engine finishes a part from a state that others have made.
class HandOvers {
 public:
  HandOvers(Proposals& proposals, const Exclusions& excluded) : proposals_(proposals), excluded_(excluded) {}

  /// Adds those that start from a prefix, or from groups that ran apart, and that are still missing.
  void add_prefixes();

  /// The adopter takes over where the trial now stands, so that its work is kept.
  void offer_after(Proposal& trial);

  /// Who takes a chosen way's state over if it outgrows its trial; null if nobody need or can.
  const StateEngine* successor_of(const Proposal& chosen) const;

 private:
  const StateEngine* find_adopter() const;
  bool has_proposal_after(std::string_view after) const;
  std::optional<Proposal> after_prefix(Division& division) const;
  void add_prefix(const Engine& engine);
  void add_groups_apart();
  void add_input(Proposal& proposal, Proposal& first) const;

  Proposals& proposals_;
  const Exclusions& excluded_;
  const StateEngine* adopter_ = nullptr;  ///< Null where nothing may be handed over.
};

}  // namespace psifos::plan
