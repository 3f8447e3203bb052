"""What the gpuarray backend makes of a stand-in card's capability: architecture.py SCRATCH CARD."""

import sys

import stand_ins

try:
    stand_ins.start_gpuarray(sys.argv[2])
except Exception as error:  # NVRTC knows Blackwell from CUDA 12.8, and the context is named by then
    assert "NVRTC_ERROR_INVALID_OPTION" in str(error), error

from theano.gpuarray import dnn, get_context

stand_ins.answer({"architecture": get_context(None).bin_id.decode(), "cudnn": dnn.dnn_available(None)})
