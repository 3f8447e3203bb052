"""What the site offers: a folder that builds, and the way to gpumatrix itself."""

import io
import os
import shlex
import ssl
import subprocess
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gpumatrix.engines.docker.plain_build import plain_build
from gpumatrix.report import repository
from gpumatrix.report.publishing import publish
from gpumatrix.results.records import Stack
from gpumatrix.util.settings import Settings
from invented import CELL, file, plan, record, save
from support import SMALL, serving


def files_in(archive):
    with tarfile.open(archive) as opened:
        return {member.name.partition("/")[2]: opened.extractfile(member).read() for member in opened}


def test_a_folder_holds_nothing_of_the_publisher_or_of_a_record(gpumatrix, tmp_path):
    (tmp_path / "ca.crt").write_text("our own authority")
    theirs = save(tmp_path / "theirs.json", file(record(), planned=[plan(dockerfile="FROM our own image")]))
    mirror = "https://me:hunter2@our-own.invalid"
    names = ["CONDA_MIRROR", "PYPI_INDEX", "DEBIAN_MIRROR", "NVIDIA_MIRROR"]
    env = {f"GPUMATRIX_{name}": mirror for name in names} | {"PIP_INDEX_URL": mirror}
    env |= {"CONDA_CHANNEL_ALIAS": mirror, "GPUMATRIX_CA_BUNDLE": str(tmp_path / "ca.crt")}
    env |= {"GPUMATRIX_BASE_IMAGE": "our-own.invalid/debian"}
    assert gpumatrix("report", theirs, "--out", tmp_path / "site", env=env).returncode == 0
    files = files_in(tmp_path / f"site/stacks/{CELL}.tar.gz")
    text = b"".join([*files.values(), (tmp_path / "site/index.html").read_bytes()]).decode()
    assert not [word for word in ("hunter2", "our-own", "our own authority", "our own image") if word in text]
    for name in names[:2]:
        assert f"ARG {name}=https://" in files["Dockerfile"].decode()


def test_a_folder_is_not_passed_off_as_what_was_measured(visit):
    other = "cuda10.2-cudnn7.6-theano1.0.5"
    overridden = record(other, stack=Stack(cuda="10.2.89", cudnn="7.6.5.32", theano="1.0.5", python="3.6"))
    page = visit(file(record(digest="of other locks"), overridden), f"cell={CELL}")
    expect(page.locator("dialog .with-docker")).to_contain_text("differ from those that were measured")
    page.goto(page.url.replace(CELL, other))
    expect(page.get_by_role("dialog")).to_contain_text("no folder for it")
    expect(page.locator("dialog .with-docker")).to_have_count(0)


def test_the_folder_of_a_cell_that_left_the_table_goes_and_the_users_file_stays(tmp_path):
    publish(file(record()), tmp_path, for_visitors=False)  # which offers no predicted stack
    (tmp_path / "stacks/cuda-saved.tar.gz").write_text("mine")
    publish(file(record(SMALL)), tmp_path, for_visitors=False)
    assert sorted(os.listdir(tmp_path / "stacks")) == ["cuda-saved.tar.gz", f"{SMALL}.tar.gz"]


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@github.com:owner/repo.git\n", "https://github.com/owner/repo"),
        ("https://me:hunter2@gitlab.com/group/part/repo", "https://gitlab.com/group/part/repo"),
        ("https://mirror.invalid/github.com/owner/repo.git", None),
        ("/home/me/repo", None),
    ],
)
def test_only_a_public_remote_is_published(tmp_path, monkeypatch, remote, address):
    for words in (["init", "-q"], ["remote", "add", "origin", remote.strip()]):
        subprocess.run(["git", "-C", tmp_path, *words], check=True)
    monkeypatch.setattr(repository, "DATA", tmp_path)
    monkeypatch.setattr(repository, "_origin", repository._origin.__wrapped__)
    assert repository.address() == address


