"""What is made for sharing holds no secret. Every secret here is invented."""

import base64
import io
import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import docker
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumatrix.project import Project, secrets, values
from gpumatrix.stacks.dockerfile import _command
from support import ROOT, SMALL, build_from, header_commands, on_hosts, serving, write_files


@pytest.mark.parametrize(
    ("command", "stored"),
    [
        ("python a.py --api-key abc --epochs 3", "python a.py --api-key ${SECRET_API_KEY} --epochs 3"),
        ("python a.py '--db_password=a b&c'", "python a.py --db_password=${SECRET_DB_PASSWORD}"),
        ("HF_TOKEN=made-up-1 python a.py", "env HF_TOKEN=${HF_TOKEN} python a.py"),
        ("python a.py mysql://me:pw@db/x", "python a.py ${CREDENTIAL}"),
        ("sh -c 'export API_KEY=\"a b\"; a --token made-up-1'", None),
        ("a --api-key Xyz12345 -k Xyz12345", "a --api-key ${SECRET_API_KEY} -k ${SECRET_API_KEY}"),
        ("env DB_PASS=a MYSQL_PWD=$e1 a", "env DB_PASS=${DB_PASS} MYSQL_PWD=${MYSQL_PWD} a"),
        (
            "a --gh-token-ro abcDEF123 eyJhbGc.eyJzdWI.abc",
            "a --gh-token-ro ${SECRET_GH_TOKEN_RO} ${CREDENTIAL}",
        ),
        ("a --key made-up-1 --key made-up-2", "a --key ${SECRET_KEY} --key ${SECRET_KEY_2}"),
    ],
)
def test_a_secret_among_the_arguments_is_stored_by_name(monkeypatch, command, stored):
    whole = Project(Path(), values.command(command))
    public = secrets.removed(whole)
    script = 'sh -c export API_KEY="${API_KEY}"; a --token ${SECRET_TOKEN}'
    assert " ".join(public.command) == (stored or script) and not public.env
    for name, value in secrets.variables(whole).items():
        monkeypatch.setenv(name, value)
    assert secrets.command(public) == list(whole.command) and secrets.removed(public) == public


def test_the_fields_own_words_are_no_secrets():
    command = "a --sort-key accuracy --unk_token <unknown> --max_tokens 100000000 --key data/x1.pkl --pass 2"
    command += " --key validation_accuracy --key conv1_1/W --data-key train_set_x1 --unk_token UNKNOWN_WORD"
    command += " --secret_size 1000 --passwords data/rockyou.txt hf_cg_max_iterations_2"
    env = {"TOKENIZER": "moses-3.0", "API_KEY_FILE": "key.txt", "EOS_TOKEN": "</s>", "USE_SECRET": "0"}
    whole = Project(Path(), (*command.split(), "git+ssh://git@host/x", "${HOME}"), env=env)
    assert secrets.removed(whole) == whole and secrets.command(whole) == list(whole.command)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*"a \"'$\\`\n;*é", "${KEY}", "${HOME}"])).map("".join)))
def test_an_images_command_gets_its_words_as_they_were_with_the_secret_filled_in(words):
    command = json.loads(_command(Project(Path(), ("printf", r"%s\0", "${KEY}", *words), secrets=("KEY",))))
    printed = subprocess.run(command, env=os.environ | {"KEY": "a $b"}, capture_output=True, text=True).stdout
    assert printed.split("\0")[1:-1] == [word.replace("${KEY}", "a $b") for word in words]


