# What is printed while a backend starts: the driver, the card, the libraries. causes.yaml explains the fields.
entries:
  # The driver and the card
  - id: driver-insufficient
    source: cuda
    match:
      - driver version is insufficient
      - cudaErrorInsufficientDriver
      - CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER
      - API call is not supported in the installed CUDA driver
      - unsatisfied condition cuda=
    means:
      - {cause: driver-too-old, weight: 88, says: The toolkit's runtime needs a newer driver than the one loaded.}
      - {cause: no-gpu-visible, weight: 35, unless: [driver-behind],
         says: "The runtime says the same when there is no driver at all, as in a container without a GPU."}
      - {cause: no-gpu-visible, weight: 89, when: [container], unless: [container-given-gpu, driver-behind],
         says: "The container was started without a GPU, and the runtime calls no driver at all an insufficient one.",
         fix: Install the NVIDIA Container Toolkit and start the container with --gpus all.}
  - id: ptx-too-new
    source: cuda
    match:
      - UNSUPPORTED_PTX_VERSION
      - cudaErrorUnsupportedPtxVersion
      - compiled with an unsupported toolchain
      - Unsupported .version \d
    means:
      - {cause: driver-too-old, weight: 93,
         says: "The toolkit wrote PTX that is newer than the driver can compile, even within one major version."}
  - id: ptx-invalid
    source: cuda
    match: [CUDA_ERROR_INVALID_PTX, PTX JIT compilation failed]
    means:
      - {cause: driver-too-old, weight: 60, says: "The driver could not compile the PTX, mostly because it is older than the toolkit."}
      - {cause: arch-mismatch, weight: 40, says: The PTX may be for a newer card than this one.}
  - id: link-failed
    source: libgpuarray
    match: [cuLinkAddData CUDA_ERROR_(UNKNOWN|NO_BINARY_FOR_GPU|INVALID_IMAGE)]
    means:
      - {cause: driver-too-old, weight: 72, says: The driver's linker refused the PTX that NVRTC wrote.}
  - id: driver-symbol
    source: libgpuarray
    match:
      - libcuda.so[.\d]{0,12} undefined symbol cu
      - Could not find symbol cu(Device|Ctx|Link|Mem|Ipc|Module|Stream|Launch|Get)
    means:
      - {cause: driver-too-old, weight: 82, says: The driver's library lacks a function that libgpuarray calls.}
  - id: no-device
    source: cuda
    match:
      - no CUDA-capable device is (detected|available)
      - CUDA_ERROR_NO_DEVICE
      - cudaErrorNoDevice
      - No cuda devices? avai
      - no devices support CUDA
      - There is no device that supports CUDA
      - GpuArrayException b?No devices are available
      - No devices were found
    means:
      - {cause: no-gpu-visible, weight: 85, says: The driver shows this process no card.}
  - id: bad-ordinal
    source: cuda
    match:
      - invalid device ordinal
      - CUDA_ERROR_INVALID_DEVICE(?!_)
      - Bad device number -?\d
    means:
      - {cause: no-gpu-visible, weight: 82, says: The device number is beyond the cards that this process sees.,
         fix: "Ask for device 0: the cards that CUDA_VISIBLE_DEVICES or a scheduler leaves are numbered from 0."}
  - id: device-busy
    source: cuda
    match:
      - busy or unavailable
      - CUDA_ERROR_DEVICE_UNAVAILABLE
      - exclusive-thread device already in use
    means:
      - {cause: no-gpu-visible, weight: 80, says: "The card refuses a new context, mostly because another process holds it in exclusive mode.",
         fix: Pick a free card or wait for the process that holds this one., confirm: "nvidia-smi -q -d COMPUTE,PIDS"}
  - id: driver-mismatch
    source: cuda
    match:
      - Driver/library version mismatch
      - SYSTEM_DRIVER_MISMATCH
      - unsupported display driver / cuda driver combination
      - COMPAT_NOT_SUPPORTED_ON_DEVICE
      - forward compatibility was attempted on non supported HW
      - NVRM API mismatch
    means:
      - {cause: no-gpu-visible, weight: 90, says: The driver's library and its kernel module are of different versions.,
         fix: "Reboot after a driver update, and remove any other libcuda from the image or from LD_LIBRARY_PATH.",
         confirm: cat /proc/driver/nvidia/version; ldconfig -p | grep libcuda}
  - id: driver-not-loaded
    source: tools
    match:
      - communicate with the NVIDIA driver
      - Module nvidia[\w-]{0,12} not found
      - could not insert nvidia
      - could not open the device file /dev/nvidia
      - nvml error driver not loaded
      - Failed to initialize NVML
      - CUDA_ERROR_SYSTEM_NOT_READY
    means:
      - {cause: no-gpu-visible, weight: 89, says: The NVIDIA kernel driver is not loaded or cannot be reached.}
  - id: container-without-gpu
    source: tools
    match:
      - could not select device driver
      - The NVIDIA Driver was not detected
      - unknown (or invalid runtime name|runtime specified) nvidia
    means:
      - {cause: no-gpu-visible, weight: 89, says: The container was given no GPU.,
         fix: Install the NVIDIA Container Toolkit and start the container with --gpus all.}
  - id: driver-library
    source: libgpuarray
    match:
      - (Could not load|Couldnt load) (libcuda.so|nvcuda.dll|CUDA.framework)
      - libcuda.so[.\d]{0,12} (cannot open shared object|file too short)
    means:
      - {cause: no-gpu-visible, weight: 87,
         says: "libcuda belongs to the driver, not the toolkit: no driver is installed, or the container was not given it."}
  - id: driver-stub
    source: cuda
    match: [CUDA_ERROR_STUB_LIBRARY, driver is a stub library]
    means:
      - {cause: no-gpu-visible, weight: 90, says: The toolkit's stub of libcuda was loaded in place of the driver's library.,
         fix: Take the toolkit's stubs folder off LD_LIBRARY_PATH.}
  - id: driver-jit-missing
    source: cuda
    match:
      - JIT_COMPILER_NOT_FOUND
      - PTX JIT compiler library not found
      - libnvidia-(ptxjitcompiler|fatbinaryloader).so[.\d]{0,12} cannot open
      - Unable to load library libnvidia-
    means:
      - {cause: no-gpu-visible, weight: 84, says: "The driver's PTX compiler library is missing, so the driver is only partly installed.",
         fix: "Reinstall the driver whole, or pass libnvidia-ptxjitcompiler into the container.",
         confirm: ldconfig -p | grep ptxjit}
  - id: init-failed
    source: cuda
    match:
      - cuInit (CUDA_ERROR|failed)
      - GpuArrayException b?(cuInit|cuDeviceGet|Unknown device error)
      - Unable to get the number of gpus available (?!CUDA driver version|out of memory)
    means:
      - {cause: no-gpu-visible, weight: 74, says: "CUDA could not start: the driver does not answer, or its nvidia-uvm module is not loaded."}
  - id: forked
    source: theano
    match:
      - initialize the GPU in a subprocess if the parent
      - CUDA_ERROR_NOT_INITIALIZED
      - (device memory|copying data to host|Cuda error) ... initialization error
    means:
      - {cause: no-gpu-visible, weight: 66, says: A process that was forked after CUDA had started cannot use the card.,
         fix: "Import Theano only in the child, or start children with multiprocessing's spawn method."}
  - id: card-too-old
    source: libgpuarray
    match:
      - GPU is too old for CUDA version
      - device does not support unified addressing
      - You are probably using an old GPU
    means:
      - {cause: arch-mismatch, weight: 86, says: The card is older than this driver or backend supports.,
         fix: "A Fermi card needs CUDA 8.0 or earlier, with a driver of that time or the old backend (device=gpu)."}
  - id: arch-id-too-large
    source: libgpuarray
    match: [detect_arch arch id is too large]
    means:
      - {cause: arch-mismatch, weight: 92, says: libgpuarray has room for only two digits of compute capability.}

  # nvcc
  - id: nvcc-not-found
    source: theano
    match: [nvcc compiler not found, but nvcc was not found]
    reveals: {backend: old}
    means:
      - {cause: nvcc-version, weight: 88, when: [cuda >= 11], unless: [nvcc-not-a-command],
         says: "Theano reads the last line of `nvcc --version`, which changed in CUDA 11, and reports an nvcc that it cannot read as missing."}
      - {cause: nvcc-missing, weight: 35, when: [cuda >= 11], says: It says the same when nvcc really is not on this process's path.}
      - {cause: nvcc-missing, weight: 76, unless: [cuda >= 11], says: "The old backend compiles everything with nvcc, and found none."}
      - {cause: nvcc-version, weight: 30, unless: [cuda < 11],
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
    means:
      - {cause: cudnn-missing, weight: 79, says: cuDNN's library is not where the loader looks.}
      - {cause: cudnn-version, weight: 82, when: [cudnn >= 8, windows], says: Theano knows the names of cuDNN's DLLs only up to version 7.}
  - id: cudnn-mixed
    source: theano
    match:
      - Mixed dnn version
      - CUDNN_STATUS_(SUBLIBRARY_)?VERSION_MISMATCH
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
      - sign of a too old driver. 6(?!\d)
    means:
      - {cause: arch-mismatch, weight: 84, says: cuDNN does not support this card's compute capability.,
         fix: "Use a cuDNN built for this card, or set dnn.enabled=False. No cuDNN runs below capability 3.0."}
  - id: cudnn-handle-runtime
    source: cuda
    match:
      - CUDNN_STATUS_NOT_INITIALIZED
      - sign of a too old driver(?!. [246](?!\d))
      - RuntimeError error creating cudnn handle(?!.)
    means:
      - {cause: driver-too-old, weight: 60, says: "cuDNN could not start its runtime, mostly because it was built for a CUDA newer than the driver.",
         fix: "Use the cuDNN that was built for your toolkit, or update the driver."}
      - {cause: out-of-memory, weight: 42, says: It says the same when the card has no memory left for its handle.}
      - {cause: out-of-memory, weight: 66, when: [large-pool], says: Theano's pool leaves cuDNN little room for its handle.}
  - id: cudnn-handle-memory
    source: cuda
    match:
      - cuDNN handle CUDNN_STATUS_INTERNAL_ERROR
      - sign of a too old driver. [24](?!\d)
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
  - id: cudnn-probe-failed
    source: theano
    match: [(cannot compile|can not compile) with cuDNN]
    means:
      - {cause: cudnn-missing, weight: 52, says: Theano's small test program for cuDNN did not build.}
  - id: no-convolution
    source: theano
    match: [there is no implementation available supporting the requested options]
    means:
      - {cause: host-compiler, weight: 77, when: [no-compiler], says: Without a C++ compiler Theano has no convolution.}
      - {cause: cudnn-missing, weight: 45, when: [cudnn-absent], says: This convolution has no implementation but cuDNN's.}
      - {note: symptom, says: "Theano has no way to run this convolution: it needs cuDNN on a GPU, or g++ and a BLAS library on a CPU."}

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
  - id: old-backend-flag
    source: theano
    match:
      - to use the old GPU back-end
      - Invalid value gpu\d{0,2} for configuration variable (init_gpu_)?device
    reveals: {theano: "1.0"}
    means:
      - {cause: backend-removed, weight: 92, says: "device=gpu names the old backend, which Theano 1.0 removed.",
         fix: "Set device=cuda, in THEANO_FLAGS and in .theanorc, and install pygpu 0.7. Code that imports theano.sandbox.cuda needs Theano 0.9 instead."}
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
    means:
      - {cause: backend-removed, weight: 84, says: This Theano lacks the gpuarray backend that the code asks for.,
         fix: Use Theano 1.0 with pygpu 0.7.}
