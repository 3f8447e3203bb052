# What `diagnose --python` sees in an installation. diagnosis/installation.py gives the ids, and causes.yaml
# explains the fields. `failed` holds if the log shows a failure, and `importing` if a library's import had it.
entries:
  - id: both-theanos
    source: python
    match: []
    means:
      - &both {cause: numpy-python-version, weight: 91, when: [importing | needs-theano-pymc | gof], stack_helps: false,
         says: "More than one Theano is installed, and they overwrite one another in one folder.",
         fix: "Uninstall both Theano and Theano-PyMC, until pip lists neither, and delete any theano folder left in site-packages. Then reinstall only one: Theano-PyMC 1.1.2 for PyMC3 3.11, else Theano 1.0.5. Restart Python afterwards."}
      - {<<: *both, weight: 55, when: [failed], unless: [data-error, program-error]}
  - id: keras-set-to-tensorflow
    source: python
    match: []
    means:
      - {note: own-code, when: [failed], unless: [keras-on-tensorflow], says: Keras is not set to use Theano here.,
         fix: 'If the code is for Theano, run it with KERAS_BACKEND=theano, or set "backend": "theano" in ~/.keras/keras.json.'}
  - id: keras-channels-last
    source: python
    match: []
    means:
      - {note: own-code, when: [shapes | keras-weights], says: "Keras puts channels last here, and code for Theano mostly puts them first.",
         fix: 'In ~/.keras/keras.json set "image_dim_ordering": "th" for Keras 1, or "image_data_format": "channels_first" for Keras 2.'}
  - id: no-card
    source: tools
    match: []
    means:
      - {cause: no-gpu-visible, weight: 95, unless: [old-banner, gpuarray-banner, driver-mismatch, driver-not-loaded],
         when: [pygpu-import | pygpu-absent | pygpu-init-failed | old-init-failed | nvcc-not-found | driver-insufficient | driver-library | no-device],
         says: "The program asks for a GPU, and this machine shows none.",
         fix: "Set device=cpu, in THEANO_FLAGS, in .theanorc and in the project's scripts. If the machine does have an NVIDIA card, install its driver or give the container a GPU."}
  - id: compiler-not-installed
    source: compiler
    match: []
    means:
      - {cause: host-compiler, weight: 75, when: [no-compiler | no-convolution | compilation-failed], says: Theano needs a C++ compiler and finds none.,
         fix: "Install g++ and put it on PATH, or name it in Theano's flag cxx."}
  - id: pygpu-not-installed
    source: python
    match: []
    means:
      - {cause: pygpu-version, weight: 84, when: [pygpu-import | gpu-needed], says: "device=cuda needs pygpu, and this interpreter has none."}
