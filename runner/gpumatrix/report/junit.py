"""Renders the table as JUnit XML: a test suite per cell and GPU, and a test case per check.

A test case is green only if a card passed it. A pass on weaker evidence is "skipped", with the reason.
"""

from collections import Counter
from functools import lru_cache
from html import escape

from gpumatrix.report.problems import problems_of
from gpumatrix.report.table import EVIDENCE, Table, TableEntry
from gpumatrix.results.records import FAILED, Check

_escape = lru_cache(maxsize=4096)(escape)

_TestCase = tuple[str, str, str]  # a name, the tag of its outcome, and that element


def _test_case(check: Check) -> _TestCase:
    basis = EVIDENCE[check.evidence][0]
    if check.status in FAILED:
        message = f'type="{_escape(check.cause or check.status)}" message="{check.status} ({basis})"'
        return check.name, "failure", f"<failure {message}>{_escape(check.detail)}</failure>"
    if check.status == "pass" and check.evidence == "gpu":
        return check.name, "", ""
    reason = f"pass ({basis}); not run on a card" if check.status == "pass" else check.status
    return check.name, "skipped", f'<skipped message="{reason}"/>'


def _test_cases(entry: TableEntry) -> list[_TestCase]:
    if entry.result.verdict != "error":
        return [_test_case(check) for check in entry.checks]
    return [
        ("run", "error", f'<error type="{_escape(problem.phase)}" message="{_escape(problem.sentence)}"/>')
        for problem, _ in problems_of(entry)
    ]


def _counts(tags: Counter[str]) -> str:
    """Return the count attributes of a test suite, given how many test cases have each outcome."""
    failures, errors, skipped = tags["failure"], tags["error"], tags["skipped"]
    return f'tests="{tags.total()}" failures="{failures}" errors="{errors}" skipped="{skipped}"'


def render(table: Table) -> str:
    lines = []
    total: Counter[str] = Counter()
    for entry in table.entries:
        cases = _test_cases(entry)
        tags = Counter(tag for _, tag, _ in cases)
        total.update(tags)
        name = escape(f"{entry.cell} on {entry.where}{' (outdated)' if entry.result.outdated else ''}")
        lines.append(f'<testsuite name="{name}" {_counts(tags)}>')
        lines += [
            f'<testcase classname="{name}" name="{_escape(check)}">{outcome}</testcase>'
            for check, _, outcome in cases
        ]
        lines.append("</testsuite>")
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="gpumatrix" {_counts(total)}>'
    return "\n".join([head, *lines, "</testsuites>\n"])
