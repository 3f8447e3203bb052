"""Ranks stacks by a project's clues, and gives each the Python that the project needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from gpumatrix import catalog, sources
from gpumatrix.advice.fit import Limit, Requirements
from gpumatrix.advice.recommend import Advice, Recommendation, advise
from gpumatrix.catalog import Theano
from gpumatrix.catalog import packages as package_facts
from gpumatrix.planning.cell import Cell, changed
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.project.analysis.clues import OBSERVED, PREFERRED, REQUIRED, Clue
from gpumatrix.project.analysis.scan import Analysis
from gpumatrix.results.records import FAILED, Result
from gpumatrix.util.errors import InputError
from gpumatrix.util.versions import matches, parts, series

_PYTHON_3_SINCE = date(2018, 1, 1)  # before it, Theano code that gives no sign was mostly run on Python 2
_OLDER_CARDS = ("A100", "P100")  # that can still be rented, newest first


class _Weight(NamedTuple):
    """How many clues of each strength a choice goes against. A lower weight is better."""

    observed: int
    required: int
    preferred: int


def _weight(clues: Iterable[Clue]) -> _Weight:
    strengths = [clue.strength for clue in clues]
    return _Weight(*map(strengths.count, (OBSERVED, REQUIRED, PREFERRED)))


def _allows(specifier: str, version: str) -> bool:
    return SpecifierSet(specifier).contains(version)


def _against(release: Theano, clues: Iterable[Clue]) -> list[Clue]:
    return [
        clue
        for clue in clues
        if not _allows(clue.theano, release.stock) or clue.backend not in (None, release.backend)
    ]


def _releases(analysis: Analysis) -> list[Theano]:
    """Return the last release of each series, best first: by the clues, then by the pin or the date."""
    lasts = (catalog.load().theano[name][0] for name in package_facts.load().theanos)
    every = [release for release in lasts if not release.unverified]
    pin, as_of, days = analysis.pins.get("theano"), analysis.project.as_of, package_facts.load().theanos
    if pin:
        earlier = [release for release in every if parts(release.version)[:2] <= parts(pin)[:2]]
    else:
        earlier = [release for release in every if not as_of or days[series(release.version)] <= as_of]
    nearest = max(len([release for release in earlier if not release.is_fork]) - 1, 0)

    def key(release: Theano) -> tuple[object, ...]:
        distance = every.index(release) - nearest
        return _weight(_against(release, analysis.clues)), release.is_fork, abs(distance), distance < 0

    return sorted(every, key=key)


def _pythons(analysis: Analysis, release: Theano) -> list[str]:
    """Return the Pythons to try with a release, best first."""
    table, as_of = package_facts.load().pythons, analysis.project.as_of
    runs_on = catalog.load().theano_named(series(release.stock)).pythons
    possible = [python for python in table if _allows(runs_on, f"{python}.99")]
    named = {clue.python for clue in analysis.clues}
    usual = [release.python, "3.6", "2.7", *(python for python in possible if f"=={python}.*" in named)]
    if as_of and as_of < _PYTHON_3_SINCE:
        usual = ["2.7", "3.6", *usual]
    elif as_of and as_of < table[release.python]["released"]:
        usual = ["3.6", *usual]
    options = [python for python in dict.fromkeys(usual) if python in possible]
    return sorted(options, key=lambda python: _weight(_unmet_by(python, analysis.clues)))


def _unmet_by(python: str, clues: Iterable[Clue]) -> list[Clue]:
    return [clue for clue in clues if not _allows(clue.python, f"{python}.99")]


def _limits(analysis: Analysis) -> tuple[Limit, ...]:
    """Return the project's limits. No Python lifts one if the project cannot run on that Python."""
    binding = [clue for clue in analysis.clues if clue.strength >= REQUIRED]
    possible = [python for python in package_facts.load().pythons if not _unmet_by(python, binding)]

    def limit(clue: Clue) -> Limit:
        lifting = clue.unless_python * any(_allows(clue.unless_python, python) for python in possible)
        return Limit(f"{clue.place} {clue.says}", clue.nvcc, clue.cuda, lifting, clue.capability)

    return tuple(map(limit, analysis.limiting_clues))


