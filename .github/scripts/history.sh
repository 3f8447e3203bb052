#!/usr/bin/env bash
# Keeps the merged results on the branch $HISTORY_BRANCH, since artifacts expire.
#   history.sh fetch DIR         checks the branch out in DIR, or starts it there
#   history.sh store DIR SITE    commits SITE's results and logs to it, and pushes
set -euo pipefail
action=$1 history=$2 ref="refs/heads/$HISTORY_BRANCH"
export GIT_AUTHOR_NAME=gpumatrix GIT_AUTHOR_EMAIL=gpumatrix@invalid
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

case $action in
fetch)
    # A remote that cannot be reached stops the job here. It must not pass for an empty history.
    found=$(git ls-remote origin "$ref")
    if [[ $found ]]; then
        git fetch --quiet origin "$ref"
        start=FETCH_HEAD
    else
        start=$(git commit-tree -m "Start the history" "$(git mktree < /dev/null)")
    fi
    git worktree add --quiet --detach "$history" "$start"
    ;;
store)
    site=$3
    rm -rf "$history/logs"
    cp "$site/results.json" "$site/compatibility.md" "$site/summary.svg" "$history"
    if [[ -d $site/logs ]]; then cp -r "$site/logs" "$history"; fi
    git -C "$history" add --all
    git -C "$history" diff --cached --quiet || git -C "$history" commit --quiet -m "Add the results of $(date -u +%F)"
    git -C "$history" push --quiet origin "HEAD:$ref"
    ;;
*)
    echo "history.sh: $action is neither fetch nor store" >&2
    exit 2
    ;;
esac
