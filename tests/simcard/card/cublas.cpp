// The parts of cuBLAS that Theano uses. Matrices are stored by columns.
#include <algorithm>
#include <map>

#include "card.h"

const int BLAS_NOT_INITIALIZED = 1, BLAS_ALLOC_FAILED = 3, BLAS_INVALID_VALUE = 7, BLAS_EXECUTION_FAILED = 13;

// The real library loads its kernels at their first use, and they take this much of the card or more.
static const size_t KERNELS_SIZE = 160 << 20;

static int prepare(void *handle, std::initializer_list<const void *> arrays) {
    static void *kernels;
    if (!usable(handle, arrays)) return BLAS_EXECUTION_FAILED;
    return kernels || !allocate(runtime_context(), &kernels, KERNELS_SIZE) ? SUCCESS : BLAS_ALLOC_FAILED;
}

static std::map<void *, int> &pointer_modes() {
    static auto *all = new std::map<void *, int>;
    return *all;
}

API int cublasCreate_v2(void **handle) {
    FAULTS;
    if (!runtime_context()) return BLAS_NOT_INITIALIZED;
    *handle = new_handle(runtime_context());
    return SUCCESS;
}

API int cublasDestroy_v2(void *) { return SUCCESS; }
API int cublasSetStream_v2(void *, void *) { return SUCCESS; }
API int cublasSetAtomicsMode(void *, int) { return SUCCESS; }

API int cublasSetPointerMode_v2(void *handle, int mode) {
    pointer_modes()[handle] = mode;
    return SUCCESS;
}

API int cublasGetPointerMode_v2(void *handle, int *mode) {
    *mode = pointer_modes()[handle];
    return SUCCESS;
}

// A matrix or a vector, by the steps between its rows and between its columns.
template <class T> struct View {
    T *start;
    long row_step, column_step;
    T &operator()(long row, long column) const { return start[row * row_step + column * column_step]; }
    View transposed(bool really = true) const { return really ? View{start, column_step, row_step} : *this; }
};

template <class T> static View<T> matrix(T *start, int leading) { return {start, 1, leading}; }

// A negative step runs from the vector's end.
template <class T> static View<T> column(T *start, int length, int step) {
    return {step < 0 ? start - (length - 1L) * step : start, step, 0};
}

// c = alpha a b + beta c. With beta = 0, c is not read.
template <class T> static int multiply(int m, int n, int k, double alpha, View<T> a, View<T> b, double beta, View<T> c) {
    Stopwatch stopwatch;
    for (long j = 0; j < n; j++)
        for (long i = 0; i < m; i++) {
            double sum = 0;
            for (long l = 0; l < k; l++) sum += (double)a(i, l) * (double)b(l, j);
            c(i, j) = alpha * sum + (beta ? beta * (double)c(i, j) : 0);
        }
    return SUCCESS;
}

template <class S, class T>
static int gemm(void *handle, int ta, int tb, int m, int n, int k, S *alpha, T *a, int lda, T *b, int ldb, S *beta, T *c, int ldc) {
    if (std::min({m, n, k}) < 0 || lda < std::max(1, ta ? k : m) || ldb < std::max(1, tb ? n : k) || ldc < std::max(1, m))
        return BLAS_INVALID_VALUE;
    TRY(prepare(handle, {a, b, c}));
    return multiply(m, n, k, *alpha, matrix(a, lda).transposed(ta), matrix(b, ldb).transposed(tb), *beta, matrix(c, ldc));
}

template <class T>
static int gemv(void *handle, int t, int m, int n, T *alpha, T *a, int lda, T *x, int ix, T *beta, T *y, int iy) {
    if (m < 0 || n < 0 || lda < std::max(1, m) || !ix || !iy) return BLAS_INVALID_VALUE;
    if (!m || !n) return SUCCESS;
    TRY(prepare(handle, {a, x, y}));
    if (t) std::swap(m, n);
    return multiply(m, 1, n, *alpha, matrix(a, lda).transposed(t), column(x, n, ix), *beta, column(y, m, iy));
}

template <class T> static int ger(void *handle, int m, int n, T *alpha, T *x, int ix, T *y, int iy, T *a, int lda) {
    if (m < 0 || n < 0 || lda < std::max(1, m) || !ix || !iy) return BLAS_INVALID_VALUE;
    TRY(prepare(handle, {a, x, y}));
    return multiply<T>(m, n, 1, *alpha, column(x, m, ix), column(y, n, iy).transposed(), 1, matrix(a, lda));
}

template <class T> static int dot(void *handle, int n, T *x, int ix, T *y, int iy, T *result) {
    TRY(prepare(handle, {x, y, pointer_modes()[handle] ? result : nullptr}));
    return multiply<T>(1, 1, n, 1, column(x, n, ix).transposed(), column(y, n, iy), 0, matrix(result, 1));
}

