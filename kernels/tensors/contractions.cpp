#include "kernels/contractions.hpp"

#include <numeric>

#include "../buffer.hpp"
#include "contract_kernels.hpp"
#include "load.hpp"
#include "permute_kernel.hpp"
#include "section_kernel.hpp"

namespace psifos::kernels {
namespace {

/// Some indices, by their strides in the operands and the result.
struct StrideLists {
  std::vector<std::int64_t> left;
  std::vector<std::int64_t> right;
  std::vector<std::int64_t> result;

  StrideLists() = default;
  explicit StrideLists(std::span<const StridePair> pairs) {
    for (const StridePair& pair : pairs) add(pair, 0);
  }

  void add(const StridePair& pair, std::int64_t in_result) {
    left.push_back(pair.left);
    right.push_back(pair.right);
    result.push_back(in_result);
  }

  std::int64_t values() const { return std::int64_t{1} << left.size(); }
};

/// The numbers from `first` to `end` - 1, in ascending order of their keys.
template <class Key>
std::vector<int> ordered_by(int first, std::size_t end, const Key& key) {
  std::vector<int> order(end - first);
  std::iota(order.begin(), order.end(), first);
  std::sort(order.begin(), order.end(),
            [&](int one, int other) { return std::pair(key(one), one) < std::pair(key(other), other); });
  return order;
}

/// As many columns as leave the sums in registers.
template <class ExecSpace, class Real>
constexpr int widest_block = is_gpu<ExecSpace>  ? 64 / sizeof(Real)
                             : simd_bytes == 64 ? 4
                                                : 2;

/// Cuts each step into tiles or blocks, and launches its kernel in one execution space.
template <class ExecSpace>
class SpaceContractions final : public Contractions {
  static constexpr bool gpu = is_gpu<ExecSpace>;

 public:
  SpaceContractions(Launcher<ExecSpace>& launcher, Tensors& tensors)
      : launcher_(launcher), tensors_(tensors) {}

  /// Two vectors of floats, or two entries for each thread of a team.
  int least_run_bits() const override { return gpu ? run_bits : 5; }

  void permute(const Permutation& permutation, const StepSettings& settings) override {
    if (settings.precision == Precision::Single) return permute_in<float>(permutation, settings);
    permute_in<double>(permutation, settings);
  }

  double contract(const Contraction& contraction, const StepSettings& settings) override {
    return settings.precision == Precision::Single ? contract_in<float>(contraction, settings)
                                                   : contract_in<double>(contraction, settings);
  }

  double largest_part(const void* entries, std::int64_t count, const StepSettings& settings) override {
    return settings.precision == Precision::Single ? largest_part_in<float>(entries, count, settings)
                                                   : largest_part_in<double>(entries, count, settings);
  }

  std::vector<double> largest_parts(const Sections& sections, const StepSettings& settings) override {
    std::vector<double> parts(std::size_t{1} << sections.between.size());
    OffsetTables tables(parts.size());
    visit_sections<false>(sections, tables, settings);
    std::memcpy(parts.data(), tables.words().data(), parts.size() * sizeof(double));
    return parts;
  }

  void scale(const Sections& sections, std::span<const double> factors,
             const StepSettings& settings) override {
    OffsetTables tables(factors.size());
    std::memcpy(tables.words().data(), factors.data(), factors.size_bytes());
    visit_sections<true>(sections, tables, settings);
  }

 private:
  /// Calls `launch` with the tables in the space's memory, and brings back their first `results` words.
  /// Returns the first, which is the largest part that it raised.
  template <class Launch>
  double with_tables(OffsetTables& tables, const Launch& launch, std::size_t results = 1) {
    const std::span<std::int64_t> words = tables.words();
    if constexpr (gpu) {
      const std::shared_ptr<TensorEntry> copy = tensors_.allocate(words.size() / 2 + 1);
      tensors_.upload(copy.get(), words.data(), words.size_bytes());
      launch(reinterpret_cast<std::int64_t*>(copy.get()));
      tensors_.download(words.data(), copy.get(), results * sizeof(std::int64_t));
    } else {
      launch(words.data());
    }
    double largest = 0;
    std::memcpy(&largest, words.data(), sizeof largest);
    return largest;
  }

