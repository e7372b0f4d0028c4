import numpy as np
import pandas as pd

from tests.support import TEST_SEED


def generator(seed=0):
    return np.random.default_rng(seed + 1000 * TEST_SEED)


def table_with_rules(n_rows=600):
    """Prices in cents, towns that fix their countries, and stays of one to seven local days."""
    rng = generator()
    days, towns = pd.date_range("2023-01-01", periods=710, tz="Europe/Berlin"), rng.integers(12, size=n_rows)
    arrivals = rng.integers(700, size=n_rows)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, n_rows).round(2),
            "town": [f"town {town}" for town in towns],
            "country": [f"country {town % 4}" for town in towns],
            "arrival": days[arrivals],
            "departure": days[arrivals + rng.integers(1, 8, n_rows)],
        }
    )
