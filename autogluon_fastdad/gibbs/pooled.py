"""The default conditional network. A Gibbs step costs it one small MLP on one vector a row.

::

    context = sum of the embeddings of the row's other cells
    logits  = head[column] . MLP(context * gain[column] + query[column]) + log marginal[column]

A chain keeps the sum, so a step subtracts one embedding, draws, and adds one back.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.columns.codecs import Codec
from autogluon_fastdad.gibbs.conditional import ConditionalNetwork, draw_codes
from autogluon_fastdad.nets.options import TrainingOptions

D_CONTEXT = 128
N_BLOCKS = 2
N_COSINES = 24
COSINE_DECAY = 0.75
HEAD_GAIN = 0.1
"""Slows the logits' move away from the marginal."""
N_OWN_VECTORS = 4
"""How many of a number column's codes, its missing one and most frequent values, also get a free vector."""
IMPOSSIBLE = -1e4


def smooth_basis(codec: Codec, n_rows: int) -> np.ndarray:
    """(n_rows, functions): cosines of a code's rank, weaker as they quicken, so neighbouring bins share strength."""
    basis = np.zeros((n_rows, N_COSINES + N_OWN_VECTORS), dtype=np.float32)
    n_ordered, counts, spans = codec.n_ordered, codec.counts, codec.spans
    frequencies = np.arange(1, min(N_COSINES + 1, n_ordered))
    ranks = (np.arange(n_ordered) + 0.5) / n_ordered
    basis[:n_ordered, : len(frequencies)] = np.cos(np.pi * ranks[:, None] * frequencies) / frequencies**COSINE_DECAY
    single_values = [code for code in np.argsort(-counts[:n_ordered], kind="stable") if spans[code] == 0]
    own = [*range(n_ordered, len(counts)), *single_values][:N_OWN_VECTORS]
    basis[own, N_COSINES + np.arange(len(own))] = 1
    # Centred, a sparse column's zeros add nearly nothing to the context. Many such columns would swamp it.
    basis[: len(counts)] -= counts / counts.sum() @ basis[: len(counts)]
    return basis


class CodeVectors(nn.Module):
    """A vector for every code of every column: smooth in a number's rank, and free for a level."""

    basis: Tensor

    def __init__(self, basis: Tensor, n_levels: int, *, init: float) -> None:
        super().__init__()
        self.register_buffer("basis", basis, persistent=False)
        self.coefficients = nn.Parameter(torch.randn(len(basis), basis.shape[2], D_CONTEXT) * init / 2)
        self.levels = nn.Parameter(torch.randn(n_levels, D_CONTEXT) * init)

    def forward(self) -> Tensor:
        """(slots, d): each number column's block of slots, then the levels."""
        return torch.cat([torch.bmm(self.basis, self.coefficients).flatten(0, 1), self.levels])


