# What a line in a project's files says about the stack that it needs. `recommend --project` reads this.
#
#   match    a regular expression for one line, without its comment
#   backend  the backend that it needs
#   theano   the series of Theano that it needs; <value> is the expression's group. The first entry wins.
#   needs    the checks that must not fail
sources:
  theano: the modules of Theano 0.7.0, 0.8.2, 0.9.0 and 1.0.5
  others: Lasagne's and Pylearn2's module names, unverified
entries:
  - match: '\btheano\.sandbox\.cuda\b|from\s+theano\.sandbox\s+import\b.*\bcuda\b'
    says: uses the old backend, which Theano 1.0 removed
    backend: old
  - match: '^(?:from|import)\s.*\bcuda_convnet\b'
    says: uses cuda-convnet, which only the old backend has
    backend: old
  - match: '\brng_curand\b|\bCURAND_RandomStreams\b'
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
    theano: "0.8"
  - match: '(?i)(?:^|[\s"''])theano\s*==?\s*(\d+\.\d+)'
    says: pins Theano
    theano: <value>
  - match: '(?i)(?:^|[\s"''])(?:theano[-_]pymc\b|pymc3\s*==?\s*3\.11\b)'
    says: asks for Theano-PyMC, or for PyMC3 3.11, which needs it
    theano: "1.1"
  - match: '(?i)(?:^|[\s"''])lasagne\s*==?\s*0\.1\b'
    says: pins Lasagne 0.1, which imports downsample and so needs Theano 0.8 or earlier
    theano: "0.8"
  - match: '\bdevice\s*=\s*gpu\d*\b'
    says: sets device=gpu; on a stock Theano 1.0 that must become device=cuda
  - match: '^print\s+["''\w]|^import\s+cPickle\b|\bxrange\('
    says: is Python 2 code; add -py2.7-np1.16 to the id of a Theano 1.0 cell
