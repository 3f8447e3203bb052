"""Puts together everything that a project's files say."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from packaging.requirements import Requirement

from gpumatrix.catalog.theano import Origin
from gpumatrix.project import Project, own_theano
from gpumatrix.project.analysis import code, dates, declarations, imports, mentions, pins, reach
from gpumatrix.project.analysis.clues import PREFERRED, Clue, patterns
from gpumatrix.project.analysis.sources import Source, list_sources, theano_copy
from gpumatrix.project.index import Index
from gpumatrix.project.packages import CELL_PACKAGES, THEANO_MARK, THEANOS, name_of, pinned_version
from gpumatrix.util.redact import without_credentials
from gpumatrix.util.versions import parts

_BEHIND = timedelta(days=180)
_HIDES = (
    "Python imports the folder `theano` that lies beside the script, so no patch reaches it and no release "
    "can stand in for it. To change that, move it to vendor/theano."
)


def _extended(env: Mapping[str, str], name: str, separator: str, item: str) -> Mapping[str, str]:
    """Return the variables with an item added to one that holds a list."""
    items = filter(None, [*env.get(name, "").split(separator), item])
    return {**env, name: separator.join(dict.fromkeys(items))} if item else env


def _making(folder: str, command: tuple[str, ...]) -> tuple[str, ...]:
    """Return a command that first makes a folder."""
    return ("sh", "-c", 'mkdir -p -- "$0" && exec "$@"', folder, *command) if folder else command


@dataclass(frozen=True)
class Analysis:
    """A project with its packages and settings filled in, and the clues to the stack that it needs."""

    project: Project
    sources: Mapping[str, Source]
    clues: Sequence[Clue]
    pins: Mapping[str, str]  # the versions that it pins of the cell's own packages, by name
    notes: Sequence[str]
    theano: Origin | None = None  # of its own Theano
    hides_the_cells_theano: bool = False
    optional: Sequence[str] = ()  # packages that only the project's other scripts need
    other_dates: Sequence[date] = ()  # to try after a failure that nothing explains
    may_guess: bool = True  # whether the index's package of a module's name may be taken for it

    @property
    def distinct_clues(self) -> list[Clue]:
        """Return the strongest clue of each kind."""
        strongest: dict[str, Clue] = {}
        for clue in sorted(self.clues, key=lambda clue: -clue.strength):
            strongest.setdefault(clue.says, clue)
        return list(strongest.values())

    @property
    def limiting_clues(self) -> list[Clue]:
        """Return those that limit the toolkit or the card, and whose code can be reached."""
        names = set(map(name_of, self.project.packages))
        limiting = (clue for clue in self.distinct_clues if clue.nvcc or clue.cuda or clue.capability)
        return [clue for clue in limiting if clue.strength > PREFERRED or clue.through in names]

    def with_clues(self, clues: Sequence[Clue]) -> "Analysis":
        """Return the analysis with more clues, and with the packages and settings that they call for."""
        project, pending, added = self.project, list(clues), []
        while pending:
            clue, names = pending.pop(0), {name_of(package) for package in project.packages}
            if clue.beside and clue.beside not in names:
                continue
            added.append(clue)
            if clue.through and clue.strength == PREFERRED and clue.through not in names:
                continue
            new = [package for package in clue.packages if name_of(package) not in names]
            pending += pins.package_clues(dict.fromkeys(new, clue.place), project.as_of)
            older = {name_of(clue.older): clue.older} if clue.older else {}
            env = _extended(
                _extended(project.env, "PYTHONPATH", ":", clue.path), "THEANO_FLAGS", ",", clue.flags
            )
            project = replace(
                project,
                packages=(*(older.get(name_of(package), package) for package in project.packages), *new),
                apt=tuple(sorted({*project.apt, *clue.apt})),
                cuda_libraries=project.cuda_libraries or clue.cuda_libraries,
                keras=project.keras or clue.keras,
                env=env,
                command=_making(clue.make_folder, project.command),
                as_of=clue.as_of or project.as_of,
            )
        numpy = sorted((clue.numpy for clue in (*self.clues, *added) if clue.numpy), key=parts)
        pinned = {**self.pins, "numpy": numpy[0]} if numpy else self.pins
        return replace(self, project=project, clues=[*self.clues, *added], pins=pinned)


def _one_of_each(declared: Mapping[str, str]) -> dict[str, str]:
    """Return each package's first declaration that pins it, or else its first. All with a marker stay."""
    best: dict[tuple[str, str], str] = {}
    for package in sorted(declared, key=lambda text: not (Requirement(text).url or pinned_version(text))):
        best.setdefault((name_of(package), str(Requirement(package).marker)), package)
    return {package: place for package, place in declared.items() if package in best.values()}