def test_the_best_box_links_the_project_and_installs_from_it(visit, monkeypatch):
    monkeypatch.setenv("GPUMATRIX_REPOSITORY", address := "https://forge.invalid/owner/gpumatrix")
    best = visit(file(record())).locator("#best")
    expect(best.get_by_role("link", name="gpumatrix")).to_have_attribute("href", address)
    expect(best).to_contain_text(f"pip install git+{address}")


def test_a_repository_with_a_login_is_refused_before_anything_is_written(gpumatrix, tmp_path):
    env = {"GPUMATRIX_REPOSITORY": "https://me:hunter2@forge.invalid/repo"}
    done = gpumatrix("report", save(tmp_path / "r.json", file(record())), "--out", tmp_path / "site", env=env)
    assert done.returncode == 2 and "GPUMATRIX_REPOSITORY" in done.stderr and "hunter2" not in done.stderr
    assert not (tmp_path / "site").exists()


def test_the_link_downloads_the_archive_that_the_commands_unpack(visit, real_site, tmp_path):
    page = visit(site=real_site, view="gpu=A100")
    with page.expect_download() as download:
        page.locator("#best").get_by_role("link", name="Download its folder").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    unpack, build, _ = page.locator("#best .with-docker pre").text_content().split("\n")
    subprocess.run(unpack, shell=True, check=True, cwd=tmp_path)
    assert (tmp_path / build.split()[-1] / "Dockerfile").is_file()


def base_for_this_network(api, settings):
    """Return the flags that stand in for Docker Hub, and that lead to the mirrors of this host."""
    base, network, _ = plain_build(settings)
    authorities = Path(settings.certificates or ssl.get_default_verify_paths().openssl_cafile).read_bytes()
    dockerfile = f"FROM {base}\nCOPY host.crt /usr/local/share/ca-certificates/\n"
    dockerfile += "RUN ! command -v update-ca-certificates || update-ca-certificates\n"
    with tarfile.open(fileobj=(context := io.BytesIO()), mode="w") as archive:
        for name, content in {"Dockerfile": dockerfile.encode(), "host.crt": authorities}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    context.seek(0)
    options = {"custom_context": True, "tag": "site-base", "rm": True, "network_mode": network}
    assert not [line for line in api.build(fileobj=context, decode=True, **options) if "error" in line]
    arguments = {"BASE": "site-base", **settings.mirrors({"conda-forge", "pypi"})}
    flags = [f"--build-arg={name}={value}" for name, value in arguments.items()]
    return shlex.join([*flags, f"--network={network or 'default'}"])


@pytest.mark.stack
@pytest.mark.slow
def test_the_sites_commands_build_an_image_in_which_theano_runs(visit, real_site, api, tmp_path):
    def bash(command, **options):
        env = os.environ | {"DOCKER_BUILDKIT": "0"}
        done = subprocess.run(
            ["bash", "-ec", command], cwd=tmp_path, env=env, capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        return done.stdout

    def respond(request):
        request.send((real_site / request.path.lstrip("/")).read_bytes())

    with serving(respond) as address:
        view = f"gpu=T4&cell={SMALL}-patched"
        page = visit(site=real_site, view=view, address=f"{address}/index.html")
        fetch, build, run = page.locator("dialog .with-docker pre").text_content().split("\n")
        bash(f"no_proxy=127.0.0.1 {fetch}")
    try:
        bash(f"{build} {base_for_this_network(api, Settings.load())}")
        (tmp_path / "your_script.py").write_text(
            "import theano, theano.tensor as T\n"
            "x = T.fvector()\n"
            "print(theano.config.device, theano.function([x], (x * x).sum())([1, 2]))\n"
        )
        # This host has no terminal to attach and no card to pass in.
        on_cpu = run.replace("-it --gpus all", "-e THEANO_FLAGS=device=cpu")
        assert bash(on_cpu) == "cpu 5.0\n"
    finally:
        subprocess.run(["docker", "rmi", "theano", "site-base"], capture_output=True)
