"""graphsage_cluster.py under Ray Train. On a machine of a Ray cluster, run:

python graphsage_ray.py 8    # The number of trainers.
"""

import sys
from pathlib import Path

import graphsage_cluster
import ray
from ray.train import ScalingConfig
from ray.train.torch import TorchTrainer

if __name__ == "__main__":
    ray.init(runtime_env={"working_dir": str(Path(__file__).parent)})
    has_gpus = "GPU" in ray.cluster_resources()
    scaling = ScalingConfig(num_workers=int(sys.argv[1]), use_gpu=has_gpus)
    TorchTrainer(graphsage_cluster.main, scaling_config=scaling).fit()
