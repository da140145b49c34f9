"""Which imports with --set-stock finish an earlier one."""

from contextlib import suppress

import pytest

from shop_ops.catalog_files.upload import resumable_run
from shop_ops.errors import ShopError
from shop_ops.home import Home

TEA, GHEE = ("TEA", {"available": 20}), ("GHEE", {"available": 5})


@pytest.fixture
def run_of(tmp_path):
    def run(name, *rows, stops=False, restart=False):
        resumable = resumable_run(Home(tmp_path), tmp_path / name, rows, restart=restart)
        with suppress(InterruptedError), resumable as run_id:
            if stops:
                raise InterruptedError
        return run_id

    return run


def test_the_same_rows_resume_once_whatever_was_imported_in_between(run_of):
    first = run_of("a.csv", TEA, stops=True)
    assert run_of("b.csv", GHEE) != first
    assert run_of("renamed.csv", TEA) == first
    assert run_of("a.csv", TEA) != first


def test_a_changed_file_is_refused_until_it_is_restarted(run_of, capsys):
    first = run_of("a.csv", TEA, stops=True)
    with pytest.raises(ShopError, match="--restart"):
        run_of("a.csv", GHEE, TEA)
    second = run_of("a.csv", GHEE, TEA, restart=True, stops=True)
    assert capsys.readouterr().err == ""
    assert run_of("a.csv", GHEE, TEA) == second != first
    assert run_of("a.csv", TEA) not in (first, second)
