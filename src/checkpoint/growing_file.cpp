#include "checkpoint/growing_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/atomic_file.hpp"
#include "psifos/errors.hpp"

namespace psifos::checkpoint {

GrowingFile::GrowingFile(const std::filesystem::path& path) : target_(path), draft_(path) {
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    throw InputError(
        fmt::format("'{}' is not a plain file, so --checkpoint could not take it up again", path.string()));
  }
  // Following links keeps a link in place, and keeps the rename within one file system.
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) fail(error.value());
  draft_ = target_.string() + ".psifos-draft";
  descriptor_ = ::open(draft_.c_str(), O_CREAT | O_RDWR | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(errno);
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw InputError(
        fmt::format("another run is writing '{}'; give each a file of its own", target_.string()));
  }
  is_needed_ = ::lseek(descriptor_, 0, SEEK_END) > 0;
}

GrowingFile::~GrowingFile() {
  if (!is_needed_) ::unlink(draft_.c_str());
  ::close(descriptor_);
}

void GrowingFile::write(std::string_view bytes) {
  cut_to_length();
  if (const int error = write_all(descriptor_, bytes)) fail(error);
  length_ += bytes.size();
}

void GrowingFile::save(Writer& out) {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail(errno);
  out.number(length_);
  out.text(digest_of_end());
  is_needed_ = true;
}

void GrowingFile::load(Reader& in) {
  length_ = in.below(INT64_MAX);
  if (in.text() != digest_of_end()) {
    throw InputError(fmt::format(
        "the checkpoint '{}' goes on from {} bytes of '{}', which is missing or has changed. Name "
        "the same output as before, or remove the checkpoint to start again",
        in.name(), length_, draft_.string()));
  }
  is_needed_ = true;
}

void GrowingFile::commit() {
  cut_to_length();
  // A private file stays private. Some file systems have no modes, so a failure does not count.
  if (struct stat older{}; ::stat(target_.c_str(), &older) == 0) ::fchmod(descriptor_, older.st_mode & 0777);
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail(errno);
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
  is_needed_ = true;
}

void GrowingFile::cut_to_length() {
  if (!is_cut_ && ::ftruncate(descriptor_, static_cast<off_t>(length_)) != 0) fail(errno);
  is_cut_ = true;
}

/// Empty if the draft is too short.
std::string GrowingFile::digest_of_end() const {
  std::string end(std::min<std::uint64_t>(length_, 1 << 16), '\0');
  const ssize_t got = ::pread(descriptor_, end.data(), end.size(), static_cast<off_t>(length_ - end.size()));
  if (got < 0) fail(errno);
  return static_cast<std::size_t>(got) == end.size() ? digest(end) : "";
}

void GrowingFile::fail(int error) const {
  throw WriteError(
      fmt::format("cannot write '{}': {}", draft_.string(), std::generic_category().message(error)));
}

}  // namespace psifos::checkpoint
