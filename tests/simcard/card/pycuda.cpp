// What PyCUDA and scikit-cuda need besides, to load and to launch a kernel. cuFFT and cuSOLVER compute nothing here.
#include "card.h"

API int cuCtxCreate_v2(Context **context, unsigned flags, int device);
API int cuCtxGetCurrent(Context **context);
API int cuDeviceGetAttribute(int *value, int which, int device);
API int cuDevicePrimaryCtxRelease(int device);
API int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t size);

API int cuCtxCreate_v4(Context **context, void *, unsigned flags, int device) {  // as CUDA 13 names it
    return cuCtxCreate_v2(context, flags, device);
}

API int cuCtxAttach(Context **context, unsigned) {
    TRY(cuCtxGetCurrent(context));
    return *context ? SUCCESS : INVALID_CONTEXT;
}

API int cuPointerGetAttribute() { stop(__func__); }  // scikit-cuda looks it up
API int cuCtxDetach(Context *) { return SUCCESS; }
API int cuDevicePrimaryCtxRelease_v2(int device) { return cuDevicePrimaryCtxRelease(device); }
API int cuFuncSetBlockShape() { return SUCCESS; }  // PyCUDA gives the shape to the launch too
API int cuMemcpyDtoD_v2(void *to, const void *from, size_t size) { return cuMemcpyDtoDAsync_v2(to, from, size); }

API int cuDeviceComputeCapability(int *major, int *minor, int device) {
    TRY(cuDeviceGetAttribute(major, 75, device));
    return cuDeviceGetAttribute(minor, 76, device);
}

API int cuDeviceTotalMem_v2(size_t *total, int device) {
    *total = visible_devices().at(device)->total;
    return SUCCESS;
}

API int cublasGetVersion_v2(void *, int *version) {
    int major, minor, patch;
    auto property = (int (*)(int, int *))real_function("cublas", "cublasGetProperty");
    property(0, &major), property(1, &minor), property(2, &patch);
    *version = major < 12 ? 1000 * major + 100 * minor + patch : 10000 * major + 100 * minor + patch;
    return SUCCESS;
}

API int cusolverDnCreate(void **handle) {
    *handle = new_handle(runtime_context());
    return SUCCESS;
}

API int cusolverDnDestroy(void *) { return SUCCESS; }

// PyCUDA's module does not load without these. `dlsym` hides them, so that NVIDIA's libraries do not try them.
#define U(name) \
    API __attribute__((section("only_linked"))) int name() { stop(#name); }
U(cuArray3DCreate_v2) U(cuArray3DGetDescriptor_v2) U(cuArrayCreate_v2) U(cuArrayDestroy) U(cuArrayGetDescriptor_v2)
U(cuCtxDisablePeerAccess) U(cuCtxEnablePeerAccess) U(cuCtxGetApiVersion) U(cuCtxGetCacheConfig) U(cuCtxGetLimit)
U(cuCtxGetSharedMemConfig) U(cuCtxSetCacheConfig) U(cuCtxSetLimit) U(cuCtxSetSharedMemConfig) U(cuDeviceCanAccessPeer)
U(cuDeviceGetByPCIBusId) U(cuEventElapsedTime) U(cuEventElapsedTime_v2) U(cuEventQuery)
U(cuFuncSetAttribute) U(cuFuncSetCacheConfig) U(cuFuncSetSharedSize)
U(cuIpcGetEventHandle) U(cuIpcOpenEventHandle) U(cuIpcOpenMemHandle_v2) U(cuLaunch) U(cuLaunchGrid) U(cuLaunchGridAsync)
U(cuLinkAddData_v2) U(cuLinkAddFile_v2) U(cuLinkCreate_v2) U(cuMemAllocManaged) U(cuMemAllocPitch_v2)
U(cuMemGetAddressRange_v2) U(cuMemHostAlloc) U(cuMemHostGetDevicePointer_v2) U(cuMemHostGetFlags)
U(cuMemHostRegister_v2) U(cuMemHostUnregister) U(cuMemcpy2DAsync_v2) U(cuMemcpy2DUnaligned_v2) U(cuMemcpy2D_v2)
U(cuMemcpy3DAsync_v2) U(cuMemcpy3DPeer) U(cuMemcpy3DPeerAsync) U(cuMemcpy3D_v2) U(cuMemcpyAtoA_v2) U(cuMemcpyAtoD_v2)
U(cuMemcpyAtoH_v2) U(cuMemcpyDtoA_v2) U(cuMemcpyHtoA_v2) U(cuMemcpyPeer) U(cuMemsetD16Async) U(cuMemsetD16_v2)
U(cuMemsetD2D16Async) U(cuMemsetD2D16_v2) U(cuMemsetD2D32Async) U(cuMemsetD2D32_v2) U(cuMemsetD2D8Async)
U(cuMemsetD2D8_v2) U(cuMemsetD32Async) U(cuMemsetD32_v2) U(cuMemsetD8_v2) U(cuModuleGetGlobal_v2) U(cuModuleGetSurfRef)
U(cuModuleGetTexRef) U(cuModuleLoad) U(cuParamSetSize) U(cuParamSetTexRef) U(cuParamSetf) U(cuParamSeti) U(cuParamSetv)
U(cuProfilerInitialize) U(cuProfilerStart) U(cuProfilerStop) U(cuStreamAttachMemAsync) U(cuStreamQuery)
U(cuSurfRefGetArray) U(cuSurfRefSetArray) U(cuTexRefCreate) U(cuTexRefDestroy) U(cuTexRefGetAddressMode)
U(cuTexRefGetAddress_v2) U(cuTexRefGetArray) U(cuTexRefGetFilterMode) U(cuTexRefGetFlags) U(cuTexRefGetFormat)
U(cuTexRefSetAddress2D_v3) U(cuTexRefSetAddressMode) U(cuTexRefSetAddress_v2) U(cuTexRefSetArray)
U(cuTexRefSetFilterMode) U(cuTexRefSetFlags) U(cuTexRefSetFormat)
