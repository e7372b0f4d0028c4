"""Skip work that no test is about, and that would take half the suite's time."""

import functools
import gc

from autogluon.common.utils import utils

import autogluon_fastdad.distill.pipeline  # noqa: F401
from autogluon_fastdad import recipe
from autogluon_fastdad.evaluation import measure

# Every save of a predictor reads the metadata of every installed package.
utils.get_package_versions = functools.cache(utils.get_package_versions)
utils.get_package_versions()
measure.MAX_TIMINGS = 2
recipe.DEFAULT = recipe.Recipe(least_work=250_000, most_unplanned_work=1_000_000)  # see the `whole_budget` fixture
# AutoGluon collects garbage for each model that it sizes, and would walk every imported module each time.
gc.freeze()
