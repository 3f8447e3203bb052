# Which of Theano's own tests upstream.py runs. `NAME/7` runs every seventh case that a test generates.

# Each runs on a stock release and on its patched twin, and the outcomes must be equal.
compared:
  - {release: 1.0.5, device: OpenCL, flags: "device=cpu,init_gpu_device=opencl0:0", tests: [
      "gpuarray.tests.test_type:test_values_eq_approx",
      "gpuarray.tests.test_type:test_filter_variable",
      "gpuarray.tests.test_type:test_set_value_non_contiguous",
      "gpuarray.tests.test_others:test_may_share_memory",
      "gpuarray.tests.test_gemmcorr:TestCorrMM.test_valid",
      "gpuarray.tests.test_gemmcorr:TestCorrMM.test_gradweight",
      "gpuarray.tests.test_gemmcorr:TestCorrMM.test_gradinput",
      "gpuarray.tests.test_basic_ops:test_transfer_cpu_gpu",
      "gpuarray.tests.test_basic_ops:test_gpu_contiguous",
      "gpuarray.tests.test_nnet:test_GpuCrossentropySoftmax1HotWithBiasDx",
      "gpuarray.tests.test_rng_mrg:test_consistency_GPUA_serial"]}
  - {release: 0.9.0, device: CPU, flags: "device=cpu,floatX=float64", tests: &on-the-cpu [
      "tests.test_config",
      "tensor.nnet.tests.test_corr:TestCorr2D.test_basic",
      "tensor.nnet.tests.test_nnet:T_Softmax",
      "tensor.nnet.tests.test_nnet:T_SoftmaxWithBias",
      "tensor.signal.tests.test_pool:TestDownsampleFactorMax.test_DownsampleFactorMax",
      "tensor.tests.test_elemwise:test_Prod.test_verify_grad",
      "tensor.tests.test_sort:test_argsort",
      "sandbox.tests.test_rng_mrg:test_deterministic",
      "sandbox.tests.test_multinomial:test_n_samples_1"]}
  - {release: 1.0.5, device: CPU, flags: "device=cpu,floatX=float64", tests: *on-the-cpu}

# Each runs on the simulated card. `name` makes a test's full name from its module and its own name.
on_card:
  - cell: cuda12.4-cudnn8.9-theano0.8.2-patched
    name: &old "theano.sandbox.cuda.tests.{module}:{test}"
    topics: &old-topics
      reductions: ["test_basic_ops:test_careduce"]
      softmax: ["test_nnet:test_GpuCrossentropySoftmaxArgmax1HotWithBias",
                "test_nnet:test_GpuCrossentropySoftmax1HotWithBiasDx", "test_nnet:test_softmax_with_bias",
                "test_nnet:test_SoftMax", "test_dnn:test_DnnSoftMax"]
      gemm-convolution: ["test_conv_cuda_ndarray:test_gemm_valid/7", "test_conv_cuda_ndarray:test_gemm_full/7",
                         "test_conv_cuda_ndarray:test_gemm_subsample/7",
                         "test_conv_cuda_ndarray:test_gemm_directly/101"]
      cudnn-convolution: ["test_conv_cuda_ndarray:test_dnn_valid/7", "test_conv_cuda_ndarray:test_dnn_full/7",
                          "test_conv_cuda_ndarray:test_dnn_subsample/7", "test_dnn:test_dnn_conv_grad",
                          "test_dnn:test_dnn_conv_inplace", "test_dnn:test_dnn_conv_alpha_output_merge",
                          "test_dnn:test_dnn_conv_border_mode", "test_dnn:test_version"]
      cudnn-pooling: ["test_dnn:test_pooling", "test_dnn:test_pooling_with_tensor_vars",
                      "test_dnn:test_pooling_opt"]
      curand: ["test_rng_curand:test_uniform_basic", "test_rng_curand:test_normal_basic"]
  - cell: cuda12.8-cudnn9-theano0.9.0-patched
    name: *old
    topics:
      <<: *old-topics
      batchnorm: ["test_dnn:test_dnn_batchnorm_train_without_running_averages",
                  "test_dnn:test_dnn_batchnorm_train_inplace", "test_dnn:test_batchnorm_inference_inplace"]
  - cell: cuda12.8-cudnn9-theano1.0.5-patched
    name: "theano.gpuarray.tests.{module}:{test}"
    topics:
      reductions: ["test_reduction:TestMatrix", "test_dnn:test_dnn_reduction_opt",
                   "test_dnn:test_dnn_reduction_strides",
                   "test_elemwise:test_GpuCAReduceCuda.test_c"]
      softmax: ["test_nnet:test_GpuCrossentropySoftmaxArgmax1HotWithBias",
                "test_nnet:test_GpuCrossentropySoftmax1HotWithBiasDx", "test_nnet:test_softmax_with_bias_float32",
                "test_nnet:test_softmax_float32", "test_dnn:test_SoftMax"]
      gemm-convolution: ["test_gemmcorr:TestCorrMM"]
      cudnn-convolution: ["test_dnn:test_dnn_conv_grad", "test_dnn:test_dnn_conv_inplace",
                          "test_dnn:test_dnn_conv_alpha_output_merge", "test_dnn:test_dnn_conv_border_mode",
                          "test_dnn:TestDnnConv2DRuntimeAlgorithms", "test_dnn:test_version"]
      cudnn-pooling: &pooling ["test_dnn:test_pooling", "test_dnn:test_pooling_with_tensor_vars",
                               "test_dnn:test_pooling_opt"]
      random: ["test_rng_mrg:test_consistency_GPUA_serial", "test_rng_mrg:test_consistency_GPUA_parallel"]
  - cell: cuda11.8-cudnn8.9-theano1.1.2-patched
    name: "{checkout}/tests/gpuarray/{module}.py::{test}"
    topics:
      reductions: ["test_reduction:TestMatrix", "test_dnn:test_dnn_reduction_opt",
                   "test_dnn:test_dnn_reduction_strides",
                   "test_elemwise:TestGpuCAReduceCuda::test_c"]
      softmax: ["test_nnet:test_GpuCrossentropySoftmaxArgmax1HotWithBias",
                "test_nnet:test_GpuCrossentropySoftmax1HotWithBiasDx", "test_nnet:test_softmax_with_bias_float32",
                "test_nnet:test_softmax_float32", "test_dnn:TestSoftMax"]
      gemm-convolution: ["test_gemmcorr:TestCorrMM"]
      cudnn-convolution: ["test_dnn:test_dnn_conv_grad", "test_dnn:test_dnn_conv_inplace",
                          "test_dnn:test_dnn_conv_alpha_output_merge", "test_dnn:test_dnn_conv_border_mode",
                          "test_dnn:test_version"]  # pytest collects no case of TestDnnConv2DRuntimeAlgorithms
      cudnn-pooling: *pooling
      random: ["test_rng_mrg:test_consistency_GPUA_serial", "test_rng_mrg:test_consistency_GPUA_parallel"]

# Failures that are not the patches'. One is explained if its cell and its id match, and its error has the text.
explained: []
