import base64
import hashlib
import io
import tarfile
import threading

import pytest

from installer import InstallError, download, layout, patch, unpack
from support import free_port, serving, write_files

BODY = b"package" * 1000
FILE = {"source": "conda-forge", "file": "linux-64/a-1-0.conda", "sha256": hashlib.sha256(BODY).hexdigest()}
FAULTS = {
    "cut short": lambda request: request.send(BODY[:100], length=len(BODY)),
    "stalled": lambda request: (request.send(BODY[:100], length=len(BODY)), threading.Event().wait(2)),
    "HTTP 503": lambda request: request.send(b"", 503),
    "connection was lost": lambda request: None,
}


@pytest.fixture
def fetch(monkeypatch, tmp_path):
    """Fetches from a server that gives these answers in turn. Returns the requests that it saw."""
    monkeypatch.setenv("STALL_SECONDS", "1")
    monkeypatch.setattr(download.time, "sleep", lambda seconds: None)

    def run(*answers, login=""):
        seen = run.seen = []

        def respond(request):
            seen.append(request)
            answers[min(len(seen), len(answers)) - 1](request)

        with serving(respond) as address:
            monkeypatch.setenv("CONDA_MIRROR", address.replace("://", f"://{login}"))
            return download.fetch(FILE, tmp_path).read_bytes()

    return run


@pytest.mark.parametrize("fault", FAULTS)
def test_a_transient_fault_is_tried_again(fetch, fault):
    assert fetch(FAULTS[fault], lambda request: request.send(BODY)) == BODY


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_names_the_file_and_itself(fetch, fault):
    with pytest.raises(InstallError, match=f"a-1-0.conda: .*{fault}"):
        fetch(FAULTS[fault])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda request: request.send(b"other"), "wrong checksum"),
        (lambda request: request.send(b"", 404), "404"),
    ],
)
def test_what_is_not_transient_is_not_tried_again(fetch, answer, message):
    with pytest.raises(InstallError, match=message):
        fetch(answer)
    assert len(fetch.seen) == 1


def test_a_redirected_index_has_its_links_and_its_login_at_the_new_address():
    def redirect(request, address):
        request.send_response(302)
        request.send_header("Location", address)
        request.end_headers()

    def page(request):
        logins.append(request.headers["Authorization"])
        request.send(b'<a href="../a-1.zip">')

    def home(request):
        targets = {"/old/a/": "/new/a/", "/away/a/": f"{other}/there/a/"}
        redirect(request, targets[request.path]) if request.path in targets else page(request)

    logins = []
    with serving(page) as other, serving(home) as address:
        mine = address.replace("://", "://me:pw@")
        assert download.index_links(f"{mine}/old", "a") == {"a-1.zip": f"{mine}/new/a-1.zip"}
        assert download.index_links(f"{mine}/away", "a") == {"a-1.zip": f"{other}/there/a-1.zip"}
    assert logins == ["Basic " + base64.b64encode(b"me:pw").decode(), None]


def test_a_mirrors_login_is_sent(fetch):
    fetch(lambda request: request.send(BODY), login="me:p%40ss@")
    assert fetch.seen[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()


def test_an_unreachable_source_names_the_file(monkeypatch, tmp_path):
    monkeypatch.setenv("CONDA_MIRROR", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InstallError, match=r"a-1-0\.conda: the source is unreachable"):
        download.fetch(FILE, tmp_path)


@pytest.mark.parametrize("members", [[("../outside", "")], [("link", ".."), ("link/outside", "")]])
def test_an_archive_cannot_write_outside_its_component(tmp_path, members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
            archive.addfile(member)
    stream.seek(0)
    (tmp_path / "root").mkdir()
    with pytest.raises(InstallError, match="outside itself"):
        unpack.untar(stream, tmp_path / "root", lambda name: name)
    assert not (tmp_path / "outside").exists()


def test_a_file_beside_the_lock_is_taken_if_its_checksum_fits(tmp_path):
    locks = write_files(tmp_path / "locks", {"a-1-0.conda": BODY})
    assert download.fetch(FILE, tmp_path, locks).read_bytes() == BODY
    write_files(locks, {"a-1-0.conda": b"another"})
    with pytest.raises(InstallError, match="wrong checksum"):
        download.fetch(FILE, tmp_path, locks)


def test_cuda_keeps_what_theano_loads_and_never_a_driver():
    kept = [
        "lib/libnvrtc.so.10.2",
        "lib64/libcublasLt.so.12",
        "lib64/libcudart_static.a",
        "nvvm/lib64/libnvvm.so.4",
    ]
    dropped = ["lib64/stubs/libcuda.so", "lib/libcuda.so.1", "lib/libcufft.so.10", "lib64/libcublas_static.a"]
    assert list(filter(layout.wanted("cuda"), kept + dropped)) == kept


DIFF = "Why.\n\n--- a/f.py\n+++ b/f.py\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
DIFF += "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+n\n"


def test_a_patch_applies_where_its_lines_have_moved(tmp_path):
    (tmp_path / "f.py").write_text("top\na\nb\nc\n")
    (tmp_path / "01.patch").write_text(DIFF)
    patch.apply(tmp_path / "01.patch", tmp_path)
    assert ((tmp_path / "f.py").read_text(), (tmp_path / "new.py").read_text()) == ("top\na\nB\nc\n", "n\n")


@pytest.mark.parametrize(
    ("diff", "message"),
    [(DIFF, "f.py does not match"), ("Only words.\n", "no hunk"), (DIFF[:48], "malformed")],
)
def test_a_patch_that_does_not_apply_fails_loudly(tmp_path, diff, message):
    (tmp_path / "f.py").write_text("a\nb\nchanged\n")
    (tmp_path / "01.patch").write_text(diff)
    with pytest.raises(InstallError, match=f"01.patch does not apply: .*{message}"):
        patch.apply(tmp_path / "01.patch", tmp_path)


def test_an_indexs_login_goes_to_its_own_links_alone():
    def page(request):
        request.send(
            f'<a href="http://{request.headers["Host"]}/a.whl"><a href="http://elsewhere/b.whl">'.encode()
        )

    with serving(page) as address:
        private = address.replace("://", "://me:pw@")
        assert download.index_links(private, "a") == {
            "a.whl": f"{private}/a.whl",
            "b.whl": "http://elsewhere/b.whl",
        }
