#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "checkpoint/stream.hpp"

namespace psifos::checkpoint {

/// An output that several runs write in turn. It grows as a draft beside its place, and a checkpoint says how
/// much of the draft counts. Every failure to write throws WriteError.
class GrowingFile {
 public:
  /// Throws InputError if the path is a device or a pipe, or another run has the draft.
  explicit GrowingFile(const std::filesystem::path& path);
  /// Removes the draft, unless a checkpoint may need it.
  ~GrowingFile();
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;

  void write(std::string_view bytes);

  /// Puts what has been written on the disk first.
  void save(Writer& out);

  /// Goes on from where `save` left it. Throws InputError if the draft is not that one.
  void load(Reader& in);

  /// Renames the draft to its place.
  void commit();

 private:
  /// Drops what a run wrote after its last save.
  void cut_to_length();
  std::string digest_of_end() const;
  [[noreturn]] void fail(int error) const;

  std::filesystem::path target_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
  std::uint64_t length_ = 0;
  bool is_cut_ = false;
  bool is_needed_ = false;
};

}  // namespace psifos::checkpoint
