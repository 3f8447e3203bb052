import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumatrix import catalog
from gpumatrix.planning.matrix import Matrix, parse
from gpumatrix.project.section import PROJECT_KEYS
from gpumatrix.util.errors import InputError
from support import ROOT

CLEAN = "cuda: [10.2, 12.4]\ncudnn: [none, 7.6, 9.10]\ntheano: [1.0.5]\n"
EXPECTED = Matrix(("10.2", "12.4"), ("none", "7.6", "9.10"), ("1.0.5",), ("T4", "A100"))


@pytest.fixture
def load(tmp_path):
    def read(content, profile=None):
        (tmp_path / "m.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return parse.load(tmp_path / "m.yaml", catalog.load(), profile)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"```yaml\n{CLEAN}```\n",
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        ("# caf\xe9\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("[1.0.5]", "1.0.5"),
        CLEAN.replace("1.0.5", "“1.0.5”"),
        CLEAN.replace("none", "None"),
        CLEAN.replace("none", "~"),
        CLEAN.replace("7.6", "v7.6"),
        CLEAN.replace("9.10", '"9.10"'),
        CLEAN.replace("cudnn", "cuDNN").replace("cuda", "CUDA"),
        "---\n" + CLEAN + "exclude:\nprofiles:\n...\n",
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(load, content):
    assert load(content) == EXPECTED


def test_typography_is_repaired_in_keys_and_versions_and_nowhere_else(tmp_path):
    (tmp_path / "Smith–Jones’").mkdir()
    text = (
        "cuda:\u00a0[“11.8”,\u00a012.4]\u00a0# pasted\ncudnn:\n\u00a0\u00a0– ‘8.9’\ntheano: 1.0.5–patched\n"
        "exclude: [{cuda:\u00a012.4, reason: “slow” – sadly}]\n"
        "project:\n  folder: Smith–Jones’\n  command: python a.py –n “x\u00a0y”\n"
    )
    (tmp_path / "m.yaml").write_text(text)
    matrix = parse.load(tmp_path / "m.yaml", catalog.load())
    assert (matrix.cuda, matrix.cudnn, matrix.theano) == (("11.8", "12.4"), ("8.9",), ("1.0.5-patched",))
    assert matrix.exclude[0].reason == "“slow” – sadly"
    assert matrix.project.folder == tmp_path / "Smith–Jones’"
    assert matrix.project.command == ("python", "a.py", "–n", "“x\u00a0y”")


def test_every_mistake_is_reported_at_once_and_nothing_is_built(gpumatrix, tmp_path):
    (tmp_path / "matrix.yaml").write_text(
        "cuda: [10.3]\ncudnn: []\ntheano: [1.0.5-pached]\ngpus: [RTX 3091]\nexclud: []\ncuda: [11.8]\n"
        "profiles:\n  other: {cudnn: [5105]}\n"
    )
    done = gpumatrix("run", cwd=tmp_path)
    assert done.returncode == 2
    for line in [
        "matrix.yaml:1: unknown CUDA version '10.3'. Did you mean 10.2 or 11.0?",
        "matrix.yaml:2: `cudnn` is an empty list.",
        "matrix.yaml:3: unknown Theano version '1.0.5-pached'. Did you mean 1.0.5-patched?",
        "matrix.yaml:4: unknown GPU 'RTX 3091'. Did you mean RTX 3090?",
        "matrix.yaml:5: unknown key 'exclud' in the matrix. Did you mean exclude?",
        "matrix.yaml:6: duplicate key 'cuda', first given on line 1.",
        "matrix.yaml:8: unknown cuDNN version '5105'. Did you mean 5.1?",
    ]:
        assert line in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["matrix.yaml"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
WIDE = json.dumps(
    {"cuda": list(catalog.load().toolkits), "cudnn": [None, 7, 7.6, 8, 8.9, 9], "theano": [1, 1.0, 0.8, 0.9]}
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("- 1\n", "must be a mapping"),
        ("cuda: [10.2]\n", "`cudnn` is missing"),
        ("cuda:\n\t- 10.2\n", ":2: not valid YAML.*spaces, not tabs"),
        (CLEAN + "---\n" + CLEAN, "second YAML document"),
        (CLEAN.replace("[10.2, 12.4]", "10.2, 12.4"), r"Write a list as \[a, b\]"),
        (CLEAN + "include: [{cuda: 11.8}]", "needs cudnn and theano"),
        (CLEAN + "exclude: [{}]", "would match everything"),
        (CLEAN + "project: {command: a && b}", "no shell runs it"),
        (CLEAN + "project: {command: a, packages: [--pre]}", "is not a package"),
        (CLEAN + "project: {command: a, folder: absent}", "does not exist"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        pytest.param(CLEAN + "#" * 1_000_000, "over 1 MB", id="large"),
        pytest.param(BOMB, "once aliases are expanded", id="bomb"),
        pytest.param("cuda: " + "[" * 500_000, "levels deep|nesting depth", id="deep"),
        ("cuda: &a [*a]", "no finished anchor"),
        pytest.param(CLEAN + f"include: [&w {WIDE}{', *w' * 70}]", "the limit is 100,000", id="wide"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("key", ["python", "numpy", "pygpu", "compiler", "image", "base", "source", "gpus"])
@pytest.mark.parametrize("value", ["3.8\nRUN id", "3.8 --force", "3.8;id", "$(id)", "-x", "T4\nRUN"])
def test_no_value_can_add_an_instruction_or_a_word(load, key, value):
    with pytest.raises(InputError, match=re.escape(":4: ")):
        load(f"{CLEAN}{key}: {json.dumps(value)}\n")


def test_a_profile_overrides_only_its_own_keys(load):
    content = CLEAN + "python: 3.7\nprofiles:\n  a: &a {cuda: 11.8, numpy: 1.19}\n  b: {<<: *a, gpus: H100}\n"
    overrides = {"python": "3.7", "numpy": "1.19"}
    assert load(content, "b") == Matrix(("11.8",), EXPECTED.cudnn, ("1.0.5",), ("H100",), overrides=overrides)
    with pytest.raises(InputError, match="no profile 'c'"):
        load(content, "c")


def test_a_requirements_file_is_read_as_pip_writes_it(load, tmp_path):
    text = "# models\r\nKeras==1.2.2 \\\r\n    --hash=sha256:ab\r\n\r\nsix  # any\r\n"
    (tmp_path / "r.txt").write_bytes(text.encode("utf-16"))
    project = load(CLEAN + "project: {command: python 'my model.py', requirements: r.txt}").project
    assert (project.command, project.packages) == (("python", "my model.py"), ("Keras==1.2.2", "six"))


WORDS = st.sampled_from([*parse.PROFILE_KEYS, *PROJECT_KEYS, "profiles", "<<", "10.2", "none", "1.0.5"])
TREES = st.recursive(
    WORDS | st.text(max_size=5) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@settings(deadline=None, database=None, derandomize=True)
@given(st.dictionaries(WORDS, TREES, max_size=4))
def test_any_yaml_gives_a_matrix_or_a_message(tmp_path_factory, extra):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump({"cuda": "10.2", "cudnn": "none", "theano": "1.0.5", **extra}))
    try:
        assert parse.load(path, catalog.load()).cuda
    except InputError as error:
        assert re.search(r"any\.yaml:\d+: ", str(error))


def test_the_editors_schema_has_the_readers_keys_and_accepts_the_shipped_files():
    schema = json.loads((ROOT / "docs/matrix.schema.json").read_text())
    assert set(schema["properties"]) == {*parse.PROFILE_KEYS, "profiles"}
    assert set(schema["$defs"]["profile"]["properties"]) == set(parse.PROFILE_KEYS)
    assert set(schema["$defs"]["project"]["properties"]) == set(PROJECT_KEYS)
    for path in (ROOT / "matrix.yaml", ROOT / "examples/lasagne/matrix.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**yaml.safe_load(CLEAN), "gpu": "T4"}, schema)
