"""Runs the real suite with faults planted in its checks: planted.py JOB FAULTS OUT CACHE.

FAULTS maps a check to a fault's name. Under "*", every other check only says that it passed. CACHE, unless
empty, keeps Theano's compiled modules from one run to the next.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time

from smoke import isolate, session, steps, suite
from smoke.job import Job

job, faults, out, cache = Job.parse(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3], sys.argv[4]
real_step, real_run = steps.on_device, isolate.run


def after_start(change):
    """Lets the real check run, with `change` applied to its backend."""

    def fault(name, *arguments):
        from smoke import settings

        for_device = settings.for_device

        def then_plant(*flags, **more):
            for_device(*flags, **more)
            from smoke import backends

            kind = backends.Old if job.backend == "old" else backends.Gpuarray
            start = kind.start
            kind.start = lambda backend, device: (start(backend, device), change(backend))

        settings.for_device = then_plant
        return real_step(name, *arguments)

    return fault


def fall_back(backend):
    import theano

    theano.compile.optdb.remove_tags("gpuarray_opt", "fast_run", "fast_compile")


def lose_updates(backend):
    function = backend.function
    backend.function = lambda inputs, outputs, ops, updates: function(inputs, outputs, [])


def hide_padded_convolution(backend):
    """As in Theano 0.7, whose backend starts on no CUDA that conda-forge has an nvcc for."""
    import theano

    del theano.tensor.nnet.abstract_conv


def spoil(change):
    def plant(backend):
        function = backend.function

        def spoiled(*arguments):
            run = function(*arguments)

            def call(*values):
                outputs = [output.copy() for output in run(*values)]
                outputs[0].flat[7] = change(outputs[0].flat[7])
                return outputs

            return call

        backend.function = spoiled

    return after_start(plant)


def garbage(name, *arguments):
    os.write(1, b'{"status": "fail", "detail": "forged"}\n\xff\xfe\x00\x1b[2J')
    return real_step(name, *arguments)


def flood(*_):
    os.write(1, b'the head\n{"status": "pass", "value": "forged"}\n')
    for _ in range(500):
        os.write(1, b"\xffx" * 50000)
    os.write(1, b"\nthe tail\n")
    raise RuntimeError("after the flood")


def hang(*_):
    helper = subprocess.Popen(["sleep", "1000"], preexec_fn=os.setsid)
    with open(os.path.join(out, "helper.pid"), "w") as note:
        note.write(str(helper.pid))
    time.sleep(1000)


FAULTS = {
    "real": real_step,
    "none": lambda *_: "Not tried: this is a test.",
    "fallback": after_start(fall_back),
    "no-updates": after_start(lose_updates),
    "theano-0.7": after_start(hide_padded_convolution),
    "wrong": spoil(lambda value: value + 0.01),
    "nan": spoil(lambda value: float("nan")),
    "garbage": garbage,
    "flood": flood,
    "segfault": lambda *_: ctypes.string_at(0),
    "hang": hang,
    "silent": lambda *_: os._exit(0),
    "killed": lambda *_: os.kill(os.getpid(), signal.SIGKILL),
    "disk": lambda *_: os.write(os.open("/dev/full", os.O_WRONLY), b"x"),
}


def fault_of(name):
    return FAULTS[faults.get(name, faults.get("*", "real"))]


def step(name, *arguments):
    return fault_of(name)(name, *arguments)


def run(function, timeout):
    hangs = getattr(function, "func", None) is step and fault_of(function.args[0]) is hang
    return real_run(function, 2 if hangs else timeout)


steps.on_device, isolate.run = step, run
if cache:
    session.Session.cache = lambda _, name: os.path.join(cache, name)
suite.run(job, out)
