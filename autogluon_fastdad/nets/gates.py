"""What a trained network's Leaky Gates let through (section 5 of Fiedler, 2021)."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch

from autogluon_fastdad.nets.estimator import NetworkEstimator, batches

GATES = {"main_gate": "block.main_gate", "skip_gate": "block.skip_gate", "interaction_gate": "interaction_gate"}
"""The gates that see the input columns. Those after an interaction see mixtures of them."""


@torch.inference_mode()
def gate_shares(estimator: NetworkEstimator, frame: pd.DataFrame) -> pd.DataFrame:
    """For each column: the share of its values that each gate passes, and on which all gates agree."""
    modules = dict(estimator.network.named_modules())
    gates = {name: modules[path] for name, path in GATES.items() if path in modules}
    embedding = modules["embedding"]
    totals = torch.zeros(len(gates) + 1, embedding.d_out, dtype=torch.float64)
    for batch in batches(estimator.encode(frame)):
        fields = embedding(batch)
        by_member = [gate(fields).reshape(len(fields), -1, embedding.d_out) > 0 for gate in gates.values()]
        passes = torch.stack(torch.broadcast_tensors(*by_member))
        agrees = (passes == passes[0]).all(dim=0, keepdim=True)
        totals += torch.cat([passes, agrees]).sum(dim=(1, 2)).cpu().double() / passes.shape[2]

    columns = [*estimator.layout.number_columns, *estimator.layout.levels]
    by_column = np.array([part.mean(dim=1).numpy() for part in totals.split(embedding.widths, dim=1)]) / len(frame)
    return pd.DataFrame(by_column, index=pd.Index(columns, name="column"), columns=[*gates, "agreement"])
