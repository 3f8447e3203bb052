"""Credentials never reach a log or a message."""

import pytest

from gpumatrix.util.errors import InputError
from gpumatrix.util.redact import redact, without_credentials
from gpumatrix.util.settings import Settings


@pytest.mark.parametrize(
    "text",
    [
        "GET https://me:s3cret@host/a",
        "https://me:s3cret@p@host/a",
        "https_proxy=me:s3cret@proxy:3128",
        "https://host/t/s3cret/conda-forge",
        "https://host/a?x=1&access_token=s3cret",
    ],
)
def test_credentials_are_removed(text):
    assert "s3cret" not in redact(text) and "***" in redact(text)


@pytest.mark.parametrize("name", ["auth", "Authorization", "jwt", "passwd", "X-Amz-Credential", "api_key"])
def test_a_token_in_a_query_is_neither_logged_nor_stored(name):
    address = f"https://host/a.whl?{name}=s3cret&author=me"
    assert redact(address) == address.replace("s3cret", "***")
    assert without_credentials(address) == "https://host/a.whl?author=me"


def test_a_refused_address_is_not_repeated(monkeypatch):
    monkeypatch.setenv("GPUMATRIX_CONDA_MIRROR", "https://me:s3/cret@host/conda-forge")
    with pytest.raises(InputError, match="GPUMATRIX_CONDA_MIRROR cannot be that address") as refused:
        Settings.load()
    assert "cret" not in str(refused.value)
