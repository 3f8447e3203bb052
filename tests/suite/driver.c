/* A stand-in for libcuda.so.1 with one card, whose memory is the host's. Variables set its state. */
#include <stdlib.h>
#include <string.h>

static int setting(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}

int cuInit(unsigned flags) { return setting("FAKE_INIT", 0); }
int cuDeviceGet(int *device, int ordinal) { *device = 0; return ordinal ? 101 : 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Tesla T4", size); return 0; }
int cuDriverGetVersion(int *version) { *version = setting("FAKE_VERSION", 12040); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 7 : 5; return 0; }
int cuCtxCreate_v2(void **context, unsigned flags, int device) { return setting("FAKE_CONTEXT", 0); }
int cuCtxSynchronize(void) { return 0; }

int cuGetErrorName(int status, const char **name) {
    *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : status == 46 ? "CUDA_ERROR_DEVICE_UNAVAILABLE" : 0;
    return 0;
}

int cuMemGetInfo_v2(size_t *available, size_t *total) {
    *total = (size_t)15000 << 20;
    *available = (size_t)setting("FAKE_FREE", 14800) << 20;
    return 0;
}

int cuMemAlloc_v2(void **pointer, size_t size) { *pointer = malloc(size); return 0; }
int cuMemFree_v2(void *pointer) { free(pointer); return 0; }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
