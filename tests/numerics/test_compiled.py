import os
import subprocess
import sys


def test_kernels_and_librosa_load_where_numba_has_no_folder_to_write(tmp_path):
    # This leaves numba only the folder that NUMBA_CACHE_DIR names, as a read-only container does.
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    code = "import sepcore.models, librosa.core.notation, os; print(os.environ['NUMBA_CACHE_DIR'])"
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)), done.stderr
    assert list(tmp_path.iterdir()) == []
