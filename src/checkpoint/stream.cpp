#include "checkpoint/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "psifos/errors.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace psifos::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

constexpr std::string_view magic = "PSIFOSCK";

/// Small enough to stay in the cache between its copy, its checksum and its write.
constexpr std::size_t block_bytes = 1 << 20;

struct BlockHeader {
  std::uint64_t length = 0;
  std::uint64_t checksum = 0;
};

template <class Value>
std::span<char> chars_of(Value& value) {
  return {reinterpret_cast<char*>(&value), sizeof(Value)};
}

/// Seeded with the one before, so that no block can be lost, repeated or moved.
std::uint64_t checksum_of(std::string_view block, std::uint64_t previous) {
  return XXH3_64bits_withSeed(block.data(), block.size(), previous);
}

}  // namespace

Writer::Writer(Sink sink) : sink_(std::move(sink)) {
  std::uint32_t version = format_version;
  sink_(std::string(magic).append(chars_of(version).data(), sizeof(version)));
}

void Writer::number(std::uint64_t value) {
  std::array<std::byte, 10> bytes{};
  std::size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = static_cast<std::byte>(value | 0x80);
  bytes[size++] = static_cast<std::byte>(value);
  raw(std::span(bytes).first(size));
}

void Writer::raw(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (sink_ && buffer_.size() == block_bytes) emit_block();
    const std::size_t size = sink_ ? std::min(bytes.size(), block_bytes - buffer_.size()) : bytes.size();
    buffer_.append(reinterpret_cast<const char*>(bytes.data()), size);
    bytes = bytes.subspan(size);
  }
}

void Writer::raw(std::uint64_t size, const PieceSource& source) {
  for (std::uint64_t offset = 0; offset < size; offset += block_bytes) {
    if (sink_ && !buffer_.empty()) emit_block();
    const std::size_t start = buffer_.size();
    buffer_.resize(start + std::min<std::uint64_t>(size - offset, block_bytes));
    source(offset, std::as_writable_bytes(std::span(buffer_)).subspan(start));
  }
}

void Writer::finish() {
  if (!buffer_.empty()) emit_block();
  emit_block();
}

void Writer::emit_block() {
  checksum_ = checksum_of(buffer_, checksum_);
  BlockHeader header{buffer_.size(), checksum_};
  sink_({chars_of(header).data(), sizeof(header)});
  sink_(buffer_);
  buffer_.clear();
}

Reader::Reader(std::string_view values, std::string name) : name_(std::move(name)), block_(values) {}

Reader::Reader(Source source, std::uint64_t size, std::string name)
    : name_(std::move(name)), source_(std::move(source)), unread_(size), ended_(false) {
  std::string start(magic.size(), ' ');
  take(start);
  require(start == magic, "it does not begin as a checkpoint does");
  std::uint32_t version = 0;
  take(chars_of(version));
  if (version == format_version) return;
  throw InputError(fmt::format(
      "the checkpoint '{}' is damaged or from a later release: its format is {}, and this release "
      "reads format {}. It has been left as it is",
      name_, version, format_version));
}

std::uint64_t Reader::number() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    require(!block_.empty() || next_block(), "it ends too soon");
    const auto byte = static_cast<unsigned char>(block_.front());
    block_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail("a number is too long");
}

std::uint64_t Reader::below(std::uint64_t end) {
  const std::uint64_t value = number();
  if (value >= end) fail(fmt::format("it has {} where a number below {} belongs", value, end));
  return value;
}

double Reader::real() {
  double value = 0;
  raw(std::as_writable_bytes(std::span(&value, 1)));
  require(std::isfinite(value), "a number is not finite");
  return value;
}

std::complex<double> Reader::complex() {
  return {real(), real()};
}

std::string Reader::text() {
  std::string value(count(), ' ');
  raw(std::as_writable_bytes(std::span(value)));
  return value;
}

std::size_t Reader::count(std::size_t bytes_each) {
  const std::uint64_t value = number();
  require(value <= (unread_ + block_.size()) / bytes_each, "it ends too soon");
  return value;
}

void Reader::raw(std::span<std::byte> bytes) {
  raw(bytes.size(), [&](std::uint64_t offset, std::span<const std::byte> piece) {
    std::memcpy(bytes.data() + offset, piece.data(), piece.size());
  });
}

void Reader::raw(std::uint64_t size, const PieceSink& sink) {
  for (std::uint64_t offset = 0; offset < size;) {
    require(!block_.empty() || next_block(), "it ends too soon");
    const std::string_view piece = block_.substr(0, size - offset);
    sink(offset, std::as_bytes(std::span(piece)));
    block_.remove_prefix(piece.size());
    offset += piece.size();
  }
}

void Reader::finish() {
  while (next_block()) {
  }
}

void Reader::fail(std::string_view fault) const {
  throw InputError(
      fmt::format("the checkpoint '{}' is damaged: {}. It has been left as it is; remove it to start again",
                  name_, fault));
}

void Reader::take(std::span<char> bytes) {
  require(bytes.size() <= unread_, "it ends too soon");
  source_(bytes);
  unread_ -= bytes.size();
}

bool Reader::next_block() {
  if (ended_) return false;
  BlockHeader header;
  take(chars_of(header));
  require(header.length <= block_bytes, "a block is too long");
  buffer_.resize(header.length);
  take(buffer_);
  checksum_ = checksum_of(buffer_, checksum_);
  require(checksum_ == header.checksum, "a checksum does not match");
  block_ = buffer_;
  ended_ = block_.empty();
  require(!ended_ || unread_ == 0, "something follows its end");
  return !ended_;
}

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", checksum_of(bytes, 0));
}

}  // namespace psifos::checkpoint
