import os
import subprocess
import sys

from sepcore import write_audio
from tests.media import sweep


def test_kernels_and_librosa_load_where_numba_has_no_folder_to_write(tmp_path):
    # This leaves numba only the folder that NUMBA_CACHE_DIR names, as a read-only container does.
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    code = """
import os, numpy, sepcore
sepcore.separate(numpy.random.default_rng(0).random(8000), 8000, model="hpss")
import librosa.core.notation
print(os.environ["NUMBA_CACHE_DIR"])
"""
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)), done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_network_on_short_audio_imports_no_slow_library(tmp_path):
    write_audio(tmp_path / "a.wav", sweep(16_000), 16_000)
    code = """
import sys, sepcore.cli
status = sepcore.cli.run("separate a.wav --source female --source male --filter continuous --out .".split())
print(status, *sorted({"sklearn", "librosa", "matplotlib", "rich.progress"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "0", done.stderr


def test_workers_follow_a_limit_on_the_cores():
    # joblib reads this as it reads a container's quota.
    code = """
import os
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: range(64)
from sepcore._numerics.parallel import WORKERS
print(WORKERS)
"""
    env = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip() == "1"
