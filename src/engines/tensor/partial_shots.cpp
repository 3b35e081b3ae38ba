#include "engines/tensor/partial_shots.hpp"

#include <algorithm>
#include <utility>

#include "engines/tensor/saved_version.hpp"
#include "result/saved_results.hpp"

namespace psifos::tensor {

PartialShots::PartialShots(const Passes& passes, const Region& region, const Request& request,
                           std::uint64_t at_once, LabelOf label_of)
    : passes_(passes),
      request_(request),
      num_wires_(region.num_qubits),
      at_once_(at_once),
      label_of_(std::move(label_of)),
      finished_(request.shots, region.num_bits) {
  begin_batch();
}

void PartialShots::begin_batch() {
  batch_ = ShotTable(std::min(at_once_, request_.shots - num_finished_), num_wires_);
  pass_ = 0;
}

void PartialShots::add_slice(Scaled slice) {
  sum_.add(std::move(slice));
  advanced_ = true;
}

void PartialShots::finish_pass(std::size_t size) {
  const auto draw = [&](const Scaled& found) {
    draw_pass(passes_, pass_, found, request_.random, request_.first_shot + num_finished_, batch_);
  };
  if (pass_ > 0) {
    draw(sum_.take(size));
  } else {
    if (needs_contraction()) opening_ = sum_.take(size);
    draw(opening_);
  }
  ++pass_;
}

void PartialShots::finish_batch(
    const std::function<void(std::span<const std::uint64_t>, std::span<std::uint64_t>)>& write_bits) {
  for (std::size_t shot = 0; shot < batch_.shots(); ++shot)
    write_bits(batch_.row(shot), finished_.row(num_finished_++));
  advanced_ = true;
  begin_batch();
}

double PartialShots::bytes_to_save() const {
  const std::size_t words =
      num_finished_ * words_for(finished_.width()) + batch_.shots() * (words_for(num_wires_) + 1);
  return static_cast<double>(words * sizeof(std::uint64_t) +
                             (opening_.values.size() + sum_.size()) * sizeof(Complex));
}

std::string PartialShots::label_of_passes() const {
  checkpoint::Writer out;
  out.flag(passes_.by_marginals);
  for (const Pass& each : passes_.list) {
    out.numbers(each.wires);
    out.number(each.elements);
  }
  return checkpoint::digest(out.bytes());
}

void PartialShots::save(checkpoint::Writer& out) {
  out.number(saved_version);
  out.text(label_of_passes());
  out.number(num_finished_);
  write_rows(out, finished_, 0, num_finished_);
  out.number(pass_);
  out.number(batch_.shots());
  write_rows(out, batch_, 0, batch_.shots());
  opening_.save(out);
  sum_.save(out);
  out.text(label_of_sum());
}

bool PartialShots::load(checkpoint::Reader& in) {
  read_saved_version(in);
  if (in.text() != label_of_passes()) return false;
  num_finished_ = in.below(request_.shots + 1);
  read_rows(in, finished_, 0, num_finished_);
  pass_ = in.below(std::max<std::size_t>(passes_.list.size(), 1));
  batch_ = ShotTable(in.below(request_.shots - num_finished_ + 1), num_wires_);
  read_rows(in, batch_, 0, batch_.shots());
  opening_ = Scaled::load(in);
  sum_.load(in);
  in.require(passes_.list.empty()
                 ? opening_.values.empty() && sum_.slices() == 0
                 : opening_.values.empty() || opening_.values.size() == std::size_t{1}
                                                                            << passes_.list[0].wires.size(),
             "the chances of a pass have the wrong length");
  // With less memory the pass has other slices, and only it begins again.
  if (in.text() != label_of_sum()) sum_ = {};
  // Or its batches are of another size, and the one in hand begins again.
  if (batch_.shots() != std::min(at_once_, request_.shots - num_finished_)) {
    if (pass_ > 0) sum_ = {};
    begin_batch();
  }
  return true;
}

}  // namespace psifos::tensor
