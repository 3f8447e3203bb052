# What no package's metadata says about the packages that Theano projects use.
#
# rules, each about the releases that `package` selects:
#   current     the dates between which an unpinned install got one of them. For a `package` with no version, that
#               includes an install from its repository
#   theano      the Theanos that they suit. A release that doesn't suit the cell is taken only if it is pinned.
#   cuda        the toolkits that they can be built and loaded with. No other is tried.
#   python      the Pythons that they can be imported on, where they declare more. No other is tried.
#   limits      constraints on other packages, where those are installed too
#   apt         Debian packages that they load or run
#   packages    what they import and do not declare
#   says        why, as the end of a sentence that starts with the package
# floatx: the precision that the users of a package work in
# unreleased: a repository that people installed from before its `first` release, and mostly again from `since`
# only_if_needed: what is too large, or too tied to a stack, to install for a script that the command does not run
# imports: the package that provides a module. Any other is looked for under its own name.
# libraries, programs: the Debian package that provides a shared library or a program
# cuda_libraries: what a program or a build prints when it lacks one of the libraries that a project can ask for
# supplied: the modules of Python 2, of older Python 3 releases and of every cell
# pythons: each Python's release date, the newest NumPy that Theano runs with on it, and its last SciPy if old
# theanos: the date of each series' first release
# conda: the index's name for a conda package, where it differs
sources:
  keras: keras/backend/theano_backend.py, keras/engine and keras/utils in each release's source archive
  lasagne: lasagne/layers/pool.py and normalization.py in the repository's history
  blocks, fuel, nolearn, pylearn2: the imports and requirements files in each repository's history
  matplotlib: an inline plot with each kernel
  pymc3: each release's requirements.txt, and what `import pymc3` does with later packages
  pycuda: the names that each release's src/ takes from cuda.h, against that header in CUDA 11.2, 12.4, 12.8 and 13.0,
    and pycuda/compyte/dtypes.py in each release from 2024.1
  scikit-cuda: importing each release on CUDA 11.2
  dates: upload times on the package index, and python.org's release dates
  debian: Debian 12's file lists
floatx:
  float32: [blocks, keras, lasagne, nolearn, pylearn2, scikit-neuralnetwork, theanets]
  float64: [pymc3, theano-pymc]
rules:
  - {package: "Keras<0.3.3", current: [2015-03-01, 2016-03-31], theano: "<0.9",
     says: "imports downsample, which Theano 0.9 removed"}
  - {package: "Keras>=1.2,<2.0.4", current: [2016-12-19, 2017-04-29], theano: "<1",
     says: &ifelse "uses theano.ifelse without importing it, which fails on a CPU from Theano 1.0"}
  - {package: "Keras>=2.0.7,<2.1.2", current: [2017-08-21, 2017-12-01], theano: "<1", says: *ifelse}
  - {package: "Keras>=2.4", theano: "<0", says: has no Theano backend}
  - {package: "Keras<2.4", limits: ["h5py<3"], says: "decodes the strings of a saved model, which h5py 3 has decoded"}
  - {package: "Keras<2.2.5", limits: ["PyYAML<6"], says: calls yaml.load without a loader}
  - {package: "Lasagne<=0.1", current: [2014-09-18, 2016-03-24], theano: "<0.9",
     says: &downsample "imports downsample, which Theano 0.9 removed"}
  - {package: blocks, current: [2015-02-11, 2016-01-23], theano: "<0.9", says: *downsample}
  - {package: pylearn2, current: [2014-02-13, 2016-12-05], theano: "<0.9", says: *downsample}
  - {package: pylearn2, theano: "<1", says: "imports theano.compat.six, which Theano 1.0 removed"}
  - {package: pylearn2, packages: [nose, nose-parameterized], says: "imports Theano's tests"}
  - {package: "nolearn<0.6.1", limits: ["scikit-learn<0.20"], says: imports sklearn.cross_validation}
  - {package: "pymc3<3.10", current: [2016-09-06, 2020-12-07], theano: "<1.1", limits: ["arviz<=0.11.0"],
     says: "runs on Theano itself, and imports names that later releases of ArviZ dropped"}
  - {package: "pymc3>=3.11", current: [2021-01-21, 9999-01-01], theano: ">=1.1", says: needs Theano-PyMC}
  - {package: "matplotlib<2", limits: ["ipykernel<4.9"], says: "lacks colors.to_rgba, which later kernels call for a plot"}
  - {package: "matplotlib<3.7", limits: ["matplotlib-inline<0.1.7"], says: "lacks rcParams._get, which later kernels call"}
  - {package: "pycuda<2017.1.1", cuda: "<9", says: names architectures that CUDA 9 dropped}
  - {package: "pycuda<2022.2.1", cuda: "<12", says: names architectures that CUDA 12 dropped}
  - {package: "pycuda<2025.1.2", cuda: "<13", says: calls cuCtxCreate as it was before CUDA 13}
  - {package: "pycuda>=2026.1", python: ">=3.10", says: has annotations that need Python 3.10}
  - {package: "scikit-cuda<0.5.2", cuda: "<11", says: "needs cufftSetCompatibilityMode, which CUDA 11 lacks"}
  - {package: "opencv-python<4.3", apt: [libglib2.0-0, libsm6, libxext6, libxrender1], says: loads X11 and GLib}
  - {package: "opencv-python>=4.3", apt: [libglib2.0-0, libgl1], says: loads OpenGL and GLib}
  - {package: pydot, apt: [graphviz], says: runs Graphviz}
  - {package: pydot-ng, apt: [graphviz], says: runs Graphviz}
  - {package: pydotplus, apt: [graphviz], says: runs Graphviz}
