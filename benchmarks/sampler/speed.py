"""The sampler's speed beside the attention network's and the machine's, and how it scales. One thread."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.columns.codecs import fit_codec
from autogluon_fastdad.columns.rules import encode_table
from autogluon_fastdad.gibbs.pooled import D_CONTEXT, N_BLOCKS
from autogluon_fastdad.recipe import default_recipe
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.machine import cpu_seconds, in_fresh_process, matmul_flops, peak_gigabytes
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, split_table

TABLES = ("adult", "spambase", "nomao", "mfeat-factors", "amazon")
ATTENTION_ROWS = {"adult": 2000, "spambase": 213}
N_ROWS = 20_000
CHUNK_ROWS = 8192
LARGEST_SHAPES = ((10_000, 5000), (200_000, 250))
BRIEF_FIT_SECONDS = 2
"""Sampling costs the same however well the network is fitted."""


def features(folder: Path, name: str) -> pd.DataFrame:
    return split_table(folder, name).train.drop(columns=LABEL)


def speed(folder: Path, name: str) -> dict[str, Any]:
    torch.set_num_threads(1)
    frame, sampler = features(folder, name), GibbsSampler()
    fit_seconds = cpu_seconds(lambda: sampler.fit(frame))
    rate, machine = N_ROWS / cpu_seconds(lambda: sampler.sample(N_ROWS), repeats=3), matmul_flops()
    n_codes = [len(codec.counts) for codec in sampler._codecs if len(codec.counts) > 1]
    flops_per_row = sum(2 * D_CONTEXT * (N_BLOCKS * D_CONTEXT + n) for n in n_codes)
    result = {
        "columns": frame.shape[1],
        "fit_seconds": fit_seconds,
        "rows_per_second": rate,
        "machine_gflops": machine / 1e9,
        "share_of_matmul_rate": rate * flops_per_row / machine,
        "peak_gigabytes": peak_gigabytes(),
    }
    if name in ATTENTION_ROWS:
        attention, n = GibbsSampler("attention").fit(frame, time_limit=BRIEF_FIT_SECONDS), ATTENTION_ROWS[name]
        result["attention_rows_per_second"] = n / cpu_seconds(lambda: attention.sample(n), repeats=2)
        result["ratio"] = rate / result["attention_rows_per_second"]
    return result


def scaling(folder: Path) -> dict[str, Any]:
    """Each ratio is of the time at ten times the size to ten times the time: 1 is linear."""
    torch.set_num_threads(1)
    sampler = GibbsSampler().fit(features(folder, "adult"), time_limit=BRIEF_FIT_SECONDS)
    tenth_seconds, tenth_peak = cpu_seconds(lambda: sampler.sample(100_000)), peak_gigabytes()
    outputs: list[pd.DataFrame] = []
    seconds, peak = cpu_seconds(lambda: outputs.append(sampler.sample(1_000_000))), peak_gigabytes()

    def seconds_at(rounds: int) -> float:
        return cpu_seconds(lambda: sampler.set_params(rounds=rounds).sample(N_ROWS), repeats=2)

    def seconds_with(n_columns: int) -> float:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, n_columns)))
        wide = GibbsSampler().fit(table, time_limit=BRIEF_FIT_SECONDS)
        return cpu_seconds(lambda: wide.sample(N_ROWS), repeats=2)

    return {
        "million_rows_seconds": seconds,
        "peak_gigabytes_100k_rows": tenth_peak,
        "peak_gigabytes_million_rows": peak,
        "output_gigabytes": outputs[0].memory_usage().sum() / 1e9,
        "rows_ratio": seconds / tenth_seconds / 10,
        "rounds_ratio": seconds_at(10) / seconds_at(1) / 10,
        "columns_ratio": seconds_with(200) / seconds_with(20) / 10,
    }


def partial_sweeps(folder: Path, name: str) -> dict[str, Any]:
    torch.set_num_threads(1)
    augmenter = GibbsAugmenter(0, default_recipe(), device="cpu", row_passes=0).fit(features(folder, name))
    seconds = cpu_seconds(lambda: augmenter.sample_chunk(range(CHUNK_ROWS)), repeats=2)
    return {
        "share_of_a_full_sweep": seconds / cpu_seconds(lambda: augmenter.realistic_chunk(range(CHUNK_ROWS))),
    }


def rule_finding(n_rows: int, n_columns: int) -> dict[str, Any]:
    """On counts from very sparse to dense, where any column could be a key or in order with another."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.poisson(generator.lognormal(0, 2, n_columns), (n_rows, n_columns)).astype(np.int32))
    without = cpu_seconds(lambda: [fit_codec(column)[0] for _, column in table.items()])
    seconds = cpu_seconds(lambda: encode_table(table, 0))
    return {"encoding_seconds": seconds, "ratio_to_encoding_without_rules": seconds / without}


def main() -> None:
    arguments = benchmark_parser(__doc__, TABLES).parse_args()
    speeds, scales = Records("sampler_speed", arguments), Records("sampler_scaling", arguments)
    for name in arguments.tables:
        speeds.measure(partial(in_fresh_process, speed, arguments.data, name), table=name)
    scales.measure(partial(in_fresh_process, scaling, arguments.data), table="adult")
    costs, rules = Records("sampler_costs", arguments), Records("sampler_rules", arguments)
    for name in arguments.tables:
        costs.measure(partial(partial_sweeps, arguments.data, name), table=name)
    for n_rows, n_columns in LARGEST_SHAPES:
        rules.measure(partial(rule_finding, n_rows, n_columns), rows=n_rows, columns=n_columns)
    show("Partial sweeps", costs.frame().set_index("table").T)
    show("Finding rules", rules.frame())
    show("Speed", speeds.frame().set_index("table").T)
    show("Scaling", scales.frame().set_index("table").T)


if __name__ == "__main__":
    main()
