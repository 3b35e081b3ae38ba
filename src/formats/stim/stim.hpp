#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.hpp"
#include "circuit/circuit.hpp"
#include "circuit/record/circuit.hpp"
#include "psifos/limits.hpp"

/// Stim's circuit format, with the non-Clifford gates of Clifft, Tsim and xtim: see docs/stim.md.
namespace psifos::stim {

struct Listing;

/// A file that has been read and checked, with its loops kept. Copies share the listing.
struct Program {
  std::string name;  ///< Of the file, for messages.
  std::uint32_t num_qubits = 0;
  std::uint64_t num_measurements = 0;  ///< Bits of the record, heralds and padding included.
  std::uint64_t num_detectors = 0;
  std::uint32_t num_observables = 0;
  std::vector<std::string> parameters = {};  ///< "sweep[3]" for each sweep bit that is read, ascending.
  std::shared_ptr<const Listing> listing = nullptr;
};

/// Reads UTF-8 or UTF-16. Throws InputError with the place, the line and the rule broken, and LimitError at
/// the deadline.
Program parse(std::string_view text, const std::string& name, const Limits& limits = {},
              const Deadline& deadline = {});

/// Every REPEAT stays a loop. A sweep bit is 0 unless `parameters` gives it 1. Throws InputError for any
/// other name or value.
record::Circuit to_record(const Program& program, const std::map<std::string, double>& parameters = {});

/// The circuit that any engine runs. Its one register holds the record, or the raw parities of the detectors
/// and then of the observables; it has none if that would be empty. A REPEAT that measures is written out.
/// Throws InputError past a limit, and for the parities of an observable that names Paulis.
Circuit to_circuit(const Program& program, record::RowKind rows = record::RowKind::Measurements,
                   const Limits& limits = {}, const Deadline& deadline = {});

}  // namespace psifos::stim
