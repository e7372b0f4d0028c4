"""AutoGluon adapters for the networks. Importing them loads no torch."""

# First, so that the start-up hook never finds one of these modules half imported.
import autogluon.tabular  # noqa: F401
