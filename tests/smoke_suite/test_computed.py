"""A project passes only if it computed, and a failure is blamed on its cause."""

import pytest

from support import SMALL, write_files

pytestmark = pytest.mark.stack
PYTHON_2 = "cuda12.4-nocudnn-theano0.8.2-patched"
MODEL = """
import logging, multiprocessing, os, sys, threading, traceback
import numpy, theano, theano.tensor as T
w, x = theano.shared(1.0), T.dscalar()
loss = (w - x) ** 2
train = theano.function([x], loss, updates=[(w, w - 0.1 * theano.grad(loss, w))])
predict = theano.function([x], w * x)
def crash(): return 1 / 0
"""
IN_A_SCAN = """
_, updates = theano.scan(lambda: {w: w - 0.1 * theano.grad(w ** 2, w)}, n_steps=2)
theano.function([], updates=updates)()
"""
MONITORING = """
total = theano.shared(0.0)
measure = theano.function([x], [], updates=[(total, total + loss)])
for batch in range(5):
    measure(1)
raise SystemExit("the training code is broken")
"""
CATCH = "try:\n    {}\nexcept Exception as error:\n    {}\n".format
WORKER = "train(2); worker = {}(target={}); worker.start(); worker.join()".format
NAN_GRADIENT = "theano.function([], w, updates=[(w, w - theano.grad(T.sqrt(w - 1) * 0, w))])()"
# As the old backend keeps MRG's integers: in a float32 array that updates itself.
RANDOM_STATE = """state = theano.shared(float('nan')); state.default_update = state + 1
theano.function([], [w, state * 2], updates=[(w, w - theano.grad(w ** 2, w))])()"""
BOTH = [
    ("[train(float('nan')) for _ in range(9)]", "fail", "not finite after each"),
    (CATCH("predict(1); open('absent')", "traceback.print_exc()"), "fail", "only by catching"),
    (WORKER("threading.Thread", "crash"), "fail", "ZeroDivisionError"),
    (WORKER("multiprocessing.Process", "crash"), "fail", "ZeroDivisionError"),
    ("train(2); os.system('python second.py')", "fail", "No module named"),
    ("train(2); os.system('python absent.py')", "fail", "No such file or directory"),
    (MONITORING, "fail", "training code is broken"),
    (IN_A_SCAN, "pass", "It took 1 training step"),
]
CASES = [
    (NAN_GRADIENT, "fail", "not finite after each"),
    (RANDOM_STATE, "pass", "It took 1 training step"),
    ("predict(float('nan'))", "fail", "gave only NaN"),
    (CATCH("open('absent')", "print(error)"), "fail", "no Theano function. Its last line is: [Errno 2]"),
    (CATCH("predict(1); open('absent')", "logging.exception('oh')"), "fail", "only by catching"),
    (CATCH("predict(1); train([1, 2])", "pass"), "fail", "only by catching"),
    ("print('usage: train.py DATA')", "fail", "Its last line is: usage"),
    (WORKER("multiprocessing.Process", "os.abort"), "fail", "crashed with signal 6"),
    ("print(theano.config.device)\nopen('absent')", "fail", "No such file"),
    ("open('model-%s' % theano.config.device)", "fail", "No such file"),
    ("if theano.config.device == 'cpu':\n    raise RuntimeError('no')", "not-run", "needs a card"),
    ("assert theano.config.device != 'cpu'", "not-run", "needs a card"),
    ("(w * 2).eval()", "pass", "called its functions, and took no training step"),
    ("train(2); train(float('nan'))", "pass", "2 training steps. The loss of the last was not finite"),
    (CATCH("open('checkpoint')", "traceback.print_exc()") + "train(2)", "pass", "1 training step."),
    ("train(2); os.system('python -c \"import absent\"; python -m pip absent')", "pass", "1 training step."),
    ("train(2); assert multiprocessing.Pool(2).map(abs, [-1]) == [1]", "pass", "1 training step."),
]


@pytest.mark.parametrize(
    ("cell", "script", "status", "words"),
    [(SMALL, *case) for case in BOTH + CASES] + [(PYTHON_2, *c) for c in BOTH],
)
def test_the_outcome_says_what_was_seen(run_suite, tmp_path, cell, script, status, words):
    write_files(tmp_path, {"train.py": MODEL + script, "second.py": "import absent, theano"})
    job = {"folder": str(tmp_path), "command": ["python", "train.py"], "timeout": 600, "steps": 3}
    done = run_suite(cell, project=job | {"env": {"THEANO_FLAGS": "cxx=,mode=FAST_COMPILE"}})
    check = done.checks("CPU")["project"]
    assert (check.status, check.cause) == (status, None) and words in check.detail, done.log
