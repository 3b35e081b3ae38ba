#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "run/distribution.hpp"
#include "run/executor.hpp"
#include "run/sample_means.hpp"

/// Results, whole and partial, as a checkpoint holds them. The readers check them against what was asked.
namespace psifos {

struct Outputs;

/// The rows of a table's finished shots.
void write_finished_rows(checkpoint::Writer& out, const ShotTable& rows, const std::vector<bool>& finished);
std::vector<bool> read_finished_rows(checkpoint::Reader& in, ShotTable& rows);

void write_distribution(checkpoint::Writer& out, const Distribution& table);

/// Adds to `table`.
void read_distribution(checkpoint::Reader& in, Distribution& table);

void write_means(checkpoint::Writer& out, const SampleMeans& means);
SampleMeans read_means(checkpoint::Reader& in, const ObservableSet& observables);

void write_execution(checkpoint::Writer& out, const Execution& execution);
Execution read_execution(checkpoint::Reader& in, const Request& request, std::uint32_t num_bits);

/// For a row of a sweep, whose first row gave `like`.
void write_outputs(checkpoint::Writer& out, const Outputs& outputs);
Outputs read_outputs(checkpoint::Reader& in, const Outputs& like);

}  // namespace psifos
