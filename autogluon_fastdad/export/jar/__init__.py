"""A jar with no dependencies, which binds the C runtime through JNI."""
