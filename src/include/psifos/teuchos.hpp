#pragma once

/// Psifos in a Trilinos application. Link Psifos::teuchos; docs/trilinos.md is the manual.
#include <Teuchos_ParameterListAcceptorDefaultBase.hpp>

#include "psifos/kokkos.hpp"
#include "psifos/v1/deck.hpp"

namespace psifos::v1 {

/// A KokkosSimulator that takes its options from a parameter list, and has a Teuchos timer for each function.
template <class ExecSpace = Kokkos::DefaultExecutionSpace>
class TeuchosSimulator : public KokkosSimulator<ExecSpace>, public Teuchos::ParameterListAcceptorDefaultBase {
 public:
  using KokkosSimulator<ExecSpace>::KokkosSimulator;

  /// Replaces all options, as `options_from` reads them. After an error, the earlier ones still hold.
  void setParameterList(const Teuchos::RCP<Teuchos::ParameterList>& list) override {
    if (list.is_null()) throw InputError("the parameter list is null");
    this->set_options(options_from(*list));
    setMyParamList(list);
  }

  Teuchos::RCP<const Teuchos::ParameterList> getValidParameters() const override {
    return valid_parameters();
  }

 protected:
  std::shared_ptr<void> observe(const char* function) const override { return detail::start_timer(function); }
};

// Inherited constructors give no guides.
template <class ExecSpace, class = typename ExecSpace::execution_space>
TeuchosSimulator(const ExecSpace&, Options = {}, Callbacks = {}) -> TeuchosSimulator<ExecSpace>;
TeuchosSimulator(Options, Callbacks = {})->TeuchosSimulator<>;

}  // namespace psifos::v1
