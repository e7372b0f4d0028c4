"""AutoGluon adapters for the networks. Importing them loads no torch."""
