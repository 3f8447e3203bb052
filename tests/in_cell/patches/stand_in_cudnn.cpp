// The calls of cuDNN 8 and 9 that need a card: they rank algorithms as a test says, and note what was
// then run. Descriptors stay real cuDNN's, and its header checks these signatures.
#include <cudnn.h>

struct Entry { long algo, listed_status, listed_bytes, true_bytes; };  // true_bytes < 0: not supported

extern "C" {
Entry stand_in_ranking[16];
int stand_in_count;
struct { long algo, bytes, math, math_when_ranked; } stand_in_ran;
}

static long math_of(cudnnConvolutionDescriptor_t conv) {
  cudnnMathType_t math;
  cudnnGetConvolutionMathType(conv, &math);
  return math;
}

template <typename Perf>
static cudnnStatus_t rank(cudnnConvolutionDescriptor_t conv, int room, int *count, Perf *out) {
  stand_in_ran.math_when_ranked = math_of(conv);
  for (*count = 0; *count < room && *count < stand_in_count; ++*count) {
    const Entry &entry = stand_in_ranking[*count];
    out[*count].algo = (decltype(out->algo))entry.algo;
    out[*count].status = entry.listed_status ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
    out[*count].memory = entry.listed_bytes;
  }
  return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t measure(int algo, size_t *bytes) {
  for (int i = 0; i < stand_in_count; i++)
    if (stand_in_ranking[i].algo == algo && stand_in_ranking[i].true_bytes >= 0) {
      *bytes = stand_in_ranking[i].true_bytes;
      return CUDNN_STATUS_SUCCESS;
    }
  return CUDNN_STATUS_NOT_SUPPORTED;
}

#define DIRECTION(Name, Short, A, B, C)                                                                  \
  cudnnStatus_t cudnnGetConvolution##Name##Algorithm_v7(                                                 \
      cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t conv, C, int room, int *count,                   \
      cudnnConvolution##Short##AlgoPerf_t *out) { return rank(conv, room, count, out); }                 \
  cudnnStatus_t cudnnFindConvolution##Name##AlgorithmEx(                                                 \
      cudnnHandle_t, A, const void *, B, const void *, cudnnConvolutionDescriptor_t conv, C, void *,     \
      int room, int *count, cudnnConvolution##Short##AlgoPerf_t *out, void *, size_t) {                  \
    return rank(conv, room, count, out);                                                                 \
  }                                                                                                      \
  cudnnStatus_t cudnnGetConvolution##Name##WorkspaceSize(                                                \
      cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t, C, cudnnConvolution##Short##Algo_t algo,        \
      size_t *bytes) { return measure(algo, bytes); }                                                    \
  cudnnStatus_t cudnnConvolution##Name(                                                                  \
      cudnnHandle_t, const void *, A, const void *, B, const void *, cudnnConvolutionDescriptor_t conv,  \
      cudnnConvolution##Short##Algo_t algo, void *, size_t bytes, const void *, C, void *) {             \
    stand_in_ran.algo = algo, stand_in_ran.bytes = bytes, stand_in_ran.math = math_of(conv);             \
    return CUDNN_STATUS_SUCCESS;                                                                         \
  }

typedef cudnnTensorDescriptor_t Tensor;
typedef cudnnFilterDescriptor_t Filter;
extern "C" {
DIRECTION(Forward, Fwd, Tensor, Filter, Tensor)
DIRECTION(BackwardData, BwdData, Filter, Tensor, Tensor)
DIRECTION(BackwardFilter, BwdFilter, Tensor, Tensor, Filter)
}
