#include "../buffer.hpp"
#include "entry_kernels.hpp"
#include "gram_schmidt_kernel.hpp"
#include "load.hpp"
#include "tensor_memory.hpp"

namespace psifos::kernels {
namespace {

/// Tensors in one execution space: turns each call into the launch of a kernel.
template <class ExecSpace>
class SpaceTensors final : public Tensors {
  using Matrix = SpaceMatrix<ExecSpace>;
  using Memory = typename ExecSpace::memory_space;

 public:
  explicit SpaceTensors(Launcher<ExecSpace>& launcher) : launcher_(launcher), memory_(launcher) {}

  std::shared_ptr<TensorEntry> allocate(std::size_t entries) override {
    return std::reinterpret_pointer_cast<TensorEntry>(memory_.allocate(entries * sizeof(TensorEntry)));
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    transfer<Memory, Kokkos::HostSpace>(launcher_, to, from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    transfer<Kokkos::HostSpace, Memory>(launcher_, to, from, bytes);
  }

  void* stream() override { return memory_.stream(); }

  Contractions& contractions() override { return *contractions_; }

  void zero(const MatrixView& matrix, int threads) override {
    for_entries("psifos::tensors::zero", {matrix.rows, matrix.columns, 1, threads},
                ZeroStep<ExecSpace>{Matrix(matrix)});
  }

  void copy(const Copy& copy, int threads) override {
    Sent sent;
    const auto in_space = [&](const Window& window) {
      return SpaceWindow{reinterpret_cast<double*>(window.data), static_cast<std::int64_t>(window.row_stride),
                         static_cast<std::int64_t>(window.column_stride), send(window.rows, sent),
                         send(window.columns, sent)};
    };
    for_entries("psifos::tensors::copy", {copy.rows, copy.columns, 1, threads},
                CopyStep{in_space(copy.from), in_space(copy.to), copy.factor, send(copy.row_factors, sent),
                         copy.upper_triangle, copy.conjugate});
  }

  void transform(std::span<const TensorEntry> matrix, std::size_t size, const MatrixView& from,
                 const MatrixView& to, int threads) override {
    Sent sent;
    for_entries("psifos::tensors::transform", {to.rows, to.columns, size, threads},
                TransformStep<ExecSpace>{reinterpret_cast<const ComplexParts*>(send(matrix, sent)),
                                         static_cast<std::int64_t>(size), Matrix(from), Matrix(to)});
  }

  void row_weights(const MatrixView& matrix, std::span<double> weights, int threads) override {
    receive(weights, [&](double* place) {
      for_entries("psifos::tensors::row_weights", {matrix.rows, 1, matrix.columns, threads},
                  WeightStep<ExecSpace>{Matrix(matrix), place});
    });
  }

  void find_nonzeros(const MatrixView& matrix, std::span<std::uint64_t> words, int threads) override {
    receive(words, [&](std::uint64_t* place) {
      for_entries("psifos::tensors::find_nonzeros", {matrix.rows, words.size() / matrix.rows, 64, threads},
                  NonzeroStep<ExecSpace>{Matrix(matrix), place});
    });
  }

  void multiply(const Product& product) override {
    const MatrixView& result = product.result;
    for_entries("psifos::tensors::multiply", {result.rows, result.columns, product.inner(), 1},
                MultiplyStep<ExecSpace>{Matrix(product.left), Matrix(product.right), Matrix(result),
                                        product.adjoint});
  }

  std::size_t orthonormalise(const MatrixView& matrix, const MatrixView& basis, const MatrixView& overlaps,
                             double negligible) override {
    using Kernel = GramSchmidtKernel<ExecSpace>;
    std::int64_t rank = 0;
    receive(std::span(&rank, 1), [&](std::int64_t* place) {
      launcher_.for_teams({"psifos::tensors::orthonormalise", 1, 1, 1}, Kernel::scratch_bytes(matrix, basis),
                          Kernel{Matrix(matrix), Matrix(basis), Matrix(overlaps), negligible, place},
                          nullptr);
    });
    return static_cast<std::size_t>(rank);
  }

 private:
  /// The copies on a GPU of the lists that one kernel reads.
  using Sent = std::vector<std::shared_ptr<char>>;

  /// A step's result, and how many values it reads for each entry.
  struct Extent {
    std::size_t rows;
    std::size_t columns;
    std::size_t reads;
    int threads;
  };

  template <class Step>
  void for_entries(const char* label, const Extent& extent, const Step& step) {
    constexpr std::size_t reads_in_a_strip = 8192;
    const std::size_t strip = reads_in_a_strip / (extent.columns * extent.reads) + 1;
    const std::size_t items =
        is_gpu<ExecSpace> ? extent.rows * extent.columns : (extent.rows - 1) / strip + 1;
    const std::size_t cost = extent.reads * (is_gpu<ExecSpace> ? 1 : strip * extent.columns);
    launcher_.for_items({label, static_cast<std::int64_t>(items), static_cast<double>(cost), extent.threads},
                        EntryKernel<ExecSpace, Step>{step, static_cast<std::int64_t>(extent.rows),
                                                     static_cast<std::int64_t>(extent.columns),
                                                     static_cast<std::int64_t>(strip)});
  }

  /// Null for an empty list.
  template <class T>
  const T* send(std::span<const T> values, [[maybe_unused]] Sent& sent) {
    if (values.empty()) return nullptr;
    if constexpr (is_gpu<ExecSpace>) {
      char* const place = sent.emplace_back(memory_.allocate(values.size_bytes())).get();
      upload(place, values.data(), values.size_bytes());
      return reinterpret_cast<const T*>(place);
    } else {
      return values.data();
    }
  }

  template <class T, class Produce>
  void receive(std::span<T> values, const Produce& produce) {
    if constexpr (is_gpu<ExecSpace>) {
      const std::shared_ptr<char> place = memory_.allocate(values.size_bytes());
      produce(reinterpret_cast<T*>(place.get()));
      download(values.data(), place.get(), values.size_bytes());
    } else {
      produce(values.data());
    }
  }

  Launcher<ExecSpace>& launcher_;
  TensorMemory memory_;
  std::unique_ptr<Contractions> contractions_ = make_contractions(launcher_, *this);
};

}  // namespace

std::unique_ptr<Tensors> make_tensors(Launcher<Space>& launcher) {
  return std::make_unique<SpaceTensors<Space>>(launcher);
}

}  // namespace psifos::kernels
