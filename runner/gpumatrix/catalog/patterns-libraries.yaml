# Libraries on Theano that don't suit it or one another. causes.yaml explains the fields.
# The limits are those of packages.yaml and uses.yaml. diagnosis/mismatches.py covers messages that are not here.
entries:
  # Code for an earlier Theano
  - id: downsample
    source: python
    match:
      - (cannot import name|has no attribute) downsample<end>
      - No module named (theano.tensor.signal.|signal.)?downsample
    means:
      - {cause: numpy-python-version, weight: 85, when: [in-lasagne], stack_helps: false,
         says: "Lasagne 0.1, its last release on PyPI, imports downsample, which Theano 0.9 removed.",
         fix: &lasagne-master "Upgrade Lasagne to master: pip install --upgrade --no-deps git+https://github.com/Lasagne/Lasagne.git. Lasagne 0.1 itself needs Theano 0.8."}
      - {cause: numpy-python-version, weight: 84, rules_out: [theano >= 0.9],
         says: "The code or a library imports downsample, which Theano 0.9 removed.",
         fix: "Use Theano 0.8, or change downsample.max_pool_2d to pool.pool_2d. If Lasagne imports it, upgrade Lasagne to master; if Keras does, to 0.3.3 or later."}
  - id: in-lasagne
    source: python
    anywhere: true
    match: [lasagne/+layers/+pool.py]
  - id: compat-six
    source: python
    match:
      - No module named (theano.compat.six|compat.six|six.moves)
      - cannot import name six from theano.compat
      - theano.compat has no attribute six<end>
    means:
      - &six {cause: numpy-python-version, weight: 84, when: [uses-compat-six], rules_out: [theano >= 1],
         says: "The code or a library, mostly Pylearn2, imports theano.compat.six, which Theano 1.0 removed.",
         fix: "Use Theano 0.9 or earlier, with device=gpu, or change those imports to plain six (from six.moves import ...)."}
  - id: compat-six-python-2
    source: python
    match: [cannot import name six<end>]
    means: [*six]
  - id: uses-compat-six
    source: python
    anywhere: true
    match: [theano.compat, compat.six, pylearn2]
  - id: ifelse
    source: python
    match: [has no attribute ifelse<end>]
    means:
      - {cause: numpy-python-version, weight: 84, rules_out: [theano >= 1],
         says: "The code uses theano.ifelse without importing it, as Keras 1.2 and some of 2.0 and 2.1 do. Before Theano 1.0 that worked.",
         fix: "Put `import theano.ifelse` at the top of the program, or use Theano 0.9. Keras 2.1.2 and later import it themselves."}
  - id: removed-in-theano-1
    source: python
    match:
      - No module named (theano.)?sandbox.gpuarray
      - No module named (theano.tensor.nnet.)?(Conv3D|ConvGrad3D|ConvTransp3D)<end>
    means:
      - {cause: numpy-python-version, weight: 78, rules_out: [theano >= 1], says: The code imports a module that Theano 1.0 removed.,
         fix: "Use Theano 0.9 or earlier. theano.sandbox.gpuarray is now theano.gpuarray, and Conv3D is nnet.conv3d."}
  - id: random-streams
    source: python
    match: [cannot import name MRG_RandomStreams<end>, No module named theano.tensor.shared_randomstreams]
    means:
      - {cause: numpy-python-version, weight: 80, rules_out: [theano >= 1.1],
         says: "The code was written for Theano, and this is Theano-PyMC 1.1, which renamed the random streams.",
         fix: "Uninstall both Theano-PyMC and Theano, since they share a folder, and install Theano 1.0.5. PyMC3 then has to be older than 3.10."}
  - id: gof
    source: python
    match: [No module named theano.gof, module theano has no attribute gof<end>, cannot import name gof from theano,
            cannot import name <name> from theano.gof]
    means:
      - {cause: numpy-python-version, weight: 80, rules_out: [theano >= 1.1],
         says: "The code uses theano.gof, which Theano-PyMC 1.1 renamed. It is also missing after an import of Theano that failed, or where both are installed.",
         fix: "Uninstall both Theano and Theano-PyMC, since they share a folder. Then reinstall only one, Theano 1.0.5 with pymc3<3.10 or Theano-PyMC with PyMC3 3.11, and restart Python."}

  # Code for a later Theano
  - id: needs-theano-pymc
    source: python
    match:
      - No module named theano.(graph|link|tensor.random)<end>
      - TheanoConfigParser object has no attribute (gcc__|change_flags|blas__)
      - module theano has no attribute (graph|link)<end>
      - The installed Theano-PyMC version ... does not match the PyMC3 requirements
    means:
      - {cause: numpy-python-version, weight: 84, rules_out: [theano < 1.1],
         says: "PyMC3 3.11 and code of its time need Theano-PyMC, and Python found Theano itself, or a mixture of the two.",
         fix: "Uninstall both Theano and Theano-PyMC, since they share a folder, and install Theano-PyMC 1.1.2 alone. To stay on Theano, install pymc3<3.10."}
  - id: theano-half-removed
    source: python
    match:
      - module theano has no attribute (__version__|config|tensor|function|compile|scalar)<end>
      - The imported Theano-PyMC module is broken
      - Unknown parameter type class theano[.\w]{1,30}TensorVariable  # a variable of an earlier import
    means:
      - {cause: numpy-python-version, weight: 70, stack_helps: false, unless: [compilation-failed, nvcc-failed],
         says: "Python found a theano that is not whole: a folder that an uninstall left, a file of that name, or an import that failed earlier.",
         fix: "Uninstall both Theano and Theano-PyMC, delete any theano folder left in site-packages, and install one of them again. Rename a theano.py of your own, and restart Python."}
  - id: theano-too-old
    source: python
    match: [Theano version is too old, No module named (theano.tensor.|tensor.)?(nlinalg|slinalg|extra_ops|abstract_conv)<end>,
            (ImportError|RuntimeError|Exception) ... requires? (a more recent|a newer|a recent) (version of )?Theano]
    means:
      - {cause: numpy-python-version, weight: 82, rules_out: [theano < 0.8], says: This Theano is too old for the code or for a library.,
         fix: "Upgrade Theano: to 0.8 for Lasagne 0.1, and to 1.0 for Lasagne's master. Uninstall first until no copy is left."}
  - id: theano-submodule
    source: python
    match: [has no attribute (signal|sandbox|sparse|shared_randomstreams|rng_mrg|conv3d2d|slinalg|nlinalg)<end>]
    means:
      - {cause: numpy-python-version, weight: 47, when: [uses-theano], stack_helps: false,
         says: "The code uses a submodule that it does not import. Which ones come with `import theano` differs between releases.",
         fix: "Import it by its full name, as in `import theano.tensor.signal.pool`."}
  - id: uses-theano
    source: python
    anywhere: true
    match: [import theano, module theano, from theano, Using Theano backend]
  - id: needs-theano-0-9
    source: python
    match:
      - (pool_2d|max_pool_2d) got an unexpected keyword argument (ws|stride|pad)<end>
      - conv2d got an unexpected keyword argument filter_dilation
      - (has no attribute|cannot import name) (batch_normalization_train|batch_normalization_test|pool_3d)
    means:
      - {cause: numpy-python-version, weight: 80, rules_out: [theano < 0.9], says: "The code or a library, such as Keras 2, was written for Theano 0.9 or later.",
         fix: "Upgrade Theano to 0.9 or 1.0, or install the library's release of this Theano's time."}
  - id: needs-theano-1
    source: python
    match: [conv2d got an unexpected keyword argument (num_groups|unshared), has no attribute separable_conv2d]
    means:
      - {cause: numpy-python-version, weight: 80, rules_out: [theano < 1], says: The code or a library was written for Theano 1.0.,
         fix: "Upgrade Theano to 1.0, or install the library's release of this Theano's time."}
  - id: theano-api-moved
    source: python
    match:
      - cannot import name (ifelse|batched_dot)<end>
      - (pool_2d|max_pool_2d) got an unexpected keyword argument (ds|mode)
      - conv2d got an unexpected keyword argument input_shape
      - module theano[.\w]{0,30} has no attribute (bn|relu|abstract_conv|TensorType|compat)<end>
      - cannot import name <name> from theano(?!.sandbox)
    means:
      - {cause: numpy-python-version, weight: 72, stack_helps: false, says: The code or a library on Theano was written for another release of Theano.,
         fix: "Match them: Lasagne 0.1 needs Theano 0.8, Theano 1.0 needs Lasagne's master, and PyMC3 3.10 and later need Theano-PyMC alone. If they match, two copies are mixed: uninstall Theano until none is left, and install it again. After an import of Theano that failed, restart Python first."}

  # One library against another
  - id: installer-conflict
    source: tools
    match:
      - is installed but ... is required by
      - (pkg_resources.VersionConflict|pkg_resources.ContextualVersionConflict|ResolutionImpossible|UnsatisfiableError)
      - but (you have|youll have) ... which is incompatible
    means:
      - {cause: numpy-python-version, weight: 49, stack_helps: false, says: The installer found two packages that ask for different releases of a third.,
         fix: "Install the release that the line says is required, and loosen any pin that holds it back. A fresh environment is the surest way."}
  - id: lasagne-release
    source: python
    match:
      - (cannot import name|has no attribute) (batch_norm|BatchNormLayer|Deconv2DLayer|TransposedConv2DLayer|Upscale2DLayer|DilatedConv2DLayer|Conv3DLayer|Conv3DDNNLayer|ExpressionLayer|ParametricRectifierLayer|BiasLayer|ScaleLayer)<end>
    means:
      - {cause: numpy-python-version, weight: 80, when: [uses-lasagne], stack_helps: false,
         says: "Lasagne 0.1, its last release on PyPI, lacks this layer.", fix: *lasagne-master}
  - id: uses-lasagne
    source: python
    anywhere: true
    match: [lasagne]
  - id: h5py-strings
    source: python
    match: [str object has no attribute decode]
    within: [keras]
    needs_traceback: true
    means:
      - {cause: numpy-python-version, weight: 86, stack_helps: false,
         says: "Keras decodes the strings of a saved model, which h5py 3 has already decoded.", fix: "Install h5py<3, such as h5py 2.10.0."}
  - id: h5py-value
    source: python
    match: [Dataset object has no attribute value<end>]
    means:
      - {cause: numpy-python-version, weight: 82, stack_helps: false, says: h5py 3 removed a dataset's `value`.,
         fix: "Install h5py<3, such as h5py 2.10.0, or write dataset[()] for dataset.value."}
  - id: yaml-loader
    source: python
    match: [load missing 1 required positional argument Loader]
    means:
      - {cause: numpy-python-version, weight: 84, stack_helps: false, says: "The code or a library calls yaml.load without a loader, which PyYAML 6 refuses.",
         fix: "Install PyYAML<6."}
  - id: keras-without-theano
    source: python
    match: [Keras requires TensorFlow 2.2 or higher, Unable to import backend theano]
    means:
      - &keras-2-4 {cause: numpy-python-version, weight: 84, stack_helps: false, says: Keras 2.4 and later have no Theano backend.,
         fix: "Install Keras<2.4 (2.3.1 is the last, and older code may need an older one), and set KERAS_BACKEND=theano."}
  - id: keras-imports-tensorflow
    source: python
    match: [No module named tensorflow]
    within: [keras]
    needs_traceback: true
    means:
      - {<<: *keras-2-4, weight: 76, says: "Keras takes TensorFlow unless it is told otherwise, and from 2.4 it has no Theano backend."}
  - id: keras-on-tensorflow
    source: python
    match: [Using TensorFlow backend, keras/+backend/+tensorflow_backend.py]
    anywhere: true
    means:
      - {note: own-code, when: [failed], says: "Keras has loaded TensorFlow, so whatever the code writes in Theano meets tensors of the wrong kind.",
         fix: 'Run it with KERAS_BACKEND=theano, or set "backend": "theano" in ~/.keras/keras.json. That takes Keras 2.3 or earlier.'}
  - id: keras-weights
    source: python
    match: [not compatible with provided weight shape, Negative dimension size caused by]
    means:
      - {note: own-code, says: "The model and its weights or input differ in shape. Code for Theano mostly puts channels first, and Keras puts them last unless it is told.",
         fix: 'In ~/.keras/keras.json set "image_dim_ordering": "th" for Keras 1, or "image_data_format": "channels_first" for Keras 2, with "backend": "theano". Use the release of Keras that the code names.'}
  - id: keras-1-code
    source: python
    match:
      - (cannot import name|has no attribute) (Merge|Graph|TimeDistributedDense|MaxoutDense|Highway|AutoEncoder|initializations|activity_l[12]|set_image_dim_ordering|image_dim_ordering)<end>
      - No module named (keras.)?(utils.visualize_util|initializations|layers.containers)
      - Keyword argument not understood (border_mode|dim_ordering|init|subsample|W_regularizer|nb_filter|output_dim)<end>
      - got an unexpected keyword argument (nb_epoch|samples_per_epoch|show_accuracy)<end>
    means:
      - {cause: numpy-python-version, weight: 78, when: [uses-keras], stack_helps: false, says: The code was written for an older Keras.,
         fix: "Install the Keras of the code's date: mostly 1.2.2, with Theano 0.9. Graph and AutoEncoder need 0.3, and Keras up to 2.1 still takes Merge and most of Keras 1's arguments."}
  - id: uses-keras
    source: python
    anywhere: true
    match: [keras, Using Theano backend]
  - id: arviz-names
    source: python
    match: [module arviz has no attribute, cannot import name <name> from arviz]
    within: [pymc3]
    means:
      - {cause: numpy-python-version, weight: 84, stack_helps: false, says: PyMC3 imports names that later releases of ArviZ dropped.,
         fix: "Install arviz<=0.11.0 for pymc3<3.10, or upgrade to the last PyMC3 3.11, which needs Theano-PyMC."}
  - id: scipy-images
    source: python
    match: [(has no attribute|cannot import name) (imread|imsave|imresize|imrotate|imshow|toimage|fromimage|bytescale)<end>]
    means:
      - {cause: numpy-python-version, weight: 87, unless: [other-imread], stack_helps: false,
         says: "SciPy 1.3 removed its image functions, and earlier releases have them only beside Pillow.",
         fix: "Install SciPy 1.2 or earlier and Pillow, which needs Python 3.7 or earlier. Or change the calls to imageio's and Pillow's."}
  - id: other-imread
    source: python
    match: [(module cv2|module matplotlib|module skimage|module imageio)]
  - id: scipy-misc
    source: python
    match: [(has no attribute|cannot import name) (logsumexp|comb|factorial)<end>]
    means:
      - {cause: numpy-python-version, weight: 87, stack_helps: false, says: SciPy 1.3 moved these functions out of scipy.misc.,
         fix: "Import them from scipy.special, or install SciPy 1.2, which needs Python 3.7 or earlier."}
  - id: sklearn-modules
    source: python
    match:
      - No module named (sklearn.)?(cross_validation|grid_search|learning_curve)<end>
      - cannot import name (cross_validation|grid_search)<end>
    means:
      - {cause: numpy-python-version, weight: 80, stack_helps: false, says: scikit-learn 0.20 removed this module.,
         fix: "Install scikit-learn<0.20, or import the same names from sklearn.model_selection."}
  - id: numpy-pickles
    source: python
    match: [cannot be loaded when allow_pickle=False, Cannot load file containing pickled data when allow_pickle]
    means:
      - {cause: numpy-python-version, weight: 80, stack_helps: false, says: "From 1.16.3, NumPy loads pickled arrays only when it is told to.",
         fix: "If you trust the file, pass allow_pickle=True to numpy.load, or install NumPy 1.16.2."}
