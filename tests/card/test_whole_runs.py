"""`gpumatrix run`, unmodified, on the simulated card."""

import os
import re

import pytest

from gpumatrix.results.records import CHECKS
from support import checks

pytestmark = pytest.mark.stack


def test_patched_theano_works_through_docker_and_cdi_where_the_driver_has_no_unversioned_name(
    run_to_works, need
):
    engine, specs = (os.environ.get(f"GPUMATRIX_TEST_CDI_{name}") for name in ("ENGINE", "FOLDER"))
    need(
        engine and specs, "a Docker engine with CDI (GPUMATRIX_TEST_CDI_ENGINE and GPUMATRIX_TEST_CDI_FOLDER)"
    )
    cell = "cuda11.8-cudnn8.9-theano1.0.5-patched"
    record, progress = run_to_works(
        cell, "docker", {"DOCKER_HOST": engine}, capability=80, cdi=specs, faults="no-libcuda-link"
    )
    assert record["engine"] == "docker"
    through_cudnn = {name for name, check in checks(record).items() if "through cuDNN" in check["detail"]}
    assert through_cudnn == {"reduce", "pool", "softmax", "batchnorm", "train"}
    assert (
        "float32's accuracy with the default algorithms, guess_once, time_once"
        in checks(record)["conv-cudnn"]["detail"]
    )
    assert re.findall(rf"(?m)^{cell}: (\S+) on cuda0: pass \(", progress) == list(CHECKS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "capability"),
    [
        ("cuda10.2-cudnn7.6-theano1.0.5-patched", 75),
        ("cuda13.0-cudnn9-theano1.0.5-patched", 120),
        ("cuda12.4-nocudnn-theano1.0.5-patched", 90),
        ("cuda12.4-nocudnn-theano0.9.0-patched", 86),
        ("cuda12.8-cudnn9-theano0.9.0-patched", 120),
        ("cuda12.4-cudnn8.9-theano0.9.0-patched-py3.6", 86),
        ("cuda11.8-cudnn8.9-theano1.1.2-patched", 86),
    ],
)
def test_other_stacks_work(run_to_works, cell, capability):
    run_to_works(cell, "local", capability=capability)