def test_results_of_the_last_release_are_published_without_variables_or_arguments(gpumatrix, tmp_path):
    stored = ROOT / "tests/fixtures/bdf5835/results-of-a-project.json"
    assert gpumatrix("report", stored, "--out", tmp_path).returncode == 0
    assert not [name for name, content in unpacked(tmp_path) if b"invented-" in content]
    old, new = (json.loads(path.read_text()) for path in (stored, tmp_path / "results.json"))
    assert stored.read_text().count("invented-") > 2
    for record in new["results"]:  # the fields that have been added since are empty
        assert (record["stack"].pop("origin"), record["stack"].pop("patches")) == ("", [])
        assert {check.pop("output") for check in record["checks"]} == {""}
        assert [record.pop(name) for name in ("report", "contributor", "tallies")] == [None, "", []]
    assert [record | {"rerun": ""} for record in new["results"]] == [
        r | {"rerun": ""} for r in old["results"]
    ]
    assert "--command COMMAND --engine local" in new["results"][0]["rerun"]


def members(name, content):
    yield name, content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for inner in archive.namelist():
                yield from members(f"{name}/{inner}", archive.read(inner))
    elif content.startswith(b"\x1f\x8b"):
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for inner in filter(tarfile.TarInfo.isreg, archive):
                yield from members(f"{name}/{inner.name}", archive.extractfile(inner).read())


def unpacked(folder):
    """Each file under a folder with its content, and those in its archives too."""
    for path in filter(Path.is_file, folder.rglob("*")):
        yield from members(str(path), path.read_bytes())


def wheel(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}-1.dist-info/RECORD", "")
    return stream.getvalue()


@pytest.fixture
def private_server():
    """An index that needs a login, and a file that needs a token."""
    login = "Basic " + base64.b64encode(b"me:pl4nted-login").decode()

    def respond(request):
        if (
            request.headers.get("Authorization") != login
            and "private_token=pl4nted-query" not in request.path
        ):
            request.send(b"", 401)
        elif ".whl" in request.path:
            request.send(wheel(request.path[1:].partition("-")[0]))
        elif request.path == "/simple/lab-private-one/":
            request.send(b'<a href="/lab_private_one-1-py3-none-any.whl"></a>')
        else:
            request.send(b"", 404)

    with serving(respond) as address:
        yield address


TRAIN = """
import os, pickle, sys, theano, lab_private_one, lab_private_two
seen = [sys.argv, [os.environ[name] for name in ("WANDB_API_KEY", "LICENCE")], open(".env").read()]
assert str(seen).count("pl4" + "nted-") == 4 and os.path.getsize("private/patients.csv")
print(seen)
pickle.dump(seen, open("config.pkl", "wb"))
w = theano.shared(0.0)
theano.function([], updates=[(w, w + 1)], mode="FAST_COMPILE")()
"""


