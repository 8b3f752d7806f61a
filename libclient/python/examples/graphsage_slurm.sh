#!/bin/bash
# graphsage_cluster.py under Slurm, with a task for each trainer. From this folder, run:
#
#   sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 graphsage_slurm.sh
#SBATCH --ntasks-per-node=1

MASTER_ADDR=$(scontrol show hostnames | head -n 1)
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
export WORLD_SIZE=$SLURM_NTASKS LOCAL_WORLD_SIZE=$SLURM_NTASKS_PER_NODE
# shellcheck disable=SC2016 # Each task expands its own.
srun --kill-on-bad-exit bash -c \
  'RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID exec python graphsage_cluster.py'
