#include "linalg/contractor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/module.hpp"
#include "linalg/lapack.hpp"
#include "linalg/lapack_library.hpp"
#include "machine/gpu_libraries.hpp"
#include "machine/gpu_solver.hpp"

namespace psifos::linalg {
namespace {

using IndexList = std::vector<std::uint32_t>;
using IndexSpan = std::span<const std::uint32_t>;

std::int64_t stride_in(const BitTensor& tensor, std::uint32_t index) {
  const auto found = std::ranges::find(tensor.legs, index, &Leg::index);
  return found == tensor.legs.end() ? 0 : found->stride;
}

IndexList end_to_end(std::initializer_list<IndexSpan> lists) {
  IndexList all;
  for (const IndexSpan list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

IndexList in_order_of(const BitTensor& tensor, IndexList indices) {
  std::ranges::sort(indices, {},
                    [&](std::uint32_t index) { return std::pair(stride_in(tensor, index), index); });
  return indices;
}

/// Whether the first `count` of these are its lowest indices, in this order and without gaps.
bool starts_with(const BitTensor& tensor, IndexSpan indices, std::size_t count) {
  for (std::size_t bit = 0; bit < count; ++bit) {
    if (stride_in(tensor, indices[bit]) != std::int64_t{1} << bit) return false;
  }
  return true;
}

}  // namespace

std::vector<int> levelling_powers(std::span<const double> magnitudes, int most) {
  constexpr int near = 4;
  const double largest = *std::ranges::max_element(magnitudes);
  std::vector<int> powers;
  for (const double each : magnitudes)
    powers.push_back(each > 0 ? std::min(std::ilogb(largest) - std::ilogb(each), most) : 0);
  if (*std::ranges::max_element(powers) <= near) powers.clear();
  return powers;
}

/// The indices of a step, by where they lie. All but `right` are in the left operand's order.
struct Contractor::Shape {
  IndexList left;
  IndexList right;
  IndexList both;
  IndexList summed;

  Shape(const BitTensor& one, const BitTensor& other, IndexSpan sums)
      : summed(in_order_of(one, {sums.begin(), sums.end()})) {
    const auto is_kept = [&](const Leg& leg) { return std::ranges::find(sums, leg.index) == sums.end(); };
    for (const Leg& leg : one.legs) {
      if (is_kept(leg)) (stride_in(other, leg.index) == 0 ? left : both).push_back(leg.index);
    }
    for (const Leg& leg : other.legs) {
      if (is_kept(leg) && stride_in(one, leg.index) == 0) right.push_back(leg.index);
    }
  }

  std::size_t kept_bits() const { return left.size() + right.size() + both.size(); }
};

struct Contractor::Matrices {
  BitTensor tensor;
  bool transposed = false;
};

Contractor::Contractor(kernels::Module& host, kernels::Module& space, kernels::StepSettings settings,
                       double memory)
    : host_(host),
      tensors_(space.tensors()),
      settings_(std::move(settings)),
      entry_bytes_(settings_.precision == Precision::Single ? sizeof(std::complex<float>) : sizeof(Complex)),
      on_gpu_(tensors_.stream() != nullptr),
      memory_left_(memory) {}

/// Fresh pages take as long to touch as a step takes, so large blocks are used again.
std::shared_ptr<std::byte> Contractor::allocate(std::size_t entries) {
  constexpr std::size_t worth_keeping = std::size_t{1} << 17;
  const std::size_t bytes = entries * entry_bytes_;
  const std::size_t units = (bytes - 1) / sizeof(kernels::TensorEntry) + 1;
  if (bytes < worth_keeping) return std::reinterpret_pointer_cast<std::byte>(tensors_.allocate(units));
  std::shared_ptr<kernels::TensorEntry> block;
  if (const auto spare = spare_blocks_.find(bytes); spare != spare_blocks_.end()) {
    block = std::move(spare_blocks_.extract(spare).mapped());
  } else {
    while (memory_left_ < static_cast<double>(bytes) && !spare_blocks_.empty())
      memory_left_ += static_cast<double>(spare_blocks_.extract(spare_blocks_.begin()).key());
    block = tensors_.allocate(units);
    memory_left_ -= static_cast<double>(bytes);
  }
  auto* const first = reinterpret_cast<std::byte*>(block.get());
  return {first,
          [this, bytes, block](std::byte*) mutable { spare_blocks_.emplace(bytes, std::move(block)); }};
}

BitTensor Contractor::allocate(IndexSpan indices, std::size_t rows) {
  BitTensor tensor{allocate(rows << indices.size())};
  for (const std::uint32_t index : indices)
    tensor.legs.push_back({index, std::int64_t{1} << tensor.legs.size()});
  for (std::size_t row = 1; row < rows; ++row)
    tensor.rows.push_back(static_cast<std::int64_t>(row << indices.size()));
  return tensor;
}

std::shared_ptr<std::byte> Contractor::upload(std::span<const Complex> entries) {
  std::shared_ptr<std::byte> copy = allocate(entries.size());
  if (settings_.precision == Precision::Single) {
    const std::vector<std::complex<float>> rounded(entries.begin(), entries.end());
    tensors_.upload(copy.get(), rounded.data(), entries.size() * entry_bytes_);
  } else {
    tensors_.upload(copy.get(), entries.data(), entries.size_bytes());
  }
  return copy;
}

std::vector<Complex> Contractor::download(const std::shared_ptr<std::byte>& entries,
                                          std::size_t count) const {
  if (settings_.precision == Precision::Single) {
    std::vector<std::complex<float>> rounded(count);
    tensors_.download(rounded.data(), entries.get(), count * entry_bytes_);
    return {rounded.begin(), rounded.end()};
  }
  std::vector<Complex> copy(count);
  tensors_.download(copy.data(), entries.get(), count * entry_bytes_);
  return copy;
}

/// Rows that are the same are copied once.
BitTensor Contractor::rearranged(const BitTensor& tensor, IndexSpan indices) {
  std::vector<std::int64_t> distinct = tensor.rows;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  std::vector<std::int64_t> strides;
  for (const std::uint32_t index : indices) strides.push_back(stride_in(tensor, index));
  BitTensor copy = allocate(indices, distinct.size());
  tensors_.contractions().permute({tensor.entries.get(), copy.entries.get(), strides, distinct}, settings_);
  copy.exponent = tensor.exponent;
  copy.rows = tensor.rows;
  for (std::int64_t& row : copy.rows)
    row = (std::ranges::lower_bound(distinct, row) - distinct.begin()) << indices.size();
  return copy;
}

Contractor::Matrices Contractor::as_matrices(const BitTensor& tensor, IndexSpan rows, IndexSpan columns,
                                             IndexSpan rest) {
  const IndexList straight = end_to_end({rows, columns, rest});
  if (starts_with(tensor, straight, straight.size())) return {tensor};
  if (starts_with(tensor, end_to_end({columns, rows, rest}), straight.size())) return {tensor, true};
  return {rearranged(tensor, straight)};
}

bool Contractor::suits_library(const Shape& shape, std::size_t rows) {
  const std::size_t m = shape.left.size();
  const std::size_t n = shape.right.size();
  const std::size_t k = shape.summed.size();
  const bool has_run = static_cast<int>(m) >= tensors_.contractions().least_run_bits();
  const bool is_fat = has_run ? n >= 5 && k >= (on_gpu_ ? 6 : 8) : n >= 3 && k >= 4;
  // A call must outlast its own overhead, and the step the loading of a library.
  const bool is_long = on_gpu_ ? shape.kept_bits() + k >= 28 && std::max(m, shape.both.size()) <= 30
                               : m + n + k >= 12 && shape.kept_bits() + k + std::bit_width(rows) > 22;
  if (!is_fat || !is_long) return false;
  if (!solver_ && on_gpu_) {
    if (!machine::gpu_libraries().problem) gpu_solver_ = machine::make_gpu_solver(tensors_);
    solver_ = gpu_solver_.get();
  }
  if (!solver_) solver_ = lapack::why_missing() ? nullptr : &lapack::solver();
  return *solver_ != nullptr;
}

/// A long sum with a small result would leave threads idle, and round badly. So some of its indices are kept
/// for a second step, and returned.
IndexList Contractor::put_off_sums(Shape& shape, std::size_t rows, bool highest) const {
  const auto wanted = on_gpu_ ? (highest ? 22 : 18) : (highest ? 17 : 12);
  const auto had = static_cast<int>(shape.kept_bits() + std::bit_width(rows) - 1);
  const int count = std::min(wanted - had, static_cast<int>(shape.summed.size()) - (highest ? 10 : 6));
  if (count <= 0) return {};
  const auto first = highest ? shape.summed.end() - count : shape.summed.begin();
  IndexList later(first, first + count);
  shape.summed.erase(first, first + count);
  shape.both.insert(shape.both.end(), later.begin(), later.end());
  return later;
}

BitTensor Contractor::by_kernel(const BitTensor& left, BitTensor right, const Shape& shape) {
  kernels::Contractions& kernel = tensors_.contractions();
  const bool has_run = static_cast<int>(shape.left.size()) >= kernel.least_run_bits();
  const IndexList of_left = has_run ? shape.left : in_order_of(left, end_to_end({shape.left, shape.both}));
  const IndexSpan run = IndexSpan(of_left).first(std::min<std::size_t>(of_left.size(), kernel.run_bits));
  IndexList others(of_left.begin() + std::ssize(run), of_left.end());
  if (has_run) others = in_order_of(left, end_to_end({others, shape.both}));
  const IndexList indices = end_to_end({run, shape.right, others});

  // A right operand that no cache holds must be read in about the left one's order.
  constexpr std::size_t cached_bits = 16;
  if (right.legs.size() > cached_bits && shape.left.size() < 3) {
    const IndexList wanted =
        end_to_end({in_order_of(left, end_to_end({shape.both, shape.summed})), shape.right});
    if (wanted.size() == right.legs.size() && !starts_with(right, wanted, 4))
      right = rearranged(right, wanted);
  }

  const auto strides_of = [&](IndexSpan some) {
    std::vector<kernels::StridePair> pairs;
    for (const std::uint32_t index : some) pairs.push_back({stride_in(left, index), stride_in(right, index)});
    return pairs;
  };
  std::vector<kernels::StridePair> rows;
  for (std::size_t row = 0; row < left.rows.size(); ++row) rows.push_back({left.rows[row], right.rows[row]});
  BitTensor result = allocate(indices, rows.size());
  keep_in_range(result, kernel.contract({left.entries.get(), right.entries.get(), result.entries.get(),
                                         strides_of(indices), strides_of(shape.summed), rows},
                                        settings_));
  return result;
}

BitTensor Contractor::by_library(const BitTensor& left, const BitTensor& right, const Shape& shape) {
  // The host's threads share out panels of the left operand. A GPU takes a row's products in one call.
  const std::size_t m = shape.left.size();
  const std::size_t panel_bits = on_gpu_ || m <= 6 ? m : std::clamp<std::size_t>(m - 3, 6, 9);
  const IndexSpan in_panel = IndexSpan(shape.left).first(panel_bits);
  const IndexList rest = end_to_end({IndexSpan(shape.left).subspan(panel_bits), shape.both});
  const Matrices first = as_matrices(left, in_panel, shape.summed, rest);
  const Matrices second = as_matrices(right, shape.summed, shape.right, shape.both);
  BitTensor result = allocate(end_to_end({in_panel, shape.right, rest}), left.rows.size());

  const machine::ProductBatch form{.precision = settings_.precision,
                                   .left = {},
                                   .right = {},
                                   .rows = std::size_t{1} << panel_bits,
                                   .columns = std::size_t{1} << shape.right.size(),
                                   .inner = std::size_t{1} << shape.summed.size(),
                                   .count = on_gpu_ ? std::size_t{1} << rest.size() : 1};
  const std::size_t calls_in_row = (std::size_t{1} << rest.size()) / form.count;
  const auto multiply = [&](std::size_t call) {
    const std::size_t panel = call % calls_in_row;
    const auto place = [&](const BitTensor& tensor, std::size_t offset) {
      return tensor.entries.get() + (tensor.rows[call / calls_in_row] + offset) * entry_bytes_;
    };
    machine::ProductBatch batch = form;
    batch.left = {place(first.tensor, panel * form.rows * form.inner), first.transposed};
    batch.right = {place(second.tensor, (panel >> (m - panel_bits)) * form.inner * form.columns),
                   second.transposed};
    batch.result = place(result, panel * form.rows * form.columns);
    solver_.value_or(nullptr)->multiply_batch(batch);
  };
  const std::size_t calls = calls_in_row * result.rows.size();
  constexpr std::size_t products_between_polls = std::size_t{1} << 29;
  const std::size_t wave =
      on_gpu_ ? 1
              : (products_between_polls / (form.rows * form.columns * form.inner) + 1) * settings_.threads;
  for (std::size_t start = 0; start < calls; start += wave) {
    if (on_gpu_) {
      multiply(start);
    } else {
      host_.parallel_for(static_cast<std::int64_t>(std::min(wave, calls - start)), settings_.threads,
                         [&](std::int64_t offset) { multiply(start + offset); });
    }
    if (settings_.poll) settings_.poll(0);
  }
  const auto entries = static_cast<std::int64_t>(result.rows.size() << result.legs.size());
  keep_in_range(result, tensors_.contractions().largest_part(result.entries.get(), entries, settings_));
  return result;
}

/// Scaling by a power of two rounds nothing, and is seldom needed.
void Contractor::keep_in_range(BitTensor& tensor, double largest) {
  // All the rest of the range is left for the small entries.
  constexpr int leeway = 20;
  if (largest == 0 || std::abs(std::ilogb(largest)) <= leeway) return;
  const int power = std::max(std::ilogb(largest), settings_.precision == Precision::Single ? -120 : -1000);
  std::vector<std::int64_t> strides;
  for (const Leg& leg : tensor.legs) strides.push_back(leg.stride);
  tensors_.contractions().permute(
      {tensor.entries.get(), tensor.entries.get(), strides, tensor.rows, std::ldexp(1.0, -power)}, settings_);
  tensor.exponent += power;
}

std::vector<int> Contractor::level(const BitTensor& tensor, IndexSpan indices) {
  std::vector<std::int64_t> between;
  for (const std::uint32_t index : indices) between.push_back(stride_in(tensor, index));
  std::vector<std::int64_t> within;
  for (const Leg& leg : tensor.legs) {
    if (std::ranges::find(indices, leg.index) == indices.end()) within.push_back(leg.stride);
  }
  const kernels::Sections sections{tensor.entries.get(), between, within};
  kernels::Contractions& kernel = tensors_.contractions();
  std::vector<int> powers = levelling_powers(kernel.largest_parts(sections, settings_),
                                             settings_.precision == Precision::Single ? 120 : 1000);
  std::vector<double> factors;
  factors.reserve(powers.size());
  for (const int power : powers) factors.push_back(std::ldexp(1.0, power));
  if (!factors.empty()) kernel.scale(sections, factors, settings_);
  return powers;
}

BitTensor Contractor::contract(BitTensor left, BitTensor right, IndexSpan summed) {
  if (left.legs.size() < right.legs.size()) std::swap(left, right);
  for (BitTensor* operand : {&left, &right}) std::ranges::sort(operand->legs, {}, &Leg::stride);
  Shape shape(left, right, summed);
  const std::size_t rows = left.rows.size();
  const bool in_library = suits_library(shape, rows);
  const bool has_run = static_cast<int>(shape.left.size()) >= tensors_.contractions().least_run_bits();
  const IndexList later = put_off_sums(shape, rows, in_library || has_run);
  const std::int64_t exponent = left.exponent + right.exponent;
  BitTensor result = in_library ? by_library(left, right, shape) : by_kernel(left, std::move(right), shape);
  result.exponent += exponent;
  if (later.empty()) return result;
  const Complex one = 1;
  return contract(std::move(result), {upload({&one, 1}), {}, std::vector<std::int64_t>(rows)}, later);
}

}  // namespace psifos::linalg
