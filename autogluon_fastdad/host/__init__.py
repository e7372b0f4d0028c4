"""All that touches a predictor's private parts, so that a change in AutoGluon is absorbed here."""