def _with_mentioned(
    packages: Mapping[str, str], mentioned: Mapping[str, str], own: Container[str]
) -> dict[str, str]:
    """Return the packages, with a mentioned version for each that is declared with none."""
    bare = {name_of(text): text for text in packages if text == Requirement(text).name and text not in own}
    unnamed = set(CELL_PACKAGES) - set(map(name_of, packages))
    taken = {text: place for text, place in mentioned.items() if name_of(text) in {*bare, *unnamed}}
    replaced = {bare.get(name_of(text)) for text in taken}
    return {text: place for text, place in packages.items() if text not in replaced} | taken


def _command_clues(command: Sequence[str]) -> Iterator[Clue]:
    text = " ".join(command)
    if match := re.search(r"\bpython([23])(\.\d+)?\b", text):
        yield from pins.python_clues(f"=={match[1]}{match[2] or ''}.*", "The command")
    for pattern, clue in patterns("code"):
        if pattern.search(text):
            yield replace(clue, place="The command", line=text[:120])


def _code_clues(
    sources: Mapping[str, Source], reached: Mapping[str, bool], everywhere: bool
) -> Iterator[Clue]:
    """Yield the clues of the reached files and of settings. With `everywhere`, other scripts count too."""
    for name, source in sources.items():
        if name in reached:
            yield from code.clues_in(source, reached[name])
        elif source.is_prose or "theanorc" in name or (everywhere and not source.is_code):
            yield from code.clues_in(source, False)


def _date(
    project: Project, sources: Mapping[str, Source], packages: Mapping[str, str], index: Index | None
) -> tuple[date | None, str, date | None]:
    """Return the project's date, where that comes from, and the day of any later change to its code."""
    if project.as_of:
        return project.as_of, "as given", None
    ended, last = dates.code_changes(project.folder) or (None, None)
    if ended and ended == last:
        return ended, "the last commit that changed code", None
    pinned = dates.newest_pin(packages, index) if index else None
    if ended and last and pinned and pinned > ended:  # the later commits have brought it up to date
        return last, "the last commit that changed code", None
    if ended:
        return ended, "since later commits changed only a few lines", last
    if pinned:
        return pinned, "the date of its newest pin", None
    readmes = "\n".join(sources[name].text for name in mentions.top_level(sources))
    return dates.newest_paper(readmes), "the month of the newest paper that its README names", None


def _with_logins(stored: Project, found: declarations.Declarations) -> Project:
    """Return a stored project with the logins and tokens that its own files give for its addresses."""
    full = {without_credentials(text): text for text in (*found.packages, *found.indexes, *found.find_links)}
    packages, indexes, links = (
        tuple(full.get(text, text) for text in texts)
        for texts in (stored.packages, stored.indexes, stored.find_links)
    )
    return replace(stored, packages=packages, indexes=indexes, find_links=links)


def _own_theano(
    root: Path, declared: Iterable[str], sources: Mapping[str, Source], hiding: Path | None
) -> Origin | None:
    """Return the Theano that a project declares by an address, holds a copy of, or has its reader install.

    `hiding` is a copy that Python imports whatever the stack has, and that therefore cannot be patched.
    """
    theanos = [text for text in declared if name_of(text) in THEANOS]
    copy = hiding or theano_copy(root)
    addresses = [
        hiding and f"own @ {hiding.as_uri()}#patches=none",
        *map(own_theano.address_in, theanos),
        copy and f"own @ {copy.as_uri()}",
        None if any(map(pinned_version, theanos)) else mentions.theano_address(sources),
    ]
    address = next(filter(None, addresses), None)
    return own_theano.origin(address, root) if address else None


