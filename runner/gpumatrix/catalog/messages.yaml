# What each pattern of patterns-*.yaml looks like in a log. The site gives each message a page, under that title.
# A pattern that says little without the rest of its log has no message.
driver-insufficient:
  - CUDA driver version is insufficient for CUDA runtime version
ptx-too-new:
  - "GpuArrayException: cuLinkAddData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION"
  - the provided PTX was compiled with an unsupported toolchain
ptx-invalid: ["CUDA_ERROR_INVALID_PTX: a PTX JIT compilation failed"]
link-failed: ["GpuArrayException: cuLinkAddData: CUDA_ERROR_UNKNOWN: unknown error"]
driver-symbol: ["libcuda.so: undefined symbol: cuDevicePrimaryCtxRetain"]
no-device: ["CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"]
bad-ordinal: ["CUDA_ERROR_INVALID_DEVICE: invalid device ordinal", Bad device number 1. Only 1 devices available.]
device-busy: [all CUDA-capable devices are busy or unavailable]
driver-mismatch: ["Failed to initialize NVML: Driver/library version mismatch"]
driver-not-loaded: [NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver]
container-without-gpu: ['could not select device driver "" with capabilities: [[gpu]]']
driver-library:
  - 'GpuArrayException: Could not load "libcuda.so"'
  - "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
driver-stub: [CUDA driver is a stub library]
driver-nvvm-missing: [Unable to load library libnvidia-nvvm70.so.4]
driver-jit-missing: [PTX JIT compiler library not found]
init-failed:
  - "GpuArrayException: cuInit: CUDA_ERROR_UNKNOWN: unknown error"
  - "Unable to get the number of gpus available: unknown error"
forked: ["RuntimeError: You can't initialize the GPU in a subprocess if the parent process already did it"]
card-too-old: ["GpuArrayException: GPU is too old for CUDA version"]
arch-id-too-large: ["detect_arch: arch id is too large"]

nvcc-not-found: ["ERROR (theano.sandbox.cuda): nvcc compiler not found on $PATH"]
nvcc-not-a-command: ["nvcc: command not found"]
nvcc-incomplete: ["nvcc fatal : Path to libdevice library not specified"]
nvcc-conversion-bug: [has a bug during conversion from integers]
toolkit-library:
  - 'GpuArrayException: Could not load "libnvrtc.so"'
  - "libcublas.so.8.0: cannot open shared object file: No such file or directory"
  - "Library not loaded: @rpath/libcublas.8.0.dylib"
library-word-size: ['Could not load "nvrtc64_91.dll": %1 is not a valid Win32 application']
windows-default-dll: ['Could not load "nvrtc64_70.dll": The specified module could not be found']
library-unnamed: ["GpuArrayException: Error loading library: -1"]
cublas-not-initialized: ["cublasCreate: (cublas) Library not initialized"]
cudnn-library: ["ImportError: libcudnn.so.5: cannot open shared object file"]
cudnn-mixed: ["RuntimeError: Mixed dnn version. The header is version 5005 while the library is version 5110"]
cudnn-too-old: ["Can not use cuDNN on context None: Use cuDNN 7.0.2 or higher for Volta"]
cudnn-card: ["Can not use cuDNN on context None: Device not supported"]
cudnn-handle-runtime: ["could not create cuDNN handle: CUDNN_STATUS_NOT_INITIALIZED"]
cudnn9-handle-driver: [CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER]
cudnn9-handle: [CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART]
cudnn-handle-memory: ["could not create cuDNN handle: CUDNN_STATUS_INTERNAL_ERROR"]
cudnn-required: ["ImportError: dnn not available"]
stack-without-cudnn: ["This needs cuDNN, and this stack has none"]
cudnn-probe-failed: ["Can not use cuDNN on context None: cannot compile with cuDNN"]
pygpu-absent: ["ModuleNotFoundError: No module named 'pygpu'", No matching distribution found for pygpu]
gpuarray-not-loaded: ["AttributeError: module 'theano' has no attribute 'gpuarray'"]
pygpu-mismatch:
  - "ValueError: Your installed version of pygpu(0.6.9) is too old, please upgrade to 0.7.0 or later"
  - Wrong major API version for gpuarray
