// cuDNN's convolutions, in two or three dimensions, and the search for their algorithms. Every algorithm gives the
// same values; they differ in the workspace that they demand.
#include <algorithm>

#include "cudnn.h"

enum Direction { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };
enum { CROSS_CORRELATION = 1, FMA_MATH = 3 };

struct Algorithm {
    long id, listed_as_unsupported, listed_size, size;  // a size below 0: it is not supported
};

// A test can set these through ctypes: a ranking in place of the card's own, best first. It then reads what ran.
extern "C" {
Algorithm sim_ranking[16];
int sim_ranking_length = -1;
struct Ran {
    long algorithm, workspace, math, math_when_ranked;
} sim_ran;
}

// As in cuDNN, one algorithm of each direction is declared and never supported.
static std::vector<Algorithm> ranking(Direction direction) {
    if (sim_ranking_length >= 0) return {sim_ranking, sim_ranking + sim_ranking_length};
    long count[] = {8, 6, 7}, absent[] = {3, -1, 4};
    std::vector<Algorithm> all;
    for (long id = count[direction] - 1; id >= 0; id--)
        if (id != absent[direction]) all.push_back({id, false, id * 4096, id * 4096});
    if (absent[direction] >= 0) all.push_back({absent[direction], true, 0, -1});
    return all;
}

static int workspace_size(Direction direction, int id, size_t *size) {
    for (Algorithm algorithm : ranking(direction))
        if (algorithm.id == id && algorithm.size >= 0) return *size = algorithm.size, SUCCESS;
    return not_supported();
}

struct Convolution {
    int rank, mode, type, groups = 1, math;
    Index pad, stride, dilation;

    explicit Convolution(void *descriptor) {
        if (real_cudnn("cudnnGetConvolutionNdDescriptor", descriptor, 3, &rank, pad.data(), stride.data(), dilation.data(), &mode, &type))
            stop("a convolution in more than three dimensions");
        real_cudnn("cudnnGetConvolutionGroupCount", descriptor, &groups);
        real_cudnn("cudnnGetConvolutionMathType", descriptor, &math);
    }

    bool fits(const Tensor &x, const Tensor &w, const Tensor &y) const {
        if (x.rank != rank + 2 || w.rank != x.rank || y.rank != x.rank || x.type != w.type || x.type != y.type) return false;
        for (int d = 0; d < rank; d++)
            if (y.shape[d + 2] != 1 + (x.shape[d + 2] + 2 * pad[d] - (w.shape[d + 2] - 1) * dilation[d] - 1) / stride[d]) return false;
        return x.shape[0] == y.shape[0] && x.shape[1] == w.shape[1] * groups && y.shape[1] == w.shape[0];
    }

    // Ampere and later round to TF32 unless told not to, where there are channels enough for their tensor cores.
    bool uses_tf32(const Tensor &w) const {
        bool allowed = cudnn_major() >= 8 && math != FMA_MATH && runtime_context()->device->capability >= 80;
        return (allowed || !setting("tf32").empty()) && w.type == FLOAT32 && w.shape[0] >= 8 && w.shape[1] >= 8;
    }
};

static void round_to_tf32(std::vector<double> &values) {
    for (double &value : values) value = as<f32>((bits((f32)value) + 0x1000) & ~0x1ffful);  // 10 bits of mantissa
}

// The last axes of a tensor: one channel of one image or filter.
static Tensor plane_of(const Tensor &tensor) {
    Tensor plane;
    plane.rank = tensor.rank - 2;
    std::copy_n(tensor.shape.begin() + 2, plane.rank, plane.shape.begin());
    return plane;
}

// One product of a convolution, as positions in a plane of each tensor.
struct Term {
    long x, w, y;
};

