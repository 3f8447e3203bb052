# What is printed when the host's compiler, linker or libraries are at fault. causes.yaml explains the fields.
entries:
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
         fix: "Install a compiler of the toolkit's time (g++ 4.9 for CUDA 7.5, 5 for 8, 6 for 9.0, 7 for 9.2 and 10.0, 8 for 10.2) and set nvcc.compiler_bindir to it.",
         windows: {fix: "Install a Visual Studio of the toolkit's time (2013 for CUDA 7.5, 2015 for 8 and 9, 2017 for 10), with its 64-bit C++ tools, and set nvcc.compiler_bindir to the folder of its cl.exe."},
         macos: {fix: "Install the Xcode that the toolkit's release notes name, and select it with xcode-select --switch."}}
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
         fix: "Set nvcc.flags=-D_FORCE_INLINES, or use CUDA 8.0.", confirm: ldd --version; nvcc --version, windows: {confirm: nvcc --version}}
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
         fix: "Install Python's and the C library's development files (python3-dev and build-essential; in conda, libxcrypt for crypt.h).",
         windows: {fix: "Run conda install libpython. For corecrt.h or kernel32.lib, install the Windows SDK and start from Visual Studio's x64 command prompt, which sets INCLUDE and LIB."},
         macos: {fix: "Run xcode-select --install, and use a Python that comes with its headers, such as conda's."}}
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
         fix: "Install g++ and put it on PATH, or name it in Theano's flag cxx. conda's compilers have a prefixed name.",
         windows: &mingw {fix: "Run conda install m2w64-toolchain libpython, and start Python from the activated environment, so that its g++ is on PATH."},
         macos: &xcode {fix: Run xcode-select --install.}}
  - id: path-with-space
    source: compiler
    match:
      - (g++ error|g++.exe error|gcc.exe error|clang error) ... No such file or directory
    means:
      - {note: own-code, says: "The compiler was given a file that is not there, mostly because a space split a path in two.",
         fix: "Use paths without spaces: for base_compiledir, for the folders in Theano's other flags, and for the variables TEMP, TMP and TMPDIR."}
  - id: no-compiler
    source: theano
    match: [g++ not detected, g++ not available if using conda, there is no c++ compiler]
    means:
      - {cause: host-compiler, weight: 51, says: "Theano found no g++, so it runs slow Python versions of its ops and cannot use a GPU.",
         fix: "Install g++ and put it on PATH (in conda: gxx on Linux, m2w64-toolchain on Windows), or name it in Theano's flag cxx.",
         windows: *mingw, macos: *xcode}
  - id: macos-headers
    source: compiler
    match: [(stdio|stdlib|assert|limits|math|wchar|_stdio).h (No such file|file not found), library not found for -lSystem]
    means:
      - {cause: host-compiler, weight: 86, when: [system is macos], says: The compiler does not find the headers of macOS's SDK.,
         fix: "Run xcode-select --install, and set Theano's flag cxx=/usr/bin/clang++, or SDKROOT to what xcrun --show-sdk-path prints."}
  - id: mingw-unwind-tables
    source: compiler
    match: [invalid register for .seh_savexmm]
    reveals: {system: windows}
    means:
      - {cause: host-compiler, weight: 88, says: "MinGW's g++ uses this processor's AVX-512 registers, and cannot write Windows' unwind tables for them.",
         fix: "Add -fno-asynchronous-unwind-tables to Theano's flag gcc.cxxflags. This follows from the compiler's fault, and has not been tried here."}
  - id: mingw-hypot
    source: compiler
    match: [hypot has not been declared, _hypot was not declared]
    reveals: {system: windows}
    means:
      - {cause: host-compiler, weight: 87, says: "Python's pyconfig.h renames hypot, which breaks MinGW's cmath.",
         fix: "Add -D_hypot=hypot to Theano's flag gcc.cxxflags."}
  - id: mingw-python-library
    source: compiler
    match: ["undefined reference to _{1,2}imp_{1,2}Py"]
    reveals: {system: windows}
    means:
      - {cause: host-compiler, weight: 87, says: MinGW has no import library for this Python that it can link.,
         fix: "Run conda install libpython, and use a g++ that is 64-bit if Python is, such as conda's m2w64-toolchain."}
  - id: compiler-word-size
    source: compiler
    match: [64-bit mode not compiled in, is not a valid Win32 application, conflicts with target machine type]
    means:
      - {cause: host-compiler, weight: 81, unless: [library-word-size], says: "Python, the compiler and the libraries are not all 64-bit, or all 32-bit.",
         fix: "Use a 64-bit Python with a 64-bit g++ (on Windows, conda's m2w64-toolchain), put that g++ first on PATH, and delete ~/.theano.",
         confirm: "g++ -dumpmachine; python -VV"}
  - id: python-32-bit
    source: theano
    match: ["compiledir_ ... -[23].\\d{1,2}.\\d{1,2}-32(?!\\d)"]
    means:
      - {cause: host-compiler, weight: 60, when: [nvcc-failed], says: "This Python is 32-bit, and from CUDA 7 NVIDIA's libraries are 64-bit only.",
         fix: Use 64-bit Python., confirm: python -VV}
  - id: nvcc-takes-clang-for-gcc
    source: nvcc
    match: [unsupported option -dumpspecs]
    means:
      - {cause: host-compiler, weight: 95, says: "nvcc calls gcc, and on this system that is clang.",
         fix: "Set nvcc.compiler_bindir to clang's own path, which Theano gives nvcc as -ccbin."}
  - id: narrowing
    source: compiler
    match: [Wc++11-narrowing, cannot be narrowed from type]
    means:
      - {cause: host-compiler, weight: 83, says: This clang refuses a conversion in Theano's generated code that earlier compilers allowed.,
         fix: "Add -Wno-c++11-narrowing to Theano's flag gcc.cxxflags."}
  - id: static-python
    source: compiler
    match: [recompile with -fPIC]
    means:
      - {cause: host-compiler, weight: 83, says: "Theano links its modules to libpython, and this Python, or another library in the line, was built without a shared one.",
         fix: "Use the system's or conda's Python, or build yours with --enable-shared (for pyenv, in PYTHON_CONFIGURE_OPTS)."}
  - id: assembler-too-old
    source: compiler
    match: [Error no such instruction, "unrecognized option -m(sse|avx|tune|arch)", "bad value [\\w-]{1,20} for -m(arch|tune)"]
    means:
      - {cause: host-compiler, weight: 82, says: "Theano compiles for this very processor, and the compiler or its assembler is older than that.",
         fix: "Add -march=x86-64 to Theano's flag gcc.cxxflags, or install a newer g++ and binutils."}
  - id: runtime-too-old
    source: compiler
    match: ["version (GLIBCXX|CXXABI|GOMP)_[\\d.]{1,10} not found", undefined symbol (_Z|__cxa_|__gxx_)]
    means:
      - {cause: host-compiler, weight: 81, says: "Python loads an older C++ runtime than the one that the module was compiled for, as when conda's Python meets the system's g++.",
         fix: "In conda, update libstdcxx-ng or install gxx_linux-64 and name it in Theano's flag cxx. Elsewhere, put the compiler's libraries first on LD_LIBRARY_PATH. Then delete ~/.theano."}
  - id: compiler-option
    source: compiler
    match: [(unrecognized command line option|unrecognized command-line option) -(?!Wno-)]
    means:
      - {cause: host-compiler, weight: 81, says: The compiler does not know an option that it was given.,
         fix: "Take that option out of gcc.cxxflags or nvcc.flags if it is there. If it is Theano's own, name a newer g++ in the flag cxx."}
  - id: c-library
    source: compiler
    match:
      - cannot find (/usr|/lib|/lib64)[\w/-]{0,40}/(libc|libm|libpthread|libmvec|ld-linux)[\w.-]{0,20}.(a|so)
      - cannot find (-lc|-lm|-lpthread|-ldl|-lrt|crtn.o|Scrt1.o)<end>
      - undefined reference to <name> GLIBC_(PRIVATE|2)
      - unknown type 0x13 section .relr.dyn
    means:
      - {cause: host-compiler, weight: 86, when: [conda-compiler], says: "conda's linker does not find the C library in its own sysroot, or takes the system's for it.",
         fix: "Repair the sysroot with conda install --force-reinstall sysroot_linux-64 gxx_linux-64, or use the system's compiler: set Theano's flag cxx=/usr/bin/g++."}
      - {cause: host-compiler, weight: 84, says: The linker does not find the C library's development files.,
         fix: "Install them (libc6-dev on Debian and Ubuntu, glibc-devel on Red Hat), or name a whole compiler in Theano's flag cxx."}
  - id: conda-compiler
    source: compiler
    match: [-conda-linux-gnu, -conda_cos, compiler_compat/ld]
  - id: blas-library
    source: compiler
    match:
      - (cannot find|library not found for|unable to find library) -l(blas|openblas|f77blas|cblas|atlas|lapack|mkl|gfortran)
      - (undefined symbol|undefined reference to|Symbol not found) _?[sdcz](gemm|gemv|dot|ger)_
      - (libblas|libopenblas|libmkl|libf77blas|libatlas)[\w-]{0,20}.so[.\d]{0,8} cannot open shared
      - MKL FATAL ERROR Cannot load
      - Library not loaded (rpath/)?lib(mkl|openblas)
    means:
      - {cause: host-compiler, weight: 84, says: The BLAS library that Theano links its CPU modules to is missing or does not load.,
         fix: &blas "Give Theano a BLAS library that it can link: install OpenBLAS (libopenblas-dev, or openblas in conda) and set blas.ldflags=-lopenblas, with -L and its folder if the linker does not search it.",
         confirm: &blas-flags 'python -c "import theano; print(theano.config)" | grep -i -A2 ldflags',
         windows: &blas-windows {confirm: 'python -c "import theano; print(theano.config)" | findstr /i "ldflags Value"'}}
  - id: no-convolution
    source: theano
    match: [there is no implementation available supporting the requested options]
    means:
      - {cause: host-compiler, weight: 77, when: [no-compiler], says: Without a C++ compiler Theano has no convolution.}
      - {cause: host-compiler, weight: 55, unless: [old-banner | gpuarray-banner],
         says: "On a CPU, Theano's convolution needs a BLAS library to link to, and the log shows no GPU in use.",
         fix: *blas, confirm: *blas-flags, windows: *blas-windows}
      - {cause: cudnn-missing, weight: 45, when: [cudnn-absent], says: This convolution has no implementation but cuDNN's.}
      - {note: symptom, says: "Theano has no way to run this convolution: it needs cuDNN on a GPU, or g++ and a BLAS library on a CPU.",
         fix: "The old backend leaves all but float32 to the CPU, so set floatX=float32."}
