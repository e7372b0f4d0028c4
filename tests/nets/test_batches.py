import weakref
from itertools import islice

import numpy as np
import pandas as pd
import torch

from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.batches import TrainingRows
from autogluon_fastdad.nets.losses import loss_for
from autogluon_fastdad.nets.mix import RowMix


def numbered(start, stop):
    return LabelledRows(pd.DataFrame({"id": np.arange(start, stop)}), np.zeros(stop - start))


def ids_learnt(rows, mix, *, batch_size, n_steps, on_encode=lambda tensor: None):
    """(steps, batch size)."""
    seen = []

    def encode(frame):
        ids = torch.tensor(frame["id"].to_numpy())
        on_encode(ids)
        return [ids]

    def forward(ids):
        seen.append(ids.numpy())
        return ids[:, None]

    objective = Objective("squared", 1)
    encoded = TrainingRows(
        rows, objective, encode=encode, forward=forward, loss=loss_for(objective, "cpu"), device="cpu", mix=mix
    )
    for positions in islice(encoded.batches(batch_size, n_steps), n_steps):
        encoded.batch_loss(positions)
    return np.array(seen)


def test_real_rows_make_a_fixed_share_of_every_batch_and_take_turns():
    ids = ids_learnt(numbered(0, 620), RowMix(n_real=20, real_share=0.25), batch_size=40, n_steps=20)
    assert ((ids < 20).sum(axis=1) == 10).all()
    assert np.bincount(ids.ravel()).tolist() == [10] * 20 + [1] * 600


def test_windows_follow_one_another_and_share_the_steps_by_their_sizes():
    later = [numbered(100, 280), numbered(0, 0), numbered(280, 370)]
    mix = RowMix(n_real=10, real_share=0.1, later_rows=iter(later), n_later_rows=270)
    ids = ids_learnt(numbered(0, 100), mix, batch_size=10, n_steps=80)
    assert np.digitize(ids.max(axis=1), [100, 280]).tolist() == [0] * 20 + [1] * 40 + [2] * 20
    assert np.bincount(ids.ravel()).tolist() == [8] * 10 + [2] * 360


def test_a_stream_that_ends_early_leaves_the_remaining_steps_to_its_last_window():
    mix = RowMix(later_rows=[numbered(100, 200)], n_later_rows=900)
    ids = ids_learnt(numbered(0, 100), mix, batch_size=10, n_steps=100)
    assert (ids >= 100).all(axis=1).tolist() == [False] * 10 + [True] * 90


def test_no_window_is_made_before_the_one_in_memory_has_been_seen():
    starts = iter(range(100, 1000, 100))
    mix = RowMix(later_rows=(numbered(start, start + 100) for start in starts), n_later_rows=900)
    ids = ids_learnt(numbered(0, 100), mix, batch_size=10, n_steps=20)
    assert sorted(ids.ravel()) == list(range(200))
    assert next(starts) == 200


def test_a_window_is_freed_before_the_next_is_encoded():
    references, n_alive = [], []

    def windows():
        for start in range(100, 600, 100):
            yield tracked(numbered(start, start + 100))

    def tracked(thing):
        references.append(weakref.ref(thing))
        return thing

    def on_encode(tensor):
        n_alive.append(sum(reference() is not None for reference in references))
        tracked(tensor)

    mix = RowMix(n_real=10, real_share=0.1, later_rows=windows(), n_later_rows=500)
    ids_learnt(numbered(0, 100), mix, batch_size=10, n_steps=130, on_encode=on_encode)
    assert n_alive == [0, 1, 1, 1, 1, 1]