class PooledNetwork(ConditionalNetwork):
    column_numbers: Tensor
    first_slots: Tensor
    log_marginals: Tensor

    columns_per_step = 8
    rows_per_block = 1024
    smallest_gain = 0.01

    def __init__(self, codecs: Sequence[Codec]) -> None:
        super().__init__()
        self.n_columns = len(codecs)
        self.n_codes = [len(codec.counts) for codec in codecs]
        numbers = [column for column, codec in enumerate(codecs) if codec.n_ordered]
        block = max((self.n_codes[column] for column in numbers), default=0)
        basis = torch.zeros(len(numbers), block, N_COSINES + N_OWN_VECTORS)
        first_slots, n_levels = [], 0
        log_marginals = torch.full((self.n_columns, max(self.n_codes)), IMPOSSIBLE)
        for column, codec in enumerate(codecs):
            if codec.n_ordered:
                basis[numbers.index(column)] = torch.from_numpy(smooth_basis(codec, block))
                first_slots.append(numbers.index(column) * block)
            else:
                first_slots.append(len(numbers) * block + n_levels)
                n_levels += self.n_codes[column]
            log_marginals[column, : self.n_codes[column]] = torch.from_numpy(np.log(codec.counts / codec.counts.sum()))
        self.slot_ranges = [slice(first, first + n) for first, n in zip(first_slots, self.n_codes, strict=True)]
        self.register_buffer("column_numbers", torch.arange(self.n_columns), persistent=False)
        self.register_buffer("first_slots", torch.tensor(first_slots), persistent=False)
        self.register_buffer("log_marginals", log_marginals, persistent=False)

        self.embeddings = CodeVectors(basis, n_levels, init=0.15)
        self.heads = CodeVectors(basis, n_levels, init=0.0)
        self.gains = nn.Parameter(1 + 0.5 * torch.randn(self.n_columns, D_CONTEXT))
        self.queries = nn.Parameter(0.1 * torch.randn(self.n_columns, D_CONTEXT))
        self.blocks = nn.ModuleList(nn.Linear(D_CONTEXT, D_CONTEXT) for _ in range(N_BLOCKS))

    def training_options(self, n_rows: int) -> TrainingOptions:
        return TrainingOptions(
            learning_rate=0.02,
            weight_decay=0.05,
            batch_size=128 if n_rows < 2000 else 256,
            max_epochs=40 if n_rows < 5000 else 25,
            patience=3,
        )

    def embedding_table(self) -> Tensor:
        return self.embeddings() / self.n_columns**0.5

    def head_table(self) -> Tensor:
        return self.heads() * HEAD_GAIN

    def logits(self, codes: Tensor, asked: list[int]) -> Tensor:
        """(rows, columns) codes -> (asked columns, codes, rows). No column's own code reaches its logits."""
        columns = self._on_device(asked)
        table, slots = self.embedding_table(), codes + self.first_slots
        own = table.index_select(0, slots[:, columns].T.flatten()).view(len(asked), len(codes), -1)
        context = F.embedding_bag(slots, table, mode="sum") - own
        hidden = torch.addcmul(self.queries[columns, None], context, self.gains[columns, None])
        for block in self.blocks:
            hidden = hidden + F.relu_(block(hidden))
        n_codes = max(self.n_codes[column] for column in asked)
        # Past a column's last code these slots are another column's, and its marginal rules them out.
        head_slots = (self.first_slots[columns, None] + torch.arange(n_codes, device=codes.device)).clamp(
            max=len(table) - 1
        )
        heads = self.head_table().index_select(0, head_slots.flatten()).view(len(asked), n_codes, -1)
        return torch.baddbmm(self.log_marginals[columns, :n_codes, None], heads, hidden.transpose(1, 2))

    def _on_device(self, asked: list[int]) -> Tensor:
        """Copying the list to a GPU would wait for all its earlier work."""
        return torch.stack([self.column_numbers[column] for column in asked])

    def negative_log_likelihood(self, positions: Tensor, asked: list[int]) -> Tensor:
        codes = positions.long()
        # For logits of three dimensions, CUDA's own mean adds the losses up in any order.
        return F.cross_entropy(self.logits(codes, asked), codes[:, self._on_device(asked)].T, reduction="none").mean()

    def start_chains(self, positions: Tensor, generator: torch.Generator) -> PooledChains:
        return PooledChains(self, positions.long())


class PooledChains:
    """``PooledNetwork.logits`` one column at a time, in place."""

    def __init__(self, network: PooledNetwork, codes: Tensor) -> None:
        self.network = network
        self.embeddings, self.heads = network.embedding_table(), network.head_table()
        self.blocks = [
            (block.get_parameter("weight").T.contiguous(), block.get_parameter("bias")) for block in network.blocks
        ]
        self.codes = codes.T.contiguous()
        self.context = F.embedding_bag(codes + network.first_slots, self.embeddings, mode="sum")
        self.hidden, self.scratch = torch.empty_like(self.context), torch.empty_like(self.context)

    def redraw(self, column: int, generator: torch.Generator, temperature: float = 1.0) -> None:
        self.codes[column] = self._step(self.context, self.codes[column], column, generator, temperature)

    def redraw_rows(self, column: int, rows: Tensor, generator: torch.Generator, temperatures: Tensor) -> None:
        context = self.context.index_select(0, rows)
        self.codes[column, rows] = self._step(context, self.codes[column, rows], column, generator, temperatures)
        self.context.index_copy_(0, rows, context)

    def _step(
        self, context: Tensor, codes: Tensor, column: int, generator: torch.Generator, temperature: float | Tensor
    ) -> Tensor:
        """Return the column's new codes, and put them in the place of ``codes`` in ``context``."""
        network, hidden, scratch = self.network, self.hidden[: len(codes)], self.scratch[: len(codes)]
        embeddings, heads = self.embeddings[network.slot_ranges[column]], self.heads[network.slot_ranges[column]]
        context -= torch.index_select(embeddings, 0, codes, out=scratch)
        torch.addcmul(network.queries[column], context, network.gains[column], out=hidden)
        for weight, bias in self.blocks:
            hidden += torch.addmm(bias, hidden, weight, out=scratch).relu_()
        # A temperature weakens only what the other columns add, so zeros and gaps keep their real rates.
        log_marginals = network.log_marginals[column, : len(heads), None]
        if isinstance(temperature, Tensor):
            logits = torch.addcdiv(log_marginals, heads @ hidden.T, temperature)
        else:
            logits = torch.addmm(log_marginals, heads, hidden.T, alpha=1 / temperature)
        drawn = draw_codes(logits, generator)
        context += torch.index_select(embeddings, 0, drawn, out=scratch)
        return drawn

    def positions(self, generator: torch.Generator) -> Tensor:
        codes = self.codes.T
        return codes + torch.rand(codes.shape, generator=generator, dtype=torch.float64, device=codes.device)
