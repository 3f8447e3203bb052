"""Invented records. They say nothing about any real stack or card."""

import json
from datetime import datetime, timedelta, timezone

from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import CHECKS, Check, Failure, PlannedCell, Result, Results, Stack, verdict_of
from gpumatrix.stacks.shipped import shipped_cell

CELL = "cuda11.8-cudnn8.9-theano1.0.5"
START = datetime(2026, 1, 1, tzinfo=timezone.utc)
FUTURE = 73 * 365  # a day in 2098
SIMULATED = "580.65.06-simulated"
HOSTILE = (
    "</script><script>window.pwned=1</script><img src=x onerror='window.pwned=1'> \"&amp; ]]> <!-- | `x` "
    "[link](javascript:alert(1)) {{ 7*7 }} [bold red]x[/nothing] \x1b[31m\x1b]0;title\x07\x00\n# heading"
)


def on(day):
    return None if day is None else START + timedelta(days=day)


def record(cell=CELL, gpu="T4", evidence="compile", day=0, digest="a", statuses=(), cause=None, **fields):
    """Every check passes on `evidence`, but for those in `statuses`."""
    checks = [
        Check(
            name=name,
            status=status,
            evidence=evidence,
            cause=None if status == "pass" else cause,
            detail="" if status == "pass" else f"what {name} said",
        )
        for name, status in (dict.fromkeys(CHECKS, "pass") | dict(statuses)).items()
    ]
    if evidence == "gpu":
        fields = {"device": "Invented card", "driver": "535.104.05", **fields}
    fields = {"checks": checks, "rerun": f"gpumatrix run --only {cell}", **fields}
    verdict = verdict_of(fields["checks"], fields.get("failure"))
    return Result(cell=cell, gpu=gpu, verdict=verdict, date=on(day), digest=digest, **fields)


def error(**fields):
    failure = Failure(phase="fetch", message="The download stalled.")
    return record(statuses=dict.fromkeys(CHECKS, "not-run"), evidence="rule", failure=failure, **fields)


def plan(cell=CELL, gpus=("T4",), day=0, digest="a", **fields):
    return PlannedCell(id=cell, gpus=list(gpus), date=on(day), digest=digest, **fields)


def file(*records, planned=(), **fields):
    return Results(results=list(records), planned=list(planned), **fields)


def save(path, results):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(results.model_dump_json())
    return path


def hostile():
    """Hostile text in every field that takes text."""
    check = Check(
        name=HOSTILE, status="fail", evidence="gpu", cause=HOSTILE, detail=HOSTILE, warnings=[HOSTILE]
    )
    text = dict.fromkeys(["log", "log_file", "rerun", "device", "driver", "image", "engine"], HOSTILE)
    stack = Stack(cuda=HOSTILE, cudnn=HOSTILE, theano=HOSTILE, min_driver=HOSTILE, source=HOSTILE)
    return file(
        record(checks=[check], notes=[HOSTILE], observed={HOSTILE: HOSTILE}, **text),
        record(day=-1),
        record(cell=HOSTILE, gpu=HOSTILE, stack=stack, **text),
        record(cell="=1+1", gpu="A100", failure=Failure(phase=HOSTILE, message=f"@{HOSTILE}")),
        planned=[plan(dockerfile=HOSTILE)],
        excluded=[{"id": f"x{HOSTILE}", "reason": HOSTILE}],
    )


def varied():
    """Nine cells on two cards, with every verdict and every kind of evidence."""
    cudnn = {"statuses": {"conv-cudnn": "fail"}, "cause": "cudnn-version"}
    arch = {"statuses": {"device": "fail"}, "cause": "arch-mismatch"}
    details = {
        "stack": Stack(cuda="11.8.0", cudnn="8.9.7", theano="1.0.5", backend="gpuarray", min_driver="520.61"),
        "observed": {"pygpu": "0.7.6"},
        "log": "the end of the log",
    }
    return file(
        record("cuda10.2-cudnn7.6-theano1.0.5", evidence="gpu", day=300),
        record("cuda10.2-cudnn7.6-theano1.0.5", day=200),
        record("cuda10.2-cudnn7.6-theano1.0.5", "A100", day=300, **arch),
        record("cuda10.2-nocudnn-theano1.0.5", evidence="gpu", day=0, statuses={"conv-cudnn": "n/a"}),
        record("cuda10.2-nocudnn-theano1.0.5", "A100", evidence="rule", day=300, **arch),
        record(CELL, day=300, **cudnn, **details),
        record(CELL, "A100", day=300, **cudnn, **details),
        record(f"{CELL}-patched", day=300),
        record(f"{CELL}-patched", "A100", day=300),
        record("cuda11.8-nocudnn-theano1.0.5", evidence="cpu", day=300, digest="earlier"),
        record("cuda12.4-cudnn9.10-theano0.9.0", evidence="gpu", day=300, **arch),
        error(cell="cuda12.4-cudnn9.10-theano1.0.5", day=300),
        record("host", evidence="gpu", day=300, engine="host", digest=""),
        planned=[
            plan(CELL, ["T4", "A100"], dockerfile="FROM base\nRUN install"),
            plan("cuda11.8-nocudnn-theano1.0.5", day=301),
            plan("cuda12.4-cudnn9.10-theano1.0.5-patched"),
        ],
        excluded=[{"id": "cuda10.2-cudnn7.6-theano0.9.0", "reason": "That source has no nvcc."}],
    )


def many(cells, gpus=("K80", "P100", "V100", "T4", "A100")):
    ids = [f"cuda{9 + n // 100}.{n // 10 % 10}-cudnn7.6-theano1.0.{n % 10}" for n in range(cells)]
    return file(*(record(cell, gpu, log=f"log of {cell}\n" * 40) for cell in ids for gpu in gpus))


def card_run(cell=f"{CELL}-patched", statuses=(), card=(), output="", **fields):
    """A run as a contributed file holds it, with the cell's real digest."""
    locked = shipped_cell(cell)
    stack = stack_of(locked.cell)
    on_card = [
        {"name": name, "status": status, "evidence": "gpu", "output": output if status == "fail" else ""}
        for name, status in (dict.fromkeys(CHECKS, "pass") | dict(statuses)).items()
    ]
    report = {
        "format": 1,
        "complete": True,
        "backend": stack.backend,
        "observed": {"theano": stack.theano, "cuda": stack.cuda},
        "card": {
            "name": "Tesla T4",
            "capability": "7.5",
            "driver": "580.82.07",
            "id": "a" * 12,
            **dict(card),
        },
        "on_card": on_card,
    }
    run = {"cell": cell, "digest": locked.digest, "date": "2026-12-20T10:00:00Z", "engine": "local"}
    return {**run, "report": report, **fields}


def contribution(path, *runs):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": 1, "results": [], "runs": runs}))
    return path