static std::vector<Term> terms_of(const Convolution &conv, const Tensor &x, const Tensor &w, const Tensor &y) {
    std::vector<Term> terms;
    for (long out = 0; out < y.size(); out++)
        for (long tap = 0; tap < w.size(); tap++) {
            Index at = y.index(out), offset = w.index(tap);
            bool inside = true;
            for (int d = 0; d < conv.rank; d++) {
                int step = conv.mode == CROSS_CORRELATION ? offset[d] : w.shape[d] - 1 - offset[d];
                at[d] = at[d] * conv.stride[d] - conv.pad[d] + step * conv.dilation[d];
                inside &= at[d] >= 0 && at[d] < x.shape[d];
            }
            if (inside) terms.push_back({x.position(at), tap, out});
        }
    return terms;
}

// Computes y, or the gradient x or w, from the other two.
static int convolve(Direction direction, const void *alpha, Tensor x, Tensor w, void *descriptor, Tensor y, const void *beta,
                    int algorithm, const void *workspace, size_t size) {
    Convolution conv(descriptor);
    size_t needed;
    TRY(workspace_size(direction, algorithm, &needed));
    if (!conv.fits(x, w, y) || size < needed || (needed && !device_holding(workspace, needed))) return bad_param();
    sim_ran = {algorithm, (long)size, conv.math, sim_ran.math_when_ranked};

    const Tensor &result = direction == FORWARD ? y : direction == BACKWARD_DATA ? x : w;
    auto values_of = [&](const Tensor &tensor) {
        std::vector<double> values = &tensor == &result ? std::vector<double>(tensor.size()) : tensor.read();
        if (conv.uses_tf32(w)) round_to_tf32(values);
        return values;
    };
    std::vector<double> xs = values_of(x), ws = values_of(w), ys = values_of(y);
    Tensor x_plane = plane_of(x), w_plane = plane_of(w), y_plane = plane_of(y);
    std::vector<Term> terms = terms_of(conv, x_plane, w_plane, y_plane);
    for (long image = 0; image < x.shape[0]; image++)
        for (long filter = 0; filter < w.shape[0]; filter++)
            for (long channel = 0; channel < w.shape[1]; channel++) {
                long group = filter / (w.shape[0] / conv.groups);
                double *xp = &xs[(image * x.shape[1] + group * w.shape[1] + channel) * x_plane.size()];
                double *wp = &ws[(filter * w.shape[1] + channel) * w_plane.size()];
                double *yp = &ys[(image * y.shape[1] + filter) * y_plane.size()];
                for (Term term : terms) {
                    if (direction == FORWARD) yp[term.y] += xp[term.x] * wp[term.w];
                    if (direction == BACKWARD_DATA) xp[term.x] += yp[term.y] * wp[term.w];
                    if (direction == BACKWARD_FILTER) wp[term.w] += xp[term.x] * yp[term.y];
                }
            }
    result.blend(alpha, direction == FORWARD ? ys : direction == BACKWARD_DATA ? xs : ws, beta);
    return SUCCESS;
}

API int cudnnConvolutionForward(void *handle, void *alpha, void *xd, void *x, void *wd, void *w, void *conv, int algorithm,
                                void *workspace, size_t size, void *beta, void *yd, void *y) {
    CUDNN_CALL(handle, x, w, y);
    return convolve(FORWARD, alpha, Tensor::of(xd, x), Tensor::of_filter(wd, w), conv, Tensor::of(yd, y), beta, algorithm, workspace, size);
}

API int cudnnConvolutionBackwardData(void *handle, void *alpha, void *wd, void *w, void *yd, void *y, void *conv, int algorithm,
                                     void *workspace, size_t size, void *beta, void *xd, void *x) {
    CUDNN_CALL(handle, x, w, y);
    return convolve(BACKWARD_DATA, alpha, Tensor::of(xd, x), Tensor::of_filter(wd, w), conv, Tensor::of(yd, y), beta, algorithm, workspace, size);
}

API int cudnnConvolutionBackwardFilter(void *handle, void *alpha, void *xd, void *x, void *yd, void *y, void *conv, int algorithm,
                                       void *workspace, size_t size, void *beta, void *wd, void *w) {
    CUDNN_CALL(handle, x, w, y);
    return convolve(BACKWARD_FILTER, alpha, Tensor::of(xd, x), Tensor::of_filter(wd, w), conv, Tensor::of(yd, y), beta, algorithm, workspace, size);
}

