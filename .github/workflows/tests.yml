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
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm # .ci/run installs Debian's packages, as root
      options: --privileged # it starts a Docker engine of its own,
      volumes: ["/mnt/scratch:/tmp"] # whose layers cannot lie on the container's overlay
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: bash .ci/run
