# What a project's text says about the stack that it needs. `recommend --project` and `revive` read this.
#
# `code` is matched against each line of its code, scripts and theanorc files, and `prose` against its README
# and keras.json. `failures` is matched against the end of a failed run's output, and the first match that would change
# something counts.
#
#   match     a regular expression
#   says      what it means, as the end of a sentence that starts with the place
#   strength  1 if it is only a preference
#   backend   the backend that it needs
#   theano, python   the releases that it needs, as a pip specifier
#   numpy, scipy     the series that it needs
#   patched   it needs the old backend, or a patched release of the new one
#   needs     the checks that must not fail
#   nvcc      it calls nvcc itself
#   cuda, capability   the toolkits and the cards on which it can run, as a pip specifier
#   unless_python      the Pythons on which `cuda` does not hold
#   through   the package that it calls. Code that can do without gets nothing, and has these limits only if
#             the project has that package anyway
#   cuda_libraries     it loads cuFFT, cuSOLVER or another library that ordinary cells leave out
#   packages, apt, keras   what the project gets. With `beside`, only if it has that package
#   floatx    the precision that it wants
#   path      a folder for PYTHONPATH
#   flags     what THEANO_FLAGS gets
#   older     a requirement that replaces the project's own of that name
#   final     no other stack would help
sources:
  theano: the modules of Theano 0.7.0, 0.8.2, 0.9.0 and 1.0.5
  scipy: the release notes of SciPy 1.2.0 and 1.3.0
  numpy: the release notes of NumPy 1.12.0, 1.13.0 and 1.16.3
  keras: keras/utils and keras/engine in Keras 1.2.2, 2.0.4, 2.0.5 and 2.2.4
  others: Lasagne's and Pylearn2's module names, unverified
