#!/usr/bin/env bash
#SBATCH --job-name=gpumatrix-merge
#SBATCH --mem=2G
#SBATCH --time=0:15:00
#
# Merges the shards that finished into the site, whose earlier results are its history and its
# baseline. The job fails on a regression, after the site is written.
#   merge.sbatch GPUMATRIX RUN_DIR SITE_DIR
set -euo pipefail
shopt -s nullglob
gpumatrix=$1 run=$2 site=$3

set -- "$run"/shard-*/results.json
if (($# == 0)); then
    echo "error: No shard wrote results, so the site is unchanged. See $run/shard-*.out." >&2
    exit 3
fi

# Arrays for different cards may end together, and each must read what the other wrote.
exec 9> "$site.lock"
flock 9
if [[ -f $site/results.json ]]; then
    set -- "$@" "$site/results.json" --baseline "$site/results.json"
fi
exec "$gpumatrix" report "$@" --thin --out "$site"
