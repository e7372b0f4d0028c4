"""An npm package, with the C runtime compiled to WebAssembly."""
