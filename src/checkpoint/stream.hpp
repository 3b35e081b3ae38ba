#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The values in a checkpoint, and the checksummed blocks that carry them. See docs/checkpoints.md.
namespace psifos::checkpoint {

constexpr std::uint32_t format_version = 1;

/// Moves the piece of a long run of bytes that begins at `offset`.
using PieceSource = std::function<void(std::uint64_t offset, std::span<std::byte> piece)>;
using PieceSink = std::function<void(std::uint64_t offset, std::span<const std::byte> piece)>;

class Writer {
 public:
  using Sink = std::function<void(std::string_view bytes)>;

  /// Collects bare values in memory.
  Writer() = default;

  /// Writes a whole file, and holds one block at a time.
  explicit Writer(Sink sink);

  void number(std::uint64_t value);
  void flag(bool value) { number(value ? 1 : 0); }
  void real(double value) { raw(std::as_bytes(std::span(&value, 1))); }
  void complex(std::complex<double> value) { raw(std::as_bytes(std::span(&value, 1))); }
  void text(std::string_view value) { array(value); }

  template <class Range>
  void numbers(const Range& values) {
    number(values.size());
    for (const auto value : values) number(value);
  }

  /// For bytes, 64-bit words, reals and complex numbers.
  template <class Range>
  void array(const Range& values) {
    number(values.size());
    raw(std::as_bytes(std::span(values)));
  }

  void raw(std::span<const std::byte> bytes);

  /// Has `source` fill the blocks directly.
  void raw(std::uint64_t size, const PieceSource& source);

  /// Ends a file.
  void finish();

  /// What has been collected in memory.
  const std::string& bytes() const& { return buffer_; }
  std::string bytes() && { return std::move(buffer_); }

 private:
  void emit_block();

  Sink sink_;
  std::string buffer_;
  std::uint64_t checksum_ = format_version;
};

/// Gives out no byte before its block's checksum has passed, and no length that the rest could not fill.
/// Every fault throws InputError.
class Reader {
 public:
  /// Fills `bytes` with the next of a file.
  using Source = std::function<void(std::span<char> bytes)>;

  /// Of bare values, which must outlive it. `name` is for messages.
  Reader(std::string_view values, std::string name);

  /// Of a whole file of `size` bytes.
  Reader(Source source, std::uint64_t size, std::string name);

  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  std::uint64_t number();
  std::uint64_t below(std::uint64_t end);
  bool flag() { return below(2) == 1; }

  /// Finite, like the next.
  double real();
  std::complex<double> complex();
  std::string text();

  /// The length of a list whose members take at least `bytes_each`.
  std::size_t count(std::size_t bytes_each = 1);

  template <class Number>
  std::vector<Number> numbers_below(std::uint64_t end) {
    std::vector<Number> values(count());
    for (Number& value : values) value = static_cast<Number>(below(end));
    return values;
  }

  template <class Value>
  std::vector<Value> array() {
    std::vector<Value> values(count(sizeof(Value)));
    raw(std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// An array that must be as long as `values`.
  template <class Range>
  void array_into(Range& values) {
    require(number() == values.size(), "a list has the wrong length");
    raw(std::as_writable_bytes(std::span(values)));
  }

  void raw(std::span<std::byte> bytes);
  void raw(std::uint64_t size, const PieceSink& sink);

  /// Of bare values: whether all have been read.
  bool at_end() const { return block_.empty(); }

  /// Checks the rest of a file without using it.
  void finish();

  const std::string& name() const { return name_; }

  void require(bool holds, std::string_view fault) const {
    if (!holds) fail(fault);
  }
  [[noreturn]] void fail(std::string_view fault) const;

 private:
  void take(std::span<char> bytes);
  bool next_block();

  std::string name_;
  Source source_;
  std::uint64_t unread_ = 0;  ///< Of the file.
  std::string buffer_;
  std::string_view block_;  ///< What is left of the block in hand.
  std::uint64_t checksum_ = format_version;
  bool ended_ = true;
};

/// A short name for some bytes.
std::string digest(std::string_view bytes);

}  // namespace psifos::checkpoint
