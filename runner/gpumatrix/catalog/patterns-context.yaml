# Lines that are not errors: harmless warnings, and what other rules ask about. causes.yaml explains the fields.
entries:
  - id: cudnn-more-recent
    source: theano
    match: [cuDNN version is more recent than]
    means:
      - {note: red-herring, unless: [cudnn-8-function, cudnn-8-constant, cudnn-6-function, cudnn-api, cudnn >= 8],
         says: "This warning only compares version numbers, and prints on stacks that are sound: on every cuDNN 5.1 for Theano 0.8.2, and from 7.2 for Theano 1.0. A cuDNN that is really too new shows as a compiler's error."}
      - {note: remark, when: [cudnn >= 8], unless: [patched, cudnn-8-function, cudnn-8-constant, cudnn-api],
         says: "This warning alone is no failure. But stock Theano cannot compile a cuDNN convolution against cuDNN 8 or later; code without one is not affected."}
      - {note: remark, when: [patched], says: "A patched Theano gives this warning only from cuDNN 10, which it has not been tried with."}
  - id: device-gpu-taken
    source: patches
    match: [is a device of the old GPU back-end which this Theano lacks]
    reveals: {backend: gpuarray}
    means:
      - {note: red-herring, rules_out: [theano >= 1 & stock],
         says: A patched Theano takes device=gpu as device=cuda. Only code that imports theano.sandbox.cuda needs more.}
  - id: asks-for-cudnn
    source: python
    match: [requires cuDNN]
    means:
      - {note: remark, unless: [cudnn-required, cudnn-too-old], says: This line only says that the code needs cuDNN.}
  - id: tensorflow
    source: python
    anywhere: true
    match: [tensorflow/(stream_executor|compiler|core)/]
    means:
      - {note: red-herring, says: TensorFlow reports on its own CUDA libraries here. That says nothing about Theano's.}
  - id: at-work
    source: theano
    match: [Used the gpu, "Looping \\d{1,6} times took", Using Theano backend, "epoch \\d ... (loss|cost|error|acc)"]
  - id: backend-deprecated
    source: theano
    match: [The cuda backend is deprecated]
    reveals: {theano: "0.9", backend: old}
    means:
      - {note: red-herring, says: Theano 0.9 says this on every start with device=gpu. The backend is all there.}
  - id: nvcc-deprecation
    source: nvcc
    match: [architectures are deprecated]
    means:
      - {note: red-herring, says: nvcc only warns that a later toolkit will drop these architectures.}
  - id: cudnn-absent
    source: theano
    match: [cuDNN (not available|None), Can not use cuDNN on context]
    means:
      - {note: remark, unless: [cudnn-required, cudnn-probe-failed, cudnn-library, cudnn-too-old, no-convolution],
         says: Theano runs without cuDNN here. That makes convolutions slower and breaks nothing.}
  - id: slow-blas
    source: theano
    match: [Using NumPy C-API based implementation for BLAS]
    means:
      - {note: red-herring, says: This is about the speed of matrix products on the CPU.}
  - id: pool
    source: theano
    match: [CNMeM is enabled, Preallocating \d]
  - id: large-pool
    source: theano
    match:
      - enabled with initial size (8\d|9\d|100).\d of memory
      - Preallocating \d{1,6}/\d{1,6} Mb (0.[89]|1.0)
      - Preallocating too much memory
  - id: installed-package
    source: python
    match: [(site|dist)-packages/+(mako|markupsafe|theano|pygpu|numpy|scipy|lasagne|keras)/]
  - id: container
    source: tools
    match: [docker run, podman run, "root[0-9a-f]{12}(?![0-9a-f])", /.dockerenv, singularity (run|exec|shell), apptainer (run|exec|shell)]
  - id: container-given-gpu
    source: tools
    match: [nvidia-docker, --gpus, --runtime=nvidia, --runtime nvidia, /dev/nvidia, nvidia.com/gpu, --nv]
  - id: imports-old-backend
    source: python
    anywhere: true
    match: [lasagne.layers.cuda_convnet, pylearn2.sandbox.cuda_convnet, Cannot unpickle CudaNdarray]
  - id: uses-curand
    source: theano
    match: [curand error generating, CURAND_(Normal|Uniform|RandomStreams), rng_curand.py]
  - id: imports-cudnn
    source: python
    anywhere: true
    match: [(sandbox.cuda|gpuarray|lasagne.layers)(.| import )dnn, layers/+dnn.py]
