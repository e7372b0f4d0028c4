"""One ONNX file, from raw columns to labels and probabilities."""
