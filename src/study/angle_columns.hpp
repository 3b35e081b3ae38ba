#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "circuit/formulas.hpp"
#include "circuit/open_circuit.hpp"
#include "execute/batch_program.hpp"

namespace psifos {

/// The angles of a circuit's open gates, as affine functions of a table's columns. The columns are the inputs
/// themselves if that will do. Otherwise they are computed from the inputs, row by row.
///
/// A row is *irregular* if an angle or a derivative has a fault in it, or if an angle is so large that a
/// different rounding would show. Such a row has to run alone.
class AngleColumns {
 public:
  /// The circuit must have a fixed structure, and outlive this.
  explicit AngleColumns(const OpenCircuit& open);

  /// Why some gate has no such angles; empty if all have.
  const std::string& obstacle() const { return obstacle_; }

  std::size_t num_columns() const { return largest_scales_.size(); }
  bool columns_are_inputs() const { return slots_.empty(); }
  double seconds_for_row() const { return formulas_.seconds(); }

  /// For a gate of OpenCircuit::generic(): the angles with which it needs no power. An inverted U2 has those
  /// of a U.
  std::span<const AffineAngle> angles_of(const Gate& gate) const;

  /// Whether these rows of inputs can be the table as they stand.
  bool suit_as_table(std::span<const double> inputs) const;

  /// Room for one thread's work.
  struct Scratch {
    std::vector<double> slots;
    std::vector<double> slopes;
  };

  /// Computes one row of the table. False if the row is irregular, which leaves zeros.
  bool fill(std::span<const double> inputs, std::span<double> columns, Scratch& scratch) const;

  /// Turns a gradient by the columns into one by the inputs, at the row that was last filled. False if the
  /// row is irregular.
  bool pull_back(std::vector<double>& gradient, Scratch& scratch) const;

 private:
  /// Its column is a slot of the formulas, until all gates have been added.
  AffineAngle affine_form(const Expression& expression);
  void add_gate(const Gate& gate);
  void number_columns();

  const OpenCircuit& open_;
  Formulas formulas_;
  std::string obstacle_;
  std::vector<AffineAngle> angles_;
  std::vector<std::size_t> first_angle_;  ///< Of each open gate, and the end.
  std::vector<Formulas::Slot> slots_;     ///< By column; empty if those are the inputs.
  std::vector<double> largest_scales_;    ///< By column.
};

}  // namespace psifos
