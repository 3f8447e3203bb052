/* NVIDIA's driver and cuBLAS, as far as the real libgpuarray needs them to open a context and build
   kernels. Memory is the host's and no kernel runs.
   STAND_IN_CARDS lists the cards' capabilities, as in "75 90". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUCCEEDS(name) int name() { return 0; }
#define MAKES_HANDLE(name) int name(void **handle) { *handle = (void *)1; return 0; }

static int card(int index) {
  char *rest = getenv("STAND_IN_CARDS");
  long capability = 0;
  while (index-- >= 0) capability = strtol(rest, &rest, 10);
  return capability;
}

int cuDeviceGetCount(int *count) { for (*count = 0; card(*count); ++*count) {} return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "Stand-in"); return 0; }
int cuDeviceGetPCIBusId(char *id) { strcpy(id, "0000:00:00.0"); return 0; }
int cuGetErrorName(int error, const char **text) { *text = "STAND_IN_ERROR"; return 0; }
int cuGetErrorString(int error, const char **text) { return cuGetErrorName(error, text); }
int cuFuncGetAttribute(int *value) { *value = 1024; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { WARP_SIZE = 10, UNIFIED_ADDRESSING = 41, MAJOR = 75, MINOR = 76 };
  *value = attribute == MAJOR ? card(device) / 10 : attribute == MINOR ? card(device) % 10
         : attribute == WARP_SIZE ? 32 : attribute == UNIFIED_ADDRESSING ? 1 : 1024;
  return 0;
}
int cuDevicePrimaryCtxGetState(int device, int *flags, int *active) { *flags = *active = 0; return 0; }

size_t stand_in_free_bytes = 1 << 28;
int cuMemGetInfo_v2(size_t *available, size_t *total) { *available = *total = stand_in_free_bytes; return 0; }
int cuMemAlloc_v2(void **address, size_t size) { return posix_memalign(address, 256, size); }
int cuMemAllocHost_v2(void **address, size_t size) { return cuMemAlloc_v2(address, size); }
int cuMemFree_v2(void *address) { free(address); return 0; }

/* The PTX of the last kernel that was handed over. */
char *stand_in_ptx;
int cuLinkAddData(void *link, int type, char *ptx, size_t size) {
  free(stand_in_ptx);
  stand_in_ptx = strndup(ptx, size);
  return 0;
}
int cuLinkComplete(void *link, void **binary, size_t *size) { *binary = "none"; *size = 5; return 0; }
int cuLinkCreate(int count, void *options, void **values, void **link) { *link = (void *)1; return 0; }

MAKES_HANDLE(cuDevicePrimaryCtxRetain) MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate)
MAKES_HANDLE(cuModuleLoadData) MAKES_HANDLE(cuModuleGetFunction) MAKES_HANDLE(cublasCreate_v2)

SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxSetFlags) SUCCEEDS(cuDevicePrimaryCtxRelease)
SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuLinkDestroy)
SUCCEEDS(cuModuleLoadDataEx) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuMemFreeHost) SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuMemcpyHtoDAsync_v2) SUCCEEDS(cuMemcpyHtoD_v2) SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemcpyDtoDAsync_v2) SUCCEEDS(cuMemcpyPeerAsync) SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuIpcGetMemHandle) SUCCEEDS(cuIpcOpenMemHandle) SUCCEEDS(cuIpcCloseMemHandle)
SUCCEEDS(cublasDestroy_v2) SUCCEEDS(cublasSetStream_v2) SUCCEEDS(cublasSetAtomicsMode)
SUCCEEDS(cublasSetPointerMode_v2) SUCCEEDS(cublasGetPointerMode_v2)
SUCCEEDS(cublasSdot_v2) SUCCEEDS(cublasDdot_v2) SUCCEEDS(cublasSgemm_v2) SUCCEEDS(cublasDgemm_v2)
SUCCEEDS(cublasSgemv_v2) SUCCEEDS(cublasDgemv_v2) SUCCEEDS(cublasSger_v2) SUCCEEDS(cublasDger_v2)
SUCCEEDS(cublasSgemmBatched) SUCCEEDS(cublasDgemmBatched)
