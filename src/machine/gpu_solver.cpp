#include "machine/gpu_solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "machine/gpu_libraries.hpp"
#include "machine/problem_error.hpp"

// The libraries read a row-major matrix as its transpose, so each function works on the transposed problem.
namespace psifos::machine {
namespace {

using kernels::MatrixView;
using kernels::TensorEntry;

// The values of the libraries' enumerations.
constexpr int as_it_is = 0;
constexpr int as_transpose = 1;
constexpr int as_adjoint = 2;
constexpr int lower_triangle = 0;
constexpr int with_vectors = 1;
constexpr int real_double = 1;
constexpr int complex_double = 5;
constexpr int blas_allocation_failed = 3;
constexpr int solver_allocation_failed = 2;

void require_status(const char* routine, int status, int allocation_failed) {
  if (status == 0) return;
  if (status == allocation_failed)
    throw DeviceAllocationError(fmt::format("{} could not allocate on the GPU: out of memory", routine));
  throw DeviceError(fmt::format("{} failed with status {}", routine, status));
}

void require_blas(const char* routine, int status) {
  require_status(routine, status, blas_allocation_failed);
}

void require_solver(const char* routine, int status) {
  require_status(routine, status, solver_allocation_failed);
}

int as_int(std::size_t size) {
  if (size > std::numeric_limits<int>::max())
    throw LimitError(fmt::format("a matrix needs {} entries, but cuSOLVER counts in 32 bits", size));
  return static_cast<int>(size);
}

/// The process's handles, which serve one call at a time. A process uses one card, and they last as it does.
class GpuSession {
 public:
  explicit GpuSession(kernels::Tensors& tensors) : lock_(handles().mutex) {
    void* const stream = tensors.stream();
    Handles& all = handles();
    if (all.blas == nullptr) require_blas("cublasCreate", routines().create_blas(&all.blas));
    if (all.solver == nullptr) require_solver("cusolverDnCreate", routines().create_solver(&all.solver));
    if (all.parameters == nullptr)
      require_solver("cusolverDnCreateParams", routines().create_parameters(&all.parameters));
    require_blas("cublasSetStream", routines().set_blas_stream(all.blas, stream));
    require_solver("cusolverDnSetStream", routines().set_solver_stream(all.solver, stream));
    blas = all.blas;
    solver = all.solver;
    parameters = all.parameters;
  }

  const GpuRoutines* operator->() const { return &routines(); }

  void* blas;
  void* solver;
  void* parameters;

 private:
  struct Handles {
    std::mutex mutex;
    void* blas = nullptr;
    void* solver = nullptr;
    void* parameters = nullptr;
  };

  static Handles& handles() {
    static Handles all;
    return all;
  }

  static const GpuRoutines& routines() { return gpu_libraries().routines; }

  std::scoped_lock<std::mutex> lock_;
};

class GpuSolver final : public Solver {
 public:
  explicit GpuSolver(kernels::Tensors& tensors) : tensors_(tensors) {}

  void multiply(const kernels::Product& product) override {
    const auto& [left, right, result, adjoint] = product;
    const TensorEntry one = 1;
    const TensorEntry zero = 0;
    const GpuSession session(tensors_);
    require_blas(
        "cublasZgemm",
        session->zgemm(session.blas, adjoint == kernels::Adjoint::Right ? as_adjoint : as_it_is,
                       adjoint == kernels::Adjoint::Left ? as_adjoint : as_it_is, as_int(result.columns),
                       as_int(result.rows), as_int(product.inner()), &one, right.data, as_int(right.stride),
                       left.data, as_int(left.stride), &zero, result.data, as_int(result.stride)));
  }

  void multiply_batch(const ProductBatch& batch) override {
    const int m = as_int(batch.rows);
    const int n = as_int(batch.columns);
    const int k = as_int(batch.inner);
    const auto multiply_with = [&](GpuRoutines::BatchedProduct* routine, void* handle, const auto one) {
      const decltype(one) zero = 0;
      using Long = GpuRoutines::Long;
      return routine(handle, batch.left.transposed ? as_transpose : as_it_is,
                     batch.right.transposed ? as_transpose : as_it_is, m, n, k, &one, batch.left.entries,
                     batch.left.transposed ? k : m, Long{m} * k, batch.right.entries,
                     batch.right.transposed ? n : k, Long{k} * n, &zero, batch.result, m, Long{m} * n,
                     as_int(batch.count));
    };
    const GpuSession session(tensors_);
    require_blas("cuBLAS's batched product",
                 batch.precision == Precision::Single
                     ? multiply_with(session->cgemm_batched, session.blas, std::complex<float>(1))
                     : multiply_with(session->zgemm_batched, session.blas, TensorEntry(1)));
  }

