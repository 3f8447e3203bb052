# Lines that are not errors: harmless warnings, and what reveals a version. causes.yaml explains the fields.
# Where two patterns reveal the same fact, the earlier one wins.
entries:
  - id: cudnn-more-recent
    source: theano
    match: [cuDNN version is more recent than]
    means:
      - {note: red-herring, unless: [cudnn-8-function, cudnn-8-constant, cudnn-6-function, cudnn-api, cudnn >= 8],
         says: "This warning only compares version numbers, and prints on stacks that are sound: on every cuDNN 5.1 for Theano 0.8.2, and from 7.2 for Theano 1.0. A cuDNN that is really too new shows as a compiler's error."}
      - {note: remark, when: [cudnn >= 8], unless: [cudnn-8-function, cudnn-8-constant, cudnn-api],
         says: "This warning alone is no failure. But stock Theano cannot compile a cuDNN convolution against cuDNN 8 or later; code without one is not affected."}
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
  - id: windows
    source: python
    match:
      - /AppData/+Local
      - compiledir_Windows
      - Program Files
      - /Anaconda\d?/+(envs/+[\w.-]{1,30}/+)?lib/+site-packages
  - id: installed-package
    source: python
    match: [(site|dist)-packages/+(mako|markupsafe|theano|pygpu|numpy|scipy|lasagne|keras)/]
  - id: container
    source: tools
    match: [docker run, podman run, singularity (run|exec|shell), apptainer (run|exec|shell)]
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

  # The card and its driver
  - id: old-banner
    source: theano
    match:
      - Using gpu device \d{0,2}~? <text>
    reveals: {gpu: <text>, backend: old}
  - id: gpuarray-banner
    source: theano
    match:
      - Mapped name \w{1,20}? to device cuda\d{0,2}~? <text>
    reveals: {gpu: <text>, backend: gpuarray}
  - id: named-card
    source: tools
    match:
      - (GeForce|Tesla|Quadro|NVIDIA) (GTX?|RTX|TITAN|MX|GP|GV|[A-CHKLMPTV]\d|\d{3}M)
      - (GTX|RTX) (1|2|3|4|5|6|7|8|9|A|Titan)
      - Titan (X|V|RTX|Black|Z)
      - (A100|H100|V100|P100)(?=-SXM|-PCIE|GPU)
    reveals: {gpu: <card>}
  - id: refused-architecture
    source: nvcc
    match: [(Unsupported gpu architecture compute_|nvcc fatal Value sm_)<number>]
    reveals: {capability: <tenths>}
  - id: compiled-architecture
    source: theano
    match:
      - -arch=sm_<number>
    reveals: {capability: <tenths>}
  - id: driver-version
    source: tools
    match:
      - (Driver Version|NVIDIA-SMI|Kernel Module|NVIDIA driver|driver_version|driver) =?(?=\d{3}.\d)<version>
    reveals: {driver: <value>}
  - id: driver-ceiling
    source: tools
    match:
      - Driver Version [\d.]{5,12} CUDA Version <version>
    reveals: {driver-cuda: <value>}

  # The toolkit. nvidia-smi's "CUDA Version" is the newest that the driver allows, not the one installed.
  - id: nvcc-banner
    source: nvcc
    match: [Cuda compilation tools release <version>]
    reveals: {cuda: <value>}
  - id: nvcc-build
    source: nvcc
    match: [Build cuda_<version>]
    reveals: {cuda: <value>}
  - id: cuda-package
    source: tools
    match:
      - (cudatoolkit|cuda-toolkit|cuda-version|cuda-nvrtc) (=|==|-)?<version>
    reveals: {cuda: <value>}
  - id: cuda-folder
    source: tools
    match:
      - /cuda [-/_]{0,4}v? (?=(1[0-3]|[4-9]).\d(?!\d))<version>
    reveals: {cuda: <value>}
  - id: cuda-mentioned
    source: tools
    match:
      - (CUDA|CUDA v|CUDA=|CUDA toolkit) (?=(1[0-3]|[4-9]).\d(?!\d))<version>
    reveals: {cuda: <value>}
  - id: cuda-major
    source: tools
    match:
      - cuda(?<!devicecuda)(?<!device=cuda)(?<!\doncuda) v?(?=([5-9]|1[0-3])(?!\d|.\d|error))<number>
    reveals: {cuda: <value>}
  - id: cuda-soname
    source: compiler
    match:
      - lib(cudart|cublas|curand).so.(?=(10|[4-9]).\d)<version>
    reveals: {cuda: <value>, linked-cuda: <value>}

  # cuDNN
  - id: cudnn-banner
    source: theano
    match:
      - (Using cuDNN version|cuDNN|cuDNN version) (?=[1-9]\d{3,4}(?!\d))<number>
    reveals: {cudnn: <value>}
  - id: cudnn-loaded
    source: theano
    match:
      - while the library is version <number>
      - with a different version \d{4,5}~<number>
    reveals: {cudnn: <value>}
  - id: cudnn-refused
    source: theano
    match: [Update to v\d was <number>]
    reveals: {cudnn: <value>}
  - id: cudnn-package
    source: tools
    match:
      - (cudnn|cudnn v|cudnn-|cudnn=|cudnn==|cudnn version) (?=[1-9].\d)<version>
    reveals: {cudnn: <value>}
  - id: cudnn-major
    source: tools
    match:
      - cudnn(?<!requirescudnn)(?<!requirecudnn) v?(?=[2-9](?!\d|.\d|d|error))<number>
    reveals: {cudnn: <value>}

  # Theano. Its messages and their line numbers date a release too.
  - id: theano-package
    source: tools
    match:
      - (Theano|Theano-|Theano=|Theano==|Theano version|Theano v|Theano-PyMC|Theano-PyMC-|Theano-PyMC=|Theano-PyMC==|Theano_PyMC-|theano.__version__) (?=[01].\d)<version>
    reveals: {theano: <value>}
  - id: theano-pymc
    source: theano
    match:
      - (Theano-PyMC|Theano_PyMC)
      - theano/+(graph|link/+c)/
      - theano.(graph.opt|link.c.)
    means:
      - {note: remark, says: "This is Theano-PyMC, the fork of Theano 1.0 that PyMC3 3.10 and 3.11 use. From 1.1 its flags have two underscores for a dot, as in gcc__cxxflags."}
  - id: theano-1-1
    source: theano
    match:
      - theano/+graph/
      - theano.graph.opt
      - gpuarray/+dnn.py 19[23] UserWarning
    reveals: {theano: "1.1"}
  - id: theano-0-8-2
    source: theano
    match: [cuda/+__init__.py 600 UserWarning]
    reveals: {theano: 0.8.2, backend: old}
  - id: theano-0-9-0
    source: theano
    match: [cuda/+__init__.py 631 UserWarning, gpuarray/+dnn.py 135 UserWarning]
    reveals: {theano: 0.9.0}
  - id: theano-0-8
    source: theano
    match:
      - downgrading cuDNN to version 5.(?!1)
    reveals: {theano: "0.8"}
  - id: theano-0-9
    source: theano
    match: [downgrading cuDNN to version 5.1, version 0.6 or higher required, upgrade to 0.6.1 or later]
    reveals: {theano: "0.9"}
  - id: theano-1-0
    source: theano
    match:
      - to a version = v5 and = v7
      - version 0.7 or higher required
      - upgrade to 0.7.0 or later
      - You are importing theano.sandbox.cuda
      - to use the old GPU back-end
      - Invalid value gpu\d{0,2} for configuration variable (init_gpu_)?device
    reveals: {theano: "1.0"}
  - id: gpuarray-traces
    source: theano
    match: [(ERROR|WARNING) theano.gpuarray, pygpu.gpuarray., theano/+gpuarray/, on context None]
    reveals: {backend: gpuarray}
  - id: old-traces
    source: theano
    match: [theano.sandbox.cuda, theano/+sandbox/+cuda/, CudaNdarray, cuda_ndarray]
    reveals: {backend: old}

  # Python
  - id: python-cache
    source: theano
    match:
      - "compiledir_ ... -(?=[23].\\d{1,2}.\\d{1,2}-64)<version>"
    reveals: {python: <value>}
  - id: python-folder
    source: python
    match:
      - (/python|Python) (?=[23].\d)<version>
    reveals: {python: <value>}
  - id: numpy-package
    source: tools
    match:
      - (numpy|numpy-|numpy=|numpy==|numpy version) (?=[12].\d)<version>
    reveals: {numpy: <value>}
  - id: pygpu-package
    source: tools
    match:
      - (pygpu|pygpu-|pygpu=|pygpu==) (?=0.\d)<version>
    reveals: {pygpu: <value>}
