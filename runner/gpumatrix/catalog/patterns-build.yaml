# What compilers, linkers and Theano's compile cache print. causes.yaml explains the fields.
entries:
  # The card's architecture
  - id: nvcc-architecture
    source: nvcc
    match:
      - Unsupported gpu architecture
      - is not defined for option (gpu-architecture|gpu-name|gpu-code|arch)
      - Unknown arch name sm_
    means:
      - {cause: arch-mismatch, weight: 95, says: "This nvcc does not know the card's architecture: the card is newer than the toolkit, or so old that the toolkit dropped it."}
  - id: nvrtc-architecture
    source: cuda
    match: [invalid value for --gpu-architecture]
    means:
      - {cause: arch-mismatch, weight: 96, when: [capability >= 10 | truncated-architecture],
         says: "libgpuarray cuts a Blackwell card's compute_100 or compute_120 to two digits, which no NVRTC accepts.",
         fix: "A newer toolkit alone does not help. Use Theano 1.0.5-patched or 1.1.2-patched, which mend the name, with CUDA 12.8 or later."}
      - {cause: arch-mismatch, weight: 95,
         says: "libgpuarray asks NVRTC for the card's own architecture, with no override, and this NVRTC does not know it. On Blackwell every NVRTC refuses, since libgpuarray cuts the name to two digits."}
  - id: truncated-architecture
    source: libgpuarray
    match:
      - compute_1[02](?!\d)
  - id: nvrtc-option
    source: cuda
    match: [NVRTC_ERROR_INVALID_OPTION]
    means:
      - {cause: arch-mismatch, weight: 82,
         says: "The option that varies in libgpuarray's call of NVRTC is the card's architecture, so this NVRTC does not know the card."}
  - id: nvrtc-compilation
    source: cuda
    match: [NVRTC_ERROR_COMPILATION]
    means:
      - {note: symptom, says: "NVRTC refused a kernel. Its own message, after the kernel's source, says why."}

  # cuDNN
  - id: cudnn-8-function
    source: compiler
    match:
      - cudnnGetConvolution(Forward|BackwardData|BackwardFilter)Algorithm (was not declared|is undefined|identifier not found|undeclared)
      - (undeclared identifier|undefined symbol|undefined reference to) cudnnGetConvolution(Forward|BackwardData|BackwardFilter)Algorithm(?!_)
    means:
      - {cause: cudnn-version, weight: 94, says: "cuDNN 8 removed the calls with which Theano picks a convolution's algorithm, so no cuDNN convolution compiles.",
         fix: "Use the -patched form of this Theano, or cuDNN 7.6 where the card allows CUDA 10.2, or set dnn.enabled=False to convolve with GEMM."}
  - id: cudnn-8-constant
    source: compiler
    match: [_SPECIFY_WORKSPACE_LIMIT (was not declared|is undefined|undeclared)]
    means:
      - {cause: cudnn-version, weight: 93, says: "cuDNN 8 removed the constants with which Theano picks a convolution's algorithm.",
         fix: "Use the -patched form of this Theano, or cuDNN 7.6 where the card allows CUDA 10.2, or set dnn.enabled=False to convolve with GEMM."}
  - id: cudnn-6-function
    source: compiler
    match:
      - Descriptor_v[34] (was not declared|is undefined)
    means:
      - {cause: cudnn-version, weight: 93, says: "The old backend calls suffixed functions, such as the _v4 ones that cuDNN 6 dropped.",
         fix: "Use Theano 0.8.2-patched or 0.9.0-patched, which take cuDNN 8 and 9. A stock release needs cuDNN 5.1, or dnn.enabled=False."}
  - id: cudnn-api
    source: compiler
    match:
      - cudnn<name> (was not declared|has not been declared|is undefined|does not name a type|undeclared|identifier not found)
      - (undeclared identifier|unknown type name|undefined reference to|undefined symbol) cudnn
      - (too few|too many) arguments to function (cudnnStatus_t )?cudnn
      - (cannot convert|invalid conversion from) ... to (const )?cudnn<name>_t
      - (cannot convert|invalid conversion from|argument of type) (const )?cudnn<name>_t
      - is incompatible with parameter of type (const )?cudnn
      - cudnn.h\d{0,5} error (argument|invalid|more than)
    means:
      - {cause: cudnn-version, weight: 90, says: "cuDNN's header was found, and it does not declare what this Theano calls."}
  - id: cudnn-header
    source: compiler
    match:
      - cudnn(_version|_ops|_ops_infer)?.h (No such file|file not found)
      - (cannot open source file|Cannot open include file) cudnn
      - (cannot find|library not found for|unable to find library) -lcudnn
      - cannot open (input )?file cudnn.lib
      - skipping incompatible ... libcudnn
      - libcudnn.so[.\d]{0,12} (file format not recognized|file not recognized|is not a symbolic link ... cannot find)
    means:
      - {cause: cudnn-missing, weight: 73, says: The compiler finds no cuDNN header or library on its paths.}
  - id: cuda-header
    source: compiler
    match:
      - (driver_types|cuda_runtime|cuda_runtime_api|host_defines|host_config|cuda_fp16|library_types|cuda).h (No such file|file not found)
    means:
      - {cause: cudnn-missing, weight: 74, unless: [backend is old],
         says: "cudnn.h includes the toolkit's headers, which are not on the compiler's path. conda's cudatoolkit has none.",
         fix: "Install the toolkit's headers and name their folder in cuda.include_path, or set dnn.enabled=False."}
      - {cause: nvcc-missing, weight: 60, when: [backend is old], says: "The toolkit's headers are missing, so this is not a whole toolkit."}

  # The host's compiler
  - id: compiler-too-new
    source: nvcc
    match:
      - unsupported (GNU|clang|Microsoft Visual Studio) version
      - and (up|later|newer) are not supported
      - of the host compiler ... is not supported
      - nvcc fatal (Host compiler targets unsupported OS|nvcc cannot find a supported|Microsoft Visual Studio configuration file|Visual Studio configuration file|Compiler cl.exe in PATH different)
      - No supported gcc/g++ host compiler found
      - clang error (unsupported option|unknown argument|the clang compiler does not support)
      - GNU C/C++ compiler is no longer supported
    means:
      - {cause: host-compiler, weight: 94, says: "Each nvcc accepts only certain host compilers, and this is not one of them.",
         fix: "Install a compiler of the toolkit's time (g++ 4.9 for CUDA 7.5, 5 for 8, 6 for 9.0, 7 for 9.2 and 10.0, 8 for 10.2) and set nvcc.compiler_bindir to it."}
  - id: msvc-missing
    source: nvcc
    match:
      - Cannot find compiler cl.exe
      - Could not set up the environment for Microsoft Visual Studio
      - cl.exe is not recognized
      - Unable to find vcvarsall
    means:
      - {cause: host-compiler, weight: 93, says: On Windows nvcc needs Visual Studio's cl.exe and cannot find it.,
         fix: "Install a Visual Studio that the toolkit supports, with its C++ tools, and set nvcc.compiler_bindir to the folder of cl.exe.",
         confirm: where cl.exe}
  - id: glibc-inlines
    source: nvcc
    match: [memcpy was not declared in this scope]
    means:
      - {cause: host-compiler, weight: 92, says: CUDA 7.5's nvcc cannot compile string.h from glibc 2.23 or later.,
         fix: "Set nvcc.flags=-D_FORCE_INLINES, or use CUDA 8.0.", confirm: ldd --version; nvcc --version}
  - id: system-headers-too-new
    source: nvcc
    match:
      - identifier (__builtin_|_Float|__float128|nullptr|__is_|__malloc__)<name> is undefined
      - parameter packs not expanded with
      - __float128 is not supported on this target
      - /include/c++/ ... \d error
      - /bits/(floatn|mathcalls|floatn-common|stdio2|string_fortified).h\d{1,5} error
      - attribute __malloc__ does not take arguments
    means:
      - {cause: host-compiler, weight: 84, says: The system's C or C++ headers use features that this compiler or nvcc predates.}
  - id: header-missing
    source: compiler
    match:
      - (Python|pyconfig|crypt|stdio|stdlib|assert|limits|math|string|features|corecrt|stdint|inttypes|basetsd).h (No such file|file not found)
      - fatal error (iostream|cmath|cstdlib|bits/[\w+.-]{1,30}) (No such file|file not found)
      - cannot find (-lpython|-lstdc++|-lgcc|crti.o|crt1.o)
      - cannot open (input )?file (python\d{2,3}|libcmt|kernel32|uuid).lib
    means:
      - {cause: host-compiler, weight: 85, says: A header or library of Python or of the system is missing.,
         fix: "Install Python's and the C library's development files (python3-dev and build-essential; in conda, libxcrypt for crypt.h and libpython on Windows)."}
  - id: compiler-absent
    source: compiler
    match:
      - g++ not available We cant compile
      - gpu-backend need a c++ compiler
      - error trying to exec cc1plus
      - cannot execute cc1plus
      - Failed to preprocess host compiler properties
      - (g++|g++.exe) (command not found|is not recognized|No such file or directory)
      - gcc No such file or directory
      - invalid active developer path
    means:
      - {cause: host-compiler, weight: 86, says: "Theano compiles its ops as it runs, and has no working C++ compiler.",
         fix: "Install g++ and put it on PATH, or name it in Theano's flag cxx. conda's compilers have a prefixed name."}
  - id: no-compiler
    source: theano
    match: [g++ not detected, g++ not available if using conda, there is no c++ compiler]
    means:
      - {cause: host-compiler, weight: 51, says: "Theano found no g++, so it runs slow Python versions of its ops and cannot use a GPU.",
         fix: "Install g++ and put it on PATH (on Windows: conda install m2w64-toolchain), or name it in Theano's flag cxx."}
  - id: compiler-unsuited
    source: compiler
    match:
      - hypot has not been declared
      - _hypot was not declared
      - 64-bit mode not compiled in
      - undefined reference to _{1,2}imp_{1,2}Py
      - version (GLIBCXX|CXXABI|GOMP)_[\d.]{1,10} not found
      - Error no such instruction
      - invalid register for .seh_savexmm
      - bad value [\w-]{1,20} for -m(arch|tune)
      - (unrecognized command line option|unrecognized command-line option) -
      - Wc++11-narrowing
      - recompile with -fPIC
      - undefined symbol (_Z|__cxa_|__gxx_)
      - is not a valid Win32 application
      - conflicts with target machine type
    means:
      - {cause: host-compiler, weight: 81, says: "The compiler, its assembler or its runtime does not suit this Python or this machine.",
         fix: "Use the compiler that goes with this Python (in conda, gxx_linux-64 or m2w64-toolchain), name it in Theano's flag cxx, and delete ~/.theano."}
  - id: toolkit-dropped-api
    source: nvcc
    match:
      - identifier (__shfl|__any|__all|__ballot|cudaThread|cudaBindTexture|cudaUnbindTexture)<name> is undefined
      - texture is not a template
      - Instruction (shfl|vote) without .sync is not supported
      - class cudaDeviceProp has no member
    means:
      - {cause: nvcc-version, weight: 84, says: This toolkit has dropped a part of CUDA that Theano's kernels use.,
         fix: "Use an older toolkit, or Theano 1.0 with device=cuda."}
  - id: nvcc-failed
    source: theano
    match: [nvcc return status, Failed to compile cuda_ndarray.cu, nvcc fatal]
    reveals: {backend: old}
    means:
      - {note: symptom, says: "nvcc failed. Its own message, just after the numbered source, says why."}
  - id: compilation-failed
    source: theano
    match: [Compilation failed return status, You can find the C code in this temporary file]
    means:
      - {cause: host-compiler, weight: 44, when: [core-module],
         says: "What failed to compile is Theano's own linker, which needs only a sound g++ and Python's headers."}
      - {note: symptom, says: "g++ failed on one of Theano's modules. The first line with \"error\" after this one says why."}

  - id: core-module
    source: theano
    match: [lazylinker_ext/+mod.cpp, lazylinker_c.py, cutils_ext/+mod.cpp]
  - id: cudnn-op-failed
    source: theano
    match: [happened while compiling the node GpuDnn]
    means:
      - {cause: cudnn-version, weight: 53, when: [nvcc-failed | compilation-failed],
         says: "Theano had accepted this cuDNN, and then a cuDNN op failed to compile against it."}

  # The cache
  - id: cache-unusable
    source: theano
    match:
      - Delete your Theano cache
      - You may need to manually delete your cache
      - Key not found in unpickled KeyData file
      - More than 1 compiled module in this directory
      - cannot find -lcuda_ndarray
      - cannot open (input )?file cuda_ndarray.lib
      - (lazylinker_ext|cutils_ext|scan_perform|cuda_ndarray).(so|pyd) (file too short|invalid ELF header|undefined symbol (?!cu))
      - compiledir_ ... .so (file too short|invalid ELF header)
      - compiledir_ ... .so undefined symbol (?!cu|gpu|_Z|__|[sdcz]gem|[sd]dot|[sd]ger)
    means:
      - {cause: stale-cache, weight: 76, says: A module in Theano's cache is damaged or was built for another set-up.}
  - id: cache-older-module
    source: theano
    match:
      - has no attribute (select_a_gpu|gpu_init|gpu_shutdown|active_device_name|active_device_number|device_properties|ptr_int_size|cublas_v2|from_gpu_pointer|outstanding_mallocs|run_cthunk|inplace_increment|CLazyLinker)
      - cannot import name (select_a_gpu|gpu_init|run_cthunk|inplace_increment|CLazyLinker)
    means:
      - {cause: stale-cache, weight: 74, unless: [nvcc-failed, nvcc-not-found],
         says: "One of the modules that Theano compiles once and keeps lacks a function, so an older Theano built it."}
  - id: cache-lazylinker
    source: theano
    match:
      - Looking for version [\d.]{1,8} but found \d
      - lazylinker_ext(.lazylinker_ext)? has no attribute
      - cannot import name (lazylinker_ext|cutils_ext)
    means:
      - {cause: stale-cache, weight: 45, unless: [compilation-failed],
         says: The cached copy of Theano's linker is not the one that this Theano expects.}
  - id: cache-lock
    source: theano
    match: [Waiting for existing lock by]
    means:
      - {note: remark, says: "Theano waits for its cache's lock. If no other process is compiling, delete the lock_dir that it names."}
