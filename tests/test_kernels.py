import numba
import pytest

from dyetrace.core.kernels import compiled


def test_a_loop_runs_where_its_code_cannot_be_cached(monkeypatch, tmp_path):
    """As in a read-only container, or for a user with no home."""
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        doubled = compiled(nogil=True)(lambda number: 2 * number)
    assert doubled(21) == 42
    assert doubled.signatures
