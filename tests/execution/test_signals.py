import subprocess
import sys

SWALLOWING = """
import ctypes, signal, time
from mmu_cli.cli.signals import ending_on_signals
with ending_on_signals():
    try:
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()
        time.sleep(60)
    finally:
        time.sleep(0.5)
        print("cleaned up")
"""


def test_a_sigterm_inside_a_callback_still_ends_the_command_and_lets_it_clean_up():
    done = subprocess.run([sys.executable, "-c", SWALLOWING], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (143, "cleaned up\n")