  /// One eigenproblem waits on thousands of short kernels, and many of one size take hardly longer. So
  /// matrices of about one size are padded to it, and solved together.
  void find_axes(std::span<PrincipalAxes> batch) override {
    constexpr double least_share_of_size = 0.6;
    constexpr std::size_t fewest_together = 4;
    constexpr std::size_t most_entries = std::size_t{1} << 26;
    std::vector<PrincipalAxes*> jobs;
    for (PrincipalAxes& job : batch) jobs.push_back(&job);
    std::ranges::stable_sort(jobs, std::greater<>(), [](const PrincipalAxes* job) { return job->axes.rows; });
    for (std::span<PrincipalAxes*> left = jobs; !left.empty();) {
      const std::size_t size = left.front()->axes.rows;
      const auto end = std::ranges::find_if(left, [&](const PrincipalAxes* job) {
        return size > 64 &&
               static_cast<double>(job->axes.rows) < least_share_of_size * static_cast<double>(size);
      });
      std::size_t count =
          std::min(static_cast<std::size_t>(end - left.begin()), most_entries / (size * size));
      if (count < fewest_together) count = 1;
      find_axes_together(left.first(count), size);
      left = left.subspan(count);
    }
  }

  void factor_lq(const MatrixView& matrix, LqFactor wanted) override {
    as_int(matrix.rows * matrix.columns);
    const int m = as_int(matrix.columns);
    const int n = as_int(matrix.rows);
    const auto reflectors = tensors_.allocate(matrix.rows);
    const auto status = room_for<int>(1);
    const GpuSession session(tensors_);
    int size = 0;
    require_solver("cusolverDnZgeqrf", session->zgeqrf_size(session.solver, m, n, matrix.data, m, &size));
    require_solver("cusolverDnZgeqrf", session->zgeqrf(session.solver, m, n, matrix.data, m, reflectors.get(),
                                                       workspace(size).get(), size, status.get()));
    require_success("cusolverDnZgeqrf", status.get(), 1);
    if (wanted == LqFactor::Triangle) return;
    require_solver("cusolverDnZungqr",
                   session->zungqr_size(session.solver, m, n, n, matrix.data, m, reflectors.get(), &size));
    require_solver("cusolverDnZungqr",
                   session->zungqr(session.solver, m, n, n, matrix.data, m, reflectors.get(),
                                   workspace(size).get(), size, status.get()));
    require_success("cusolverDnZungqr", status.get(), 1);
  }

  std::optional<std::size_t> pivoted_basis(const MatrixView& /*matrix*/, double /*negligible*/) override {
    return std::nullopt;
  }

  std::vector<double> singular_basis(const MatrixView& matrix, const MatrixView& basis) override {
    as_int(matrix.rows * matrix.columns);
    const int m = as_int(matrix.columns);
    const int n = as_int(matrix.rows);
    const auto values = room_for<double>(matrix.rows);
    const auto status = room_for<int>(1);
    const GpuSession session(tensors_);
    int size = 0;
    require_solver("cusolverDnZgesvd", session->zgesvd_size(session.solver, m, n, &size));
    require_solver("cusolverDnZgesvd",
                   session->zgesvd(session.solver, 'S', 'N', m, n, matrix.data, m, values.get(), basis.data,
                                   m, nullptr, n, workspace(size).get(), size, nullptr, status.get()));
    require_success("cusolverDnZgesvd", status.get(), 1);
    return fetch(values.get(), matrix.rows);
  }

 private:
  template <class T>
  std::shared_ptr<T> room_for(std::size_t count) {
    return std::reinterpret_pointer_cast<T>(tensors_.allocate(count * sizeof(T) / sizeof(TensorEntry) + 1));
  }

  /// It is freed in the order of the stream, so it may go as soon as its routine has been called.
  std::shared_ptr<TensorEntry> workspace(int size) {
    return room_for<TensorEntry>(static_cast<std::size_t>(size));
  }

