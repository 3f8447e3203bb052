// cuDNN's pooling, softmax, batch normalisation and reductions.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cudnn.h"

using Values = std::vector<double>;

// Pooling

struct Pooling {
    enum { MAX, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING, MAX_DETERMINISTIC };
    int mode;
    Tensor window;
    Index pad, stride;

    explicit Pooling(void *descriptor) {
        int nan;
        if (real_cudnn("cudnnGetPoolingNdDescriptor", descriptor, 3, &mode, &nan, &window.rank, window.shape.data(), pad.data(), stride.data()))
            stop("pooling in more than three dimensions");
    }

    bool fits(const Tensor &x, const Tensor &y) const {
        for (int d = 0; d < window.rank; d++)
            if (y.shape[d + 2] != 1 + (x.shape[d + 2] + 2 * pad[d] - window.shape[d]) / stride[d]) return false;
        return x.rank == window.rank + 2 && x.shape[0] == y.shape[0] && x.shape[1] == y.shape[1];
    }

    // Calls `use(input, weight)` for the inputs of which one output is the weighted sum.
    template <class F> void each_input(const Tensor &x, const Values &xs, const Index &output, F use) const {
        std::vector<long> inputs;
        for (long tap = 0; tap < window.size(); tap++) {
            Index at = output, offset = window.index(tap);
            bool inside = true;
            for (int d = 0; d < window.rank; d++) {
                at[d + 2] = at[d + 2] * stride[d] - pad[d] + offset[d];
                inside &= at[d + 2] >= 0 && at[d + 2] < x.shape[d + 2];
            }
            if (inside) inputs.push_back(x.position(at));
        }
        if (inputs.empty()) stop("a pooling window that lies wholly in the padding");
        if (mode == MAX || mode == MAX_DETERMINISTIC)
            return use(*std::max_element(inputs.begin(), inputs.end(), [&](long a, long b) { return xs[a] < xs[b]; }), 1.0);
        for (long input : inputs) use(input, 1.0 / (mode == AVERAGE_WITH_PADDING ? window.size() : inputs.size()));
    }
};

API int cudnnPoolingForward(void *handle, void *descriptor, void *alpha, void *xd, void *xp, void *beta, void *yd, void *yp) {
    CUDNN_CALL(handle, xp, yp);
    Pooling pooling(descriptor);
    Tensor x = Tensor::of(xd, xp), y = Tensor::of(yd, yp);
    if (!pooling.fits(x, y)) return bad_param();
    Values xs = x.read(), ys(y.size());
    for (size_t i = 0; i < ys.size(); i++)
        pooling.each_input(x, xs, y.index(i), [&](long input, double weight) { ys[i] += weight * xs[input]; });
    y.blend(alpha, ys, beta);
    return SUCCESS;
}

API int cudnnPoolingBackward(void *handle, void *descriptor, void *alpha, void *, void *yp, void *dyd, void *dyp, void *xd,
                             void *xp, void *beta, void *dxd, void *dxp) {
    CUDNN_CALL(handle, yp, dyp, xp, dxp);
    Pooling pooling(descriptor);
    Tensor x = Tensor::of(xd, xp), dy = Tensor::of(dyd, dyp), dx = Tensor::of(dxd, dxp);
    if (!pooling.fits(x, dy) || !x.same_shape(dx)) return bad_param();
    Values xs = x.read(), dys = dy.read(), dxs(dx.size());
    for (size_t i = 0; i < dys.size(); i++)
        pooling.each_input(x, xs, dy.index(i), [&](long input, double weight) { dxs[input] += weight * dys[i]; });
    dx.blend(alpha, dxs, beta);
    return SUCCESS;
}

// The positions of the elements of `whole` that go into each element of `reduced`, whose reduced axes have length 1.
static std::vector<std::vector<long>> groups_of(const Tensor &whole, const Tensor &reduced) {
    std::vector<std::vector<long>> groups(reduced.size());
    for (long i = 0; i < whole.size(); i++) groups[reduced.position(whole.index(i))].push_back(i);
    return groups;
}

static bool reduces_to(const Tensor &whole, const Tensor &reduced) {
    for (int axis = 0; axis < whole.rank; axis++)
        if (reduced.shape[axis] != 1 && reduced.shape[axis] != whole.shape[axis]) return false;
    return whole.rank == reduced.rank;
}

// Softmax

enum { SOFTMAX_FAST, SOFTMAX_ACCURATE, SOFTMAX_LOG };

// Mode 0 normalises each image, and mode 1 the channels of each pixel.
static std::vector<std::vector<long>> softmax_groups(const Tensor &x, int mode) {
    Tensor reduced = x;
    std::fill(reduced.shape.begin() + 1, reduced.shape.begin() + (mode ? 2 : x.rank), 1);
    return groups_of(x, reduced);
}