template <class T> static int copy(void *handle, int n, T *x, int ix, T *y, int iy) {
    TRY(prepare(handle, {x, y}));
    for (long i = 0; i < n; i++) column(y, n, iy)(i, 0) = column(x, n, ix)(i, 0);
    return SUCCESS;
}

#define BLAS(S, T)                                                                                                       \
    API int cublas##S##gemm_v2(void *h, int ta, int tb, int m, int n, int k, T *alpha, T *a, int lda, T *b, int ldb,     \
                               T *beta, T *c, int ldc) {                                                                 \
        FAULTS;                                                                                                          \
        return gemm(h, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                                            \
    }                                                                                                                    \
    API int cublas##S##gemmBatched(void *h, int ta, int tb, int m, int n, int k, T *alpha, T **a, int lda, T **b,        \
                                   int ldb, T *beta, T **c, int ldc, int count) {                                        \
        FAULTS;                                                                                                          \
        for (int i = 0; i < count; i++) TRY(gemm(h, ta, tb, m, n, k, alpha, a[i], lda, b[i], ldb, beta, c[i], ldc));     \
        return SUCCESS;                                                                                                  \
    }                                                                                                                    \
    API int cublas##S##gemmStridedBatched(void *h, int ta, int tb, int m, int n, int k, T *alpha, T *a, int lda,         \
                                          long sa, T *b, int ldb, long sb, T *beta, T *c, int ldc, long sc, int count) { \
        FAULTS;                                                                                                          \
        for (int i = 0; i < count; i++)                                                                                  \
            TRY(gemm(h, ta, tb, m, n, k, alpha, a + i * sa, lda, b + i * sb, ldb, beta, c + i * sc, ldc));               \
        return SUCCESS;                                                                                                  \
    }                                                                                                                    \
    API int cublas##S##gemv_v2(void *h, int t, int m, int n, T *alpha, T *a, int lda, T *x, int ix, T *beta, T *y,       \
                               int iy) {                                                                                 \
        FAULTS;                                                                                                          \
        return gemv(h, t, m, n, alpha, a, lda, x, ix, beta, y, iy);                                                      \
    }                                                                                                                    \
    API int cublas##S##ger_v2(void *h, int m, int n, T *alpha, T *x, int ix, T *y, int iy, T *a, int lda) {              \
        FAULTS;                                                                                                          \
        return ger(h, m, n, alpha, x, ix, y, iy, a, lda);                                                                \
    }                                                                                                                    \
    API int cublas##S##dot_v2(void *h, int n, T *x, int ix, T *y, int iy, T *result) {                                   \
        FAULTS;                                                                                                          \
        return dot(h, n, x, ix, y, iy, result);                                                                          \
    }                                                                                                                    \
    API int cublas##S##copy_v2(void *h, int n, T *x, int ix, T *y, int iy) {                                             \
        FAULTS;                                                                                                          \
        return copy(h, n, x, ix, y, iy);                                                                                 \
    }
BLAS(S, float)
BLAS(D, double)

// libgpuarray stores float16 and computes in float32. It names that by CUDA 10's constant.
API int cublasGemmEx(void *h, int ta, int tb, int m, int n, int k, float *alpha, f16 *a, int a_type, int lda, f16 *b, int b_type,
                     int ldb, float *beta, f16 *c, int c_type, int ldc, int compute_type, int) {
    FAULTS;
    enum { CUDA_R_32F = 0, CUDA_R_16F = 2 };
    if (a_type != CUDA_R_16F || b_type != CUDA_R_16F || c_type != CUDA_R_16F || compute_type != CUDA_R_32F)
        stop("cublasGemmEx in other types than libgpuarray's");
    return gemm(h, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

API int cublasHgemmStridedBatched(void *h, int ta, int tb, int m, int n, int k, f16 *alpha, f16 *a, int lda, long sa, f16 *b,
                                  int ldb, long sb, f16 *beta, f16 *c, int ldc, long sc, int count) {
    FAULTS;
    for (int i = 0; i < count; i++) TRY(gemm(h, ta, tb, m, n, k, alpha, a + i * sa, lda, b + i * sb, ldb, beta, c + i * sc, ldc));
    return SUCCESS;
}

static int transfer(int n, int size, const char *from, int from_step, char *to, int to_step, const void *on_device) {
    if (from_step <= 0 || to_step <= 0 || (n && !device_holding(on_device))) return BLAS_INVALID_VALUE;
    for (long i = 0; i < n; i++) memcpy(to + i * to_step * size, from + i * from_step * size, size);
    return SUCCESS;
}

API int cublasSetVector(int n, int size, char *x, int ix, char *y, int iy) { return transfer(n, size, x, ix, y, iy, y); }
API int cublasGetVector(int n, int size, char *x, int ix, char *y, int iy) { return transfer(n, size, x, ix, y, iy, x); }
