#!/usr/bin/env bash
#SBATCH --job-name=gpumatrix-shard
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@120
#
# One task of the array that slurm/submit starts. The signal comes two minutes before the time limit,
# so that the finished cells are still written.
#   shard.sbatch GPUMATRIX RUN_DIR SHARDS GRES [OPTIONS FOR gpumatrix run]
set -euo pipefail
gpumatrix=$1 run=$2 shards=$3 gres=$4
shift 4
# Slurm unsets this for a job that has no card, which would mean all of the node's.
[[ $gres != none ]] || export CUDA_VISIBLE_DEVICES=

exec "$gpumatrix" run --engine local --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "$run/shard-$SLURM_ARRAY_TASK_ID" "$@"
