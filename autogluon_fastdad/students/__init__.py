"""AutoGluon models that learn a teacher's soft labels."""
