#pragma once

#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/gate.hpp"
#include "engines/expectation.hpp"
#include "engines/shots.hpp"

/// What several parts of a checkpoint hold. Each reader checks all that its users take for granted.
namespace psifos::checkpoint {

/// Every angle must hold a value.
void write_gate(Writer& out, const Gate& gate);
Gate read_gate(Reader& in, std::uint32_t num_qubits);

void write_gates(Writer& out, std::span<const Gate> gates);
std::vector<Gate> read_gates(Reader& in, std::uint32_t num_qubits);

/// Distinct numbers below `end`, written by Writer::numbers.
std::vector<std::uint32_t> read_distinct(Reader& in, std::uint32_t end);
std::vector<std::uint32_t> read_permutation(Reader& in, std::uint32_t size);

/// Bits past `width` must be zero.
void read_row(Reader& in, std::span<std::uint64_t> row, std::size_t width);

/// Without their number, which the reader must know.
void write_rows(Writer& out, const ShotTable& table, std::size_t first, std::size_t end);
void read_rows(Reader& in, ShotTable& table, std::size_t first, std::size_t end);

void write_expectations(Writer& out, std::span<const Expectation> expectations);

/// There must be `count` of them.
std::vector<Expectation> read_expectations(Reader& in, std::size_t count);

}  // namespace psifos::checkpoint