API int cudnnSoftmaxForward(void *handle, int algorithm, int mode, void *alpha, void *xd, void *xp, void *beta, void *yd, void *yp) {
    CUDNN_CALL(handle, xp, yp);
    Tensor x = Tensor::of(xd, xp), y = Tensor::of(yd, yp);
    if (!x.same_shape(y)) return bad_param();
    Values xs = x.read(), ys(xs.size());
    for (auto &group : softmax_groups(x, mode)) {
        double largest = -INFINITY, sum = 0;
        for (long i : group) largest = std::max(largest, xs[i]);
        for (long i : group) sum += exp(xs[i] - largest);
        for (long i : group) ys[i] = algorithm == SOFTMAX_LOG ? xs[i] - largest - log(sum) : exp(xs[i] - largest) / sum;
    }
    y.blend(alpha, ys, beta);
    return SUCCESS;
}

API int cudnnSoftmaxBackward(void *handle, int algorithm, int mode, void *alpha, void *yd, void *yp, void *dyd, void *dyp,
                             void *beta, void *dxd, void *dxp) {
    CUDNN_CALL(handle, yp, dyp, dxp);
    Tensor y = Tensor::of(yd, yp), dy = Tensor::of(dyd, dyp), dx = Tensor::of(dxd, dxp);
    if (!y.same_shape(dy) || !y.same_shape(dx)) return bad_param();
    Values ys = y.read(), dys = dy.read(), dxs(ys.size());
    for (auto &group : softmax_groups(y, mode)) {
        double sum = 0;
        for (long i : group) sum += algorithm == SOFTMAX_LOG ? dys[i] : dys[i] * ys[i];
        for (long i : group) dxs[i] = algorithm == SOFTMAX_LOG ? dys[i] - exp(ys[i]) * sum : ys[i] * (dys[i] - sum);
    }
    dx.blend(alpha, dxs, beta);
    return SUCCESS;
}

// Batch normalisation

// Mode 0 has parameters for each activation, and the others for each channel.
static bool normalises(int mode, const Tensor &x, const Tensor &parameters) {
    Tensor wanted = x;
    wanted.shape[0] = 1;
    if (mode) std::fill(wanted.shape.begin() + 2, wanted.shape.begin() + x.rank, 1);
    return (x.rank == 4 || x.rank == 5) && wanted.same_shape(parameters);
}

static std::pair<double, double> mean_and_variance(const Values &xs, const std::vector<long> &group) {
    double mean = 0, variance = 0;
    for (long i : group) mean += xs[i] / group.size();
    for (long i : group) variance += (xs[i] - mean) * (xs[i] - mean) / group.size();
    return {mean, variance};
}

API int cudnnBatchNormalizationForwardTraining(void *handle, int mode, void *alpha, void *beta, void *xd, void *xp, void *yd,
                                               void *yp, void *pd, void *scale, void *bias, double factor, void *running_mean,
                                               void *running_variance, double epsilon, void *saved_mean, void *saved_inverse) {
    CUDNN_CALL(handle, xp, yp, scale, bias, running_mean, running_variance, saved_mean, saved_inverse);
    Tensor x = Tensor::of(xd, xp), y = Tensor::of(yd, yp), parameters = Tensor::of(pd, scale);
    if (!x.same_shape(y) || !normalises(mode, x, parameters)) return bad_param();
    Values xs = x.read(), scales = parameters.read(), biases = Tensor::of(pd, bias).read(), ys(xs.size());
    Values means, inverses, unbiased;
    for (auto &group : groups_of(x, parameters)) {
        auto [mean, variance] = mean_and_variance(xs, group);
        double inverse = 1 / sqrt(variance + epsilon);
        for (long i : group) ys[i] = scales[means.size()] * (xs[i] - mean) * inverse + biases[means.size()];
        means.push_back(mean), inverses.push_back(inverse), unbiased.push_back(variance * group.size() / (group.size() - 1.0));
    }
    y.blend(alpha, ys, beta);
    if (saved_mean) Tensor::of(pd, saved_mean).write(means), Tensor::of(pd, saved_inverse).write(inverses);
    for (auto [average, batch] : {std::pair{running_mean, &means}, {running_variance, &unbiased}}) {
        if (!average) continue;
        Values values = Tensor::of(pd, average).read();
        for (size_t i = 0; i < values.size(); i++) values[i] = (1 - factor) * values[i] + factor * (*batch)[i];
        Tensor::of(pd, average).write(values);
    }
    return SUCCESS;
}

API int cudnnBatchNormalizationForwardInference(void *handle, int mode, void *alpha, void *beta, void *xd, void *xp, void *yd,
                                                void *yp, void *pd, void *scale, void *bias, void *mean, void *variance,
                                                double epsilon) {
    CUDNN_CALL(handle, xp, yp, scale, bias, mean, variance);
    Tensor x = Tensor::of(xd, xp), y = Tensor::of(yd, yp), parameters = Tensor::of(pd, scale);
    if (!x.same_shape(y) || !normalises(mode, x, parameters)) return bad_param();
    Values values = x.read(), scales = parameters.read(), biases = Tensor::of(pd, bias).read();
    Values means = Tensor::of(pd, mean).read(), variances = Tensor::of(pd, variance).read();
    for (size_t i = 0; i < values.size(); i++) {
        long p = parameters.position(x.index(i));
        values[i] = scales[p] * (values[i] - means[p]) / sqrt(variances[p] + epsilon) + biases[p];
    }
    y.blend(alpha, values, beta);
    return SUCCESS;
}

