"""All that touches a predictor's private parts, so that a change in AutoGluon is absorbed here."""

# First, so that the start-up hook never finds one of these modules half imported.
import autogluon.tabular  # noqa: F401
