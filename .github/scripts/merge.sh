#!/usr/bin/env bash
# merge.sh SHARDS_DIR HISTORY_DIR SITE_DIR [HOSTED_DIR]
# Merges whichever shards arrived with Modal's results, the contributed files and the history,
# and writes the step summary.
set -euo pipefail
shards=$1 history=$2 site=$3 hosted=${4-}

mkdir -p "$shards"
mapfile -t inputs < <(find "$shards" -maxdepth 2 -name results.json)
expected=$(python -c 'import json, os; print(len(json.loads(os.environ["SHARDS"])))')
if ((${#inputs[@]} < expected)); then
    lost="${#inputs[@]} of $expected shards arrived. The other cells keep their earlier results, or show as not run."
    echo "::warning::$lost"
    printf '**%s**\n\n' "$lost" >> "$GITHUB_STEP_SUMMARY"
fi
if [[ -d $hosted ]]; then
    mapfile -t -O "${#inputs[@]}" inputs < <(find "$hosted" -name results.json)
fi
if [[ -f $history/results.json ]]; then
    inputs+=("$history/results.json" --baseline "$history/results.json")
elif ((${#inputs[@]} == 0)); then
    echo "::error::No shard arrived and there is no history, so there is nothing to publish."
    exit 3
fi

if [[ -d contributed ]]; then inputs+=(--contributed contributed); fi

status=0
gpumatrix report "${inputs[@]}" --thin --out "$site" || status=$?
if ((status == 1)) && [[ -f $site/index.html ]]; then
    echo "regressed=true" >> "$GITHUB_OUTPUT"
elif ((status)); then
    exit "$status"
fi

# GitHub drops a summary over 1 MiB. Links to logs lead nowhere from there, so they go too.
LC_ALL=C awk '/^## Every check/ || (size += length + 1) > 1000000 { exit } !/^  - Log:/' \
    "$site/compatibility.md" >> "$GITHUB_STEP_SUMMARY"
