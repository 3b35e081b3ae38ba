#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/mps/fusion.hpp"
#include "engines/mps/losses.hpp"
#include "engines/mps/meter.hpp"
#include "engines/mps/site_range.hpp"
#include "linalg/algebra.hpp"

namespace psifos::mps {

using linalg::Tensor;

/// The state of one qubit.
using QubitState = std::array<Complex, 2>;

/// A site's tensor has the indices (left bond, qubit value) in its rows and the right bond in its columns.
inline std::size_t left_bond(const Tensor& tensor) {
  return tensor.rows / 2;
}

/// The matrix between a site's two bonds for one value of its qubit.
Tensor slice(const linalg::Algebra& algebra, const Tensor& tensor, bool value);

/// A unitary matrix on a site, which is its higher bit, and the next.
struct PairGate {
  std::size_t site = 0;
  Array matrix;
};

/// What a fan does to one of its wires if its hub holds 0, and if it holds 1.
struct Spoke {
  Wire wire = 0;
  std::array<Array, 2> matrices;
};

/// A matrix product state, in a form that lets unitary gates act anywhere, and side by side.
///
/// The tensors are right isometries. Each bond has a *weighting*: a matrix whose Gram matrix is that of the
/// states on its left, which is all that a split needs to know of them. A gate that is not unitary spoils
/// both, so they are mended when they are next needed. A bond of 1 parts the chain into segments of unit
/// norm.
///
/// Truncation leaves the form *slack*: weightings may overstate, and isometries shrink. A split then drops
/// less than it counts, so the error stays a bound. `settle` makes the form exact again.
///
/// A wire that is entangled with no other may be loose: it has no site, only two amplitudes on the host. Each
/// step is charged to the meter before it changes anything. Copies of a chain share their tensors.
class Chain {
 public:
  /// Besides its tensor.
  static constexpr double bytes_per_wire = 160;

  /// All wires loose, and in |0>.
  Chain(std::uint32_t num_wires, const StateContext& context);

  void move_to(const StateContext& context);

  const linalg::Algebra& algebra() const { return algebra_; }
  Meter& meter() { return meter_; }
  const Meter& meter() const { return meter_; }
  const Losses& losses() const { return losses_; }
  double bytes() const;

  std::size_t num_wires() const { return slots_.size(); }

  /// The wire at each site.
  std::span<const Wire> wires() const { return wires_; }
  const Tensor& at(std::size_t site) const { return slots_[wires_[site]].tensor; }

  /// The site that was last worked on.
  std::size_t focus() const { return focus_; }

  bool is_loose(Wire wire) const { return slots_[wire].site == no_site; }
  std::size_t site_of(Wire wire) const { return slots_[wire].site; }
  const QubitState& loose_state(Wire wire) const { return slots_[wire].loose; }
  void set_loose(Wire wire, const QubitState& state) { slots_[wire].loose = state; }

  /// Gives a loose wire a new site before `site`.
  void link(Wire wire, std::size_t site);

  /// Makes a wire loose if it has a site and both its bonds are 1.
  void release_if_unentangled(Wire wire);
  void release_unentangled();

  /// Makes the form exact, and the norm 1. A trial's budget does not stop it.
  void settle();

  /// The same, if truncation has made the form so slack that splits would choose badly.
  void settle_if_too_slack();

  /// Makes right isometries of the tensors after a site.
  void expose(std::size_t site);

  /// Multiplies a matrix whose rows are the bond before a site, and any further index, by that bond's
  /// weighting.
  Tensor weighted(std::size_t site, const Tensor& tensor);

  /// The probabilities of 0 and 1.
  std::array<double, 2> weights(Wire wire);

  /// Projects on an outcome and renormalises, which leaves the wire loose.
  void project(Wire wire, bool outcome);

  /// Lets each of the following splits spend this share of the tolerance that is left.
  void allow_share(double share) { share_ = share; }
  linalg::Cut cut() const { return truncating_ ? losses_.cut(meter_.context(), share_) : linalg::Cut(); }
  void stop_truncating() { truncating_ = false; }