def _pythons_in(cell: Cell, analysis: Analysis) -> list[str]:
    """Return the Pythons to try in a cell, best first: those on which its CUDA serves the project, if any."""
    pythons, limits, cuda = _pythons(analysis, cell.theano), _limits(analysis), cell.toolkit.version
    return [python for python in pythons if all(limit.allows(cuda, python) for limit in limits)] or pythons


def _with_python(cell: Cell, python: str, analysis: Analysis) -> Cell:
    """Return the cell with this Python, and with the NumPy and the SciPy that go with it."""
    facts, release = package_facts.load().pythons[python], cell.theano
    overrides = {
        "python": python if python != release.python else "",
        "numpy": facts["numpy"] if facts["numpy"] != release.numpy else "",
    }
    for clue in analysis.clues:
        if clue.scipy and clue.scipy != facts.get("scipy") and not _unmet_by(python, [clue]):
            overrides["scipy"] = clue.scipy
    return changed(cell, None, **overrides)


def _shows_a_python(analysis: Analysis) -> bool:
    return bool(analysis.project.as_of) or any(clue.python for clue in analysis.clues)


def fitted(cell: Cell, analysis: Analysis) -> Cell:
    """Return the cell with the project's best Python, and from a source with nvcc if it calls that."""
    needs_nvcc = any(clue.nvcc for clue in analysis.limiting_clues) and not cell.source.has_nvcc(cell.toolkit)
    if needs_nvcc and (source := sources.with_nvcc(cell.toolkit)):
        cell = changed(cell, None, source=source.name)
    if not _shows_a_python(analysis):
        return cell
    return _with_python(cell, _pythons_in(cell, analysis)[0], analysis)


def _for_the_project(item: Recommendation, analysis: Analysis) -> Recommendation:
    """Return a recommended stack with the Python that suits the project best."""
    try:
        cell = fitted(cell_from_id(item.result.cell), analysis)
    except InputError:  # a record's cell that its id does not describe
        return item
    if cell.id == item.result.cell:
        return item
    stack = item.result.stack.model_copy(
        update={"python": cell.python, "numpy": cell.numpy, "scipy": cell.scipy, "source": cell.source.name}
    )
    why = f"{item.why} That is for {item.result.cell}, whose packages differ."
    return replace(item, result=item.result.model_copy(update={"cell": cell.id, "stack": stack}), why=why)


def _unmet_by_stack(item: Recommendation, clues: Sequence[Clue]) -> list[Clue]:
    """Return the clues that a stack's patches or features go against."""
    result = item.result
    lacking = {check.name for check in result.checks if check.status in FAILED or check.status == "n/a"}
    takes_gpu = result.stack.backend == "old" or result.stack.release.takes_device_gpu
    return [clue for clue in clues if (clue.patched and not takes_gpu) or lacking.intersection(clue.needs)]


def add_needs(given: Requirements, analysis: Analysis) -> Requirements:
    """Return the requirements with the project's added. What the user gave takes precedence."""
    binding = [clue for clue in analysis.clues if clue.strength >= REQUIRED]
    backends = {clue.backend for clue in binding if clue.backend}
    backend = given.backend or (backends.pop() if len(backends) == 1 else None)
    theano = given.theano
    if not theano and any(clue.theano for clue in binding):
        suited = [release for release in _releases(analysis) if backend in (None, release.backend)]
        theano, pin = series(suited[0].version), analysis.pins.get("theano", "")
        if series(pin) == theano and pin in catalog.load().theano and pin != suited[0].version:
            theano = pin
    needs = given.needs.union(*(clue.needs for clue in binding))
    return replace(given, backend=backend, theano=theano, needs=needs, limits=_limits(analysis))


