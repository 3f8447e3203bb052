"""The disk budget."""

import shutil

import pytest

from gpumatrix.run import disk
from gpumatrix.util.errors import HostError, InputError

NEEDS = {"a": {"gcc": 1, "cuda1": 4}, "b": {"gcc": 1, "cuda1": 4, "dnn": 3}, "c": {"gcc": 1, "cuda2": 5}}


@pytest.mark.parametrize(("limit", "expected"), [(None, []), (13, []), (8, ["dnn", "cuda1"])])
def test_a_budget_drops_only_what_is_finished_with_and_only_when_it_must(limit, expected):
    dropped = []
    budget = disk.DiskBudget(NEEDS, limit, dropped.append, lambda artifact: False)
    for cell in NEEDS:
        budget.admit(cell)
        budget.finished(cell)
    assert dropped == expected


def test_free_space_is_checked_before_starting(tmp_path):
    free = shutil.disk_usage(tmp_path).free
    with pytest.raises(HostError, match="This run needs about"):
        disk.choose_limit({"a": {"x": 2 * free}}, [tmp_path], None)
    with pytest.raises(InputError, match="the largest cell needs about 20 MB"):
        disk.choose_limit({"a": {"x": 20_000_000}}, [tmp_path], 1_000_000)
    limit, sentence = disk.choose_limit({str(n): {str(n): free // 4} for n in range(8)}, [tmp_path], None)
    assert limit and "dropping finished cells" in sentence
