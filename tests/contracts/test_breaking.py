"""The check that CI runs, on small repositories made from our own protos and OpenAPI file."""

import shutil

import pytest

from shop_ops import project
from tests.contracts import breaking
from tests.contracts.breaking import ACCEPTED, OPENAPI

INVENTORY = "proto/shop/inventory/v1/inventory.proto"
FIELD = "bool sold_out = 3;"


class Clone(breaking.Repository):
    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def commit(self):
        self.git("add", "--all")
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        self.git(*who, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=change")

    def cloned(self):
        self.git("clone", "--quiet", ".", "../fresh")
        return Clone(self.root.with_name("fresh"))


@pytest.fixture
def repository(tmp_path):
    made = Clone(tmp_path / "origin")
    for name in "buf.yaml", INVENTORY, OPENAPI, ACCEPTED:
        (made.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.ROOT / name, made.root / name)
    made.git("init", "--quiet", "--initial-branch=main")
    made.commit()
    return made


def test_additions_pass(repository, capsys):
    repository.edit(INVENTORY, FIELD, FIELD + " string note = 40;")
    repository.edit(OPENAPI, '"paths": {', '"paths": {"/new": {"get": {"responses": {}}},')
    repository.commit()
    breaking.main(repository.cloned().root)
    assert "2 of the protos, 2 of the JSON API" in capsys.readouterr().out


def test_breaks_fail_in_a_fresh_clone_of_main_even_behind_a_later_commit(repository):
    repository.edit(INVENTORY, FIELD, "bool sold_out = 9;")
    repository.edit(OPENAPI, '"/api/v1/categories"', '"/api/v1/shelves"')
    repository.commit()
    repository.commit()
    with pytest.raises(SystemExit) as failure:
        breaking.main(repository.cloned().root)
    assert '"3" with name "sold_out" on message "ReservationResult" was deleted' in str(
        failure.value
    )
    assert "GET /api/v1/categories: it is gone" in str(failure.value)


def test_a_field_that_main_has_had_cannot_be_taken_back(repository):
    repository.edit(INVENTORY, FIELD, FIELD + " string note = 40;")
    repository.commit()
    repository.edit(INVENTORY, " string note = 40;", "")
    (found,) = repository.breaks()
    assert '"note"' in found


def test_a_branch_may_take_back_its_own_field_but_not_break_main(repository):
    branch = repository.cloned()
    branch.git("checkout", "--quiet", "-b", "feature")
    branch.git("branch", "--quiet", "--delete", "main")  # as in CI, which has only origin/main
    branch.edit(INVENTORY, FIELD, FIELD + " string note = 40;")
    branch.commit()
    branch.edit(INVENTORY, FIELD + " string note = 40;", "string sold_out = 3;")
    branch.commit()
    (found,) = branch.breaks()
    assert 'changed type from "bool" to "string"' in found


def test_an_accepted_break_passes_and_the_next_does_not(repository):
    repository.edit(INVENTORY, FIELD, "reserved 3;")
    (repository.root / ACCEPTED).write_text("sold_out: no caller has read it for a month.\n")
    assert repository.breaks() == []
    repository.commit()
    repository.edit(INVENTORY, "bool held = 1;", "")
    (found,) = repository.breaks()
    assert '"held"' in found
