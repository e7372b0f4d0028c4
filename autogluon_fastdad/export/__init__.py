"""A student as one ONNX file, as C, or as a wheel: each goes from raw columns to the predictor's answers."""