pygpu-import: ["ERROR (theano.gpuarray): pygpu was configured but could not be imported or is too old"]
pymc-backend-start: ["AttributeError: module 'theano.gpuarray.optdb' has no attribute 'add_tags'"]
old-backend-flag: ["ValueError: You are tring to use the old GPU back-end. It was removed from Theano"]
old-backend-import:
  - You are importing theano.sandbox.cuda. This is the old GPU back-end and is removed from Theano
  - "AttributeError: module 'theano.sandbox' has no attribute 'cuda'"
  - "ImportError: No module named cuda.basic_ops"
old-backend-attribute: ["AttributeError: 'module' object has no attribute 'cuda'"]
new-backend-absent: ['Invalid value ("cuda") for configuration variable "device"']

nvcc-architecture: ["nvcc fatal : Unsupported gpu architecture 'compute_35'"]
nvrtc-architecture: ["nvrtc: error: invalid value for --gpu-architecture (-arch)"]
nvrtc-option: ["GpuKernel_init error 3: nvrtcCompileProgram: NVRTC_ERROR_INVALID_OPTION"]
nvrtc-compilation: ["nvrtcCompileProgram: NVRTC_ERROR_COMPILATION"]
cudnn-8-function: ["error: 'cudnnGetConvolutionForwardAlgorithm' was not declared in this scope"]
cudnn-8-constant: ["error: 'CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT' was not declared in this scope"]
cudnn-6-function: ['error: identifier "cudnnSetFilterNdDescriptor_v4" is undefined']
cudnn-api: ["error: use of undeclared identifier 'cudnnSetRNNDescriptor'"]
cudnn-header: ["fatal error: cudnn.h: No such file or directory", "ld: cannot find -lcudnn"]
cuda-header: ["fatal error: driver_types.h: No such file or directory"]
toolkit-dropped-api: ['error: identifier "cudaThreadSynchronize" is undefined']
nvcc-failed: ["ERROR (theano.sandbox.cuda): Failed to compile cuda_ndarray.cu: nvcc return status"]
compilation-failed: ["Exception: Compilation failed (return status=1)"]
cudnn-op-failed: [The following error happened while compiling the node GpuDnnConv]
cache-unusable: [Delete your Theano cache. The automatic recompilation did not work]
cache-older-module: ["AttributeError: 'module' object has no attribute 'select_a_gpu'"]
cache-lazylinker: ["ImportError: Version check of the existing lazylinker compiled file. Looking for version 0.211, but found 0.21"]
cache-lock: ["INFO (theano.gof.compilelock): Waiting for existing lock by process"]
cache-not-writable: [Unable to create the compiledir directory]

compiler-too-new: ["#error -- unsupported GNU version! gcc versions later than 5 are not supported!"]
msvc-missing: ["nvcc fatal : Cannot find compiler 'cl.exe' in PATH"]
glibc-inlines: ["string.h: error: 'memcpy' was not declared in this scope"]
system-headers-too-new: ['error: identifier "_Float128" is undefined', "error: parameter packs not expanded with '...'"]
header-missing: ["fatal error: Python.h: No such file or directory", "fatal error: crypt.h: No such file or directory"]
compiler-absent: ["g++ not available! We can't compile c code", error trying to exec 'cc1plus']
path-with-space: ["g++.exe: error: Files: No such file or directory"]
no-compiler: ["WARNING (theano.configdefaults): g++ not detected ! Theano will be unable to execute optimized C-implementations"]
macos-headers: ["fatal error: 'stdio.h' file not found"]
mingw-unwind-tables: ["Error: invalid register for .seh_savexmm"]
mingw-hypot: ["error: '::hypot' has not been declared"]
mingw-python-library: ["undefined reference to `__imp_PyExc_TypeError'"]
compiler-word-size: ["sorry, unimplemented: 64-bit mode not compiled in"]
nvcc-takes-clang-for-gcc: ["clang: error: unsupported option '-dumpspecs'"]
narrowing: ["error: non-constant-expression cannot be narrowed from type 'npy_intp'"]
static-python: [can not be used when making a shared object; recompile with -fPIC]
assembler-too-old: ["Error: no such instruction"]
runtime-too-old: ["ImportError: undefined symbol: _ZdlPvm", "version `GLIBCXX_3.4.21' not found"]
compiler-option: ["error: unrecognized command line option '-std=c++11'"]
c-library: ["ld: cannot find /usr/lib64/libc_nonshared.a"]
blas-library: ["ld: cannot find -lblas", "undefined symbol: dgemm_"]
no-convolution: ["AbstractConv2d Theano optimization failed: there is no implementation available supporting the requested options"]

