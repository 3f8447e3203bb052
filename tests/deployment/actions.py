"""Plays a GitHub workflow on this machine: its own `run` steps, each job in a new folder.

Only GitHub's side is stood in for: checkout is a clone, and artifacts and Pages are folders.
"""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import yaml

from support import ROOT


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *args], text=True)


def repository(origin, matrix):
    """Commits a copy of gpumatrix with this matrix."""
    for name in ["runner", "images", "notebooks", "contributed", ".github", "docs"]:
        shutil.copytree(ROOT / name, origin / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "noxfile.py", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, origin)
    (origin / "matrix.yaml").write_text(matrix)
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "A tiny matrix"]):
        git(origin, *command)
    return origin


def evaluate(expression, context):
    """The part of GitHub's expression language that the workflows use."""

    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    def translate(token):
        operators = {"||": " or ", "&&": " and ", "!": " not "}
        return operators.get(token[0]) or (f"look_up({token[0]!r})" if token[1] else token[0])

    python = re.sub(r"'[^']*'|\|\||&&|!(?!=)|(\w+\.[\w.-]+)", translate, expression).strip()
    functions = {"fromJSON": json.loads, "always": lambda: True, "cancelled": lambda: False}
    return eval(python, {"look_up": look_up, "format": str.format, **functions})


def expand(value, context):
    if whole := re.fullmatch(r"\$\{\{(.*)\}\}", str(value)):
        value = evaluate(whole[1], context)
        return str(value).lower() if isinstance(value, bool) else value
    return value


def holds(node, context, succeeded):
    condition = node.get("if", "1").removeprefix("${{").removesuffix("}}")
    return (succeeded or re.search(r"always\(|cancelled\(", condition)) and evaluate(condition, context)


class Actions:
    def __init__(self, folder, origin, variables):
        self.folder, self.origin, self.variables = folder, origin, variables
        self.pages = folder / "pages"
        # What the jobs install goes here; what this Python has already is not fetched again.
        self.python = folder / "python"
        venv.create(self.python)
        packages = next(self.python.glob("lib/*/site-packages"))
        (packages / "outer.pth").write_text("\n".join(site.getsitepackages()))

    def play(self, workflow, lose=lambda job: False, attempt=1):
        """Runs the jobs in order, and returns their results. `lose` picks the runners that vanish.

        A later attempt is a rerun, which keeps the artifacts of the earlier ones.
        """
        workflow = yaml.safe_load(workflow.read_text())
        if attempt == 1:
            self.artifacts = Path(tempfile.mkdtemp(dir=self.folder))
        self.summary = self.artifacts.with_suffix(".md")
        self.log = ""
        needs = {}
        for name, job in workflow["jobs"].items():
            context = {
                "github": {"event_name": "schedule", "run_attempt": attempt},
                "vars": self.variables,
                "needs": needs,
            }
            wanted = job.get("needs", [])
            wanted = [wanted] if isinstance(wanted, str) else wanted
            if not holds(job, context, all(needs[other]["result"] == "success" for other in wanted)):
                needs[name] = {"result": "skipped"}
                continue
            passed = []
            for matrix in (
                expand(job["strategy"]["matrix"]["include"], context) if "strategy" in job else [{}]
            ):
                context |= {"matrix": matrix, "steps": {}}
                env = {**workflow.get("env", {}), **job.get("env", {})}
                context["env"] = {name: expand(value, context) for name, value in env.items()}
                passed.append(not (matrix and lose(matrix)) and self._job(job, env, context))
            outputs = {key: expand(value, context) for key, value in job.get("outputs", {}).items()}
            needs[name] = {"result": "success" if all(passed) else "failure", "outputs": outputs}
        return {name: job["result"] for name, job in needs.items()}

    def _job(self, job, env, context):
        workspace = Path(tempfile.mkdtemp(dir=self.folder))
        succeeded = True
        for step in job["steps"]:
            if not holds(step, context, succeeded):
                continue
            if "uses" in step:
                options = {key: expand(value, context) for key, value in step.get("with", {}).items()}
                self._action(step["uses"].split("@")[0], options, workspace)
            else:
                succeeded &= self._script(step, {**env, **step.get("env", {})}, context, workspace)
        return succeeded

    def _script(self, step, env, context, workspace):
        assert "${{" not in step["run"], "a value pasted into a script could add commands to it"
        output = workspace.with_suffix(".output")
        output.write_text("")
        path = workspace.with_suffix(".path")
        path.touch()
        folders = [*path.read_text().split(), self.python / "bin", Path(sys.executable).parent]
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace,
            env={
                **os.environ,
                **{name: str(expand(value, context)) for name, value in env.items()},
                "PATH": ":".join(map(str, [*folders, os.environ["PATH"]])),
                "GITHUB_PATH": str(path),
                "RUNNER_TEMP": str(workspace.with_suffix(".temp")),
                "GITHUB_OUTPUT": str(output),
                "GITHUB_STEP_SUMMARY": str(self.summary),
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        self.log += f"$ {step['run']}\n{done.stdout[-3000:]}\n"
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": outputs}
        return done.returncode == 0

    def _action(self, name, options, workspace):
        match name.removeprefix("actions/"):
            case "checkout":
                depth = ["--depth=1"] * options.get("fetch-depth", 1)
                target = workspace / options.get("path", "")
                subprocess.run(["git", "clone", "-q", *depth, self.origin.as_uri(), target], check=True)
            case "upload-artifact" if (workspace / options["path"].split()[0]).exists():
                folder, *left_out = options["path"].split()
                ignore = shutil.ignore_patterns(*(path.removeprefix(f"!{folder}/") for path in left_out))
                shutil.copytree(workspace / folder, self.artifacts / options["name"], ignore=ignore)
            case "download-artifact":
                for artifact in self.artifacts.glob(options["pattern"]):
                    shutil.copytree(artifact, workspace / options["path"] / artifact.name)
            case "upload-pages-artifact":
                shutil.copytree(workspace / options["path"], self.artifacts / options["name"])  # never twice
            case "deploy-pages":
                shutil.rmtree(self.pages, ignore_errors=True)
                shutil.copytree(self.artifacts / options["artifact_name"], self.pages)
            case other:
                assert other in ("setup-python", "upload-artifact"), f"no stand-in for {name}"