API int cudnnBatchNormalizationBackward(void *handle, int mode, void *alpha, void *beta, void *parameter_alpha,
                                        void *parameter_beta, void *xd, void *xp, void *dyd, void *dyp, void *dxd, void *dxp,
                                        void *pd, void *scale, void *dscale, void *dbias, double epsilon, void *saved_mean,
                                        void *saved_inverse) {
    CUDNN_CALL(handle, xp, dyp, dxp, scale, dscale, dbias, saved_mean, saved_inverse);
    Tensor x = Tensor::of(xd, xp), dy = Tensor::of(dyd, dyp), dx = Tensor::of(dxd, dxp), parameters = Tensor::of(pd, scale);
    if (!x.same_shape(dy) || !x.same_shape(dx) || !normalises(mode, x, parameters)) return bad_param();
    Values xs = x.read(), dys = dy.read(), scales = parameters.read(), dxs(xs.size()), dscales, dbiases, means, inverses;
    if (saved_mean) means = Tensor::of(pd, saved_mean).read(), inverses = Tensor::of(pd, saved_inverse).read();
    for (auto &group : groups_of(x, parameters)) {
        size_t p = dscales.size();
        auto [mean, variance] = mean_and_variance(xs, group);
        double inverse = saved_mean ? inverses[p] : 1 / sqrt(variance + epsilon), by_scale = 0, by_bias = 0;
        if (saved_mean) mean = means[p];
        for (long i : group) by_scale += dys[i] * (xs[i] - mean) * inverse, by_bias += dys[i];
        for (long i : group) dxs[i] = scales[p] * inverse * (dys[i] - (by_bias + (xs[i] - mean) * inverse * by_scale) / group.size());
        dscales.push_back(by_scale), dbiases.push_back(by_bias);
    }
    dx.blend(alpha, dxs, beta);
    Tensor::of(pd, dscale).blend(parameter_alpha, dscales, parameter_beta);
    Tensor::of(pd, dbias).blend(parameter_alpha, dbiases, parameter_beta);
    return SUCCESS;
}

// Reductions

enum { ADD, MULTIPLY, MINIMUM, MAXIMUM, ABSOLUTE_MAXIMUM, AVERAGE, NORM1, NORM2 };
static const size_t REDUCTION_WORKSPACE = 1024;

API int cudnnGetReductionWorkspaceSize(void *handle, void *, void *, void *, size_t *size) {
    CUDNN_CALL(handle);
    *size = REDUCTION_WORKSPACE;
    return SUCCESS;
}

// `chosen` is the place in the group of the first least or greatest value. As in the PTX of cuDNN 7.6 and 8.9, the search
// starts from the type's finite limit and the place -1, so that both come back from a group that is all infinite.
static double reduce(int op, double limit, const Values &xs, const std::vector<long> &group, u32 *chosen) {
    double total = op == MAXIMUM ? -limit : op == MINIMUM ? limit : op == MULTIPLY;
    for (u32 place = 0; place < group.size(); place++) {
        double value = op == ABSOLUTE_MAXIMUM || op == NORM1 ? fabs(xs[group[place]]) : xs[group[place]];
        if (op == MINIMUM || op == MAXIMUM || op == ABSOLUTE_MAXIMUM) {
            bool better = (op == MINIMUM ? value < total : value > total) || (value == total && place < *chosen);
            if (better || (std::isnan(value) && !std::isnan(total))) total = value, *chosen = place;
        } else {
            total = op == MULTIPLY ? total * value : total + (op == NORM2 ? value * value : value);
        }
    }
    return op == AVERAGE ? total / group.size() : op == NORM2 ? sqrt(total) : total;
}

API int cudnnReduceTensor(void *handle, void *descriptor, u32 *indices, size_t indices_size, void *workspace, size_t size,
                          void *alpha, void *xd, void *xp, void *beta, void *yd, void *yp) {
    CUDNN_CALL(handle, indices, workspace, xp, yp);
    int op, type, nan, wants_indices, index_type;
    real_cudnn("cudnnGetReduceTensorDescriptor", descriptor, &op, &type, &nan, &wants_indices, &index_type);
    if (op > NORM2) stop("cuDNN's reduction " + std::to_string(op));
    Tensor x = Tensor::of(xd, xp), y = Tensor::of(yd, yp);
    if (!reduces_to(x, y) || size < REDUCTION_WORKSPACE || (wants_indices && indices_size < 4ul * y.size())) return bad_param();
    Values xs = x.read(), ys;
    for (auto &group : groups_of(x, y)) {
        u32 chosen = -1;
        ys.push_back(reduce(op, type == FLOAT64 ? DBL_MAX : FLT_MAX, xs, group, &chosen));
        if (wants_indices) indices[ys.size() - 1] = chosen;
    }
    y.blend(alpha, ys, beta);
    return SUCCESS;
}
