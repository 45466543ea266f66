import errno
import os
import subprocess
import sys
from importlib import import_module
from unittest.mock import Mock

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.caching import IndexDataCacheFile

from watermamba.backends import kernel_cache
from watermamba.threads import spread, spread_behind


def mark(first, stop, visits):
    visits[first:stop] += 1


@given(count=st.integers(0, 50), threads=st.integers(0, 12))
def test_every_item_is_visited_once(count, threads):
    visits = np.zeros(count, int)
    spread(mark, count, threads, visits)
    for part in spread_behind(mark, count, threads, visits):
        part.result()
    assert (visits == 2).all()


def test_a_kernel_is_cached_in_the_home_folder_or_else_runs_uncached(tmp_path):
    """A file in a folder's place stands for a read-only one, which root could write to."""
    script = tmp_path / "script.py"
    script.write_text("from watermamba.threads import kernel\n@kernel\ndef f(x): return 2 * x\nprint(f(21))")
    (tmp_path / "__pycache__").touch()
    for home in (tmp_path / "cache", script):
        environment = os.environ | {"XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
        assert subprocess.check_output([sys.executable, script], env=environment, text=True) == "42\n"
    assert list((tmp_path / "cache").rglob("*.nbi"))


@pytest.fixture
def double(tmp_path, monkeypatch):
    """Defines a kernel afresh, as a new process would, checks it, and tells whether it was in the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    script = tmp_path / "script.py"
    script.write_text("from watermamba.threads import kernel\n@kernel\ndef f(x): return 2 * x")
    monkeypatch.syspath_prepend(tmp_path)

    def was_cached(value=21):
        monkeypatch.delitem(sys.modules, "script", raising=False)
        kernel_cache._sources.cache_clear()
        function = import_module("script").f
        assert function(value) == 2 * value
        return bool(function.stats.cache_hits)

    return was_cached


def test_a_change_to_a_file_beside_a_kernel_compiles_it_again(double, tmp_path):
    double()
    (tmp_path / "constants.py").write_text("FACTOR = 3")
    assert not double()
    assert double()


def spoil_machine_code(data):
    """Leaves a pickle that can still be read."""
    start = data.index(b"\x7fELF") + 64
    return data[:start] + bytes(64) + data[start + 64 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda _: b""),
        ("nbi", lambda data: data[:-20]),
        ("nbc", lambda _: b""),
        ("nbc", lambda data: bytes(len(data))),
        ("nbc", spoil_machine_code),
    ],
)
def test_a_damaged_kernel_is_compiled_and_kept_again(double, tmp_path, suffix, damage):
    assert not double()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not double()
    assert double()


def test_a_full_disk_stops_nothing_and_leaves_no_wrong_kernel(double, tmp_path, monkeypatch):
    double(21)
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", Mock(side_effect=OSError(errno.ENOSPC, "full")))
        assert not double(0.25)
    assert not double(0.25)  # the index now names the file of the kernel for whole numbers
    assert double(0.25)
