"""Our logger. As a child of AutoGluon's, it follows the predictor's verbosity."""

import logging

logger = logging.getLogger("autogluon.fastdad")
