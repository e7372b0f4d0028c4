"""The distillation pipeline."""

# First, so that the start-up hook never finds one of these modules half imported.
import autogluon.tabular  # noqa: F401
