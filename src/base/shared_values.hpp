#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace psifos {

/// A list of numbers that never changes, so its copies and its parts share one memory.
class SharedValues {
 public:
  using value_type = double;
  using const_iterator = const double*;

  SharedValues() = default;

  explicit SharedValues(std::vector<double> values) : size_(values.size()) {
    const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
    first_ = {owner, owner->data()};
  }

  /// `owner` keeps the memory, which nobody may write from now on. Any thread may be the last to drop it.
  SharedValues(std::span<const double> values, const std::shared_ptr<const void>& owner)
      : first_(owner, values.data()), size_(values.size()) {}

  SharedValues part(std::size_t first, std::size_t count) const { return {first_, first, count}; }

  std::size_t size() const { return size_; }
  const double* data() const { return first_.get(); }
  const double* begin() const { return data(); }
  const double* end() const { return data() + size_; }
  double operator[](std::size_t index) const { return data()[index]; }

  bool operator==(const SharedValues& other) const { return std::ranges::equal(*this, other); }

 private:
  SharedValues(const std::shared_ptr<const double>& whole, std::size_t first, std::size_t count)
      : first_(whole, whole.get() + first), size_(count) {}

  std::shared_ptr<const double> first_;
  std::size_t size_ = 0;
};

}  // namespace psifos
