#pragma once

#include "formats/text_buffer.hpp"
#include "result/shard_record.hpp"

namespace psifos::shard {

/// Appends the value of the "shard" key of a result that has a record. docs/clusters.md describes it.
void write_record(const Result& result, TextBuffer& buffer);

/// That of a shard of tallies, which needs no more than its place and its job.
void write_membership(const Record& record, TextBuffer& buffer);

}  // namespace psifos::shard
