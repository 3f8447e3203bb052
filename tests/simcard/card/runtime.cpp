// The runtime's API, as far as Theano's old backend uses it, with the calls that nvcc generates from CUDA 10 on.
#include <dlfcn.h>

#include <cstdio>
#include <map>

#include "card.h"

API int cuGetErrorString(int status, const char **text);

static int selected, last_error;

static int note(int status) { return status ? last_error = status : SUCCESS; }

#define NEEDS_CARD                       \
    TRY(note(planted_fault(__func__)));  \
    TRY(note(initialise()))

Context *runtime_context() {
    if (initialise()) return nullptr;
    if (!current_context()) context_stack().push_back(primary_context(visible_devices()[selected]));
    return current_context();
}

API int cudaGetLastError() {
    int error = last_error;
    last_error = SUCCESS;
    return error;
}

API int cudaPeekAtLastError() { return last_error; }

API const char *cudaGetErrorString(int status) {
    if (status == INVALID_CONFIGURATION) return "invalid configuration argument";
    if (status == INVALID_DEVICE_FUNCTION) return "invalid device function";
    const char *text;
    cuGetErrorString(status, &text);
    return text;
}

// Devices

API int cudaDriverGetVersion(int *version) {
    *version = stoi(setting("cuda"));
    return SUCCESS;
}

static int runtime_version() {
    Dl_info place;
    dladdr(real_function("cudart", "cudaGetErrorString"), &place);
    char *file = realpath(place.dli_fname, nullptr);
    int major = 0, minor = 0;
    sscanf(strstr(file, "libcudart.so"), "libcudart.so.%d.%d", &major, &minor);
    free(file);
    return 1000 * major + 10 * minor;
}

API int cudaRuntimeGetVersion(int *version) {
    *version = runtime_version();
    return SUCCESS;
}

API int cudaGetDeviceCount(int *count) {
    *count = 0;
    NEEDS_CARD;
    *count = visible_devices().size();
    return SUCCESS;
}

API int cudaGetDevice(int *device) {
    NEEDS_CARD;
    *device = selected;
    return SUCCESS;
}

API int cudaSetDevice(int device) {
    NEEDS_CARD;
    if ((size_t)device >= visible_devices().size()) return note(INVALID_DEVICE);
    if (current_context()) context_stack().pop_back();
    context_stack().push_back(primary_context(visible_devices()[selected = device]));
    return SUCCESS;
}

API int cudaDeviceGetAttribute(int *value, int which, int device) {
    NEEDS_CARD;
    if ((size_t)device >= visible_devices().size()) return note(INVALID_DEVICE);
    *value = attribute(*visible_devices()[device], which);
    return SUCCESS;
}

API int cudaGetDeviceProperties(char *properties, int ordinal) {
    NEEDS_CARD;
    if ((size_t)ordinal >= visible_devices().size()) return note(INVALID_DEVICE);
    Device &device = *visible_devices()[ordinal];
    // Offsets in cudaDeviceProp, each with its attribute. CUDA 13 dropped a field before the last.
    int multiprocessors = runtime_version() >= 13000 ? 384 : 388;
    std::pair<int, int> fields[] = {{304, 12}, {308, 10}, {320, 1}, {324, 2},  {328, 3},  {332, 4},
                                    {336, 5},  {340, 6},  {344, 7}, {360, 75}, {364, 76}, {multiprocessors, 16}};
    memset(properties, 0, 640);
    snprintf(properties, 256, "%s", device.name.c_str());
    *(size_t *)(properties + 288) = device.total;
    *(size_t *)(properties + 296) = SHARED_LIMIT;
    for (auto [offset, which] : fields) *(int *)(properties + offset) = attribute(device, which);
    return SUCCESS;
}

API int cudaGetDeviceProperties_v2(char *properties, int device) { return cudaGetDeviceProperties(properties, device); }

// Memory

API int cudaMemGetInfo(size_t *free, size_t *total) {
    NEEDS_CARD;
    *total = runtime_context()->device->total;
    *free = *total - runtime_context()->device->used;
    return SUCCESS;
}

API int cudaMalloc(void **address, size_t size) {
    NEEDS_CARD;
    *address = nullptr;
    return size ? note(allocate(runtime_context(), address, size)) : SUCCESS;
}

API int cudaFree(void *address) {
    NEEDS_CARD;
    runtime_context();
    return note(release(address));
}

API int cudaMemset(void *to, int value, size_t size) {
    NEEDS_CARD;
    if (size && !device_holding(to, size)) return note(INVALID_VALUE);
    memset(to, value, size);
    return SUCCESS;
}