code:
  - match: '\btheano\.sandbox\.cuda\b|from\s+theano\.sandbox\s+import\b.*\bcuda\b'
    says: uses the old backend, which Theano 1.0 removed
    backend: old
  - match: '^(?:from|import)\s.*\bcuda_convnet\b'
    says: uses cuda-convnet, which has kernels that assume a warp's lockstep. Cards from Volta on have none
    backend: old
    capability: "<7"
    through: pylearn2
  - match: '^(?:from|import)\s+lasagne\b.*\bcuda_convnet\b'
    says: uses Lasagne's layers for cuda-convnet, which take Pylearn2
    packages: ["pylearn2 @ git+https://github.com/lisa-lab/pylearn2.git"]
    through: pylearn2
  - &pycuda
    match: '^(?:from|import)\s+pycuda\b|\bpycuda_(?:init|utils)\b'
    says: uses PyCUDA, which needs nvcc, and before Python 3.8 a CUDA below 12
    nvcc: true
    cuda: "<12"
    unless_python: ">=3.8"  # which PyCUDA 2022.2.1, the first for CUDA 12, needs
    cuda_libraries: true  # for cudaProfiler.h
    packages: [pycuda]
    through: pycuda
  - <<: *pycuda
    match: '^(?:from|import)\s+(?:skcuda|scikits\.cuda)\b'
    says: uses scikit-cuda, whose PyCUDA needs nvcc, and before Python 3.8 a CUDA below 12
    packages: [pycuda, scikit-cuda]
  - <<: *pycuda
    match: '^(?:from|import)\s+theano\.(?:gpuarray\b.*\b(?:fft|linalg)|sandbox\.cuda\b.*\bfftconv)\b|including\b.*\bconv(?:3d)?_fft'
    says: uses Theano's FFT or solver ops, whose PyCUDA needs nvcc, and before Python 3.8 a CUDA below 12
    packages: [pycuda, scikit-cuda]
  - match: '(?:\.|\bimport\b.*)rng_curand\b(?!\.(?:normal|uniform))|\bCURAND_RandomStreams\b'
    says: draws with cuRAND, which only the old backend does
    backend: old
    needs: [curand]
  - match: '\btheano\.gpuarray\b|from\s+theano\s+import\b.*\bgpuarray\b'
    says: uses the gpuarray backend
    backend: gpuarray
  - match: '^(?:from|import)\s+(?:theano|lasagne)\b.*\bdnn\b|\bdnn_(?:conv|conv3d|pool)\(|\bConv[23]DDNNLayer\('
    says: calls cuDNN
    needs: [conv-cudnn]
  - match: '\bsignal\.downsample\b|\bsignal\s+import\b.*\bdownsample\b'
    says: imports downsample, which Theano 0.9 removed
    theano: "<0.9"
  - match: '\bdevice\s*=\s*gpu\d*\b'
    says: sets device=gpu, which a stock Theano 1.0 refuses
    patched: true
    strength: 1
  - match: '^(?:from|import)\s+(?:cPickle|ConfigParser|cStringIO|StringIO|urllib2|Queue|__builtin__)\b|(?<![\w.])xrange\(|(?<!six)\.iteritems\(\)'
    says: is Python 2 code
    python: "<3"
  - match: '^(?:from|import)\s+(?:urllib\.(?:request|parse)|importlib\.util|queue|concurrent|_pickle)\b|^nonlocal\s|^def \w+\(.*\)\s*->|[\s(=]f["''][^"'']*\{|\bsuper\(\)\.|\bexist_ok\s*=|\bpickle\.load\(.*encoding='
    says: is Python 3 code
    python: ">=3"
  - match: '\b(?:misc|ndimage)(?:\.|\s+import\b.*\b)(?:imread|imsave|imresize|imrotate|toimage|fromimage|bytescale)\b'
    says: uses image functions that SciPy 1.3 removed
    python: "<3.8"
    scipy: "1.2"
    packages: [Pillow]
  - match: '\bmisc(?:\.|\s+import\b.*\b)(?:logsumexp|comb|factorial)\b'
    says: uses functions that SciPy 1.3 moved out of scipy.misc
    python: "<3.8"
    scipy: "1.2"
  - match: '\b(?:save_weights|load_weights|load_model|ModelCheckpoint)\b|model\.save\('
    says: saves or loads a Keras model, which takes h5py
    packages: [h5py]
    beside: keras
  - match: '\bvisualize_util\b'
    says: draws a Keras 1 model, which takes pydot-ng
    packages: [pydot-ng]
    beside: keras
  - match: '\bplot_model\('
    says: draws a Keras 2 model, which takes pydot
    packages: [pydot]
    beside: keras
  - &float32
    match: '(?i)floatX[''"]?\s*==?\s*[''"]?float32'
    says: asks for float32
    floatx: float32
  - &float64
    match: '(?i)floatX[''"]?\s*=\s*[''"]?float64'
    says: asks for float64
    floatx: float64
prose:
  - {<<: *float32, strength: 1}
  - {<<: *float64, strength: 1}
  - match: 'image_dim_ordering\W+th\b|image_data_format\W+channels_first'
    says: has Keras put channels first
    keras: {image_dim_ordering: th}
    beside: keras
