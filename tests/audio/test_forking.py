import os
import subprocess
import sys

import pytest

READ_THEN_FORK = """
import faulthandler, gc, os, sys
import sepcore

gc.disable()
sepcore.load_example("woman-man")
if os.fork() == 0:
    faulthandler.dump_traceback_later(30, exit=True)
    gc.collect()
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_program_can_fork_after_reading_audio():
    subprocess.run([sys.executable, "-c", READ_THEN_FORK], check=True)
