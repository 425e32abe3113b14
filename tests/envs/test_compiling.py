"""The cache of compiled kernels."""

import os
import subprocess
import sys

KERNEL = """
from dwenv.envs.arrays.compiling import kernel
from game.rule import limit

@kernel
def play():
    return limit()
"""
RULE = """
from dwenv.envs.arrays.compiling import inlined
from game.sizes import ROUNDS

@inlined
def limit():
    return ROUNDS
"""
FULL_DISK = """
import errno
from numba.core.caching import IndexDataCacheFile

def refuse(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")

IndexDataCacheFile._save_data = refuse
"""


def test_an_edit_to_any_imported_file_is_seen_even_after_a_full_disk(tmp_path):
    def play(first=""):
        script = f"{first}\nfrom game.play import play\nprint(play(), sum(play.stats.cache_hits.values()))"
        options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "text": True}
        return subprocess.check_output([sys.executable, "-B", "-c", script], **options).split()

    (tmp_path / "game").mkdir()
    for name, source in {"play": KERNEL, "rule": RULE, "sizes": "ROUNDS = 8"}.items():
        (tmp_path / "game" / f"{name}.py").write_text(source)
    assert [play(), play()] == [["8", "0"], ["8", "1"]]
    (tmp_path / "game" / "sizes.py").write_text("ROUNDS = 9")
    assert [play(FULL_DISK), play()] == [["9", "0"], ["9", "0"]]