def _ranked(items: Sequence[Recommendation], analysis: Analysis) -> list[Recommendation]:
    """Return the stacks in the project's order, each with its best Python."""
    order = {series(release.version): rank for rank, release in enumerate(_releases(analysis))}
    has_preference = analysis.project.as_of or any(clue.theano or clue.backend for clue in analysis.clues)
    ranked = []
    for item in items:
        rank = order.get(series(item.result.stack.release.stock), len(order))
        item = _for_the_project(item, analysis)
        unmet = _weight(_unmet_by_stack(item, analysis.clues))
        ranked.append(((item.result.verdict == "partial", rank if has_preference else 0, unmet), item))
    best: dict[str, Recommendation] = {}
    measured = {item.result.cell: item for item in items}
    for _, item in sorted(ranked, key=lambda pair: pair[0]):
        best.setdefault(item.result.cell, measured.get(item.result.cell, item))
    return list(best.values())


def _is_good(advice: Advice, analysis: Analysis) -> bool:
    """Whether the best stack has no known risk, and all the features that the project would like."""
    best = _ranked(advice.stacks, analysis)[:1]
    return any(not item.cautions and not _unmet_by_stack(item, analysis.clues) for item in best)


def _advise(results: Sequence[Result], given: Requirements, analysis: Analysis) -> Advice:
    wanted = add_needs(given, analysis)
    advice = advise(results, wanted)
    if wanted.theano and not given.theano and not _is_good(advice, analysis):
        others = (advise(results, replace(wanted, theano=series(r.version))) for r in _releases(analysis))
        advice = next((other for other in others if other.stacks), advice)
    return replace(advice, stacks=_ranked(advice.stacks, analysis))


def _on_an_older_card(results: Sequence[Result], given: Requirements, analysis: Analysis) -> str:
    """Return a sentence with a card and a stack on which all of the project's code can run, or ""."""
    limits = _limits(analysis)
    for gpu in filter(None, map(catalog.load().gpus.find, _OLDER_CARDS)):
        if all(limit.admits(gpu) for limit in limits):
            for item in _advise(results, replace(given, gpu=gpu, driver=None), analysis).stacks[:1]:
                return f" It can run with --gpu {gpu.name}, in {item.result.cell}."
    return ""


def advise_project(results: Sequence[Result], given: Requirements, analysis: Analysis) -> Advice:
    """Rank the stacks for a project. If the card cannot have its Theano, take the nearest, with a note."""
    advice, pin = _advise(results, given, analysis), analysis.pins.get("theano")
    stacks, notes, limits = advice.stacks, list(advice.notes), _limits(analysis)
    if stacks and pin and not matches(pin, stacks[0].result.stack.release.stock):
        nearest = stacks[0].result.stack.theano
        notes.append(f"The project pins Theano {pin}. The nearest that suits it on this card is {nearest}.")
    if limits and not stacks:
        elsewhere = _on_an_older_card(results, given, analysis)
        notes.append(f"The project's own CUDA code has no stack on the {given.gpu.name}.{elsewhere}")
    return replace(advice, notes=notes)


def candidates(results: Sequence[Result], given: Requirements, analysis: Analysis) -> Iterator[Cell]:
    """Yield the stacks to try, best first: the best of each Theano, on each Python that no clue rules out."""
    for item in advise_project(results, given, analysis).stacks[:1]:
        yield cell_from_id(item.result.cell)
    wanted, ranked = add_needs(given, analysis), []
    for rank, release in enumerate(_releases(analysis)):
        stacks = advise(results, replace(wanted, theano=series(release.version))).stacks
        for best in (cell_from_id(item.result.cell) for item in _ranked(stacks, analysis)[:1]):
            for position, python in enumerate(_pythons_in(best, analysis)):
                weight = _weight([*_against(release, analysis.clues), *_unmet_by(python, analysis.clues)])
                ranked.append((weight, position, rank, _with_python(best, python, analysis)))
    least = min(((weight.observed, weight.required) for weight, *_ in ranked), default=None)
    for weight, _, _, cell in sorted(ranked, key=lambda entry: entry[:-1]):
        if (weight.observed, weight.required) == least:
            yield cell
