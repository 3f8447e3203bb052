"""What any program needs of its Python, which a package of today can break when an old one imports it."""

import logging
import multiprocessing
import pickle
import tempfile
import warnings

import numpy as np
import theano

from smoke.evidence import Failed


def _logs():
    # type: () -> bool
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    with tempfile.NamedTemporaryFile("r") as log:
        try:
            logging.basicConfig(filename=log.name, level=logging.INFO, format="%(message)s")
            logging.info("epoch %d", 1)
            try:
                raise KeyError("lost")
            except KeyError:
                logging.exception("failed")
        finally:
            root.handlers[:] = handlers
            root.setLevel(level)
        return log.read().startswith("epoch 1\nfailed\nTraceback")


def _warns():
    # type: () -> bool
    with warnings.catch_warnings(record=True) as caught:
        for category in (UserWarning, RuntimeWarning):
            warnings.warn_explicit("the loss is large", category, "train.py", 1)
    return len(caught) == 2


def _pickles():
    # type: () -> bool
    weights = theano.tensor._shared(np.arange(3, dtype="float32"))  # on the host, as models are saved
    return list(pickle.loads(pickle.dumps(weights, 2)).get_value()) == [0, 1, 2]


def _forks():
    # type: () -> bool
    pool = multiprocessing.Pool(1)
    try:
        return pool.map_async(abs, [-1, -2]).get(60) == [1, 2]
    finally:
        pool.terminate()


def require_sound_python():
    # type: () -> None
    """Raise Failed if importing Theano has broken a part of the standard library."""
    parts = ("logging", _logs), ("warnings", _warns), ("pickling", _pickles), ("multiprocessing", _forks)
    for name, works in parts:
        try:
            fault = "" if works() else "it gives nothing, or the wrong thing"
        except EnvironmentError:  # such as a host with no /dev/shm, which says nothing about the stack
            continue
        except (TypeError, AttributeError, ImportError) as error:
            fault = repr(error)
        if fault:
            detail = "After `import theano`, a program's %s is broken: %s." % (name, fault)
            raise Failed(detail, "numpy-python-version")
