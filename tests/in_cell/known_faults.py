"""python known_faults.py CACHE: runs each fault's case on the card, and prints the outcomes."""

import json
import sys
from functools import partial

from smoke import isolate
from smoke.checks import CHECKS
from smoke.sweep import steps


def run(start, name):
    backend = start()
    from smoke.cases import faults

    backend.cudnn = name != "empty_batch"  # whose check keeps cuDNN off
    getattr(faults, name)(backend)


setup = isolate.run(partial(steps.observe, sys.argv[1]), 600).value
start = steps.Start(setup, sys.argv[1], "gpu0" if setup["backend"] == "old" else "cuda0", True)
names = [name for check in CHECKS for name, backends in check.faults if setup["backend"] in backends]
outcomes = {name: isolate.run(partial(run, start, name), 600) for name in names}
print(json.dumps({name: [one.status, one.detail or one.output[-3000:]] for name, one in outcomes.items()}))
