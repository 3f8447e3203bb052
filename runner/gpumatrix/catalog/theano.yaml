# Theano releases and the environment that each gets.
#
#   project         its name on the package index, which must have PROJECT-VERSION.tar.gz
#   python, numpy   their versions, unless the matrix overrides them
#   scipy           a conda version constraint
#   requires        other conda packages that it imports
#   backend         "old" is device=gpu (theano.sandbox.cuda, compiled by nvcc); "gpuarray" is device=cuda
#   backends        every backend that the release has, where that is more than `backend`
#   cudnn           the least cuDNN that it accepts, and the first that it cannot compile against
#   cuda_below      the first CUDA on which its backend cannot start, with `cuda_cause` as the cause
#   long_arch       its gpuarray backend can name a capability of 10.0 or more; libgpuarray keeps two digits
#   unverified      fields that no source has confirmed
#
# A `-patched` release is the stock source with the files of images/patches/<version>/ applied.
sources:
  backend: each release's theano/__init__.py
  cudnn: each release's dnn.py, against the names that later cuDNN headers dropped
  python: each release's setup.py and release notes. NumPy 1.22 removed blas_opt_info, and 1.24 numpy.bool.
  cuda_below: nvcc_compiler.py parses the last line of `nvcc --version`, which changed in CUDA 11
  scipy: Theano imports private parts of scipy.signal that SciPy 1.8 moved
defaults: {project: Theano, scipy: "<1.8", requires: [six]}
entries:
  - {version: "0.7.0", backend: old, python: "2.7", numpy: "1.16", cudnn: ["1", "4"], unverified: [cudnn]}
  - {version: "0.8.2", backend: old, python: "2.7", numpy: "1.16", cudnn: ["4.0.7", "6"],
     cuda_below: "11", cuda_cause: nvcc-version}
  - {version: "0.9.0", backend: old, backends: [old, gpuarray], python: "2.7", numpy: "1.16", pygpu: "0.6",
     cudnn: ["4.0.7", "6"], cuda_below: "11", cuda_cause: nvcc-version}
  - {version: "0.9.0-patched", backend: old, backends: [old, gpuarray], python: "2.7", numpy: "1.16",
     pygpu: "0.6", cudnn: ["4.0.7", "6"]}
  - {version: "1.0.0", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.1", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.2", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.3", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.4", backend: gpuarray, python: "3.6", numpy: "1.16", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.5", backend: gpuarray, python: "3.8", numpy: "1.21", pygpu: "0.7.6", cudnn: ["5", "8"]}
  - {version: "1.0.5-patched", backend: gpuarray, python: "3.8", numpy: "1.21", pygpu: "0.7.6",
     cudnn: ["5", "10"], long_arch: true}
