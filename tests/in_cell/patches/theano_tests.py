"""Runs one of Theano's own tests, or a class or module of them, and appends each outcome to a file.

    theano_tests.py OUT NAME [STEP]

NAME is nose's `package.module:test`, or pytest's `path.py::test`. With STEP, only every STEP-th case of a
test that generates cases is run. Each line of OUT is JSON: [id, outcome, the error's first line].
"""

import importlib
import itertools
import json
import sys
import unittest

OUT, NAME = sys.argv[1:3]
STEP = int(sys.argv[3]) if sys.argv[3:] else 1


def note(test, outcome, error=""):
    with open(OUT, "a") as file:
        file.write(json.dumps([test, outcome, str(error).strip().split("\n")[0][:200]]) + "\n")


def with_nose():
    import nose

    class Outcomes(nose.plugins.Plugin):
        enabled = True
        score = 2000  # ahead of the plugin that takes skips for itself

        def configure(self, options, config):
            pass

        def addSuccess(self, test):
            note(test.id(), "passed")

        def addError(self, test, error):
            outcome = "skipped" if issubclass(error[0], unittest.SkipTest) else "failed"
            note(test.id(), outcome, "%s: %s" % (error[0].__name__, error[1]))

        addFailure = addError

    if STEP > 1:
        module, name = NAME.split(":")
        generate = getattr(importlib.import_module(module), name)

        def some_cases():
            for case in itertools.islice(generate(), 0, None, STEP):
                yield case

        some_cases.__name__, some_cases.__module__ = name, module
        setattr(sys.modules[module], name, some_cases)
    nose.run(argv=["nose", "--exe", NAME], addplugins=[Outcomes()])


def with_pytest():
    import pytest

    class Outcomes(object):
        def pytest_collection_modifyitems(self, items):
            items[:] = items[::STEP]
            # The fork moved its tests out of the package, and left test_dnn.py's `from .. import cudnn_defs`.
            sys.modules["tests"].cudnn_defs = importlib.import_module("theano.gpuarray.cudnn_defs")
            for mark in (mark for item in items for mark in item.iter_markers("skipif")):
                mark.kwargs["reason"] = mark.kwargs.get("reason") or ""  # pytest 5 allowed None

        def pytest_runtest_logreport(self, report):
            if report.when == "call" or not report.passed:
                crash = getattr(report.longrepr, "reprcrash", None)
                note(report.nodeid, report.outcome, crash.message if crash else "")

    pytest.main(["-p", "no:cacheprovider", "--runslow", "--tb=short", NAME], plugins=[Outcomes()])


if ".py" in NAME:
    with_pytest()
else:
    with_nose()
