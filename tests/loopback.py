"""Keep Ray and ONNX Runtime on this machine. Call it before either is imported; subprocesses inherit it."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def stay_on_loopback():
    home = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    # A Ray head that finds no such file asks the cloud metadata addresses where it is running.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("MPLCONFIGDIR", str(Path(tempfile.gettempdir(), "fastdad-matplotlib")))
    for name in ("RAY_ADDRESS", "AG_DISTRIBUTED_MODE", "TPU_DEVICE_PLUGIN_ADDR"):
        os.environ.pop(name, None)
    os.environ.update(
        HOME=home,
        ORT_DISABLE_TELEMETRY="1",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # or Ray finds its own address by way of a public DNS server
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9",
        RAY_TMPDIR=home,  # keeps its session files apart from the user's
    )
