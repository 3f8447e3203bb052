# Python's own errors: packages that don't suit Theano, and mistakes in the program. causes.yaml explains the fields.
entries:
  - id: numpy-alias
    source: python
    match: [module numpy has no attribute (bool|int|float|complex|object|str|long|asscalar|typeDict|alen)<end>]
    within: &libraries [theano, pygpu, lasagne, keras, pymc3, pylearn2, blocks, nolearn, aesara]
    means:
      - {cause: numpy-python-version, weight: 90, says: "NumPy 1.24 removed aliases such as numpy.bool, which Theano and pygpu use.",
         fix: "Install a NumPy older than 1.24. NumPy 1.21 is safest, and needs Python 3.10 or earlier."}
  - id: numpy-alias-anywhere
    source: python
    match: [module numpy has no attribute (bool|int|float|complex|object|str|long|asscalar|typeDict|alen)<end>]
    means:
      - {note: own-code, unless: [numpy-alias], says: "The program uses a name that NumPy had removed by 1.24.",
         fix: "Use the builtin of that name, or install NumPy 1.21."}
  - id: numpy-blas-info
    source: python
    match:
      - has no attribute blas(_ilp64)?_opt_info
    means:
      - {cause: numpy-python-version, weight: 90, says: "NumPy 1.22 removed blas_opt_info, from which Theano takes its BLAS flags.",
         fix: "Install NumPy 1.21, or set blas.ldflags yourself (it may be empty) and stay below NumPy 1.24."}
  - id: numpy-2-headers
    source: python
    match:
      - PyInt_(AsLong|FromLong|Check|AS_LONG) was not declared in this scope
    means:
      - {cause: numpy-python-version, weight: 90, says: "NumPy 2 dropped the PyInt macros from its headers, and Theano's C uses them.",
         fix: "Install a NumPy older than 1.24. NumPy 1.21 is safest, and needs Python 3.10 or earlier."}
  - id: numpy-1-16-0
    source: python
    match: [has no attribute _get_ndarray_c_version]
    means:
      - {cause: numpy-python-version, weight: 90, says: NumPy 1.16.0 moved a private function that Theano before 1.0.4 calls.,
         fix: "Install NumPy 1.16.6, or Theano 1.0.4 or later."}
  - id: numpy-abi
    source: python
    match:
      - module compiled against (API|ABI) version
      - numpy.core.multiarray failed to import
      - (Error|Exception) numpy.(dtype|ndarray|ufunc) (size changed|has the wrong size)
      - compiled using NumPy 1.x cannot be run in
      - PyArray_Descr ... has no member named (elsize|f)
    means:
      - {cause: numpy-python-version, weight: 80, says: A compiled module was built for another NumPy than the one installed.}
      - {cause: stale-cache, weight: 45, says: The module may be one that Theano cached before NumPy was changed.}
  - id: python-too-new
    source: python
    match:
      - cannot import name (MutableMapping|Mapping|MutableSet|Callable|Iterable|Sequence|gcd|SafeConfigParser)<end>
      - module (collections|inspect|time|platform|configparser|fractions) has no attribute
      - No module named (imp|distutils|numpy.distutils|pkg_resources|numpy.testing.(decorators|nosetester|noseclasses))<end>
      - (was removed|were removed) in the NumPy 2.0 release
      - numpy.distutils(.__config__)? has no attribute
      - module numpy has no attribute
      - cannot import name <name> from (numpy|scipy)
      - module scipy[.\w]{0,20} has no attribute
    within: *libraries
    means:
      - {cause: numpy-python-version, weight: 86, says: "Theano or a library on it uses something that this Python, NumPy or SciPy has removed."}
  - id: python-c-api
    source: compiler
    match: [(PyThreadState|struct _ts|PyFrameObject|struct _frame) ... has no member named, longintrepr.h No such file]
    means:
      - {cause: numpy-python-version, weight: 86, says: Theano's generated C uses internals that this Python has changed.}
  - id: package-syntax
    source: python
    match: [SyntaxError]
    needs_traceback: true
    within: [mako, markupsafe, theano, pygpu, numpy, scipy, lasagne, keras]
    means:
      - {cause: numpy-python-version, weight: 82, when: [installed-package], says: An installed package is written for another Python than this one.,
         fix: "Install a release of the package in the traceback that supports this Python, such as mako<1.2 for Python 3.7 and earlier."}
  - id: package-missing
    source: python
    match:
      - No module named (mako|markupsafe|six|scipy|importlib.metadata|importlib_metadata)
      - cannot import name metadata
    within: [mako, theano, pygpu]
    means:
      - {cause: numpy-python-version, weight: 72, when: [installed-package], says: "A package that Theano or pygpu imports is missing, or too new for this Python.",
         fix: "Install the package that the line names. On Python 3.7 and earlier, install mako<1.2."}
  - id: import-inside-theano
    source: python
    match: [ImportError cannot import name, AttributeError module]
    within: [theano, lasagne]
    needs_traceback: true
    means:
      - {cause: numpy-python-version, weight: 43, unless: [compilation-failed, nvcc-failed],
         says: "Theano or Lasagne itself misses a name in another module, which mostly means versions that don't go together. After a failed import, restart Python first.",
         fix: "Uninstall Theano until no copy is left, and install one release, with packages of its time: Python 3.8 and NumPy 1.21 for 1.0.5, Python 2.7 and NumPy 1.16 for 0.x."}
  - id: mkl-threading
    source: theano
    match: [To use MKL 2018 with Theano, RuntimeError Could not import mkl]
    means:
      - {cause: numpy-python-version, weight: 84, says: Theano refuses MKL 2018's default threading layer.,
         fix: "Set MKL_THREADING_LAYER=GNU, or update conda's numpy and install mkl-service."}
  - id: blas-section
    source: python
    match: [No section blas]
    means:
      - {note: red-herring, says: "Theano catches this while it looks for its default BLAS flags. The real error comes after it."}

  # The program's own
  - id: shapes
    source: theano
    match:
      - Input dimension mis-?match
      - (Shape|dimension) mismatch
      - Wrong number of dimensions
      - Bad input argument
      - total size of new array must be unchanged
      - (cannot reshape|trying to reshape an) array of
      - must have the same stack size
      - impossible convolution output dim
      - (operands could not be|could not) broadcast
      - Error when checking (model )?(input|target)
      - Input \d{1,3} is incompatible with layer
      - shapes ... not aligned
      - One of the index value is out of bound
    means:
      - {note: own-code, says: "The arrays' shapes, types or indices don't fit the model. That fails on any stack; device=cpu with optimizer=None shows where."}
  - id: graph
    source: theano
    match:
      - (MissingInput|DisconnectedInput|UnusedInput|NullTypeGrad|AsTensor)Error
      - cost must be a scalar
    means:
      - {note: own-code, says: The program builds its graph wrongly. That fails on any stack.}
  - id: types
    source: theano
    match: [Cannot convert Type, An update must have the same type as the original, cannot store a value of dtype]
    means:
      - {note: own-code, says: "Two types in the program's graph differ, mostly float32 and float64. That fails on any stack.",
         fix: "Set floatX to what its author used, mostly float32, or cast the value that the line names."}
  - id: optimizer-failed
    source: theano
    match: [InconsistencyError, Optimization failure due to, SeqOptimizer apply]
    means:
      - {note: remark, says: "One of Theano's optimisations failed on this graph. Theano mostly goes on without it.",
         fix: "Use the flags that the project names, such as floatX=float32. If the program stops, set optimizer_excluding to that optimisation, or optimizer=fast_compile."}
  - id: flag-set-late
    source: theano
    match: [change the value of this config parameter after initialization]
    means:
      - {note: own-code, says: This flag is fixed once Theano is imported. Set it in THEANO_FLAGS or .theanorc.}
  - id: theanorc-repeats
    source: python
    match: ["While reading from ... (section|option) ... already exists"]
    means:
      - {note: own-code, says: "The settings file that the line names, mostly .theanorc, has a section or an option twice. On Python 3 that stops Theano's import.",
         fix: "Remove the repeated section or option, and move its settings into the first."}
  - id: theanorc-syntax
    source: python
    match: [File contains no section headers, (Source|File) contains parsing errors]
    means:
      - {note: own-code, says: "A settings file, mostly .theanorc, cannot be parsed. That stops Theano's import.",
         fix: "Start it with a section such as [global], write one name = value on each line, and save it as plain text without a byte order mark."}
  - id: flag-value
    source: theano
    match: [Invalid value (?!gpu|cuda) ... for configuration variable]
    means:
      - {note: own-code, unless: [old-backend-flag, new-backend-absent], says: A flag has a value that Theano refuses.,
         fix: "Correct it in THEANO_FLAGS or .theanorc. A comment or quotes on the value's line count as part of the value."}
  - id: flag-without-value
    source: theano
    match: [Config key ... has no value ignoring it]
    means:
      - {note: own-code, says: "THEANO_FLAGS has an entry with no equals sign, which Theano ignores.",
         fix: "Write it as name=value pairs with commas between them. To copy another variable into it, use that variable's value and not its name."}
  - id: blas-flags-syntax
    source: theano
    match: [invalid token ... in ldflags_str]
    means:
      - {note: own-code, says: Theano cannot split blas.ldflags into options.,
         fix: "Start each of its words with a dash, as in -L/opt/blas -lopenblas, and use a path with no space in it. Or leave it empty."}
  - id: flag-unknown
    source: theano
    match: [Theano does not recognise this flag]
    means:
      - {note: remark, says: "This release has no such flag, and ignores it. lib.cnmem became gpuarray.preallocate, and the nvcc flags went with the old backend."}
  - id: python-2-code
    source: python
    match:
      - Missing parentheses in call to print
      - name (xrange|unicode|basestring|raw_input) is not defined
      - No module named (cPickle|cStringIO|urllib2)
      - object has no attribute (iteritems|itervalues|iterkeys|has_key)<end>
      - (dict_keys|dict_values|dict_items) object (is not|does not|has no)
    means:
      - {note: own-code, says: This is Python 2 code on Python 3.,
         fix: "Run it on Python 2.7, which the Theano 0.x stacks here have. `gpumatrix revive FOLDER --out revived` finds its stack and packages."}
  - id: python-2-pickle
    source: python
    match: [ascii codec cant decode byte]
    means:
      - {note: own-code, when: [loads-pickle], says: Python 2 wrote this pickle.,
         fix: "Open it in binary mode and pass encoding='latin1' to the load call, or run the code on Python 2.7."}
  - id: loads-pickle
    source: python
    anywhere: true
    match: [pickle.load, unpickl]
  - id: float-index
    source: python
    match: [slice indices must be integers, (float|numpy.float64) object cannot be interpreted as an (int|index)]
    means:
      - {note: own-code, says: "A float is used as a size or an index. Python 2 divided integers to an integer, and NumPy before 1.12 took a float.",
         fix: "Write // for / or wrap the value in int(), or let `gpumatrix revive FOLDER --out revived` find the code's own Python."}

  - id: program-error
    source: python
    match:
      - (NameError|IndexError|IndentationError|ZeroDivisionError|UnboundLocalError)
    means:
      - {note: own-code, unless: [python-2-code, in-library], says: "This error is about the program, not about a GPU's stack."}
  - id: data-error
    source: python
    match:
      - (FileNotFoundError|UnicodeDecodeError|UnpicklingError)
      - (IOError|OSError) Errno 2 No such file
      - KeyboardInterrupt
    means:
      - {note: own-code, unless: [python-2-code, python-2-pickle & loads-pickle], says: "This error is about the program or its data, not about a GPU's stack."}
  - id: theano-missing
    source: python
    match: [No module named theano(?!.)<end>]
    means:
      - {note: own-code, says: This Python has no Theano.,
         fix: "Activate the environment that has it. pip's Theano runs only with an old Python and NumPy, and `gpumatrix env CELL --out env` writes an environment that has all three."}
  - id: no-display
    source: python
    match: [No module named (_tkinter|tkinter), no display name and no DISPLAY]
    means:
      - {note: own-code, says: Matplotlib tries to open a window and cannot., fix: "Set MPLBACKEND=agg, and save the plots to files."}
  - id: module-missing
    source: python
    match:
      - No module named (?!lazylinker|cutils|scan_perform|cuda_ndarray|pygpu|cPickle|cStringIO|urllib2)
    means:
      - {note: own-code, unless: [theano-missing, no-display], says: "Python cannot find a module. Install it, or run from the folder that holds it."}
  - id: host-memory
    source: python
    match:
      - MemoryError Unable to allocate
      - MemoryError Apply node that caused the error (?!Gpu|HostFromGpu|for)
      - Errno 12 Cannot allocate memory
      - MemoryError (alloc failed|you might consider using)
      - std bad_alloc
      - oom-kill
      - Out of memory Kill(ed)? process
    means:
      - {note: own-code, says: "The host's memory ran out, not the card's.", fix: "Use smaller batches, floatX=float32 and a 64-bit Python, or more memory."}
