"""The parts of gpumatrix_compiler that need no stack."""

import os
import subprocess
import time

import pytest

from gpumatrix.run import compiled
from gpumatrix.util import redact
from installer.gpumatrix_compiler import ahead, cache, recipes
from installer.gpumatrix_compiler.command import Command, NotOurs
from support import write_files

GB = 1 << 30


@pytest.mark.parametrize(
    ("cores", "limit", "free", "expected"),
    [(64, "max", 256, 32), (64, 4 * GB, 256, 6), (64, GB, 256, 1), (64, "max", 2, 4), (2, "max", 256, 2)],
)
@pytest.mark.parametrize(
    ("groups", "limit_file", "usage"),
    [
        ("0::/", "memory.max", "anon"),  # a container
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max", "anon"),
        ("5:cpu:/other\n4:memory:/docker/1f", "memory/memory.limit_in_bytes", "total_rss"),
    ],
)
def test_the_compilers_fit_the_cores_and_the_memory_that_the_job_leaves(
    cores, limit, free, expected, groups, limit_file, usage
):
    mask = ",".join(["ffffffff"] * (cores // 32) or [f"{2**cores - 1:x}"])
    files = {
        "/proc/self/status": f"Cpus_allowed:\t{mask}\nCpus_allowed_list:\t0\n",
        "/proc/self/cgroup": groups,
        "/proc/meminfo": f"MemAvailable: {free << 20} kB\n",
        f"/sys/fs/cgroup/{limit_file}": f"{limit}\n",
        f"/sys/fs/cgroup/{limit_file.rpartition('.')[0]}.stat": f"{usage} {GB}\nfile {9 * GB}\n",
    }
    assert ahead.workers(lambda path: files.get(os.path.normpath(path), "")) == expected


def test_the_processes_of_a_job_share_its_compilers_and_each_has_one(monkeypatch, tmp_path):
    write_files(tmp_path, {"cgroup": str(tmp_path)})  # a job that no other test is part of
    monkeypatch.setattr(ahead, "_GROUPS", str(tmp_path / "cgroup"))
    with ahead.share(5) as first, ahead.share(8) as second, ahead.share(8) as third:
        assert (first, second, third) == (5, 4, 1)
    with ahead.share(8) as alone:
        assert alone == 8


@pytest.fixture
def command(tmp_path):
    def make(*flags, compiler="g++", source=recipes.HEADER, name="mod.cpp"):
        write_files(tmp_path, {f"tmp/{name}": source.decode()})
        words = [compiler, "-shared", *flags, "-o", f"{tmp_path}/tmp/m.so", f"{tmp_path}/tmp/{name}"]
        return Command(words, str(tmp_path))

    return make


@pytest.mark.parametrize(
    ("given", "is_patched", "left"),
    [
        ("-g -O3 -mavx -lgpuarray", True, "-lgpuarray"),
        ("-g -O3 -O3 -g -mavx -lgpuarray", True, "-O3 -g -lgpuarray"),  # the second of each is the user's
        ("-g -O3 -mavx -lgpuarray", False, "-O3 -mavx -lgpuarray"),
        ("-g -O3 -mavx -lblas", True, "-O3 -mavx -lblas"),
    ],
)
def test_only_a_patched_releases_gpu_modules_are_optimised_less(command, given, is_patched, left):
    quick, plain = recipes.for_command(command(*given.split()), is_patched, ["-mavx"])
    assert (quick.flags[1:], plain.flags[1:]) == (left.split(), given.split())


@pytest.mark.parametrize(
    ("code", "flags", "program"),
    [
        (b"", [], "g++"),
        (b"__global__ void k() {}", [], "nvcc"),
        (b'#include "kernels.cuh"', [], "nvcc"),
        (b"", ["--maxrregcount=32"], "nvcc"),
    ],
)
def test_nvcc_is_spared_only_what_can_have_no_kernel(command, code, flags, program):
    given = command("-arch=sm_80", *flags, compiler="nvcc", source=recipes.HEADER + code, name="mod.cu")
    assert os.path.basename(recipes.for_command(given, True, [])[0].program) == program


@pytest.mark.parametrize(
    "flag",
    ["@more", "-include", "-arch=native", "-Wl,-rpath,/a,-z,now", "-MD", "-l:a.a", "-Wl,-L/a", __file__],
)
def test_a_command_that_depends_on_more_than_it_says_is_left_to_theano(command, flag):
    with pytest.raises(NotOurs):
        command(flag)


def test_clang_is_left_to_theano_since_it_lists_no_headers(command):
    assert command(compiler="/usr/bin/x86_64-linux-gnu-g++")
    with pytest.raises(NotOurs):
        command(compiler="clang++")


def test_no_macro_of_a_joined_module_reaches_the_next():
    def module(code):
        return recipes.Recipe("nvcc", [], "mod.cu", b"#define SHARED 1\n////  Support Code\n" + code)

    first = module(b"#undef SHARED\n#define SHARED 2\n#  define OWN 3\nfirst SHARED OWN instantiate\n")
    source = recipes.joined([first, module(b"second SHARED OWN instantiate\n")]).source
    output = subprocess.run(["cpp", "-P"], input=source, capture_output=True, check=True).stdout
    assert output.split() == b"first 2 3 instantiate_0 second 1 OWN instantiate_1".split()


def test_the_cache_is_trimmed_of_what_is_ours_and_has_gone_unused_for_longest(tmp_path, monkeypatch):
    store = cache.Cache(str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "LARGEST", 2500)
    for age, key in enumerate(["a" * 32, "b" * 32, "c" * 32, "not-ours"]):
        store.add(key, "state", bytes(1000), {"names": []})
        os.utime(f"{store.folder}/{key}", (0, time.time() - 100 * (age + 1)))
    assert store.find("c" * 32, lambda names: "state")
    store.trim()
    assert sorted(os.listdir(store.folder)) == [".trimmed", "a" * 32, "c" * 32, "not-ours"]


def test_a_new_cache_in_a_shared_folder_is_its_owners_alone(tmp_path):
    tmp_path.chmod(0o1777)
    assert os.stat(cache.Cache(str(tmp_path / "cache")).folder).st_mode & 0o777 == 0o700


def test_an_image_gets_no_link_and_no_secret_of_what_a_trial_left_as_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(redact, "_hidden", ["invented-word-13579"])
    one, two, three = ("1" * 32, "2" * 32, "3" * 32)
    files = {
        f"left/{one}/{one}": "module",
        f"left/{one}/{two}": "has invented-word-13579",
        f"left/{one}/lock": "",
    }
    write_files(tmp_path, files | {f"home/{one}": "private"})
    (tmp_path / "left" / one / three).symlink_to(tmp_path / "home" / one)
    (tmp_path / "left" / two).symlink_to(tmp_path / "home")
    (tmp_path / "link").symlink_to(tmp_path / "left")
    assert compiled._files(tmp_path / "left") == {f"{one}/{one}": b"module"}
    assert compiled._files(tmp_path / "link") == {}