failures:
  - match: '\bdownsample\b.*$|No module named .?downsample'
    says: imported downsample, which Theano 0.9 removed
    theano: "<0.9"
  - match: 'old GPU back-end|No module named .?(theano\.sandbox\.)?cuda\b'
    says: asked for the old backend
    backend: old
  - match: 'make_thunk\(\) got an unexpected keyword argument .impl.'
    says: has an op whose make_thunk is written for Theano 0.8
    theano: "<0.9"
  - match: 'has no attribute .ifelse.'
    says: used theano.ifelse without importing it, which fails from Theano 1.0
    theano: "<1"
  - match: 'sandbox\.gpuarray.*\n.*No module named|No module named .theano\.sandbox\.gpuarray'
    says: imported theano.sandbox.gpuarray, which Theano 1.0 removed
    theano: "<1"
  - match: 'has no attribute .test_value.$'
    says: read a test value, so Theano is told to compute them
    flags: compute_test_value=ignore
  - match: 'No module named .?(theano\.)?gpuarray\b'
    says: imported the gpuarray backend
    theano: ">=1"
  - match: '(?i)(cudnn|\bdnn\b).* not available|requires cuDNN'
    says: called cuDNN
    needs: [conv-cudnn]
  - match: 'name .(xrange|unicode|basestring|raw_input|reduce|long|file|execfile). is not defined|has no attribute .(iteritems|itervalues|iterkeys|has_key).|.float. object cannot be interpreted as an int|slice indices must be integers|.dict_(keys|values|items). object|.(map|zip|filter). object is not subscriptable|.ascii. codec can.t decode byte|a bytes-like object is required'
    says: failed as Python 2 code does on Python 3
    python: "<3"
  - match: '.float(64)?. object cannot be interpreted as an (index|int)|slice indices must be integers|only integers, slices|arrays used as indices must be of integer|boolean index did not match|numpy boolean (subtract|negative)|[Ii]ntegers to negative integer powers'
    says: used NumPy in a way that ended with 1.11, such as a float for an index
    numpy: "1.11"
    python: "<3.8"
  - match: 'allow_pickle=False'
    says: loaded a pickle with numpy.load, which NumPy refuses from 1.16.3
    numpy: "1.15"
    python: "<3.8"
  - match: 'SyntaxError: .*$|unsupported pickle protocol|No module named (configparser|queue|pathlib|builtins)\b|unexpected keyword argument .(encoding|exist_ok|flush).'
    says: failed as Python 3 code does on Python 2
    python: ">=3"
  - match: '(has no attribute|cannot import name) .?(imread|imsave|imresize|toimage|logsumexp|comb|factorial)\b'
    says: used a function that SciPy 1.3 removed
    python: "<3.8"
    scipy: "1.2"
    packages: [Pillow]
  - match: '(?s)/keras/.*(Negative dimension|negative dimensions|matching (output )?shapes|Incompatible shapes|when checking (model )?input)'
    says: had the wrong shapes for Keras, as if it put channels first
    keras: {image_dim_ordering: th}
  - match: 'isn.t a symbolic tensor.*SparseVariable'
    says: gave Keras a sparse input, which it refuses on Theano from 2.0.5
    older: Keras<2.0.5
  - match: '(TypeError|ValueError|AssertionError)\b.*(float64.*float32|float32.*float64)'
    says: mixed float64 with float32, so it gets float32
    floatx: float32
  - match: '(?i)(graphviz.s executables|"dot(\.exe)?") not found|install (both )?pydot and graphviz'
    says: ran Graphviz, so it gets that
    apt: [graphviz]
  - match: 'environ\b.*\n(.*\n){0,5}.*KeyError'
    says: reads a variable that is not set. Give it with --env, or under `env` in the matrix
    final: true
  - match: '(Read-only file system|\[Errno 13\] Permission denied).*$'
    says: >-
      wrote outside its own folder, or to data that was too large to copy. Point it at a path in the project, or
      raise GPUMATRIX_COPY_LIMIT
    final: true
  - match: '(No such file or directory|Unable to open file|does not exist|(IO|OS|FileNotFound)Error: .* not found).*$'
    says: looked for a file that is not there. Give data with --data, or under `data` in the matrix
    final: true
  - match: '(urlopen error|URL fetch failure|ConnectionError|name resolution|Network is unreachable|socket error).*$'
    says: tried to download something. Fetch it, and give it with --data
    final: true
  - match: '(?m)^\s*usage: '
    says: was given the wrong arguments. Correct --command
    final: true
  - match: 'called no Theano function|gave only NaN|not finite after each'
    says: computed nothing. Check --command and its data
    final: true
  - match: 'Theano was still compiling.*$'
    says: ran out of time while Theano compiled. Revive it again, which goes on from there, or raise --project-timeout
    final: true
  - match: 'Still running after.*$'
    says: ran out of time. Raise --project-timeout, or lower --steps
    final: true
