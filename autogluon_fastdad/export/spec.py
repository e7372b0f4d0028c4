"""The former place of ``form/spec.py``."""

from autogluon_fastdad.export.form.spec import NotExportable, Spec

__all__ = ["NotExportable", "Spec"]
