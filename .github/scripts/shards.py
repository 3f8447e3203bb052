"""Prints the workflow's job matrix: every shard of a plan, once for each GPU model.

Usage: GPU_RUNNERS='["gpu-t4", ["self-hosted", "a100"]]' SHARDS=4 python shards.py PLAN.json
"""

import json
import os
import sys
from pathlib import Path

ORDINARY_RUNNER = ["ubuntu-24.04"]
MAX_JOBS = 256  # GitHub's limit for one matrix


def runners_in(text: str) -> list[list[str]]:
    """The labels of each GPU model's runners, from a JSON list or from labels with commas between."""
    if not text.strip().startswith(("[", "{", '"')):
        return [[label.strip()] for label in text.split(",") if label.strip()]
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if isinstance(found, list):
        runners = [entry if isinstance(entry, list) else [entry] for entry in found]
        if all(labels and all(isinstance(label, str) and label for label in labels) for labels in runners):
            return runners
    sys.exit(f'The variable GPU_RUNNERS must look like ["gpu-t4", ["self-hosted", "a100"]], not {text!r}.')


def main() -> None:
    cells = len(json.loads(Path(sys.argv[1]).read_text())["cells"])
    runners = runners_in(os.environ.get("GPU_RUNNERS", ""))
    wanted = os.environ["SHARDS"].strip()
    if not wanted.isdecimal() or int(wanted) < 1:
        sys.exit(f"The variable SHARDS must be a whole number from 1 up, not {wanted!r}.")
    shards = max(1, min(int(wanted), cells, MAX_JOBS // max(1, len(runners))))
    jobs = [
        {
            "name": f"{' '.join(labels)} {index}/{shards}",
            "labels": labels,
            "gpu": bool(runners),
            "shard": f"{index}/{shards}",
            "artifact": f"shard-{model}-{index}",
        }
        for model, labels in enumerate(runners or [ORDINARY_RUNNER], 1)
        for index in range(1, shards + 1)
    ]
    print(f"shards={json.dumps(jobs)}")


if __name__ == "__main__":
    main()
