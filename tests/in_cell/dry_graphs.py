"""Takes every check's graph through the GPU optimiser with no device, and prints each outcome as JSON."""

import json
import sys
import tempfile
from functools import partial

from smoke import isolate, settings

cache = tempfile.mkdtemp(dir=sys.argv[1])
settings.for_cpu(cache)
setup = settings.observe("")


def ops_of(name, cudnn):
    from smoke import dry, probe_gpuarray, probe_old, quick

    quick.compile_less(numpy_ops=True)
    if setup["backend"] == "old":
        backend = probe_old.pretend(setup, "75", cudnn)
        if cudnn:  # no cuDNN that can be installed here suits the old backend; its graphs need none
            import theano.sandbox.cuda

            for module in (theano.sandbox.cuda, backend.module("dnn")):
                module.dnn_available = lambda: True
                module.dnn_version = module.version = lambda: (5110, 5110)
    else:
        backend = probe_gpuarray.pretend(setup, cudnn)
    return dry.names(dry.nodes_of(name, backend))


outcomes = {}
for label in sys.argv[2:]:
    outcome = isolate.run(partial(ops_of, label.split("+")[0], "cudnn" in label), 900)
    outcomes[label] = outcome.value or outcome.detail or outcome.output[-1500:]
print(json.dumps(outcomes, indent=1, sort_keys=True))
