# The causes of failure, each named for what the user must change.
#
#   fix       what to do, unless the pattern that matched has a more specific fix
#   confirm   a command whose output tells this cause from similar ones
#   windows, macos  a `fix` or `confirm` for that system. diagnosis/systems.py respells paths and variables.
#   then      a sentence that follows the fix in a diagnosis
#   stack_helps  false where another stack will not fix it
#   of_the_gpu   false where it arises on a CPU too. It then gets a stack only if nvcc failed or the user names a card.
#   without_card true where a machine with no card shows it too, so that the fix offers device=cpu
#   by_versions  true where the same versions would fail again, however well they were installed
#
# The messages that point at them are in patterns-*.yaml, where an entry has:
#
#   match     expressions, in the language that diagnosis/patterns.py describes
#   source    who emits the message: a key of `sources` below
#   within    packages, one of which must have raised it, where the log has a traceback
#   needs_traceback  true if it does not count where the log has none
#   anywhere  true if it counts in source code too
#   mention   true if it is a name and a version, which counts only where it is not advice or a requirement
#   reveals   facts: a fixed value, the captured <value>, <tenths> (102 is 10.2) or <text> (a card's
#             name); <card> is the match itself, if it starts the name of a known card
#   means     its interpretations. Each `says` why, and has either a `note` or a `cause` and a `weight`:
#             80 and up is certain, 50 and up likely, and under 40 is listed only beside a better cause.
#             A fault that stops the program outweighs one that Theano carries on from.
#             `when` lists conditions that must all hold, `unless` those of which none may:
#             another pattern's id, a conflict's id from diagnosis/facts.py, `patched`, one of the `circumstances`
#             in diagnosis/causes.py, or a test such as
#             `cuda >= 11` (diagnosis/conditions.py). It may have its own `fix`, `confirm`, `windows` and `macos`.
#             `rules_out` lists conditions on a stack that would fail in the same way, where `stock` and
#             `patched` tell its Theano. With `stack_helps: false` the fix is in a package, and no stack is offered.
sources:
  theano: the source of Theano 0.7.0, 0.8.2, 0.9.0 and 1.0.5, and of Theano-PyMC 1.1.2
  patches: the patches in images/patches
  libgpuarray: the strings of libgpuarray 0.7.6, and its source
  cuda: the names and texts of the status codes of CUDA's driver and runtime, cuBLAS, cuDNN, cuRAND and NVRTC
  nvcc: nvcc, ptxas and CUDA's host_config.h, as public reports quote them
  compiler: g++, clang, MSVC, their linkers and the system's loader, as public reports quote them
  python: Python, NumPy and the packages built on Theano, as public reports quote them
  tools: nvidia-smi, Docker, conda and pip, as public reports quote them
