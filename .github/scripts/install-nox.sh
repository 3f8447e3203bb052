#!/usr/bin/env bash
# Installs nox for a job's later steps, on a Python that the runner has.
# actions/setup-python has builds for Ubuntu alone, and GPU hosts often run another Linux.
set -euo pipefail
folder=$RUNNER_TEMP/nox

for python in python3 python3.{14..10}; do
    if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        "$python" -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet nox
        echo "$folder/bin" >>"$GITHUB_PATH"
        exit
    fi
done
echo "::error::This runner has no Python 3.10 or later with venv. Install python3-venv, or on RHEL python3.12."
exit 1
