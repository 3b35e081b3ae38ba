#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/mps/fusion.hpp"
#include "engines/mps/meter.hpp"

namespace psifos::mps {

/// A site's tensor has the indices (left bond, qubit value) in its rows and the right bond in its columns.
inline std::size_t left_bond(const Array& tensor) {
  return tensor.rows / 2;
}

/// The matrix between a site's two bonds for one value of its qubit.
Array slice(const Array& tensor, bool value);

/// A matrix product state of unit norm in mixed canonical form: the tensors left of the centre are left
/// isometries, and those right of it are right isometries.
///
/// A wire that is entangled with no other may be loose: it has no site, and its tensor is its two
/// amplitudes. Each step is charged to the meter before it changes anything.
class Chain {
 public:
  /// All wires loose, and in |0>.
  Chain(std::uint32_t num_wires, const StateContext& context);

  Meter& meter() { return meter_; }
  const Meter& meter() const { return meter_; }
  double bytes() const;

  /// The wire at each site.
  std::span<const Wire> wires() const { return wires_; }
  std::size_t centre() const { return centre_; }
  bool is_loose(Wire wire) const { return site_of_[wire] == no_site; }
  std::size_t site_of(Wire wire) const { return site_of_[wire]; }
  const Array& tensor(Wire wire) const { return tensors_[wire]; }

  void set_loose(Wire wire, const std::array<Complex, 2>& amplitudes);

  /// Gives a loose wire a new site before `site`.
  void link(Wire wire, std::size_t site);

  /// Makes a wire loose if it has a site and both its bonds are 1.
  void release_if_unentangled(Wire wire);

  void move_centre(std::size_t site);

  void apply_unitary(Wire wire, const Array& matrix);

  /// Applies any matrix to neighbouring sites, of which `first` is its highest bit, and leaves the centre at
  /// their `end`. Returns the factor by which the norm would have changed.
  double apply(std::size_t first, const Array& matrix, Side end);

  /// The same where all `controls`, which name wires with sites, hold their values.
  double apply_controlled(std::size_t first, const Array& matrix, std::span<const Control> controls);

  /// Exchanges the wires of `site` and the next, and leaves the centre at their `end`.
  void exchange(std::size_t site, Side end);

  /// The probabilities of 0 and 1.
  std::array<double, 2> weights(Wire wire);

  /// Projects on an outcome and renormalises, which leaves the wire loose.
  void project(Wire wire, bool outcome);

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  static constexpr std::size_t no_site = SIZE_MAX;

  const Array& at(std::size_t site) const { return tensors_[wires_[site]]; }
  void store(Wire wire, Array tensor, std::size_t left);
  void unlink(std::size_t site);
  void renumber_from(std::size_t site);
  void charge(double operations, double working_entries);
  void charge_window(std::size_t first, std::size_t count);
  void shift_centre(Side towards, bool may_truncate);
  Array merged(std::size_t first, std::size_t count) const;
  std::vector<Array> controlled_change(std::size_t low, std::size_t high, std::size_t first,
                                       const Array& matrix, std::span<const Control> controls) const;

  Meter meter_;
  std::vector<Array> tensors_;  ///< By wire.
  std::vector<Wire> wires_;
  std::vector<std::size_t> site_of_;
  std::size_t centre_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace psifos::mps