no-kernel-image:
  - "RuntimeError: Cuda error: invalid device function"
  - no kernel image is available for execution on the device
library-architecture: ["RuntimeError: curand error generating random normals 204"]
allocation-failed: ["GpuArrayException: cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY: out of memory"]
pool-too-large: ["initCnmem: cnmemInit call failed! Reason=CNMEM_STATUS_OUT_OF_MEMORY"]
allocation-unexplained: ["MemoryError: Error allocating 52428800 bytes of device memory"]
curand-allocation: ["RuntimeError: curand error generating random normals 102"]
curand-odd-count: ["RuntimeError: curand error generating random normals 105"]
curand-launch: ["RuntimeError: curand error generating random normals 201"]
curand-earlier-fault: ["RuntimeError: curand error generating random normals 202"]
curand-start: [Failed to initialize curand generator]
curand-mixed: ["RuntimeError: curand error generating random normals 100"]
curand-not-in-place: [non-destructive CURAND generation]
kernel-fault: [an illegal memory access was encountered, unspecified launch failure]
reshape-kernel-fault: ["RuntimeError: Cuda error: k_copy_reshape_rowmajor: unspecified launch failure"]
watchdog: [the launch timed out and was terminated]
launch-refused: [too many resources requested for launch, invalid configuration argument]
library-execution: [CUDNN_STATUS_EXECUTION_FAILED, CUBLAS_STATUS_EXECUTION_FAILED]
kernel-call-failed: ["RuntimeError: Error in the elemwise call"]
cudnn-internal: [CUDNN_STATUS_INTERNAL_ERROR]
cudnn-parameters: [CUDNN_STATUS_BAD_PARAM]
wrong-sum: [The nvidia driver version installed with this OS does not give good results for reduction]
wrong-values: [BadThunkOutput]
not-a-number: ["AssertionError: NaN detected"]
pygpu-init-failed: ["ERROR (theano.gpuarray): Could not initialize pygpu, support disabled"]
old-init-failed: ["WARNING (theano.sandbox.cuda): CUDA is installed, but device gpu is not available"]
gpu-needed: ["ContextNotDefined: context name None not defined"]
gpu-pickle: [Cuda not found. Cannot unpickle CudaNdarray]
used-cpu: [Used the cpu]
crashed: [Segmentation fault (core dumped)]

downsample: ["ImportError: cannot import name 'downsample'"]
compat-six: ["ModuleNotFoundError: No module named 'theano.compat.six'"]
ifelse: ["AttributeError: module 'theano' has no attribute 'ifelse'"]
removed-in-theano-1: ["ModuleNotFoundError: No module named 'theano.sandbox.gpuarray'"]
random-streams: ["ImportError: cannot import name 'MRG_RandomStreams' from 'theano.sandbox.rng_mrg'"]
gof: ["AttributeError: module 'theano' has no attribute 'gof'"]
needs-theano-pymc:
  - The installed Theano(-PyMC) version (1.0.5) does not match the PyMC3 requirements
  - "AttributeError: 'TheanoConfigParser' object has no attribute 'gcc__cxxflags'"
  - "ModuleNotFoundError: No module named 'theano.graph'"
theano-half-removed:
  - "AttributeError: module 'theano' has no attribute '__version__'"
  - The imported Theano(-PyMC) module is broken.
  - "TypeError: Unknown parameter type: <class 'theano.tensor.var.TensorVariable'>"