def analyse(given: Project, index: Index | None = None, declared_too: bool = True) -> Analysis:
    """Read a project. What `given` has stands over what is found. Without an index, no network is used.

    Without `declared_too`, `given` has all of its packages and settings already.
    """
    root, sources = given.folder, list_sources(given.folder)
    modules = reach.Modules(sources)
    entries = modules.started_by(given.command, given.workdir)
    reached = reach.reached(
        modules, entries or [name for name in sources if reach.uses_theano(sources[name])]
    )
    notebooks = (sources[name] for name in reached if name.endswith(".ipynb"))
    found = declarations.read(root, [*((root / name).parent for name in entries), root], notebooks)
    own = dict.fromkeys(given.packages, "Your list")
    others = {text: place for text, place in found.packages.items() if name_of(text) not in map(name_of, own)}
    packages = own | {imports.from_its_source(text): place for text, place in _one_of_each(others).items()}
    notes = [f"Left out: {error}" for error in found.errors]
    beside = [(root / name).parent for name in entries] or [root]
    hiding = next((folder for folder in beside if (folder / "theano" / THEANO_MARK).exists()), None)
    theano = _own_theano(root, packages, sources, hiding)
    notes += [_HIDES] if hiding else []
    for source in (sources[name] for name in reached if sources[name].is_cut_short):
        notes.append(f"{source.name} is over {source.limit >> 20} MiB, so it is not read whole.")
    mentioned = mentions.find(sources)
    as_of, origin, last_change = _date(given, sources, packages or mentioned, index)
    further = _one_of_each(found.further)
    guessing = None if found.lacks_a_source else index
    needed = imports.undeclared(code.outside_imports(modules, reached), packages, as_of, guessing)
    packages = _with_mentioned(packages | imports.as_declared(needed, further), mentioned, own)
    optional = imports.for_other_scripts(modules, reached, packages, further) if index else []
    packages = {own_theano.as_release(text): place for text, place in packages.items()}
    if as_of:
        notes.append(f"Packages are taken as of {as_of}, {origin}.")
    clues = [
        *(clue for specifier, place in found.pythons.items() for clue in pins.python_clues(specifier, place)),
        *pins.package_clues(packages, as_of),
        *mentions.python_clues(sources),
        *_command_clues(given.command),
        *imports.editable(root, packages),
        *_code_clues(sources, reached, not entries),
    ]
    clues = [replace(clue, place=clue.place.removeprefix(f"{root}/")) for clue in clues]
    pinned = {name_of(text): pin for text in packages if (pin := pinned_version(text))}
    project = replace(
        given,
        packages=tuple(text for text in packages if name_of(text) not in CELL_PACKAGES),
        constraints=(*given.constraints, *found.constraints),
        indexes=(*given.indexes, *found.indexes),
        find_links=(*given.find_links, *found.find_links),
        as_of=as_of,
        import_as=given.import_as or modules.package,
    )
    if modules.package:
        notes.append(f"The code imports the project's own folder as {modules.package}.")
    own_pins = {name: pin for name, pin in pinned.items() if name in CELL_PACKAGES}
    notes = [note.replace(f"{root}/", "") for note in notes]
    # Authors seldom had a library's newest release.
    days = [last_change, as_of - _BEHIND] if as_of and not given.as_of else []
    analysis = Analysis(project, sources, [], own_pins, notes, theano, bool(hiding), optional)
    analysis = replace(analysis, other_dates=list(filter(None, days)), may_guess=not found.lacks_a_source)
    analysis = analysis.with_clues(clues)
    return (
        analysis
        if declared_too
        else replace(analysis, project=replace(_with_logins(given, found), as_of=as_of), optional=())
    )
