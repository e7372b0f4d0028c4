import os

from tests.loopback import stay_on_loopback

# Before NumPy or torch start their thread pools: tests run side by side, on small tables.
os.environ.setdefault("OMP_NUM_THREADS", "1")
stay_on_loopback()
