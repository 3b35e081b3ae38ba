#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "kernels/amplitudes.hpp"

namespace psifos::test {

/// Has a space's kernels run the passes that are planned for a GPU: small tiles, swizzled scratch, and
/// threads that must lie along the lowest bits of the state.
class GpuShaped final : public kernels::Amplitudes {
  using Poll = kernels::Poll;
  using Word = std::uint64_t;
  using Value = std::complex<double>;

 public:
  explicit GpuShaped(std::unique_ptr<kernels::Amplitudes> inner)
      : inner_(std::move(inner)), shape_(inner_->geometry()) {
    if (shape_.coalesced) return;
    shape_ = kernels::with_gpu_costs(shape_);
    shape_.bank_bits = 2;
    shape_.low_bits = shape_.lane_bits + shape_.bank_bits;
    shape_.min_tile_bits = shape_.low_bits + shape_.register_bits;
    shape_.max_tile_bits = shape_.min_tile_bits + 1;
  }

  kernels::Geometry geometry() const override { return shape_; }

  void run_pass(const kernels::Pass& pass, const Poll& poll) override {
    EXPECT_LE(std::popcount(pass.tile_mask), shape_.max_tile_bits);
    for (const kernels::Addressing* state : {&pass.stages.front().from, &pass.stages.back().to}) {
      for (Word thread = 0; thread < Word{1} << (shape_.low_bits - shape_.lane_bits); ++thread)
        EXPECT_EQ(pass.offsets[state->groups + thread], thread << shape_.lane_bits);
    }
    inner_->run_pass(pass, poll);
  }

  void apply_matrix(int bits, std::span<const int> targets, kernels::Subspace controls,
                    std::span<const Value> matrix, const Poll& poll) override {
    inner_->apply_matrix(bits, targets, controls, matrix, poll);
  }
  void marginal(int bits, Word kept, kernels::Subspace fixed, std::span<double> sums,
                const Poll& poll) override {
    inner_->marginal(bits, kept, fixed, sums, poll);
  }
  void search(std::span<const Word> toggles, std::span<const kernels::SearchBlock> blocks,
              std::span<const double> thresholds, std::span<Word> steps, const Poll& poll) override {
    inner_->search(toggles, blocks, thresholds, steps, poll);
  }
  void survey(const kernels::Survey& survey, std::span<double> sums, const Poll& poll) override {
    inner_->survey(survey, sums, poll);
  }
  void write_image(int bits, int half, std::span<const kernels::ImageTerm> terms, const Poll& poll) override {
    inner_->write_image(bits, half, terms, poll);
  }
  void read(Word base, std::span<const Word> toggles, std::span<Value> values) override {
    inner_->read(base, toggles, values);
  }
  void write(Word first, std::span<const Value> values) override { inner_->write(first, values); }
  void copy_from(Amplitudes& other, int bits, const Poll& poll) override {
    inner_->copy_from(*dynamic_cast<GpuShaped&>(other).inner_, bits, poll);
  }
  void swap_bits(std::span<const int> partners, Value factor, const Poll& poll) override {
    inner_->swap_bits(partners, factor, poll);
  }
  std::byte* host_bytes() override { return inner_->host_bytes(); }
  void read_bytes(Word first, std::span<std::byte> bytes) override { inner_->read_bytes(first, bytes); }
  void write_bytes(Word first, std::span<const std::byte> bytes) override {
    inner_->write_bytes(first, bytes);
  }

 private:
  std::unique_ptr<kernels::Amplitudes> inner_;
  kernels::Geometry shape_;
};

}  // namespace psifos::test
