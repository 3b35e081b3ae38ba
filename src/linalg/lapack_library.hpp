#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "linalg/array.hpp"
#include "machine/machine.hpp"

/// Finding and loading the node's BLAS and LAPACK.
namespace psifos::linalg::lapack {

/// A library counts in 32 or in 64 bits, under the same symbols. On a little-endian machine this serves both:
/// one of 32 bits reads and writes its lower half. No array of integers is read here.
using Integer = std::int64_t;
using In = const Integer*;
using Length = std::size_t;  // Fortran passes the length of each string after the other arguments.

struct Routines {
  template <class Entry>
  using Product = void(const char*, const char*, In, In, In, const Entry*, const Entry*, In, const Entry*, In,
                       const Entry*, Entry*, In, Length, Length);
  Product<std::complex<float>>* cgemm = nullptr;
  Product<Complex>* zgemm = nullptr;
  void (*zherk)(const char*, const char*, In, In, const double*, const Complex*, In, const double*, Complex*,
                In, Length, Length) = nullptr;
  void (*zhetrd)(const char*, In, Complex*, In, double*, double*, Complex*, Complex*, In, Integer*,
                 Length) = nullptr;
  void (*dstedc)(const char*, In, double*, double*, double*, In, double*, In, Integer*, In, Integer*,
                 Length) = nullptr;
  void (*zunmtr)(const char*, const char*, const char*, In, In, Complex*, In, const Complex*, Complex*, In,
                 Complex*, In, Integer*, Length, Length, Length) = nullptr;
  void (*zgeqrf)(In, In, Complex*, In, Complex*, Complex*, In, Integer*) = nullptr;
  void (*zgeqp3)(In, In, Complex*, In, Integer*, Complex*, Complex*, In, double*, Integer*) = nullptr;
  void (*zungqr)(In, In, In, Complex*, In, const Complex*, Complex*, In, Integer*) = nullptr;
  void (*zgesdd)(const char*, In, In, Complex*, In, double*, Complex*, In, Complex*, In, Complex*, In,
                 double*, Integer*, Integer*, Length) = nullptr;
  void (*zgesvd)(const char*, const char*, In, In, Complex*, In, double*, Complex*, In, Complex*, In,
                 Complex*, In, double*, Integer*, Length, Length) = nullptr;
};

/// The routines, for the calling thread. While it lives they run on that thread alone, since the engines
/// share out the threads themselves. Throws LimitError if there is no library.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Routines* operator->() const { return routines_; }

 private:
  const Routines* routines_;
  int openmp_threads_ = 0;  ///< As they were before.
  int mkl_threads_ = 0;
};

/// Loads the library if nothing has, and says why if there is none.
std::optional<machine::Problem> why_missing();

/// The file that was loaded, or nothing.
std::string library_path();

}  // namespace psifos::linalg::lapack
