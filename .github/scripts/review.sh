#!/usr/bin/env bash
# review.sh PROPOSED_DIR BASE_DIR
# Reviews the files that a pull request's merge commit adds to contributed/, and writes the step summary.
set -euo pipefail
shopt -s globstar
proposed=$1 base=$2

changed() { git -C "$proposed" diff --name-only --no-renames -z "$@" HEAD^1 HEAD -- "${paths[@]}"; }
paths=(contributed ':!contributed/README.md')
mapfile -d '' files < <(changed --diff-filter=d)
mapfile -d '' replaced < <(changed --diff-filter=a)
paths=(':!contributed')
mapfile -d '' others < <(changed)

status=0
if ((${#files[@]})); then
    git -C "$proposed" show origin/results:results.json > table.json 2> /dev/null || cp "$base/docs/results.json" table.json
    tables=(--results table.json)
    for file in "$base"/contributed/**/*.json; do
        if [[ -f $file ]]; then tables+=(--results "$file"); fi
    done
    gpumatrix review "${tables[@]}" -- "${files[@]/#/$proposed/}" > review.md || status=$?
    head -c 1000000 review.md | tee -a "$GITHUB_STEP_SUMMARY"
fi
if ((${#replaced[@]} + ${#others[@]})); then
    printf '\n**It also changes or removes %d earlier contributions and %d other files. Read those by hand.**\n' \
        "${#replaced[@]}" "${#others[@]}" >> "$GITHUB_STEP_SUMMARY"
fi
exit "$status"