theano-too-old: ["ImportError: Your Theano version is too old"]
theano-submodule: ["AttributeError: module 'theano.tensor' has no attribute 'signal'"]
needs-theano-0-9: ["TypeError: pool_2d() got an unexpected keyword argument 'ws'"]
needs-theano-1: ["TypeError: conv2d() got an unexpected keyword argument 'num_groups'"]
theano-api-moved: ["TypeError: max_pool_2d() got an unexpected keyword argument 'mode'"]
installer-conflict: ["error: Theano 1.0.4 is installed but theano>=1.0.5 is required by {'pymc3'}"]
lasagne-release: ["AttributeError: module 'lasagne.layers' has no attribute 'BatchNormLayer'"]
h5py-strings: ["AttributeError: 'str' object has no attribute 'decode'"]
h5py-value: ["AttributeError: 'Dataset' object has no attribute 'value'"]
yaml-loader: ["TypeError: load() missing 1 required positional argument: 'Loader'"]
keras-without-theano: ["ImportError: Keras requires TensorFlow 2.2 or higher"]
keras-imports-tensorflow: ["ModuleNotFoundError: No module named 'tensorflow'"]
keras-on-tensorflow: [Using TensorFlow backend.]
keras-weights: ["Layer weight shape (3, 3, 3, 64) not compatible with provided weight shape (64, 3, 3, 3)"]
keras-1-code: ["ImportError: cannot import name 'Merge' from 'keras.layers'", "Keyword argument not understood: border_mode"]
arviz-names: ["AttributeError: module 'arviz' has no attribute 'geweke'"]
scipy-images: ["AttributeError: module 'scipy.misc' has no attribute 'imread'"]
scipy-misc: ["ImportError: cannot import name 'logsumexp' from 'scipy.misc'"]
sklearn-modules: ["ModuleNotFoundError: No module named 'sklearn.cross_validation'"]
numpy-pickles: ["ValueError: Object arrays cannot be loaded when allow_pickle=False"]

numpy-alias: ["AttributeError: module 'numpy' has no attribute 'bool'"]
numpy-blas-info: ["AttributeError: module 'numpy.distutils.__config__' has no attribute 'blas_opt_info'"]
numpy-2-headers: ["error: 'PyInt_AsLong' was not declared in this scope"]
numpy-1-16-0: ["AttributeError: module 'numpy.core.multiarray' has no attribute '_get_ndarray_c_version'"]
numpy-abi: ["ImportError: numpy.core.multiarray failed to import", "ValueError: numpy.dtype size changed, may indicate binary incompatibility"]
python-too-new:
  - "ImportError: cannot import name 'MutableMapping' from 'collections'"
  - "ModuleNotFoundError: No module named 'numpy.distutils'"
python-c-api: ["fatal error: longintrepr.h: No such file or directory"]
package-missing: ["ModuleNotFoundError: No module named 'mako'"]
mkl-threading: ['RuntimeError: To use MKL 2018 with Theano you MUST set "MKL_THREADING_LAYER=GNU"']
blas-section: ["NoSectionError: No section: 'blas'"]
shapes: ["ValueError: Input dimension mis-match", "TypeError: Bad input argument to theano function"]
graph: [theano.gof.fg.MissingInputError, theano.gradient.DisconnectedInputError]
types: ["TypeError: An update must have the same type as the original shared variable", "TypeError: Cannot convert Type TensorType(float64, matrix)"]
optimizer-failed: ["ERROR (theano.gof.opt): Optimization failure due to", "InconsistencyError: Trying to reintroduce a removed node"]
theano-missing: ["ModuleNotFoundError: No module named 'theano'"]
no-display: ["TclError: no display name and no $DISPLAY environment variable"]
flag-set-late: [Can't change the value of this config parameter after initialization]
theanorc-repeats: ["While reading from '.theanorc' [line 6]: section 'blas' already exists"]
theanorc-syntax: ["MissingSectionHeaderError: File contains no section headers"]
flag-value: ['Invalid value ("float") for configuration variable "floatX"']
flag-without-value: ["TheanoConfigWarning: Config key 'gpu' has no value, ignoring it"]
blas-flags-syntax: ['ValueError: invalid token "Files" in ldflags_str']
flag-unknown: [Theano does not recognise this flag]
python-2-code: ["SyntaxError: Missing parentheses in call to 'print'", "ModuleNotFoundError: No module named 'cPickle'"]
python-2-pickle: ["UnicodeDecodeError: 'ascii' codec can't decode byte"]
float-index: ["TypeError: slice indices must be integers or None or have an __index__ method"]
host-memory: ["OSError: [Errno 12] Cannot allocate memory"]

cudnn-more-recent: ["UserWarning: Your cuDNN version is more recent than Theano"]
device-gpu-taken: ["gpu is a device of the old GPU back-end, which this Theano lacks"]
backend-deprecated: ["WARNING (theano.sandbox.cuda): The cuda backend is deprecated"]
nvcc-deprecation: ["nvcc warning : The 'compute_20', 'sm_20', and 'sm_21' architectures are deprecated"]
cudnn-absent: [CuDNN not available]
slow-blas: ["WARNING (theano.tensor.blas): Using NumPy C-API based implementation for BLAS functions"]
