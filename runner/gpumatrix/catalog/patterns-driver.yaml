# What is printed when the driver or the card cannot be used. causes.yaml explains the fields.
entries:
  - id: driver-insufficient
    source: cuda
    match:
      - driver version is insufficient
      - cudaErrorInsufficientDriver
      - CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER
      - API call is not supported in the installed CUDA driver
      - unsatisfied condition cuda=
    means:
      - {cause: driver-too-old, weight: 88, unless: [gpu-pickle], says: The toolkit's runtime needs a newer driver than the one loaded.}
      - {cause: driver-too-old, weight: 88, when: [gpu-pickle, init-failed], says: The toolkit's runtime needs a newer driver than the one loaded.}
      - {cause: no-gpu-visible, weight: 35, unless: [driver-behind],
         says: "The runtime says the same when there is no driver at all, as in a container without a GPU."}
      - {cause: no-gpu-visible, weight: 89, when: [container | own-image],
         unless: [container-given-gpu, driver-behind, driver >= 1, driver-ceiling, old-banner, gpuarray-banner],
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
         confirm: cat /proc/driver/nvidia/version; ldconfig -p | grep libcuda,
         windows: &reinstall {fix: "Reinstall the driver, and reboot.", confirm: nvidia-smi}, macos: *reinstall}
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
         says: "libcuda belongs to the driver, not the toolkit: no driver is installed, or the container was not given it.",
         fix: "Install the driver, or give the container a GPU. If `ldconfig -p` lists only libcuda.so.1, as under WSL, link libcuda.so to it in a folder on LD_LIBRARY_PATH: libgpuarray opens that name.",
         windows: {fix: "Install NVIDIA's driver, which brings nvcuda.dll. Without an NVIDIA card, set device=cpu."},
         macos: {fix: "Set device=cpu, unless this Mac has an NVIDIA card and macOS 10.13 or earlier, the last with a CUDA driver."}}
  - id: driver-stub
    source: cuda
    match: [CUDA_ERROR_STUB_LIBRARY, driver is a stub library]
    means:
      - {cause: no-gpu-visible, weight: 90, says: The toolkit's stub of libcuda was loaded in place of the driver's library.,
         fix: Take the toolkit's stubs folder off LD_LIBRARY_PATH.}
  - id: driver-nvvm-missing
    source: cuda
    match: [libnvidia-nvvm70.so ... (cannot open|not found|no such file), (Unable to|Failed to|Could not) load ... libnvidia-nvvm70]
    means:
      # NVIDIA/nvidia-container-toolkit, issue 1875, and its changelog
      - &nvvm70 {cause: no-gpu-visible, weight: 86,
         says: "A recent driver compiles the PTX of CUDA 11 and earlier with libnvidia-nvvm70, which the NVIDIA Container Toolkit leaves out of containers before 1.20.",
         fix: "In a container, upgrade the NVIDIA Container Toolkit to 1.20 or later and run `nvidia-ctk cdi generate` again, or use a stack with CUDA 12 or later. Outside one, reinstall the driver whole.",
         confirm: nvidia-ctk --version; ldconfig -p | grep nvvm70,
         windows: *reinstall, macos: *reinstall}
  - id: driver-jit-missing
    source: cuda
    match:
      - JIT_COMPILER_NOT_FOUND
      - PTX JIT compiler library not found
      - libnvidia-(ptxjitcompiler|fatbinaryloader).so[.\d]{0,12} cannot open
      - Unable to load library libnvidia-
    means:
      - {cause: no-gpu-visible, weight: 84, says: "The driver's PTX compiler library is missing, so the driver is only partly installed or only partly passed into the container.",
         fix: "In a container, upgrade the NVIDIA Container Toolkit: with driver 610 it must be 1.20 or later. Outside one, reinstall the driver whole.",
         confirm: ldconfig -p | grep ptxjit, windows: *reinstall, macos: *reinstall}
      - {<<: *nvvm70, when: [driver >= 610], unless: [cuda >= 12]}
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
      - {cause: arch-mismatch, weight: 86, says: The card is older than this driver or backend supports., rules_out: [backend is gpuarray],
         fix: "A Fermi card needs CUDA 8.0 or earlier, with a driver of that time or the old backend (device=gpu)."}
  - id: arch-id-too-large
    source: libgpuarray
    match: [detect_arch arch id is too large]
    means:
      - {cause: arch-mismatch, weight: 92, says: libgpuarray has room for only two digits of compute capability.}