  void apply_unitary(Wire wire, const Array& matrix);

  /// Applies a matrix to neighbouring sites, of which `first` is its highest bit. Returns the factor by which
  /// the norm would have changed. `unitary` may be set for any matrix that keeps the norm of these sites'
  /// states.
  double apply(std::size_t first, const Array& matrix, bool unitary);

  /// The same where all `controls`, which name wires with sites, hold their values.
  double apply_controlled(std::size_t first, const Array& matrix, bool unitary,
                          std::span<const Control> controls);

  /// Applies unitary gates that one wire controls, in one sweep. All the wires have sites.
  void apply_fan(Wire hub, std::span<const Spoke> spokes);

  /// Readies gates that share no site to be applied in any order.
  void prepare_layer(std::span<const PairGate> gates);

  /// Applies the first of them side by side, as many as suit the threads and the memory, and returns how
  /// many.
  std::size_t apply_wave(std::span<const PairGate> gates, const linalg::Cut& cut);

  /// Exchanges the wires of `site` and the next.
  void exchange(std::size_t site);

  void save(checkpoint::Writer& out) const;

  /// Returns false for a chain as the first release saved it.
  bool load(checkpoint::Reader& in);

 private:
  static constexpr std::size_t no_site = SIZE_MAX;

  /// A matrix, or the diagonal of one. It has neither if it is yet to be found, or if its bond is 1.
  struct Weighting {
    Tensor matrix = {};
    std::vector<double> diagonal = {};

    bool is_known() const { return matrix.size() > 0 || !diagonal.empty(); }
  };

  struct Slot {
    std::size_t site = no_site;
    QubitState loose = {1, 0};
    Tensor tensor = {};
    Weighting after = {};  ///< Of the bond that follows its site.
  };

  /// The tensors of the two terms of a sum, over one run of sites.
  struct Terms {
    std::vector<Tensor> first;
    std::vector<Tensor> second;
  };

  // chain.cpp: the sites.
  void store(std::size_t site, const Tensor& tensor, std::size_t left);
  void set_weighting(std::size_t site, Weighting weighting);
  void unlink(std::size_t site, const QubitState& state);
  void renumber_from(std::size_t site);
  void charge(double operations, double working_entries);

  // gauge.cpp: the form.
  const Weighting& weighting_before(std::size_t site);
  Tensor times(const Weighting& weighting, const Tensor& tensor, std::size_t bond) const;
  void forget_weightings(std::size_t first_site);
  void make_isometry(std::size_t site);
  void normalise(std::size_t site);
  void note_change(std::size_t first, std::size_t last, bool truncated);

  // splits.cpp: gates on neighbours.
  double working_copies() const;
  Tensor merged(std::size_t first, std::size_t count) const;
  double normalise_window(Tensor& window, Tensor& weighted_window) const;
  bool keep_basis(std::size_t site, linalg::RowBasis kept, const Tensor& split_matrix,
                  const linalg::Cut& cut);

  // sums.cpp: gates that reach further.
  std::vector<Tensor> controlled_change(std::size_t low, std::size_t high, std::size_t first,
                                        const Array& matrix, std::span<const Control> controls) const;
  void charge_sum(std::size_t low, std::size_t high);
  double replace_by_sum(std::size_t low, const Terms& terms, bool unitary);
  void replace_by_coarse_sum(std::size_t low, std::size_t hub, const Terms& terms);
  bool stays_coarse() const;

  // saving.cpp
  void load_tensors(checkpoint::Reader& in);

  linalg::Algebra algebra_;
  Meter meter_;
  Losses losses_;
  std::vector<Slot> slots_;  ///< By wire.
  std::vector<Wire> wires_;
  std::size_t isometries_from_ = 0;  ///< The tensors before this site may be none.
  SiteRange slack_;                  ///< The sites that truncation has touched since `settle`; often none.
  std::size_t focus_ = 0;
  double entries_ = 0;
  double share_ = 0;
  bool truncating_ = true;
};

}  // namespace psifos::mps
