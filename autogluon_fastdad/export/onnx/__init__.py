"""The back end that writes one ONNX file, and the loader that runs it."""
