// The calls that the old backend makes to open a card. The rest of the CUDA runtime stays real.
#include <cuda_runtime_api.h>
#include <cstring>

extern "C" {
int cuDeviceGetCount(int *);
int cuDeviceGetAttribute(int *, int, int);

static int current;
cudaError_t cudaGetDeviceCount(int *count) { return (cudaError_t)cuDeviceGetCount(count); }
cudaError_t cudaSetDevice(int device) { current = device; return cudaSuccess; }
cudaError_t cudaGetDevice(int *device) { *device = current; return cudaSuccess; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  memset(properties, 0, sizeof *properties);
  strcpy(properties->name, "Stand-in");
  cuDeviceGetAttribute(&properties->major, cudaDevAttrComputeCapabilityMajor, device);
  cuDeviceGetAttribute(&properties->minor, cudaDevAttrComputeCapabilityMinor, device);
  properties->warpSize = 32;
  properties->regsPerBlock = 65536;
  properties->maxThreadsDim[0] = properties->maxGridSize[1] = properties->maxGridSize[2] = 1024;
  return cudaSuccess;
}
}
