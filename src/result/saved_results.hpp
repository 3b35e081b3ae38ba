#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "result/distribution.hpp"
#include "result/result.hpp"
#include "result/sample_means.hpp"

/// Results, whole and partial, as a checkpoint holds them. The readers check them against what was asked.
namespace psifos {

/// Bits past `width` must be zero.
void read_row(checkpoint::Reader& in, std::span<std::uint64_t> row, std::size_t width);

/// Without their number, which the reader must know.
void write_rows(checkpoint::Writer& out, const ShotTable& table, std::size_t first, std::size_t end);
void read_rows(checkpoint::Reader& in, ShotTable& table, std::size_t first, std::size_t end);

void write_expectations(checkpoint::Writer& out, std::span<const Expectation> expectations);

/// There must be `count` of them.
std::vector<Expectation> read_expectations(checkpoint::Reader& in, std::size_t count);

/// The rows of a table's finished shots.
void write_finished_rows(checkpoint::Writer& out, const ShotTable& rows, const std::vector<bool>& finished);
std::vector<bool> read_finished_rows(checkpoint::Reader& in, ShotTable& rows);

void write_distribution(checkpoint::Writer& out, const Distribution& table);

/// Adds to `table`.
void read_distribution(checkpoint::Reader& in, Distribution& table);

void write_means(checkpoint::Writer& out, const SampleMeans& means);
SampleMeans read_means(checkpoint::Reader& in, const ObservableSet& observables);

/// Without their sizes, which the reader's `outputs` must have already. Empty ones take no bytes.
void write_small_outputs(checkpoint::Writer& out, const SmallOutputs& outputs);
void read_small_outputs(checkpoint::Reader& in, SmallOutputs& outputs);

/// Truncations follow a flag that was there before them, and only if they hold anything. So what has none is
/// written as it always was.
void write_flag_and_truncations(checkpoint::Writer& out, bool flag,
                                std::initializer_list<Truncation> truncations);
bool read_flag_and_truncations(checkpoint::Reader& in, std::initializer_list<Truncation*> truncations);

/// For a row of a sweep, whose first row gave `like`.
void write_outputs(checkpoint::Writer& out, const Outputs& outputs);
Outputs read_outputs(checkpoint::Reader& in, const Outputs& like);

}  // namespace psifos
