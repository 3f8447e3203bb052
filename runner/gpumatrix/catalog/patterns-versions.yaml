# What reveals a version, the card or the system. causes.yaml explains the fields.
# Where two patterns reveal the same fact, the earlier one wins.
entries:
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
    mention: true
    match:
      - (NVIDIA-SMI|Kernel Module|driver_version|driver) (for x86_64)?(version)?(is|was|=|v)? (?=\d{3}.\d)<version>
    reveals: {driver: <value>}
  - id: driver-branch
    source: tools
    mention: true
    match:
      - driver (version)?(is|was|=|-|v|r)? (?=[3-6]\d\d(?!\d|.\d))<number>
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
  - id: device-query
    source: tools
    match:
      - CUDA Driver Version / Runtime Version [\d.]{3,4} / <version>
    reveals: {cuda: <value>}
  - id: cuda-package
    source: tools
    mention: true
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
    mention: true
    match:
      - cuda (toolkit|runtime)?(version)?(is|was|=|-)?v? (?=(1[0-3]|[4-9]).\d(?!\d))<version>
    reveals: {cuda: <value>}
  - id: cuda-major
    source: tools
    mention: true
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
      - (Using cuDNN version|cuDNN|cuDNN version|cuDNN version is) (?=[1-9]\d{3,4}(?!\d))<number>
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
    mention: true
    match:
      - cudnn (version)?(is|was|==|=|-)?v? (?=[1-9].\d)<version>
    reveals: {cudnn: <value>}
  - id: cudnn-major
    source: tools
    mention: true
    match:
      - cudnn v?(?=[2-9](?!\d|.\d|d|error))<number>
    reveals: {cudnn: <value>}

  # Theano. Its messages and their line numbers date a release too.
  - id: theano-package
    source: tools
    mention: true
    match:
      - (Theano|Theano-PyMC|Theano_PyMC|theano.__version__) (version)?(is|was|==|=|-|v)? (?=[01].\d)<version>
    reveals: {theano: <value>}
  - id: theano-pymc
    source: theano
    match:
      - (Theano-PyMC|Theano_PyMC)
      - theano/+(graph|link/+c)/
      - theano.(graph.opt|link.c.)
    means:
      - {note: remark, unless: [needs-theano-pymc, both-theanos], says: "This is Theano-PyMC, the fork of Theano 1.0 that PyMC3 3.10 and 3.11 use. From 1.1 its flags have two underscores for a dot, as in gcc__cxxflags."}
  - id: theano-1-1
    source: theano
    match:
      - theano/+graph/
      - theano.graph.opt
      - gpuarray/+dnn.py 19[23] UserWarning
    reveals: {theano: "1.1"}
  - id: patched-name
    source: patches
    mention: true
    match:
      - (Theano|Theano-PyMC) =?[01].\d.\d (-patched|with patches)
  - id: patched-message
    source: patches
    match:
      - is a device of the old GPU back-end which this Theano lacks
      - This needs cuDNN and this stack has none
      - looked for v5 to v9
      - downgrading cuDNN to (version 9|a version = v5 and = v9)
      - This libgpuarray cannot compile for
  - id: own-stack
    source: patches
    anywhere: true
    match: [/opt/stack/theano/, gpumatrix-store/cells/]
  - id: own-image
    source: patches
    anywhere: true
    match: [/opt/stack/]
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

  # The system
  - id: macos
    source: python
    anywhere: true
    match: [compiledir_(Darwin|macOS), .dylib<end>, /Library/(Developer|Frameworks|Python), xcrun error, Apple (clang|LLVM), macOS 1]
    reveals: {system: macos}
  - id: linux
    source: python
    anywhere: true
    match: [compiledir_Linux, "/lib/python[23].\\d", /usr/lib/, /usr/local/cuda, cannot open shared object]
    reveals: {system: linux}
  - id: windows
    source: python
    anywhere: true
    match:
      - (.dll|.exe|.pyd)<end>
      - (/AppData/|/ProgramData/|Program Files|compiledir_Windows|WinError|WindowsError|DLL load failed|Win32 application)
      - /lib/{1,2}site-packages
      - is not recognized as an internal or external command
      - Windows (7|8|10|11|Server)
    reveals: {system: windows}

  # Python
  - id: python-cache
    source: theano
    match:
      - "compiledir_ ... -(?=[23].\\d{1,2}.\\d{1,2}-64)<version>"
    reveals: {python: <value>}
  - id: python-folder
    source: python
    mention: true
    match:
      - (/python|Python) (version)?(is)? (?=[23].\d)<version>
    reveals: {python: <value>}
  - id: python-3-wording
    source: python
    match: [ModuleNotFoundError, AttributeError module (?!object), cannot import name <name> from]
    reveals: {python: "3"}
  - id: numpy-package
    source: tools
    mention: true
    match:
      - numpy (version)?(is|was|==|=|-|v)? (?=[12].\d)<version>
    reveals: {numpy: <value>}
  - id: pygpu-package
    source: tools
    mention: true
    match:
      - pygpu (version)?(is|was|==|=|-|v)? (?=0.\d)<version>
    reveals: {pygpu: <value>}
