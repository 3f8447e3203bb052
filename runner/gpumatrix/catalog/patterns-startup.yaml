# What is printed when a part of the stack is missing or does not fit. causes.yaml explains the fields.
entries:
  # nvcc
  - id: nvcc-not-found
    source: theano
    match: [nvcc compiler not found, but nvcc was not found]
    reveals: {backend: old}
    means:
      - {cause: nvcc-version, weight: 88, when: [cuda >= 11], unless: [nvcc-not-a-command, patched],
         says: "Theano reads the last line of `nvcc --version`, which changed in CUDA 11, and reports an nvcc that it cannot read as missing."}
      - {cause: nvcc-missing, weight: 35, when: [cuda >= 11], unless: [patched], says: It says the same when nvcc really is not on this process's path.}
      - {cause: nvcc-missing, weight: 76, unless: [cuda >= 11], says: "The old backend compiles everything with nvcc, and found none."}
      - {cause: nvcc-missing, weight: 76, when: [patched], says: "A patched Theano reads every nvcc's version, so it really found none."}
      - {cause: nvcc-version, weight: 30, unless: [cuda < 11, patched],
         says: "Theano 0.8 and 0.9 say the same of a working nvcc from CUDA 11 or later, whose version they cannot read."}
  - id: nvcc-not-a-command
    source: compiler
    match:
      - nvcc (command not found|not found|is not recognized|No such file or directory)
      - command not found nvcc
      - No such file or directory nvcc(?!_)
      - The program nvcc is currently not installed
    means:
      - {cause: nvcc-missing, weight: 78, unless: [backend is gpuarray], says: The shell finds no nvcc.}
  - id: nvcc-incomplete
    source: nvcc
    match: [Path to libdevice library not specified, (cicc|cudafe++|ptxas|fatbinary) (command not found|not found)]
    means:
      - {cause: nvcc-missing, weight: 84, says: "This nvcc cannot find the rest of its toolkit, as when it was copied or linked elsewhere."}
  - id: nvcc-conversion-bug
    source: theano
    match: [has a bug during conversion from integers]
    means:
      - {cause: nvcc-version, weight: 88, says: Theano's start-up test caught this nvcc miscompiling a cast., fix: Use CUDA 7.0 or later.}

  # Libraries
  - id: toolkit-library
    source: compiler
    match:
      - lib(cublas|cudart|nvrtc|curand|cusolver|cufft|cusparse|nvvm|nvJitLink)[\w-]{0,10}.so[.\d]{0,12} (cannot open shared|not found|file too short)
      - (Could not load|Library not loaded|Could not find module|failed to open|unable to load) (rpath/)?(lib)?(cublas|cudart|nvrtc|curand|cusolver)
      - cannot find -l(cublas|cudart|nvrtc|curand)
      - cannot open (input )?file (cublas|cudart|curand).lib
      - NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
      - nvrtc error failed to load builtins
      - cuda_ndarray.cu DLL load failed (?!1 is not)
      - Could not find symbol (cublas|nvrtc)
    means:
      - {cause: cuda-library-missing, weight: 86, says: One of the toolkit's libraries is not where the loader looks.}
      - {cause: stale-cache, weight: 25, when: [backend is old], says: A cached module may still ask for the library of a toolkit that has gone.}
      - {cause: stale-cache, weight: 87, when: [linked-elsewhere], unless: [backend is gpuarray],
         says: A cached module asks for the library of another toolkit than the one installed.}
  - id: library-word-size
    source: compiler
    match:
      - (nvrtc|cublas|cudart|curand|cudnn|nvcuda)[\w~-]{0,20}.dll ... (is not a valid Win32 application|WinError 193)
      - lib(nvrtc|cublas|cudart|curand|cudnn|cuda).so[.\d]{0,12} wrong ELF class
    means:
      - {cause: cuda-library-missing, weight: 90, says: "The library was found, and cannot be loaded: it is 64-bit and Python is 32-bit, or the other way round.",
         fix: "Use 64-bit Python, with 64-bit builds of NumPy and pygpu. If Python is 64-bit already, take the folder of the 32-bit library off LD_LIBRARY_PATH.",
         confirm: 'python -c "import platform; print(platform.architecture())"'}
  - id: windows-default-dll
    source: libgpuarray
    match: [Could not load (nvrtc|cublas)64_70.dll]
    means:
      - {cause: cuda-library-missing, weight: 87,
         says: "On Windows libgpuarray tries a fixed list of DLL names and reports the last, so CUDA 7.0 is not what it needs: this toolkit is off PATH or newer than the list.",
         fix: "Put the toolkit's bin on PATH. If it is CUDA 10 or later, use pygpu 0.7.6 and copy its NVRTC and cuBLAS DLLs to the names asked for.",
         confirm: where nvrtc64_*.dll cublas64_*.dll}
  - id: library-unnamed
    source: libgpuarray
    match:
      - GpuArrayException b?Error loading library
      - Blas operation not supported by device or missing library
      - Missing Blas library
    means:
      - {cause: cuda-library-missing, weight: 62, says: "libgpuarray could not load NVRTC, cuBLAS or the driver's library, and does not say which."}
      - {cause: no-gpu-visible, weight: 35, says: The missing library may be the driver's.}
  - id: cublas-not-initialized
    source: cuda
    match:
      - cublas Library not initialized
      - CUBLAS_STATUS_NOT_INITIALIZED
      - returned this error the CUDA Runtime initialization failed
    means:
      - {cause: driver-too-old, weight: 60, says: "cuBLAS could not start its runtime, mostly because it is from a toolkit newer than the driver."}
      - {cause: out-of-memory, weight: 45, says: It says the same when the card has no memory left for its handle.}
      - {cause: out-of-memory, weight: 66, when: [large-pool], says: Theano's pool leaves cuBLAS little room for its handle.}

  # cuDNN
  - id: cudnn-library
    source: theano
    match:
      - Could not (load|find) cudnn library
      - libcudnn[\w]{0,30}.so[.\d]{0,12} cannot open shared
      - Could not (load library|locate) (libcudnn|cudnn|zlibwapi)
      - Library not loaded rpath/libcudnn
      - Unable to load any of libcudnn
      - CUDNN_STATUS_(SUBLIBRARY_LOADING_FAILED|NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE)
      - sign of a too old driver. (1008|3009)(?!\d)
    means:
      - {cause: cudnn-missing, weight: 79, says: cuDNN's library is not where the loader looks.}
      - {cause: cudnn-version, weight: 82, when: [cudnn >= 8, system is windows], says: Theano knows the names of cuDNN's DLLs only up to version 7.,
         fix: "Use cuDNN 7.6, where the card allows CUDA 10.2, or set dnn.enabled=False."}
  - id: cudnn-mixed
    source: theano
    match:
      - Mixed dnn version
      - CUDNN_STATUS_(SUBLIBRARY_)?VERSION_MISMATCH
      - sign of a too old driver. (14|1002)(?!\d)
    means:
      - {cause: cudnn-version, weight: 83, says: cuDNN's header and the library that was loaded are from different releases.,
         fix: "Remove the other cuDNN, or point dnn.include_path, dnn.library_path and LD_LIBRARY_PATH at the same one. Then delete ~/.theano."}
      - {cause: stale-cache, weight: 30, says: The header's version may come from a module cached before cuDNN was changed.}
  - id: cudnn-too-old
    source: theano
    match:
      - Version is too old. Update to v\d
      - Version is to+ old. Update
      - You have an old release of CuDNN
      - You have installed a release candidate of CuDNN
      - Use cuDNN 7.0.2 or higher for Volta
      - (RuntimeError|Exception) ... requires? cuDNN v\d
      - not supported for cuDNN version \d
      - cuDNN version is too old
    means:
      - {cause: cudnn-version, weight: 78, says: "This cuDNN is older than Theano, the card or the op needs."}
  - id: cudnn-card
    source: theano
    match:
      - CUDNN_STATUS_(NOT_SUPPORTED_)?ARCH_MISMATCH
      - (able to use it|We got this error|as it is not available|on context None|cuDNN) Device not supported
      - sign of a too old driver. (6|3007)(?!\d)
    means:
      - {cause: arch-mismatch, weight: 84, says: cuDNN does not support this card's compute capability.,
         fix: "Use a cuDNN built for this card, or set dnn.enabled=False. No cuDNN runs below capability 3.0."}
  - id: cudnn-handle-runtime
    source: cuda
    match:
      - CUDNN_STATUS_NOT_INITIALIZED
      - sign of a too old driver(?!. ([246]|14|[1-5]0\d\d)(?!\d))
      - RuntimeError error creating cudnn handle(?!.)
    means:
      - {cause: driver-too-old, weight: 60, says: "cuDNN could not start its runtime, mostly because it was built for a CUDA newer than the driver.",
         fix: "Use the cuDNN that was built for your toolkit, or update the driver."}
      - {cause: out-of-memory, weight: 42, says: It says the same when the card has no memory left for its handle.}
      - {cause: out-of-memory, weight: 66, when: [large-pool], says: Theano's pool leaves cuDNN little room for its handle.}
  # cuDNN 9 has a status for an unsuitable driver, so its others point elsewhere.
  - id: cudnn9-handle-driver
    source: cuda
    match:
      - CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER
      - sign of a too old driver. 3005(?!\d)
    means:
      - {cause: driver-too-old, weight: 84, says: cuDNN was built for a CUDA newer than the driver supports.,
         fix: "Use the cuDNN that was built for your toolkit, or update the driver."}
  - id: cudnn9-handle
    source: cuda
    match:
      - CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART
      - sign of a too old driver. (?!100[28]|300[579]|400[034])[1-5]0\d\d(?!\d)
    means:
      - {cause: cudnn-version, weight: 62, says: "cuDNN 9 could not start, though Theano had opened the card. Theano blames the driver for every such status.",
         fix: "Use the cuDNN that was built for your toolkit, and keep any other off LD_LIBRARY_PATH. CUDNN_LOGLEVEL_DBG=2 with CUDNN_LOGDEST_DBG=stderr prints cuDNN's own reason."}
      - {cause: driver-too-old, weight: 30, says: A cuDNN built for a newer CUDA than the driver's can fail here too.}
  - id: cudnn-handle-memory
    source: cuda
    match:
      - cuDNN handle CUDNN_STATUS_INTERNAL_ERROR
      - sign of a too old driver. (2|4|400[034])(?!\d)
    means:
      - {cause: out-of-memory, weight: 64, says: "cuDNN allocates its handle outside Theano's pool, and reports a full card as an internal error."}
      - {cause: driver-too-old, weight: 30, says: A cuDNN built for a newer CUDA than the driver's can fail here too.}
  - id: cudnn-required
    source: theano
    match:
      - You enabled cuDNN but we arent able
      - cuDNN optimization was enabled but
      - determine the cudnn version as it is not available
      - (ImportError|RuntimeError|Exception) ... requires? (a GPU and )?cuDNN(?!v\d)
      - (ImportError|RuntimeError|Exception) (dnn|cuDNN) (is )?(not available|must be available)
      - No cuDNN implementation
    means:
      - {cause: cudnn-missing, weight: 54, says: "The program needs cuDNN, and Theano cannot use it."}
  - id: stack-without-cudnn
    source: patches
    match: [This needs cuDNN and this stack has none]
    reveals: {cudnn: none, backend: old}
    means:
      - {cause: cudnn-missing, weight: 90, says: "The program calls cuDNN, and this cell was built without it.",
         fix: Run it in the cell that the line names.}
  - id: cudnn-probe-failed
    source: theano
    match: [(cannot compile|can not compile) with cuDNN]
    means:
      - {cause: cudnn-missing, weight: 52, unless: [path-with-space], says: Theano's small test program for cuDNN did not build.}

  # pygpu
  - id: pygpu-absent
    source: python
    match:
      - No module named pygpu
      - libgpuarray.so[.\d]{0,8} cannot open shared
      - Library not loaded (rpath/)?libgpuarray
      - pygpu not found. Cannot unpickle
      - (No matching distribution found for|satisfies the requirement) pygpu
      - (gpuarray|compyte)/<name>.h (No such file|file not found)
      - cannot find -lgpuarray
    means:
      - {cause: pygpu-version, weight: 85, says: "device=cuda needs pygpu and libgpuarray, and this interpreter cannot find one of them."}
  - id: gpuarray-not-loaded
    source: python
    match: [(module object|module theano|module theano.sandbox) has no attribute gpuarray<end>]
    means:
      - {cause: pygpu-version, weight: 50, says: "Theano loads its gpuarray backend only for device=cuda, which needs pygpu and libgpuarray.",
         fix: "Install pygpu (conda-forge has it) and set device=cuda, or import theano.gpuarray (theano.sandbox.gpuarray before 0.9)."}
  - id: pygpu-broken
    source: python
    match: [ImportError, ModuleNotFoundError]
    within: [pygpu]
    needs_traceback: true
    means:
      - {cause: pygpu-version, weight: 68,
         says: "pygpu is there and fails to import: it is not built for this interpreter, or Python runs in its source folder."}
  - id: pygpu-mismatch
    source: theano
    match:
      - installed version of pygpu ... is too old
      - libgpuarray is not in sync
      - Wrong (major|minor) API version for gpuarray
      - undefined symbol (gpuarray_|gpucontext_|gpudata_|gpukernel_|GpuElemwise_)
      - pygpu.gpuarray.<name> (has the wrong size|size changed)
      - pygpu(.gpuarray)? has no attribute
      - pygpu.gpuarray.GpuContext object has no attribute
      - (gpuarray_|gpucontext_|gpudata_|GpuKernel_|pygpu_)<name> was not declared
    means:
      - {cause: pygpu-version, weight: 87, says: "Theano, pygpu and libgpuarray are not releases that go together."}
  - id: pygpu-import
    source: theano
    match: [pygpu was configured but could not be imported]
    reveals: {backend: gpuarray}
    means:
      - {cause: pygpu-version, weight: 70, says: Theano could not import a pygpu that it accepts. Importing pygpu by hand shows why.}

  # Backends
  - id: pymc-backend-start
    source: theano
    match:
      - theano.gpuarray.optdb has no attribute add_tags
      - graph/+optdb.py line \d{1,4} in add_tags
    reveals: {theano: "1.1", backend: gpuarray}
    means:
      - {cause: theano-version, weight: 92, says: "Theano-PyMC opened the card, and then failed to turn its GPU optimisations on. It does so with every CUDA and cuDNN.",
         rules_out: [theano >= 1.1 & stock]}
  - id: old-backend-flag
    source: theano
    match:
      - to use the old GPU back-end
      - Invalid value gpu\d{0,2} for configuration variable (init_gpu_)?device
      - Invalid value cpu for configuration variable gpu  # some commits mix up the message's arguments
    means:
      - {cause: backend-removed, weight: 92, says: "device=gpu names the old backend, which Theano 1.0 removed.",
         rules_out: [theano >= 1 & stock],
         fix: "Set device=cuda, in THEANO_FLAGS and in .theanorc, and install pygpu 0.7. Theano 1.0.5-patched takes device=gpu as it is. Code that imports theano.sandbox.cuda needs Theano 0.9 instead."}
  - id: old-backend-import
    source: theano
    match:
      - You are importing theano.sandbox.cuda
      - No module named (theano.)?(sandbox.cuda|cuda.(dnn|basic_ops|blas|var|type|rng_curand)|cuda_ndarray)
      - theano.sandbox has no attribute cuda<end>
      - cannot import name cuda from theano.sandbox
    means:
      - {cause: backend-removed, weight: 91, unless: [nvcc-not-found, nvcc-failed],
         says: "The code or a saved model uses theano.sandbox.cuda, which Theano 1.0 removed."}
  - id: old-backend-attribute
    source: python
    match:
      - module object has no attribute cuda<end>
    means:
      - {cause: backend-removed, weight: 60, unless: [theano < 1], says: The code expects theano.sandbox.cuda to be loaded. Theano 1.0 removed it.}
  - id: old-backend-stub
    source: theano
    match: [sandbox/+cuda/+__init__.py line 1 in module from nose]
    means:
      - {cause: backend-removed, weight: 91,
         says: "In Theano 1.0 theano.sandbox.cuda is a stub that imports nose only to say that it was removed. Installing nose will not help."}
  - id: new-backend-absent
    source: theano
    match:
      - No module named theano.gpuarray
      - Invalid value cuda\d{0,2} for configuration variable device
      - Invalid value cpu for configuration variable cuda
    means:
      - {cause: backend-removed, weight: 84, says: This Theano lacks the gpuarray backend that the code asks for., rules_out: [backend is old],
         fix: Use Theano 1.0 with pygpu 0.7.}
