// The driver's API, as far as libgpuarray and the suite use it. Work is done as it is asked for, so streams and
// events have nothing to order.
#include <cstdio>
#include <cstdlib>
#include <map>

#include "card.h"

#define NEEDS_INIT \
    FAULTS;        \
    if (!is_initialised()) return NOT_INITIALIZED
#define NEEDS_DEVICE(ordinal) \
    NEEDS_INIT;               \
    if ((size_t)ordinal >= visible_devices().size()) return INVALID_DEVICE
#define NEEDS_CONTEXT \
    NEEDS_INIT;       \
    if (!current_context()) return INVALID_CONTEXT

// libgpuarray will not load without these.
#define UNMODELLED(name) \
    API int name() { stop(#name); }
UNMODELLED(cuIpcGetMemHandle)
UNMODELLED(cuIpcOpenMemHandle)
UNMODELLED(cuIpcCloseMemHandle)
UNMODELLED(cuMemcpyPeerAsync)

API int cuInit(unsigned) { return initialise(); }

API int cuDriverGetVersion(int *version) {
    *version = stoi(setting("cuda"));
    return SUCCESS;
}

static int describe(int status, const char **text, bool as_name) {
    static const auto &known = *new std::map<int, std::pair<const char *, const char *>>{
        {0, {"CUDA_SUCCESS", "no error"}},
        {1, {"CUDA_ERROR_INVALID_VALUE", "invalid argument"}},
        {2, {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"}},
        {3, {"CUDA_ERROR_NOT_INITIALIZED", "initialization error"}},
        {46, {"CUDA_ERROR_DEVICE_UNAVAILABLE", "CUDA-capable device(s) is/are busy or unavailable"}},
        {100, {"CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"}},
        {101, {"CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"}},
        {201, {"CUDA_ERROR_INVALID_CONTEXT", "invalid device context"}},
        {209, {"CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image is available for execution on the device"}},
        {218, {"CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"}},
        {222, {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the provided PTX was compiled with an unsupported toolchain."}},
        {500, {"CUDA_ERROR_NOT_FOUND", "named symbol not found"}},
        {700, {"CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"}},
        {719, {"CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"}},
        {803, {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "system has unsupported display driver / cuda driver combination"}},
        {999, {"CUDA_ERROR_UNKNOWN", "unknown error"}},
    };
    // scikit-cuda asks for the text of every status as it is imported.
    auto [name, meaning] = known.count(status) ? known.at(status) : std::pair("SIMCARD_UNMODELLED", "a status that simcard does not model");
    *text = as_name ? name : meaning;
    return SUCCESS;
}
API int cuGetErrorName(int status, const char **text) { return describe(status, text, true); }
API int cuGetErrorString(int status, const char **text) { return describe(status, text, false); }

// Devices

API int cuDeviceGetCount(int *count) {
    NEEDS_INIT;
    *count = visible_devices().size();
    return SUCCESS;
}

API int cuDeviceGet(int *device, int ordinal) {
    NEEDS_DEVICE(ordinal);
    *device = ordinal;
    return SUCCESS;
}

API int cuDeviceGetName(char *name, int size, int device) {
    NEEDS_DEVICE(device);
    snprintf(name, size, "%s", visible_devices()[device]->name.c_str());
    return SUCCESS;
}

API int cuDeviceGetUuid(unsigned char *uuid, int device) {
    NEEDS_DEVICE(device);
    const char *text = visible_devices()[device]->uuid.c_str() + 4;
    for (int index = 0; index < 16; index++, text += 2) sscanf(text += *text == '-', "%2hhx", uuid + index);
    return SUCCESS;
}

API int cuDeviceGetPCIBusId(char *id, int size, int device) {
    NEEDS_DEVICE(device);
    snprintf(id, size, "0000:%02x:00.0", visible_devices()[device]->index);
    return SUCCESS;
}

API int cuDeviceGetAttribute(int *value, int which, int device) {
    NEEDS_DEVICE(device);
    *value = attribute(*visible_devices()[device], which);
    return SUCCESS;
}

// Contexts

API int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    NEEDS_DEVICE(device);
    *flags = *active = 0;
    return SUCCESS;
}

API int cuDevicePrimaryCtxSetFlags(int device, unsigned) {
    NEEDS_DEVICE(device);
    return SUCCESS;
}

API int cuDevicePrimaryCtxRetain(Context **context, int device) {
    NEEDS_DEVICE(device);
    *context = primary_context(visible_devices()[device]);
    return SUCCESS;
}

API int cuDevicePrimaryCtxRelease(int device) {
    NEEDS_DEVICE(device);
    return SUCCESS;
}

API int cuCtxCreate_v2(Context **context, unsigned, int device) {
    NEEDS_DEVICE(device);
    context_stack().push_back(*context = new Context{visible_devices()[device]});
    return SUCCESS;
}

API int cuCtxPushCurrent_v2(Context *context) {
    NEEDS_INIT;
    context_stack().push_back(context);
    return SUCCESS;
}

API int cuCtxPopCurrent_v2(Context **context) {
    NEEDS_CONTEXT;
    if (context) *context = current_context();
    context_stack().pop_back();
    return SUCCESS;
}

API int cuCtxGetCurrent(Context **context) {
    NEEDS_INIT;
    *context = current_context();
    return SUCCESS;
}

API int cuCtxGetDevice(int *device) {
    NEEDS_CONTEXT;
    for (*device = 0; visible_devices()[*device] != current_context()->device;) ++*device;
    return SUCCESS;
}

// Memory

API int cuMemGetInfo_v2(size_t *free, size_t *total) {
    NEEDS_CONTEXT;
    *total = current_context()->device->total;
    *free = setting("paging").empty() ? *total - current_context()->device->used : *total;
    return SUCCESS;
}

API int cuMemAlloc_v2(void **address, size_t size) {
    NEEDS_CONTEXT;
    return size ? allocate(current_context(), address, size) : INVALID_VALUE;
}

API int cuMemFree_v2(void *address) {
    NEEDS_CONTEXT;
    return release(address);
}

API int cuMemAllocHost_v2(void **address, size_t size) {
    NEEDS_CONTEXT;
    return posix_memalign(address, 256, size) ? OUT_OF_MEMORY : SUCCESS;
}

API int cuMemFreeHost(void *address) {
    free(address);
    return SUCCESS;
}

#define COPY(name, to_device, from_device)                                                                        \
    API int name(void *to, const void *from, size_t size) {                                                       \
        NEEDS_CONTEXT;                                                                                            \
        if (size && (!device_holding(to, size) == to_device || !device_holding(from, size) == from_device))       \
            return INVALID_VALUE;                                                                                 \
        memmove(to, from, size);                                                                                  \
        return SUCCESS;                                                                                           \
    }
COPY(cuMemcpyHtoD_v2, true, false)
COPY(cuMemcpyHtoDAsync_v2, true, false)
COPY(cuMemcpyDtoH_v2, false, true)
COPY(cuMemcpyDtoHAsync_v2, false, true)
COPY(cuMemcpyDtoDAsync_v2, true, true)

API int cuMemsetD8Async(void *to, u8 value, size_t size) {
    NEEDS_CONTEXT;
    if (size && !device_holding(to, size)) return INVALID_VALUE;
    memset(to, value, size);
    return SUCCESS;
}

// Streams and events

#define CREATE(name)                 \
    API int name(void **object) {    \
        NEEDS_CONTEXT;               \
        *object = current_context(); \
        return SUCCESS;              \
    }
#define NOTHING_TO_WAIT_FOR(name) \
    API int name() {              \
        NEEDS_INIT;               \
        return SUCCESS;           \
    }
CREATE(cuStreamCreate)
CREATE(cuEventCreate)
NOTHING_TO_WAIT_FOR(cuStreamWaitEvent)
NOTHING_TO_WAIT_FOR(cuStreamSynchronize)
NOTHING_TO_WAIT_FOR(cuStreamDestroy_v2)
NOTHING_TO_WAIT_FOR(cuEventRecord)
NOTHING_TO_WAIT_FOR(cuEventSynchronize)
NOTHING_TO_WAIT_FOR(cuEventDestroy_v2)

API int cuCtxSynchronize() {
    NEEDS_CONTEXT;
    return SUCCESS;
}

// Modules. A link's "binary" is the PTX that it was given.

struct Module {
    std::string ptx;
    Context *context;
};
struct Function {
    Kernel kernel;
    Context *context;
};

// The last PTX that was linked, for a test to read through ctypes.
extern "C" {
char *sim_last_ptx;
}

API int cuLinkCreate(unsigned, void *, void **, std::string **link) {
    NEEDS_CONTEXT;
    *link = new std::string;
    return SUCCESS;
}

API int cuLinkAddData(std::string *link, int, const char *ptx, size_t size) {
    NEEDS_CONTEXT;
    if (!link->empty()) stop("linking two inputs");
    link->assign(ptx, strnlen(ptx, size));
    free(sim_last_ptx);
    sim_last_ptx = strdup(link->c_str());
    return ptx_status(*link, *current_context()->device);
}

API int cuLinkComplete(std::string *link, const char **binary, size_t *size) {
    NEEDS_CONTEXT;
    *binary = link->c_str();
    *size = link->size() + 1;
    return SUCCESS;
}

API int cuLinkDestroy(std::string *link) {
    delete link;
    return SUCCESS;
}

API int cuModuleLoadData(Module **module, const char *ptx) {
    NEEDS_CONTEXT;
    TRY(ptx_status(ptx, *current_context()->device));
    *module = new Module{ptx, current_context()};
    return SUCCESS;
}

API int cuModuleLoadDataEx(Module **module, const char *ptx) { return cuModuleLoadData(module, ptx); }

API int cuModuleUnload(Module *module) {
    delete module;
    return SUCCESS;
}

API int cuModuleGetFunction(Function **function, Module *module, const char *name) {
    NEEDS_CONTEXT;
    if (!defines(module->ptx, name)) return NOT_FOUND;
    *function = new Function{{name, module->ptx}, module->context};
    return SUCCESS;
}

API int cuFuncGetAttribute(int *value, int which, Function *) {
    if (which != 0) stop("function attribute " + std::to_string(which));
    *value = 1024;  // threads in a block
    return SUCCESS;
}

// The address of each parameter in a buffer that holds them all. The kernel's head gives their sizes.
static std::vector<void *> unpacked(const Kernel &kernel, char *buffer) {
    size_t start = kernel.ptx.find(".entry " + kernel.name + "("), offset = 0;
    std::string head = kernel.ptx.substr(start, kernel.ptx.find(')', start) - start);
    std::vector<void *> addresses;
    for (size_t at = 0; (at = head.find(".param ", at + 1)) != head.npos;) {
        int bits;
        if (sscanf(head.c_str() + at, ".param .%*[usfb]%d", &bits) != 1) stop("a packed parameter that is a structure");
        size_t size = bits / 8;
        offset = (offset + size - 1) / size * size;
        addresses.push_back(buffer + offset);
        offset += size;
    }
    return addresses;
}

API int cuLaunchKernel(Function *function, u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 shared, void *,
                       void **parameters, void **extra) {
    NEEDS_CONTEXT;
    auto packed = extra ? unpacked(function->kernel, (char *)extra[1]) : std::vector<void *>();
    if (extra) parameters = packed.data();
    if (function->context != current_context()) return INVALID_CONTEXT;
    return launch(function->kernel, {gx, gy, gz}, {bx, by, bz}, shared, parameters);
}
