// cuDNN's handle, and its tensors.
#include "cudnn.h"

int cudnn_major() {
    static int version = real_cudnn("cudnnGetVersion");
    return version / (version >= 90000 ? 10000 : 1000);
}

API int cudnnCreate(void **handle) {
    FAULTS;
    if (!runtime_context()) return cudnn_major() >= 9 ? 1001 : 1;  // CUDNN_STATUS_NOT_INITIALIZED
    *handle = new_handle(runtime_context());
    return SUCCESS;
}

API int cudnnDestroy(void *) { return SUCCESS; }
API int cudnnSetStream(void *, void *) { return SUCCESS; }

static Tensor checked(Tensor tensor, int status, const void *data) {
    if (status) stop("a descriptor that was never set");
    if (tensor.type > FLOAT16) stop("cuDNN's data type " + std::to_string(tensor.type));
    tensor.data = (void *)data;
    return tensor;
}

Tensor Tensor::of(void *descriptor, const void *data) {
    Tensor t;
    int status = real_cudnn("cudnnGetTensorNdDescriptor", descriptor, 8, &t.type, &t.rank, t.shape.data(), t.strides.data());
    for (int axis = t.rank; axis < 8; axis++) t.shape[axis] = 0;
    return checked(t, status, data);
}

Tensor Tensor::of_filter(void *descriptor, const void *data) {
    Tensor t;
    int format = 0, status = real_cudnn("cudnnGetFilterNdDescriptor", descriptor, 8, &t.type, &format, &t.rank, t.shape.data());
    if (format) stop("a filter that is not in NCHW order");
    for (int axis = t.rank - 1, stride = 1; axis >= 0; stride *= t.shape[axis--]) t.strides[axis] = stride;
    return checked(t, status, data);
}

long Tensor::size() const {
    long size = 1;
    for (int axis = 0; axis < rank; axis++) size *= shape[axis];
    return size;
}

Index Tensor::index(long position) const {
    Index index{};
    for (int axis = rank - 1; axis >= 0; position /= shape[axis--]) index[axis] = position % shape[axis];
    return index;
}

long Tensor::position(const Index &index) const {
    long position = 0;
    for (int axis = 0; axis < rank; axis++) position = position * shape[axis] + (shape[axis] > 1 ? index[axis] : 0);
    return position;
}

static long offset_of(const Tensor &tensor, long position) {
    Index index = tensor.index(position);
    long offset = 0;
    for (int axis = 0; axis < tensor.rank; axis++) offset += (long)index[axis] * tensor.strides[axis];
    return offset;
}

std::vector<double> Tensor::read() const {
    std::vector<double> values(size());
    for (size_t i = 0; i < values.size(); i++) {
        long at = offset_of(*this, i);
        values[i] = type == FLOAT32 ? ((f32 *)data)[at] : type == FLOAT64 ? ((f64 *)data)[at] : (f64)((f16 *)data)[at];
    }
    return values;
}

void Tensor::write(const std::vector<double> &values) const {
    for (size_t i = 0; i < values.size(); i++) {
        long at = offset_of(*this, i);
        if (type == FLOAT32) ((f32 *)data)[at] = values[i];
        if (type == FLOAT64) ((f64 *)data)[at] = values[i];
        if (type == FLOAT16) ((f16 *)data)[at] = values[i];
    }
}

void Tensor::blend(const void *alpha, std::vector<double> values, const void *beta) const {
    auto factor = [this](const void *at) { return type == FLOAT64 ? *(f64 *)at : *(f32 *)at; };
    std::vector<double> own = factor(beta) ? read() : std::vector<double>(size());
    for (size_t i = 0; i < values.size(); i++) values[i] = factor(alpha) * values[i] + factor(beta) * own[i];
    write(values);
}