unreleased:
  lasagne: {url: "git+https://github.com/Lasagne/Lasagne.git", first: 2015-08-13, since: 2016-01-01}
  fuel: {url: "git+https://github.com/mila-iqia/fuel.git", first: 2016-01-02, since: 2016-01-02}
  nolearn: {url: "git+https://github.com/dnouri/nolearn.git", first: 2012-11-22, since: 2015-01-23}
only_if_needed: [caffe, chainer, cntk, cupy, mxnet, pycuda, pyspark, scikit-cuda, spacy, tensorflow, tensorflow-gpu, torch, torchvision]
imports:
  arviz: arviz
  Bio: biopython
  blocks: "blocks @ git+https://github.com/mila-iqia/blocks.git"
  bokeh: bokeh
  bs4: beautifulsoup4
  click: click
  colorama: colorama
  cv2: opencv-python-headless
  Cython: Cython
  dateutil: python-dateutil
  dill: dill
  docopt: docopt
  flask: Flask
  fuel: fuel
  gensim: gensim
  h5py: h5py
  Image: Pillow
  imageio: imageio
  IPython: ipython
  joblib: joblib
  keras: Keras
  lasagne: Lasagne
  librosa: librosa
  lmdb: lmdb
  lxml: lxml
  matplotlib: matplotlib
  moviepy: moviepy
  mpl_toolkits: matplotlib
  music21: music21
  networkx: networkx
  nltk: nltk
  nolearn: nolearn
  numexpr: numexpr
  pandas: pandas
  patsy: patsy
  PIL: Pillow
  plotly: plotly
  progressbar: progressbar2
  psutil: psutil
  pycuda: pycuda
  pydot: pydot
  pylab: matplotlib
  pylearn2: "pylearn2 @ git+https://github.com/lisa-lab/pylearn2.git"
  pymc3: pymc3
  requests: requests
  sacred: sacred
  seaborn: seaborn
  simplejson: simplejson
  skcuda: scikit-cuda
  skimage: scikit-image
  sklearn: scikit-learn
  statsmodels: statsmodels
  sympy: sympy
  tables: tables
  tabulate: tabulate
  termcolor: termcolor
  tqdm: tqdm
  yaml: PyYAML
  zmq: pyzmq
libraries:
  libGL.so.1: libgl1
  libICE.so.6: libice6
  libSM.so.6: libsm6
  libX11.so.6: libx11-6
  libXext.so.6: libxext6
  libXrender.so.1: libxrender1
  libglib-2.0.so.0: libglib2.0-0
  libgthread-2.0.so.0: libglib2.0-0
  libsndfile.so.1: libsndfile1
programs: {bc: bc, curl: curl, dot: graphviz, ffmpeg: ffmpeg, git: git, make: make, rsync: rsync, sox: sox,
           unzip: unzip, wget: wget}
cuda_libraries: >-
  (?i)(?:cufft|cusolver|cusparse|npp|nvjpeg|nvToolsExt|cudaProfiler|cuda_profiler_api|thrust/|cub/)[\w./]*(?:: No such file|: cannot open shared| library not found)|cannot find -l(?:cufft|cusolver|cusparse|npp|nvjpeg|nvToolsExt)
pythons:
  "2.7": {released: 2010-07-03, numpy: "1.16", scipy: "1.2"}
  "3.6": {released: 2016-12-23, numpy: "1.16"}
  "3.7": {released: 2018-06-27, numpy: "1.21"}
  "3.8": {released: 2019-10-14, numpy: "1.21"}
  "3.9": {released: 2020-10-05, numpy: "1.21"}
theanos: {"0.7": 2015-03-26, "0.8": 2016-03-21, "0.9": 2017-03-20, "1.0": 2017-11-16, "1.1": 2021-01-11}
supplied: >-
  theano numpy scipy pygpu six mako pip setuptools pkg_resources __builtin__ anydbm asynchat asyncore BaseHTTPServer
  cgi commands compiler ConfigParser Cookie cookielib copy_reg cPickle cStringIO distutils dummy_thread exceptions
  future_builtins htmlentitydefs HTMLParser httplib imghdr imp md5 new parser pipes Queue repr sets sha SimpleHTTPServer
  SocketServer StringIO thread Tkinter tkFileDialog tkMessageBox urllib2 urlparse UserDict UserList xmlrpclib
conda:
  {opencv: opencv-python-headless, py-opencv: opencv-python-headless, pytables: tables, matplotlib-base: matplotlib,
   pil: Pillow, msgpack-python: msgpack, python-graphviz: graphviz, pytorch: torch}
# conda packages that are no Python packages, or that only conda needs
not_on_the_index: >-
  _.*|lib(?!rosa).*|lib|m2w64-.*|m2-.*|msys2-.*|vs20\d\d.*|vc|win.*|xorg-.*|.*_linux-64|.*_osx-64|conda.*|anaconda.*|mkl.*|nomkl
  |cuda.*|cudnn|nccl|pygpu|python_abi|pip|blas|openblas|intel-openmp|tbb|gcc|gxx|mingw|icc_rt|binutils.*|ca-certificates
  |openssl|readline|sqlite|tk|zlib|xz|zstd|bzip2|lz4-c|lzo|snappy|blosc|ncurses|hdf[45]|jpeg|jbig|freetype|fontconfig|icu
  |expat|pcre|glib|dbus|gst.*|qt|pyqt|sip|cairo|pixman|pango|harfbuzz|graphviz|yaml|zeromq|curl|krb5|gmp|ffmpeg|pandoc
