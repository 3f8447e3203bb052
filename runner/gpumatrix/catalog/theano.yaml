# Theano releases and the environment that each gets.
#
#   project         its name on the package index, which must have PROJECT-VERSION.tar.gz
#   python, numpy   their versions, unless the matrix overrides them
#   pythons         on the last stock release of a series: the Pythons that it runs on, as a pip specifier
#   pygpu           its version, for a release that has the gpuarray backend
#   scipy           a conda version constraint, unless the matrix overrides it. By default <1.8
#   requires        other conda packages that it imports. By default six
#   backend         "old" is device=gpu (theano.sandbox.cuda, compiled by nvcc); "gpuarray" is device=cuda
#   backends        every backend that the release has, where that is more than `backend`
#   cudnn           the least cuDNN that it accepts, and the first that it cannot compile against
#   cuda_below      the first CUDA on which its backend cannot start, with `cuda_cause` as the cause
#   flag_separator  what stands between a flag's section and its name, if not the dot of gcc.cxxflags
#   cannot_start    why its backend starts on no card and no CUDA
#   unverified      fields that no source has confirmed
#
# A project other than Theano is a fork: it ranks below Theano's own releases, and a bare major version such as
# `1` never selects it.
sources:
  backend: each release's theano/__init__.py
  cudnn: each release's dnn.py, against the names that later cuDNN headers dropped
  python: each release's setup.py and release notes. NumPy 1.22 removed blas_opt_info, and 1.24 numpy.bool.
  cuda_below: nvcc_compiler.py parses the last line of `nvcc --version`, which changed in CUDA 11
  scipy: Theano imports private parts of scipy.signal that SciPy 1.8 moved
entries:
  - {version: "0.7.0", backend: old, python: "2.7", numpy: "1.16", cudnn: ["1", "4"], unverified: [cudnn]}
  - {version: "0.8.2", pythons: "<3.7", backend: old, python: "2.7", numpy: "1.16", cudnn: ["4.0.7", "6"],
     cuda_below: "11", cuda_cause: nvcc-version}
  - {version: "0.9.0", pythons: "<3.7",
     backend: old, backends: [old, gpuarray], python: "2.7", numpy: "1.16", pygpu: "0.6",
     cudnn: ["4.0.7", "6"], cuda_below: "11", cuda_cause: nvcc-version}
  - {version: "1.0.0", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.1", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.2", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.3", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.4", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.5", backend: gpuarray, python: "3.8", numpy: "1.21", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.1.2", pythons: ">=3.6", project: Theano-PyMC, requires: [filelock],
     backend: gpuarray, python: "3.8", numpy: "1.21", pygpu: "0.7.6", cudnn: ["5", "8"], flag_separator: __,
     cannot_start: a submodule hides the optimiser's database}
# The releases that also come as VERSION-patched, with their folders of images/patches. The files of those folders
# are applied to the stock source, in order of name.
patched:
  "0.8.2": ["0.x", "0.8.2"]
  "0.9.0": ["0.x", "0.9.0"]
  "1.0.5": ["1.x", "1.0.5"]
  "1.1.2": ["1.x", "1.1.2"]
# A Theano has these traits if it took all the patches under `by`. Three are no stock release's:
#
#   long_arch         its gpuarray backend can name a capability of 10.0 or more; libgpuarray keeps two digits
#   sums_at_barriers  its old backend's reductions do not rely on a warp's lockstep
#   takes_device_gpu  its gpuarray backend takes device=gpu as device=cuda
mends:
  - {by: [0.x/01-nvcc-version, 0.x/02-core-module-for-the-card], traits: {cuda_below: null, cuda_cause: null}}
  - {by: [0.x/03-reductions-without-lockstep], traits: {sums_at_barriers: true}}
  - {by: [0.x/05-cudnn6-descriptors, 0.x/06-cudnn8-convolution-algorithms], traits: {cudnn: ["4.0.7", "10"]}}
  - {by: [1.x/01-cudnn8-convolution-algorithms], traits: {cudnn: ["5", "10"]}}
  - {by: [1.x/07-blackwell-architecture], traits: {long_arch: true}}
  - {by: [1.0.5/11-device-gpu-means-cuda], traits: {takes_device_gpu: true}}
  - {by: [1.1.2/11-device-gpu-means-cuda], traits: {takes_device_gpu: true}}
  - {by: [1.1.2/12-backend-starts], traits: {cannot_start: null}}