// cudnnConvolution*AlgoPerf_t
struct Performance {
    int algorithm, status;
    float time;
    size_t memory;
    int determinism, math, reserved[3];
};

// An algorithm whose listed workspace is over the limit goes last, as one that could not be timed.
static int rank(Direction direction, void *conv, size_t limit, int room, int *count, Performance *found) {
    int math = sim_ran.math_when_ranked = Convolution(conv).math;
    std::vector<Algorithm> all = ranking(direction);
    auto fits = [limit](Algorithm algorithm) { return (size_t)algorithm.listed_size <= limit; };
    std::stable_partition(all.begin(), all.end(), fits);
    *count = std::min<int>(room, all.size());
    for (int i = 0; i < *count; i++) {
        int status = all[i].listed_as_unsupported || !fits(all[i]) ? not_supported() : SUCCESS;
        found[i] = {(int)all[i].id, status, i + 1.0f, (size_t)all[i].listed_size, 0, math, {}};
    }
    return SUCCESS;
}

// The search of cuDNN 7 and earlier. Its preferences are: no workspace, the fastest, and the fastest under a limit.
static int choose(Direction direction, void *conv, int preference, size_t limit, int *algorithm) {
    Performance best;
    int count;
    rank(direction, conv, preference == 0 ? 0 : preference == 1 ? -1 : limit, 1, &count, &best);
    if (!count || best.status) return not_supported();
    *algorithm = best.algorithm;
    return SUCCESS;
}

#define SEARCH(Name, direction)                                                                                        \
    API int cudnnGetConvolution##Name##WorkspaceSize(void *handle, void *, void *, void *, void *, int algorithm,      \
                                                     size_t *size) {                                                   \
        CUDNN_CALL(handle);                                                                                            \
        return workspace_size(direction, algorithm, size);                                                             \
    }                                                                                                                  \
    API int cudnnGetConvolution##Name##Algorithm(void *handle, void *, void *, void *conv, void *, int preference,     \
                                                 size_t limit, int *algorithm) {                                       \
        CUDNN_CALL(handle);                                                                                            \
        return choose(direction, conv, preference, limit, algorithm);                                                  \
    }                                                                                                                  \
    API int cudnnGetConvolution##Name##Algorithm_v7(void *handle, void *, void *, void *conv, void *, int room,        \
                                                    int *count, Performance *found) {                                  \
        CUDNN_CALL(handle);                                                                                            \
        return rank(direction, conv, -1, room, count, found);                                                          \
    }                                                                                                                  \
    API int cudnnFindConvolution##Name##Algorithm(void *handle, void *, void *, void *conv, void *, int room,          \
                                                  int *count, Performance *found) {                                    \
        CUDNN_CALL(handle);                                                                                            \
        Device *device = runtime_context()->device;                                                                    \
        return rank(direction, conv, device->total - device->used, room, count, found);                                \
    }                                                                                                                  \
    API int cudnnFindConvolution##Name##AlgorithmEx(void *handle, void *, void *a, void *, void *b, void *conv,        \
                                                    void *result_descriptor, void *result, int room, int *count,       \
                                                    Performance *found, void *workspace, size_t size) {                \
        CUDNN_CALL(handle, a, b, result, workspace);                                                                   \
        /* Timing runs the convolutions, so what the result held is lost. */                                           \
        Tensor spoilt = (direction == BACKWARD_FILTER ? Tensor::of_filter : Tensor::of)(result_descriptor, result);    \
        spoilt.write(std::vector<double>(spoilt.size(), __builtin_nan("")));                                           \
        return rank(direction, conv, size, room, count, found);                                                        \
    }
SEARCH(Forward, FORWARD)
SEARCH(BackwardData, BACKWARD_DATA)
SEARCH(BackwardFilter, BACKWARD_FILTER)
