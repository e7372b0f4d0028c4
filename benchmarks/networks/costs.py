"""What the networks cost: a step beside a looping Ghost Batch Norm, and peak memory beside its estimate."""

from __future__ import annotations

import copy
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from autogluon.tabular.registry import ag_model_registry

from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.machine import cpu_seconds, in_fresh_process, peak_gigabytes
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, read_table

MEMORY_CASES = (("adult", "MLPPLUS"), ("nomao", "MLPPLUS"), ("nomao", "PNN"), ("mfeat-factors", "AUTOINT"))
N_EPOCHS = 2


def ghost_step() -> dict[str, Any]:
    import torch
    from torch import nn

    from autogluon_fastdad.nets.layers import GhostBatchNorm
    from autogluon_fastdad.nets.mlp_plus import MLPPlusBlock
    from autogluon_fastdad.nets.optimizers import AdamW
    from autogluon_fastdad.nets.options import NetworkOptions

    class LoopingNorm(nn.BatchNorm1d):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return torch.cat([nn.BatchNorm1d.forward(self, ghost) for ghost in x.split(8)])

    torch.set_num_threads(1)
    options = NetworkOptions(n_members=1, dropout=0.5, ghost_size=8)
    ours, x = MLPPlusBlock(112, 1, options), torch.randn(2048, 112, requires_grad=True)
    looping = copy.deepcopy(ours)
    for index, layer in enumerate(looping.main):
        if isinstance(layer, GhostBatchNorm):
            looping.main[index] = LoopingNorm(len(layer.weight))

    def milliseconds(block: nn.Module) -> float:
        optimizer = AdamW(block, weight_decay=0.01)
        return 1e3 * cpu_seconds(lambda: optimizer.step(block(x).square().mean(), 0.001), repeats=20)

    result = {"ours_ms": milliseconds(ours), "loop_ms": milliseconds(looping)}
    return {**result, "ratio": result["loop_ms"] / result["ours_ms"]}


def memory(folder: Path, name: str, key: str) -> dict[str, Any]:
    """torch is first imported inside this measurement, as it is in a user's first fit."""
    frame, problem_type = read_table(folder, name)
    y, X = pd.Series(pd.factorize(frame.pop(LABEL))[0]), frame
    X = X.astype(dict.fromkeys(X.select_dtypes("object"), "category"))
    model_class = ag_model_registry.key_to_cls(key)
    model = model_class(path="", name=key, problem_type=problem_type, hyperparameters={"max_epochs": N_EPOCHS})
    before = psutil.Process().memory_info().rss / 1e9
    model.fit(X=X, y=y, X_val=X.iloc[:1500], y_val=y.iloc[:1500], num_cpus=1, num_gpus=0)
    peak = peak_gigabytes()
    return {"estimate": model.estimate_memory_usage(X=X) / 1e9, "measured_rise": peak - before, "process_peak": peak}


def main() -> None:
    arguments = benchmark_parser(__doc__, []).parse_args()
    steps, peaks = Records("ghost_step", arguments), Records("network_memory", arguments)
    steps.measure(partial(in_fresh_process, ghost_step), batch_size=2048, ghost_size=8)
    for name, key in MEMORY_CASES:
        peaks.measure(partial(in_fresh_process, memory, arguments.data, name, key), table=name, model=key)
    show("One training step of MLP+, one thread", steps.frame())
    show("Gigabytes", peaks.frame())


if __name__ == "__main__":
    main()