  template <class Real>
  void permute_in(const Permutation& permutation, const StepSettings& settings) {
    using Kernel = PermuteKernel<ExecSpace, Real>;
    const std::span<const std::int64_t> strides = permutation.strides;
    const int bits = static_cast<int>(strides.size());
    const int lowest = std::min(bits, Kernel::most_tile_bits / 2);
    std::vector<std::int64_t> reads;
    std::vector<std::int64_t> slot_of(bits);
    int spare = Kernel::most_tile_bits - lowest;
    for (const int index : ordered_by(0, bits, [&](int each) { return strides[each]; })) {
      if (index >= lowest && spare-- <= 0) continue;
      slot_of[index] = std::int64_t{1} << reads.size();
      reads.push_back(strides[index]);
    }
    StrideLists tile;
    StrideLists outer;
    for (int index = 0; index < bits; ++index)
      (slot_of[index] > 0 ? tile : outer).add({strides[index], slot_of[index]}, std::int64_t{1} << index);

    OffsetTables tables;
    Kernel kernel{static_cast<const Packed<Real>*>(permutation.from),
                  static_cast<Packed<Real>*>(permutation.to),
                  static_cast<Real>(permutation.factor),
                  static_cast<int>(tile.values()),
                  static_cast<int>(outer.left.size()),
                  std::int64_t{1} << bits,
                  tables.add_list(permutation.rows),
                  tables.add_sums(reads),
                  tables.add_sums(tile.result),
                  tables.add_sums(tile.right),
                  tables.add_spread(outer.left),
                  tables.add_spread(outer.result)};
    const Workload work{"psifos::tensors::permute",
                        outer.values() * static_cast<std::int64_t>(permutation.rows.size()),
                        8.0 * kernel.tile_size, settings.threads};
    with_tables(tables, [&](std::int64_t* words) {
      kernel.tables = words;
      launcher_.for_teams(work, Kernel::padded(kernel.tile_size) * sizeof(Packed<Real>), kernel,
                          settings.poll);
    });
  }

  template <class Real>
  static Blocks<Real> cut_into_blocks(const Contraction& contraction, int run_length, int most_columns,
                                      OffsetTables& tables) {
    const auto& [left, right, result, kept, summed, row_starts] = contraction;
    const StrideLists run(kept.first(run_length));
    StrideLists columns;
    StrideLists outer;
    // Blocks that read the same cache lines of the left operand follow each other.
    const auto left_stride = [&](int index) { return contraction.kept[index].left; };
    for (const int index : ordered_by(run_length, kept.size(), left_stride)) {
      const bool is_column = kept[index].left == 0 && columns.values() < most_columns;
      (is_column ? columns : outer).add(kept[index], std::int64_t{1} << index);
    }
    const std::size_t chunk_bits = std::min<std::size_t>(summed.size(), Blocks<Real>::most_chunk_bits);
    const StrideLists chunk(summed.first(chunk_bits));
    const StrideLists chunks(summed.subspan(chunk_bits));
    const StrideLists rows(row_starts);
    bool whole = true;
    for (int bit = 0; bit < run_length && bit < Lanes<Real, simd_bytes>::bits; ++bit)
      whole = whole && run.left[bit] == std::int64_t{1} << bit;
    return {static_cast<const Packed<Real>*>(left),
            static_cast<const Packed<Real>*>(right),
            static_cast<Packed<Real>*>(result),
            run_length,
            static_cast<int>(columns.values()),
            static_cast<int>(chunk.values()),
            whole,
            chunks.values(),
            static_cast<std::int64_t>(row_starts.size()),
            std::int64_t{1} << kept.size(),
            {tables.add_list(rows.left), tables.add_list(rows.right)},
            {tables.add_sums(run.left), tables.add_sums(run.right)},
            {tables.add_sums(chunk.left), tables.add_sums(chunk.right)},
            tables.add_sums(columns.right),
            tables.add_sums(columns.result),
            {tables.add_spread(chunks.left), tables.add_spread(chunks.right)},
            {tables.add_spread(outer.left), tables.add_spread(outer.right)},
            tables.add_spread(outer.result)};
  }

