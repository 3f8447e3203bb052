#!/usr/bin/env bash
#SBATCH --job-name=gpumatrix-shard
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@120
#
# One task of the array that slurm/submit starts. The signal comes two minutes before the time limit,
# so that the finished cells are still written.
#   shard.sbatch GPUMATRIX RUN_DIR SHARDS [--no-card] [OPTIONS FOR gpumatrix run]
set -euo pipefail
gpumatrix=$1 run=$2 shards=$3
shift 3
if [[ ${1-} == --no-card ]]; then
    export CUDA_VISIBLE_DEVICES= # Slurm unsets it for such a job, which would mean all of the node's cards
    shift
fi

exec "$gpumatrix" run --engine local --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "$run/shard-$SLURM_ARRAY_TASK_ID" "$@"