  template <class T>
  std::vector<T> fetch(const T* values, std::size_t count) {
    std::vector<T> fetched(count);
    tensors_.download(fetched.data(), values, count * sizeof(T));
    return fetched;
  }

  void require_success(const char* routine, const int* statuses, std::size_t count) {
    for (const int status : fetch(statuses, count)) {
      if (status != 0) throw DeviceError(fmt::format("{} did not converge: it reports {}", routine, status));
    }
  }

  /// Writes a Gram matrix in the corner of `padded`. The rest of the diagonal lies below all its eigenvalues,
  /// so that the padding's own come first and mix with none.
  void write_gram(const GpuSession& session, const PrincipalAxes& job, const MatrixView& padded) {
    const double one = 1;
    const double zero = 0;
    const MatrixView& matrix = job.matrix;
    if (job.is_gram) {
      tensors_.copy({.from = {matrix.data, matrix.stride},
                     .to = {padded.data, padded.stride},
                     .rows = matrix.rows,
                     .columns = matrix.columns},
                    1);
    } else {
      require_blas("cublasZherk",
                   session->zherk(session.blas, lower_triangle, as_it_is, as_int(matrix.columns),
                                  as_int(matrix.rows), &one, matrix.data, as_int(matrix.stride), &zero,
                                  padded.data, as_int(padded.stride)));
    }
    const std::size_t padding = padded.rows - matrix.columns;
    if (padding == 0) return;
    const TensorEntry below = job.weight > 0 ? -job.weight : -1;
    TensorEntry* const corner = padded.data + matrix.columns * (padded.stride + 1);
    tensors_.upload(corner, &below, sizeof below);
    if (padding == 1) return;
    tensors_.copy({.from = {corner, 0},
                   .to = {corner + padded.stride + 1, padded.stride + 1},
                   .rows = padding - 1,
                   .columns = 1},
                  1);
  }

  void find_axes_together(std::span<PrincipalAxes* const> jobs, std::size_t size) {
    const auto matrices = tensors_.allocate(jobs.size() * size * size);
    const auto values = room_for<double>(jobs.size() * size);
    const auto statuses = room_for<int>(jobs.size());
    const auto padded = [&](std::size_t job) { return matrices.get() + job * size * size; };
    tensors_.zero({matrices.get(), jobs.size() * size, size, size}, 1);
    const GpuSession session(tensors_);
    for (std::size_t job = 0; job < jobs.size(); ++job)
      write_gram(session, *jobs[job], {padded(job), size, size, size});

    const auto n = static_cast<std::int64_t>(size);
    const auto count = static_cast<std::int64_t>(jobs.size());
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    require_solver(
        "cusolverDnXsyevBatched",
        session->syev_batched_size(session.solver, session.parameters, with_vectors, lower_triangle, n,
                                   complex_double, matrices.get(), n, real_double, values.get(),
                                   complex_double, &device_bytes, &host_bytes, count));
    std::vector<char> on_host(host_bytes);
    require_solver("cusolverDnXsyevBatched",
                   session->syev_batched(session.solver, session.parameters, with_vectors, lower_triangle, n,
                                         complex_double, matrices.get(), n, real_double, values.get(),
                                         complex_double, room_for<char>(device_bytes).get(), device_bytes,
                                         on_host.data(), host_bytes, statuses.get(), count));
    require_success("cusolverDnXsyevBatched", statuses.get(), jobs.size());

    const std::vector<double> weights = fetch(values.get(), jobs.size() * size);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const MatrixView& axes = jobs[job]->axes;
      const std::size_t padding = size - axes.rows;
      const auto own = std::span(weights).subspan(job * size + padding, axes.rows);
      jobs[job]->weights.assign(own.begin(), own.end());
      tensors_.copy({.from = {padded(job) + padding * size, size},
                     .to = {axes.data, axes.stride},
                     .rows = axes.rows,
                     .columns = axes.columns},
                    1);
    }
  }

  kernels::Tensors& tensors_;
};

}  // namespace

std::unique_ptr<Solver> make_gpu_solver(kernels::Tensors& tensors) {
  if (const auto& problem = gpu_libraries().problem) throw ProblemError(*problem);
  return std::make_unique<GpuSolver>(tensors);
}

}  // namespace psifos::machine