API int cudaMemcpy(void *to, const void *from, size_t size, int kind) {
    enum { TO_DEVICE = 1, FROM_DEVICE = 2 };  // the bits of cudaMemcpyKind; 4 leaves it to the addresses
    NEEDS_CARD;
    if (size && ((kind & TO_DEVICE && !device_holding(to, size)) || (kind & FROM_DEVICE && !device_holding(from, size))))
        return note(INVALID_VALUE);
    memmove(to, from, size);
    return SUCCESS;
}

API int cudaMemsetAsync(void *to, int value, size_t size) { return cudaMemset(to, value, size); }
API int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind) { return cudaMemcpy(to, from, size, kind); }

// Work is done as it is asked for, so there is never any to wait for.

API int cudaDeviceSynchronize() {
    NEEDS_CARD;
    return SUCCESS;
}

API int cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
API int cudaDeviceReset() { return cudaDeviceSynchronize(); }  // Theano calls it only as it exits
API int cudaStreamSynchronize(void *) { return cudaDeviceSynchronize(); }

API int cudaStreamGetFlags(void *stream, unsigned *flags) {
    if (stream) stop("a stream of the runtime's other than the default");
    *flags = 0;
    return SUCCESS;
}

// Kernels. Each module registers its kernels as it loads, by the address of a function in that module.

static std::map<const void *, Kernel> &registered() {
    static auto *all = new std::map<const void *, Kernel>;
    return *all;
}

API void **__cudaRegisterFatBinary(void *binary) { return new void *(binary); }
API void __cudaRegisterFatBinaryEnd(void **) {}
API void __cudaUnregisterFatBinary(void **) {}
API void __cudaRegisterVar() {}  // the translator refuses a kernel that has such a variable to write to
API void __cudaRegisterFunction(void **, const void *stub, char *, const char *name) { registered()[stub] = {name, ""}; }

API int cudaFuncSetCacheConfig() { return SUCCESS; }  // a hint about speed

API int __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return SUCCESS;
}

static thread_local struct {
    Dim grid, block;
    size_t shared;
} configuration;

API int __cudaPushCallConfiguration(Dim grid, Dim block, size_t shared) {
    configuration = {grid, block, shared};
    return SUCCESS;
}

API int __cudaPopCallConfiguration(Dim *grid, Dim *block, size_t *shared, void **stream) {
    *grid = configuration.grid, *block = configuration.block, *shared = configuration.shared, *stream = nullptr;
    return SUCCESS;
}

// The PTX in a module's file: a text for each architecture that it was built for.
static const std::vector<std::string> &ptx_in(const std::string &file) {
    static auto &known = *new std::map<std::string, std::vector<std::string>>;
    if (known.count(file)) return known[file];
    FILE *dump = popen(("cuobjdump -ptx '" + file + "'").c_str(), "r");
    std::string text;
    for (int c; (c = fgetc(dump)) != EOF;) text += c;
    if (pclose(dump)) stop("running nvcc's kernels with no cuobjdump on the PATH");
    for (size_t start = 0; (start = text.find("\n.version", start + 1)) != text.npos;)
        known[file].push_back(text.substr(start, text.find("\nFatbin", start) - start));
    return known[file];
}

static int find_ptx(Kernel &kernel, const void *stub) {
    Dl_info place;
    dladdr(stub, &place);
    bool any = false;
    for (const std::string &ptx : ptx_in(place.dli_fname)) {
        if (!defines(ptx, kernel.name)) continue;
        any = true;
        if (ptx_status(ptx, *runtime_context()->device) == SUCCESS) kernel.ptx = ptx;
    }
    if (!any) stop("a kernel that was built without PTX");
    if (!kernel.ptx.empty()) return SUCCESS;
    return setting("old-wording").empty() ? NO_BINARY_FOR_GPU : INVALID_DEVICE_FUNCTION;
}

API int cudaLaunchKernel(const void *stub, Dim grid, Dim block, void **parameters, size_t shared) {
    NEEDS_CARD;
    Kernel &kernel = registered().at(stub);
    if (kernel.ptx.empty()) TRY(note(find_ptx(kernel, stub)));
    int status = launch(kernel, grid, block, shared, parameters);
    return note(status == INVALID_VALUE ? INVALID_CONFIGURATION : status);
}

API int __cudaLaunchKernel(const void *stub, Dim grid, Dim block, void **parameters, size_t shared) {
    return cudaLaunchKernel(stub, grid, block, parameters, shared);
}
