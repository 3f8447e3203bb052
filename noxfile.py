"""Entry points. Each installs what it needs and calls one program; arguments after `--` go to it."""

import nox

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"

# By file, in the order of their names: the longest tests come first, and a file's tests share their set-up.
TWO_AT_ONCE = ["--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"]


@nox.session
def matrix(session: nox.Session) -> None:
    """Build the matrix, test each cell and write the table."""
    session.install("-e", ".")
    session.run("gpumatrix", "run", *session.posargs, interrupt_timeout=60)  # time to write what is done


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests. Those that need a Docker engine or a browser are skipped without one."""
    session.install("-e", ".[test]")
    session.run("pytest", *TWO_AT_ONCE, *session.posargs)


@nox.session
def quick(session: nox.Session) -> None:
    """Run the tests that need no stack, those that failed last time first, and stop at a failure."""
    session.install("-e", ".[test]")
    session.run("pytest", *TWO_AT_ONCE, "-x", "--ff", "-m", "not stack and not slow", *session.posargs)


@nox.session(python=["3.10", "3.14"])
def pythons(session: nox.Session) -> None:
    """Run the tests that need no stack on the oldest and the newest Python, installed with no compiler."""
    session.install("--only-binary=:all:", "-e", ".[test]")
    session.run("pytest", *TWO_AT_ONCE, "-m", "not stack and not slow", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """Run the tests that CI has no time for: more stacks, both archives, and whole revivals."""
    session.install("-e", ".[test]")
    session.run("pytest", *TWO_AT_ONCE, "-m", "slow", *session.posargs)


@nox.session
def coverage(session: nox.Session) -> None:
    """Measure which lines of the suite the tests run."""
    session.install("-e", ".[test]")
    tests = session.posargs or ["tests/card", "tests/smoke_suite", "tests/cli/test_check_command.py"]
    session.run("python", "tests/suite_coverage/measure.py", *TWO_AT_ONCE, *tests)


@nox.session
def rehearse(session: nox.Session) -> None:
    """Run the matrix on the simulated card. Its records are no evidence, so they get their own folder."""
    session.install("-e", ".")
    run = ["gpumatrix", "run", "--engine", "local", "--out", ".nox/rehearsal", *session.posargs]
    session.run("tests/simcard/simcard", *run, external=True, interrupt_timeout=60)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the layers of imports."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure gpumatrix beside its last release, and beside plainer ways of building the same cells."""
    session.install("-e", ".[bench]")
    session.run("python", "-m", "tools.bench", *session.posargs)


@nox.session
def upstream(session: nox.Session) -> None:
    """Run part of Theano's own tests, stock beside patched."""
    session.install("-e", ".[test]")
    session.run("python", "tests/patches/upstream.py", *session.posargs)


@nox.session
def sweep(session: nox.Session) -> None:
    """Compare every GPU op of each patched release with the CPU, on the host's card or the simulated one."""
    session.install("-e", ".")
    session.run("python", "tests/patches/sweep.py", *session.posargs)


@nox.session
def portable(session: nox.Session) -> None:
    """Write the archive for a GPU host with no network."""
    session.install("-e", ".")
    session.run("python", "-m", "gpumatrix.portable", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Regenerate the table in docs/ from the committed record."""
    session.install("-e", ".[test]")
    session.run("python", "-m", "tools.docs", *session.posargs)