@pytest.mark.stack
@on_hosts("bubblewrap", "docker")
def test_planted_secrets_reach_nothing_that_is_written(host, tmp_path, private_server):
    index = private_server.replace("//", "//me:pl4nted-login@")
    requirements = f"--extra-index-url {index}/simple\nlab-private-one\n-e .\n"
    requirements += f"{private_server}/lab_private_two-1-py3-none-any.whl?private_token=pl4nted-query\n"
    setup = "import setuptools\n"
    setup += "setuptools.setup(name='tool', version='1', packages=['tool'], package_data={'': ['.*']})"
    files = {
        "train.py": TRAIN,
        "requirements.txt": requirements,
        "setup.py": setup,
        "tool/__init__.py": "",
        "tool/.env": "TOKEN=pl4nted-in-a-package",
        ".env": "DB_PASSWORD=pl4nted-dotenv",
        ".aws/credentials": "[default]\naws_secret_access_key = pl4nted-aws",
        ".git-credentials": "https://me:pl4nted-git@example.org",
        ".git/config": "[remote]\nurl = https://me:pl4nted-remote@example.org",
        "deploy.sh": "login --password pl4nted-dotenv",
        "private/patients.csv": "pl4nted-git-ignored",
        "notes.txt": "pl4nted-docker-ignored",
        "tool/local_settings.py": "WORD = 'pl4nted-ignored-module'",
        "tool/keys.py": "KEY = 'ghp_pl4ntedpl4ntedpl4nted'",
        ".gitignore": "private/\nlocal_settings.py",
        ".dockerignore": "notes.txt",
    }
    write_files(tmp_path / "paper", files)
    given = {"LICENCE": "pl4nted-by-name", "OF_THE_HOST": "pl4nted-host"}
    command = ["--command", "python train.py --api-key pl4nted-argument"]
    said = [host.revive(*command, "--env", "WANDB_API_KEY=pl4nted-variable", "--env", "LICENCE", **given)]
    section = yaml.safe_load((tmp_path / "revived/matrix.yaml").read_text())["project"]
    assert section["secrets"] == ["LICENCE", "WANDB_API_KEY", "SECRET_API_KEY"]

    assert "needs the secret SECRET_API_KEY" in host("run", "-f", "revived/matrix.yaml", status=2).stderr
    given |= {"WANDB_API_KEY": "pl4nted-exported", "SECRET_API_KEY": "pl4nted-exported-argument"}
    said.append(host.revive(**given))
    said.append(host("run", "-f", "revived/matrix.yaml", *command, **given))
    assert "Locked" not in said[-1].stderr and "project on cpu: pass" in said[-1].stderr
    section |= {
        "folder": "paper",
        "env": {"HF_TOKEN": "pl4nted-matrix"},
        "requirements": "paper/requirements.txt",
    }
    cell = {"cuda": "10.2", "cudnn": "none", "theano": "1.0.5"}
    (tmp_path / "own.yaml").write_text(
        json.dumps(cell | {"project": section | {"packages": [], "indexes": []}})
    )
    said.append(host("render", "-f", "own.yaml", "--out", "rendered", **given))
    said.append(host("report", "revived/results.json", "out/results.json", "--out", "site"))

    written = [
        pair
        for name in ("revived", "out", "rendered", "site", "gpumatrix-locks")
        for pair in unpacked(tmp_path / name)
    ]
    assert [name for name, content in written if b"pl4nted" in content] == []
    assert {"config.pkl", "lab_private_two.py", "Dockerfile"} < {Path(name).name for name, _ in written}
    assert "pl4nted" not in "".join(done.stdout + done.stderr for done in said)
    if host.kind == "docker":
        image = json.loads((tmp_path / "out/results.json").read_text())["results"][0]["image"]
        api = docker.APIClient(host.variables["DOCKER_HOST"], timeout=600)
        build_from(tmp_path / "revived", api.inspect_image(image)["RepoTags"][0], SMALL, host.variables)
        tail = b""
        for chunk in api.get_image(SMALL):  # every layer, as plain tar, and the image's settings
            assert b"pl4nted" not in (tail := tail[-10:] + chunk)
        header = header_commands(tmp_path / "revived")
        script = f"{header['cp -Ru']} && {header['docker run'].replace('--rm', '--rm -e THEANO_FLAGS')}"
        variables = os.environ | host.variables | given | {"THEANO_FLAGS": "device=cpu"}
        ran = subprocess.run(
            ["sh", "-c", script], cwd=tmp_path / "revived", env=variables, capture_output=True
        )
        assert b"pl4nted-exported-argument" in ran.stdout and ran.returncode == 0, ran.stderr
        api.remove_image(SMALL)


@pytest.mark.stack
@on_hosts("bubblewrap")
def test_a_stored_index_takes_its_login_from_netrc(host, tmp_path, private_server):
    section = f"project: {{command: a, packages: [lab-private-one], indexes: ['{private_server}/simple']}}"
    write_files(tmp_path, {"matrix.yaml": f"cuda: 10.2\ncudnn: none\ntheano: 1.0.5\n{section}"})
    assert "needs a login. Put it in ~/.netrc" in host("render", "--out", "out", status=3).stderr
    write_files(tmp_path, {".netrc": "machine 127.0.0.1 login me password pl4nted-login"})
    host("render", "--out", "out", NETRC=str(tmp_path / ".netrc"))
    assert not [name for name, content in unpacked(tmp_path / "out") if b"pl4nted" in content]
