"""What the gpuarray backend makes of the card's capability: architecture.py SCRATCH."""

import harness

try:
    harness.start_gpuarray()
except Exception as error:  # NVRTC knows Blackwell from CUDA 12.8, and the context is named by then
    assert "NVRTC_ERROR_INVALID_OPTION" in str(error), error

from theano.gpuarray import dnn, get_context

harness.answer({"architecture": get_context(None).bin_id.decode(), "cudnn": dnn.dnn_available(None)})
