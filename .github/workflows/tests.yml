# Runs on GitHub's own machines only, with a token that can do nothing but read.
name: tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Tests that need root or another engine are skipped here. .ci/run has them all.
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      GPUMATRIX_TEST_ENGINE: unix:///var/run/docker.sock # the runner's own, which ends with the job
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Prepare the runner
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends mmdebstrap debian-archive-keyring uidmap makeself \
            pocl-opencl-icd ocl-icd-opencl-dev libclblast-dev
          # The simulated card and mmdebstrap need user namespaces, and the stacks need the disk.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: python -m pip install nox
      - run: nox -s lint tests

  pythons:
    strategy:
      matrix:
        python: ["3.10", "3.14"]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install nox
      - run: nox -s pythons --python "$PYTHON"
        env:
          PYTHON: ${{ matrix.python }}
