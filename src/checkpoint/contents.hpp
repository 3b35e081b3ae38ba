#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "checkpoint/stream.hpp"

namespace psifos::checkpoint {

using Records = std::map<std::string, std::string>;

/// All of a checkpoint but the work in hand, which follows it in the file and may be too large to hold twice.
struct Contents {
  std::uint64_t seed = 0;
  Records marks = {};        ///< What the job asks: the circuit's digest and the options, by name.
  Records finished = {};     ///< The results of finished work, as bare values, by its path.
  std::string in_hand = {};  ///< The path of the work that was under way; empty if none was.
};

void write_contents(Writer& out, const Contents& contents);
Contents read_contents(Reader& in);

/// Reads the contents of a whole file in memory, and checks every block. Throws InputError.
Contents parse(std::string_view file, const std::string& name);

}  // namespace psifos::checkpoint
