// A library with the names of cuBLAS's routines, and none of cuSOLVER's. Nothing calls them.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void cublasCreate_v2() {}
void cublasSetStream_v2() {}
void cublasZgemm_v2() {}
void cublasZherk_v2() {}
void cublasCgemmStridedBatched() {}
void cublasZgemmStridedBatched() {}
}
// NOLINTEND(readability-identifier-naming)
