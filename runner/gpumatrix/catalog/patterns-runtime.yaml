# What a running program prints. causes.yaml explains the fields.
entries:
  # Code that the card cannot load
  - id: no-kernel-image
    source: cuda
    match:
      - invalid device function
      - no kernel image is available
      - cudaError(InvalidDeviceFunction|NoKernelImageForDevice)
      - (cuModuleLoadData|cuModuleGetFunction|cuLinkComplete) CUDA_ERROR_NO_BINARY_FOR_GPU
    means:
      - {cause: arch-mismatch, weight: 79, says: The compiled module holds no code that this card can load. Shapes and cuDNN play no part.,
         fix: "Delete ~/.theano and use a toolkit that knows the card. On the old backend also set nvcc.flags=-arch=sm_XY, since its core module gets no -arch.",
         confirm: cuobjdump --list-elf --list-ptx ~/.theano/compiledir_*/cuda_ndarray/cuda_ndarray.so,
         windows: {confirm: "nvidia-smi --query-gpu=name,compute_cap --format=csv; nvcc --version"}}
      - {cause: stale-cache, weight: 45, unless: [backend is gpuarray],
         says: "The old backend's core module is not rebuilt when the card or toolkit changes, so it may be another card's."}
      - {cause: driver-too-old, weight: 30, says: "If the module has only PTX for this card, the driver may be unable to compile it."}
  - id: library-architecture
    source: cuda
    match:
      - (CUBLAS|CURAND|CUSOLVER)_STATUS_ARCH_MISMATCH
      - curand error generating random normals (204|106)
      - cublas Operation not supported by device
      - feature absent from the device
    means:
      - {cause: arch-mismatch, weight: 82, says: The library needs a feature that this card lacks.}

  # Memory
  - id: allocation-failed
    source: cuda
    match:
      - bytes of device memory out of memory
      - (CUDA_ERROR|CNMEM_STATUS)_OUT_OF_MEMORY
      - cudaErrorMemoryAllocation
      - (CUBLAS|CUDNN|CUSOLVER)_STATUS_ALLOC_FAILED
      - CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED
      - (GpuArrayException|Cuda error|CUDA runtime error|gpuarray error|Unable to set device|number of gpus available) ... out of memory
      - (CUDA|GPU) out of memory
      - GPU res{1,2}ource allocation failed
      - returned this error the resources could not be allocated
      - Could not allocate (working memory|GPU memory)
      - GpuCorr(MM|3dMM) failed to allocate
      - Maximum cache size reached
      - Memory object allocation failure
    means:
      - {cause: out-of-memory, weight: 85, says: The card had no room for an allocation.}
  - id: pool-too-large
    source: theano
    match:
      - cnmemInit call failed Reason=CNMEM_STATUS_OUT_OF_MEMORY
      - Trying to preallocate \d{1,7} MB of GPU memory while only
      - Can not enable cuDNN as there is only
    means:
      - {cause: out-of-memory, weight: 86, says: "The card has less free memory than Theano asks for at start-up, so something else is using it.",
         fix: "Lower lib.cnmem or gpuarray.preallocate, or end the other processes on the card.", confirm: nvidia-smi}
  - id: allocation-unexplained
    source: theano
    match:
      - Error allocating \d{1,20} bytes of device memory
      - CudaNdarray_ZEROS allocation failed
      - MemoryError (b)?Out of memory
    means:
      - {cause: out-of-memory, weight: 75, unless: [init-failed, kernel-fault, watchdog, forked, no-memory-at-all], says: An allocation on the card failed.}
      - {note: red-herring, when: [kernel-fault | watchdog], unless: [allocation-failed],
         says: "Memory did not run out: after a kernel's fault every later call fails, allocations too."}

  # cuRAND
  - id: curand-allocation
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 102
      - CURAND_STATUS_ALLOCATION_FAILED
    means:
      - {cause: out-of-memory, weight: 88, when: [pool],
         says: "cuRAND's status 102 is a failed allocation. Each random op's generator allocates outside Theano's memory pool, in what the pool has left of the card. Up to CUDA 11.0 it needs 25 MiB there to be seeded.",
         fix: "Lower lib.cnmem or set it to 0, free the card of other processes, or draw with MRG_RandomStreams.",
         confirm: THEANO_FLAGS=lib.cnmem=0 python YOUR_SCRIPT}
      - {cause: out-of-memory, weight: 87, says: cuRAND's status 102 is a failed allocation. Each random op has its own generator on the card.}
  - id: curand-odd-count
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 105
      - CURAND_STATUS_LENGTH_NOT_MULTIPLE
    means:
      - {cause: curand-length, weight: 92, says: "cuRAND's status 105: it draws normals in pairs, and Theano does not pad an odd count."}
  - id: curand-launch
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 201
      - CURAND_STATUS_LAUNCH_FAILURE
    means:
      - {cause: launch-failure, weight: 62, says: "cuRAND's status 201: its kernel did not launch."}
      - {cause: arch-mismatch, weight: 52, says: A cuRAND older than the card reports 201 too.}
  - id: curand-earlier-fault
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 202
      - CURAND_STATUS_PREEXISTING_FAILURE
    means:
      - {cause: launch-failure, weight: 70, says: "cuRAND's status 202: an earlier kernel had failed, and cuRAND only noticed."}
  - id: curand-start
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 203
      - CURAND_STATUS_INITIALIZATION_FAILED
      - Failed to initialize curand generator
    means:
      - {cause: no-gpu-visible, weight: 56, says: "cuRAND could not start CUDA (its status 203), as when there is no card."}
      - {cause: driver-too-old, weight: 45, says: A cuRAND newer than the driver cannot start either.}
  - id: curand-mixed
    source: cuda
    match:
      - curand error generating random (normals|uniforms?) 100
      - CURAND_STATUS_VERSION_MISMATCH
    means:
      - {cause: cuda-library-missing, weight: 75, says: "cuRAND's status 100: the library that was loaded is not the header's."}
  - id: curand-not-in-place
    source: theano
    match: [non-destructive CURAND generation]
    means:
      - {note: own-code, says: A cuRAND op can be called twice only after the in-place rewrite. Compile with mode FAST_RUN.}

  # Kernels
  - id: kernel-fault
    source: cuda
    match:
      - unspecified launch failure
      - illegal (memory access|instruction) was encountered
      - CUDA_ERROR_(LAUNCH_FAILED|ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS|HARDWARE_STACK_ERROR|ASSERT)
      - cudaError(LaunchFailure|IllegalAddress)
      - misaligned address
      - device-side assert triggered
      - uncorrectable ECC error
      - GPU has fallen off the bus
    means:
      - {cause: launch-failure, weight: 84, says: "A kernel faulted, mostly by reading outside its array. Every later call on that context fails too."}
  - id: reshape-kernel-fault
    source: theano
    match: [k_copy_reshape_rowmajor unspecified launch failure]
    means:
      - {cause: launch-failure, weight: 88,
         says: "This kernel faulted on input that was not contiguous, such as a flipped filter. It was a bug of Theano's, and 0.6 removed the kernel.",
         fix: "Use Theano 0.6 or later, or copy the array before reshaping it."}
  - id: watchdog
    source: cuda
    match: [launch timed out and was terminated, CUDA_ERROR_LAUNCH_TIMEOUT, cudaErrorLaunchTimeout]
    means:
      - {cause: launch-failure, weight: 87, says: The display's watchdog stopped a kernel that ran too long.,
         fix: "Use a card that drives no display, or smaller batches, or raise the limit (TdrDelay on Windows).",
         confirm: "nvidia-smi --query-gpu=name,display_active --format=csv"}
  - id: launch-refused
    source: cuda
    match:
      - too many resources requested for launch
      - CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
      - invalid configuration argument
    means:
      - {cause: launch-failure, weight: 75, says: "The card refused a kernel's size, as for a dimension that is zero or very large.",
         fix: "Check the op's input for an empty or huge dimension, use smaller batches, or try a later Theano."}
  - id: library-execution
    source: cuda
    match:
      - (CUBLAS|CUDNN)_STATUS_(EXECUTION_FAILED|MAPPING_ERROR)
      - cublas (GPU program failed to execute|Execution failed|Access to GPU memory space failed)
      - cublasSgem[mv] failed 1[13](?!\d)
    means:
      - {cause: launch-failure, weight: 58, says: "A kernel of cuBLAS or cuDNN failed, or an earlier one had."}
      - {cause: arch-mismatch, weight: 48, says: Libraries built before this card existed fail in the same way.}
      - {cause: arch-mismatch, weight: 70, when: [capability >= 8, cudnn < 8], says: "cuDNN 7 and earlier, and their toolkits, predate this card."}
      - {cause: out-of-memory, weight: 30, says: So does a library that finds no room for its workspace.}
  - id: kernel-call-failed
    source: theano
    match: [Error in the elemwise call, GpuCorrMM encountered a CUDA error, RuntimeError gpuarray error]
    means:
      - {cause: launch-failure, weight: 42, says: "A kernel's call failed, and Theano dropped the reason."}
      - {cause: out-of-memory, weight: 30, says: A full card can be behind it.}
  - id: cudnn-internal
    source: cuda
    match: [CUDNN_STATUS_INTERNAL_ERROR]
    means:
      - {cause: out-of-memory, weight: 46, says: cuDNN's internal error is mostly an allocation that failed outside Theano's pool.}
  - id: cudnn-parameters
    source: cuda
    match: [CUDNN_STATUS_(BAD_PARAM|NOT_SUPPORTED)]
    means:
      - {note: own-code, says: "cuDNN refuses these shapes or strides, as for an empty batch or a filter larger than its image. Run once with device=cpu for a clearer message."}

  # Values
  - id: wrong-sum
    source: theano
    match: [does not give good results for reduction]
    reveals: {backend: old}
    means:
      - {cause: wrong-results, weight: 87, when: [patched], says: &wrong-sum "Theano's start-up test summed 10,000 numbers on the card and got a wrong answer.",
         fix: "The patches were meant to end this, so delete ~/.theano in case a stock release's modules are in it. If it stays, do not trust the old backend on this card: use Theano 1.0 with device=cuda.",
         rules_out: [backend is old & cuda >= 9]}
      - {cause: wrong-results, weight: 86, when: [capability >= 7], rules_out: [backend is old & stock],
         says: "Theano's start-up test got a wrong sum. The old backend assumes that a warp's threads run in step, which ended with Volta.",
         fix: "Use Theano 0.9.0-patched or 0.8.2-patched, whose sums wait at barriers, or Theano 1.0 with device=cuda. No toolkit or driver mends a stock old backend on this card."}
      - {cause: wrong-results, weight: 85, when: [capability < 7], unless: [cuda < 9], rules_out: [backend is old & cuda >= 9],
         says: "Theano's start-up test got a wrong sum. Users report that from the old backend with CUDA 9 or later, on cards before Volta too.",
         fix: "Go back to CUDA 8.0 and delete ~/.theano, or use Theano 1.0 with device=cuda."}
      - {cause: wrong-results, weight: 84, when: [capability < 7, cuda < 9], says: *wrong-sum,
         fix: "Delete ~/.theano, and install the driver that came with this toolkit, or use Theano 1.0 with device=cuda."}
      - {cause: wrong-results, weight: 83, rules_out: [backend is old & stock & cuda >= 9, backend is old & stock & capability >= 7],
         says: "Theano's start-up test got a wrong sum. Users report that from the old backend with CUDA 9 or later on any card, and with any CUDA on Volta and later.",
         fix: "On a card before Volta (a K80, or a GTX 10 series or older), go back to CUDA 8.0 and delete ~/.theano. On Volta or later, use Theano 0.9.0-patched. Theano 1.0 with device=cuda suits both."}
      - {cause: arch-mismatch, weight: 60, when: [capability >= 7], unless: [patched], says: "The old backend predates this card, and users report this wrong sum from Volta on."}
      - {note: red-herring, says: The message blames the driver. That is only Theano's guess for any wrong sum.}
  - id: wrong-values
    source: theano
    match: [BadThunkOutput, BadOptimization Error, WrongValue]
    means:
      - {cause: wrong-results, weight: 60, says: Two implementations of the same op gave different values.}
  - id: not-a-number
    source: theano
    match:
      - (NaN|Inf) detected
      - (loss|cost|loss=|cost=) nan<end>
    means:
      - {note: remark, says: "A NaN is mostly the model's own. If device=cpu does not give it too, run `gpumatrix check`."}

  # Failures that do not say why
  - id: pygpu-init-failed
    source: theano
    match: [Could not initialize pygpu]
    reveals: {backend: gpuarray}
    means:
      - {note: symptom, says: "The backend did not start, and Theano went on with the CPU. The last line of the traceback under this one says why.",
         fix: "If there is none, check that pygpu suits Theano: 0.7 for Theano 1.0, and 0.6 for 0.9. Before 0.9, use device=gpu."}
  - id: old-init-failed
    source: theano
    match:
      - CUDA is installed but device gpu\d{0,2} is not available
      - Not using GPU. Initialisation of device
      - You forced the use of gpu device
    reveals: {backend: old}
    means:
      - {note: symptom, says: The old backend did not start. The reason is in the lines above this one.}
  - id: gpu-needed
    source: theano
    match:
      - Cuda not found. Cannot unpickle CudaNdarray
      - requires GPU support -- see
      - context name \w{1,20} not defined
      - No default context and no context specified
    means:
      - {note: symptom, unless: [gpu-pickle], says: "The code or its saved model needs a GPU backend that did not start, or was not asked for.",
         fix: "Set device=cuda (device=gpu for the old backend) in THEANO_FLAGS before Theano is imported."}
  - id: no-memory-at-all
    source: theano
    match: [Driver report 0 bytes free and 0 bytes total]
  - id: gpu-pickle
    source: theano
    anywhere: true
    match: [GpuArray_unpickler, CudaNdarray_unpickler, Cannot unpickle (CudaNdarray|GpuArray)]
    means:
      - {note: own-code, when: [gpu-needed | pygpu-absent | no-memory-at-all], says: "The pickle holds arrays that were on a GPU, and loads only once the backend that wrote it has started.",
         fix: "Set device=cuda (device=gpu, on Theano 0.9 or earlier, for a CudaNdarray) in THEANO_FLAGS before Theano is imported. For the CPU or the other backend, run `gpumatrix convert model.pkl --out new.pkl`. For the arrays alone, set experimental.unpickle_gpu_on_cpu=True, or use gpumatrix's examples/pickle_to_npz.py."}
  - id: used-cpu
    source: theano
    match: [Used the cpu]
    means:
      - {note: remark, unless: [gpuarray-banner], says: "The test ran on the CPU. Unless an error says otherwise, the flag device was not set, or floatX is not float32."}
      - {note: red-herring, when: [gpuarray-banner],
         says: "The old tutorial's test says this of the gpuarray backend too. If the graph lists Gpu ops, the card was used."}
  - id: gpu-error
    source: cuda
    match: [GpuArrayException, RuntimeError Cuda error, CUDA_ERROR_]
    means:
      - {note: symptom, says: "The GPU backend reported an error that has no rule here."}
  - id: crashed
    source: compiler
    match: [Segmentation fault, Illegal instruction core dumped]
    means:
      - {note: symptom, says: "The process crashed. Run it with python -X faulthandler, and try once with an empty Theano cache."}
