"""Engines newer than those that the tests can start."""

from types import SimpleNamespace

import pytest

from gpumatrix.engines.docker.build_cache import BuildCache

ENTRY = {"ID": "a", "Parents": ["b"], "Description": "mount / from exec", "Size": 1, "Shared": False}


@pytest.mark.parametrize("is_recent", [False, True])
def test_the_build_cache_is_listed_as_each_version_of_the_api_does(tmp_path, is_recent):
    def usage(url, params):
        listed = {"Items": [ENTRY]} if params.get("verbose") else {}
        return {"BuildCacheUsage": {"TotalCount": 1, **listed}} if is_recent else {"BuildCache": [ENTRY]}

    api = SimpleNamespace(_url=str, _get=usage, _result=lambda answer, _: answer)
    client = SimpleNamespace(is_podman=False, lock_file=tmp_path.joinpath, call=lambda _, ask, __: ask(api))
    assert [(record.id, record.parent) for record in BuildCache(client).records.values()] == [("a", "b")]