  template <class Real, int Width = widest_block<ExecSpace, Real>>
  void launch_skinny(const Blocks<Real>& blocks, const Workload& work, const Poll& poll) {
    if constexpr (Width > 1) {
      if (blocks.columns < Width) return launch_skinny<Real, Width / 2>(blocks, work, poll);
    }
    using Kernel = SkinnyKernel<ExecSpace, Real, Width>;
    launcher_.for_teams(work,
                        Kernel::gathered_bytes + sizeof(Packed<Real>) * blocks.columns * blocks.chunk_size,
                        Kernel{blocks}, poll);
  }

  template <class Real>
  double contract_in(const Contraction& contraction, const StepSettings& settings) {
    const int longest = std::min<int>(run_bits, static_cast<int>(contraction.kept.size()));
    int own = 0;
    while (own < longest && contraction.kept[own].right == 0) ++own;
    const bool skinny = own >= least_run_bits();
    OffsetTables tables;
    Blocks<Real> blocks = cut_into_blocks<Real>(contraction, skinny ? own : longest,
                                                !skinny ? 1
                                                : gpu   ? widest_block<ExecSpace, Real>
                                                        : 64,
                                                tables);
    const std::int64_t entries = blocks.rows * blocks.row_size;
    const std::int64_t entries_each = gpu && !skinny ? 1 : blocks.columns << blocks.run_bits;
    const double terms = static_cast<double>(blocks.chunks) * blocks.chunk_size;
    const Workload work{skinny ? "psifos::tensors::contract_skinny" : "psifos::tensors::contract",
                        entries / entries_each,
                        static_cast<double>(entries_each) * (4 + (skinny ? 1 : 4) * terms), settings.threads};
    return with_tables(tables, [&](std::int64_t* words) {
      blocks.tables = words;
      if (skinny) return launch_skinny<Real>(blocks, work, settings.poll);
      launcher_.for_items(work, EntrySumKernel<ExecSpace, Real>{blocks}, settings.poll);
    });
  }

  template <class Real>
  double largest_part_in(const void* entries, std::int64_t count, const StepSettings& settings) {
    using Kernel = LargestPartKernel<ExecSpace, Real>;
    const std::int64_t items = (count - 1) / Kernel::entries_each + 1;
    OffsetTables tables;
    return with_tables(tables, [&](std::int64_t* words) {
      launcher_.for_items(
          {"psifos::tensors::largest_part", items, 2.0 * Kernel::entries_each, settings.threads},
          Kernel{static_cast<const Packed<Real>*>(entries), count, items, words}, settings.poll);
    });
  }

  template <bool Scales>
  void visit_sections(const Sections& sections, OffsetTables& tables, const StepSettings& settings) {
    if (settings.precision == Precision::Single) return visit_in<float, Scales>(sections, tables, settings);
    visit_in<double, Scales>(sections, tables, settings);
  }

  template <class Real, bool Scales>
  void visit_in(const Sections& sections, OffsetTables& tables, const StepSettings& settings) {
    using Kernel = SectionKernel<ExecSpace, Real, Scales>;
    const std::size_t results = tables.words().size();
    // A piece has neighbouring entries on the host, and distant ones on a GPU.
    const std::size_t piece_bits = std::min(sections.within.size(), Kernel::most_piece_bits);
    const std::size_t other_bits = sections.within.size() - piece_bits;
    Kernel kernel{static_cast<Packed<Real>*>(sections.entries),
                  static_cast<int>(sections.between.size()),
                  1 << piece_bits,
                  tables.add_sums(sections.within.subspan(gpu ? other_bits : 0, piece_bits)),
                  tables.add_spread(sections.between),
                  tables.add_spread(sections.within.subspan(gpu ? 0 : piece_bits, other_bits))};
    const Workload work{Scales ? "psifos::tensors::scale" : "psifos::tensors::largest_parts",
                        std::int64_t{1} << (sections.between.size() + other_bits), 4.0 * kernel.piece_size,
                        settings.threads};
    const auto launch = [&](std::int64_t* words) {
      kernel.tables = words;
      launcher_.for_items(work, kernel, settings.poll);
    };
    with_tables(tables, launch, results);
  }

  Launcher<ExecSpace>& launcher_;
  Tensors& tensors_;
};

}  // namespace

std::unique_ptr<Contractions> make_contractions(Launcher<Space>& launcher, Tensors& tensors) {
  return std::make_unique<SpaceContractions<Space>>(launcher, tensors);
}

}  // namespace psifos::kernels
