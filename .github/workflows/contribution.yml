# Checks the results that a pull request adds to contributed/. Its files are only read: the code that runs is
# the base branch's, on GitHub's own machine, with no secret and a token that can do nothing but read.
name: contribution

on:
  pull_request:
    paths: ["contributed/**"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          path: proposed
          fetch-depth: 0 # for the base, and the branch that has the published table
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the base branch
        run: |
          git -C proposed worktree add --quiet --detach ../base HEAD^1
          python -m pip install ./base
      - name: Review
        run: bash base/.github/scripts/review.sh proposed base