entries:
  - id: arch-mismatch
    by_versions: true
    meaning: The toolkit, a library or compiled code does not support this card.
    fix: Use a toolkit that knows the card's compute capability, and start with an empty Theano cache.
    confirm: nvidia-smi --query-gpu=name,compute_cap --format=csv; nvcc --version
  - id: driver-too-old
    without_card: true
    meaning: The driver is older than the toolkit or its PTX needs.
    fix: >-
      Update the driver, or use a toolkit no newer than the CUDA version that nvidia-smi prints. Theano
      compiles PTX at run time, so the toolkit's full minimum applies.
    confirm: nvidia-smi; nvcc --version
  - id: no-gpu-visible
    without_card: true
    stack_helps: false
    meaning: The process cannot reach a card or a working driver library.
    fix: >-
      Make nvidia-smi work where the program runs: load the driver, give the container or the job a GPU
      (docker run --gpus all, srun --gres=gpu:1), and check CUDA_VISIBLE_DEVICES.
    confirm: nvidia-smi -L; printenv CUDA_VISIBLE_DEVICES; ldconfig -p | grep libcuda
    windows:
      fix: >-
        Install NVIDIA's driver, check in Device Manager that the card is enabled, and check CUDA_VISIBLE_DEVICES.
      confirm: nvidia-smi -L; set CUDA_VISIBLE_DEVICES; where nvcuda.dll
    macos:
      fix: Set device=cpu, unless this Mac has an NVIDIA card and macOS 10.13 or earlier, the last with a CUDA driver.
      confirm: system_profiler SPDisplaysDataType
  - id: host-compiler
    of_the_gpu: false
    meaning: The C++ compiler, or a system header or library, is missing or doesn't suit.
    fix: >-
      Install a g++ that the toolkit accepts, with Python's headers, and name it in Theano's flags cxx and
      nvcc.compiler_bindir.
    confirm: g++ --version; nvcc --version
    windows:
      fix: >-
        Install a 64-bit g++ and Python's import library (conda install m2w64-toolchain libpython), and put
        that g++ first on PATH. The old backend also needs a Visual Studio that the toolkit accepts.
      confirm: where g++ cl.exe; g++ --version
    macos:
      fix: Run xcode-select --install, and set Theano's flag cxx=/usr/bin/clang++.
      confirm: clang++ --version; xcrun --show-sdk-path
  - id: nvcc-missing
    without_card: true
    meaning: nvcc is absent or not on the path.
    fix: >-
      Put the toolkit's bin folder on PATH, or set Theano's flag cuda.root. conda's cudatoolkit package has
      no nvcc, and sudo, cron and IDEs often drop PATH.
    confirm: which nvcc; nvcc --version
    windows:
      fix: >-
        Put the toolkit's bin folder (%CUDA_PATH%\bin) on PATH, or set Theano's flag cuda.root, and restart
        the terminal or IDE. conda's cudatoolkit package has no nvcc.
      confirm: where nvcc; nvcc --version
  - id: nvcc-version
    by_versions: true
    meaning: nvcc is there, and Theano cannot read or use its version.
    fix: Use CUDA 10.2 or earlier with this Theano, or its -patched form, which reads later versions.
    confirm: nvcc --version
  - id: cudnn-missing
    meaning: cuDNN's header or library, or a header that it needs, is not found.
    fix: >-
      Install cuDNN, set dnn.include_path and dnn.library_path, and put its libraries on LD_LIBRARY_PATH.
      To do without it, set dnn.enabled=False.
    confirm: echo '#include <cudnn.h>' | g++ -E -x c++ - >/dev/null; ldconfig -p | grep libcudnn
    windows:
      fix: >-
        Copy cuDNN's bin, include and lib folders into the toolkit's, put that bin on PATH, and set
        dnn.include_path and dnn.library_path (lib\x64) to paths without spaces. To do without it, set
        dnn.enabled=False.
      confirm: where cudnn64_*.dll; dir "%CUDA_PATH%\include\cudnn*.h"
    macos: {confirm: ls /usr/local/cuda/include/cudnn.h /usr/local/cuda/lib/libcudnn*; printenv LD_LIBRARY_PATH}
  - id: cudnn-version
    meaning: cuDNN is found, and is too old, too new or mixed.
    fix: >-
      Keep one cuDNN that suits Theano: 5.1 for 0.8.2 and 0.9, 5.1 to 7.6 for 1.0. For cuDNN 8 or 9 use
      a -patched Theano, or set dnn.enabled=False.
    confirm: find /usr /opt $CONDA_PREFIX -name 'cudnn*.h' -o -name 'libcudnn.so*' 2>/dev/null
    windows: {confirm: where cudnn64_*.dll; dir "%CUDA_PATH%\include\cudnn*.h"}
  - id: cuda-library-missing
    without_card: true
    meaning: A toolkit library cannot be loaded.
    fix: >-
      Put the toolkit's lib64 on LD_LIBRARY_PATH. libgpuarray opens the
      unversioned names libnvrtc.so and libcublas.so, so those links must exist.
    confirm: printenv LD_LIBRARY_PATH; ldconfig -p | grep -E 'cublas|nvrtc|cudart|curand'
    windows:
      fix: Put the toolkit's bin folder (%CUDA_PATH%\bin) on PATH, and restart the terminal or IDE.
      confirm: where nvrtc64_*.dll cublas64_*.dll cudart64_*.dll
    macos:
      fix: Put /usr/local/cuda/lib on LD_LIBRARY_PATH, and set Theano's flag cuda.root=/usr/local/cuda.
      confirm: printenv LD_LIBRARY_PATH; ls /usr/local/cuda/lib
  - id: pygpu-version
    without_card: true
    meaning: pygpu or libgpuarray is absent, cannot be imported or doesn't match Theano.
    fix: >-
      Install pygpu and libgpuarray together, for this interpreter: 0.7 for Theano 1.0, 0.6 for Theano 0.9.
      conda-forge has pygpu; pip does not.
    confirm: python -c "import pygpu; print(pygpu.__version__, pygpu.__file__)"
  - id: backend-removed
    meaning: Code or flags ask for a backend that this Theano lacks.
    fix: >-
      Run the code on Theano 0.9 or earlier, or port it: device=cuda for device=gpu, and theano.gpuarray
      for theano.sandbox.cuda.
    confirm: grep -rnE 'sandbox[. ].*cuda|device *= *gpu' . ~/.theanorc; printenv THEANO_FLAGS
    windows: {confirm: 'findstr /s /n "sandbox.cuda device" *.py %USERPROFILE%\.theanorc*; set THEANO_FLAGS'}
  - id: theano-version
    by_versions: true
    meaning: This release of Theano has a fault that stops its GPU backend on every card.
    fix: >-
      Use Theano-PyMC 1.1.2-patched, or Theano 1.0.5 where the code allows it (PyMC3 up to 3.9), or set
      device=cpu.
    confirm: python -m pip list | grep -i theano
  - id: out-of-memory
    stack_helps: false
    meaning: An allocation on the card failed, whichever library reports it.
    fix: >-
      Free the card of other processes, use smaller batches, and leave room outside Theano's pool (lib.cnmem
      or gpuarray.preallocate), where cuDNN, cuBLAS and cuRAND allocate.
    confirm: nvidia-smi --query-gpu=memory.used,memory.total --format=csv -l 1
  - id: curand-length
    stack_helps: false
    meaning: cuRAND was asked for a count that it refuses.
    fix: Draw an even number of normals and drop the spare one, or use MRG_RandomStreams.
    confirm: THEANO_FLAGS=exception_verbosity=high python YOUR_SCRIPT
  - id: launch-failure
    by_versions: true
    meaning: A kernel faulted or was stopped.
    fix: >-
      Rerun with CUDA_LAUNCH_BLOCKING=1, since the op that reports a fault is often not the one that made it.
      Then check that op's indices and shapes on the CPU, and try a later Theano.
    confirm: CUDA_LAUNCH_BLOCKING=1 python YOUR_SCRIPT; dmesg | grep Xid
    windows: {confirm: CUDA_LAUNCH_BLOCKING=1 python YOUR_SCRIPT}
  - id: wrong-results
    by_versions: true
    meaning: It ran and gave wrong values.
    fix: Do not trust this stack on this card. Move to one whose toolkit and Theano are as new as the card.
    confirm: gpumatrix check
    windows: {confirm: THEANO_FLAGS=device=cpu python YOUR_SCRIPT}
  - id: numpy-python-version
    of_the_gpu: false
    meaning: Python, NumPy or another Python package doesn't suit this Theano.
    fix: >-
      Use packages of Theano's time: Python 3.8 with NumPy 1.21 for Theano 1.0.5, and Python 2.7 with
      NumPy 1.16.6 for 0.x.
    confirm: python --version; python -m pip list
    then: For a whole project, `gpumatrix revive FOLDER --out revived` finds and locks releases that go together.
  - id: stale-cache
    of_the_gpu: false
    meaning: Theano's compile cache holds modules from another set-up.
    fix: >-
      Delete ~/.theano, and give each toolkit and card its own base_compiledir.
    confirm: THEANO_FLAGS=base_compiledir=$(mktemp -d) python YOUR_SCRIPT
    windows: {confirm: THEANO_FLAGS=base_compiledir=%TEMP%\theano-fresh python YOUR_SCRIPT}
