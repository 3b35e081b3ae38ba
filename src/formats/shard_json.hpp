#pragma once

#include "formats/text_buffer.hpp"

namespace psifos::shard {

/// Appends the value of the "shard" key of a result that has a record. docs/clusters.md describes it.
void write_record(const Result& result, TextBuffer& buffer);

}  // namespace psifos::shard
