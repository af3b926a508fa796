import pytest

pytestmark = pytest.mark.usefixtures("filled")


@pytest.fixture
def left(cli, at):
    return lambda: sorted((e["tenant"], e["model"]) for e in cli("list", *at, "--json").json)


ORDER, RESET, GLOBEX = ("acme", "large"), ("acme", "small"), ("globex", "small")


@pytest.mark.parametrize(
    ("selector", "remaining"),
    [
        ("--tenant acme", [GLOBEX]),
        ("--tenant acme --user ann", [RESET, GLOBEX]),
        ("--tenant acme --model small", [ORDER, GLOBEX]),
        ("--tenant acme --prompt-version v2", [RESET, GLOBEX]),
        ("--tenant acme --tag orders", [RESET, GLOBEX]),
        ("--tenant acme --older-than 0", [GLOBEX]),
        ("--all-tenants --model small", [ORDER]),
        ("--all-tenants --everything", []),
    ],
)
def test_selectors(cli, at, left, selector, remaining):
    count = 3 - len(remaining)
    rehearsal = cli("invalidate", *at, *selector.split(), "--dry-run", "--json")
    assert rehearsal.json == {"matched": count, "removed": 0}
    assert len(left()) == 3
    assert cli("invalidate", *at, *selector.split()).out.startswith(f"Removed {count} entr")
    assert left() == remaining


def test_an_id_is_removed_only_inside_its_tenant(cli, at, left):
    [entry] = cli("list", *at, "--tenant", "globex", "--json").json
    assert cli("invalidate", *at, "--id", entry["id"], "--tenant", "acme").code == 1
    assert cli("invalidate", *at, "--id", entry["id"], "--tenant", "globex").code == 0
    assert left() == [ORDER, RESET]


def test_what_removes_nothing(cli, at, left):
    for arguments, message in [
        ([], "Nothing is selected"),
        (["--all-tenants"], "Nothing is selected"),
        (["--model", "small"], "Give --tenant"),
        (["--everything"], "goes with --all-tenants"),
        (["--everything", "--all-tenants", "--tag", "orders"], "no other condition"),
        (["--tenant", "acme", "--user", ""], "must not be empty"),
        (["--tenant", "", "--model", "small"], "must not be empty"),
        (["--tenant", "acme", "--id", ""], "not an entry id"),
        (["--tenant", "acme", "--tenant", "globex"], "give it once"),
        (["--tenant", "acme", "--all-tenants"], "not allowed"),
    ]:
        assert cli("invalidate", *at, *arguments).failed(2, message), arguments
    assert cli("invalidate", *at, "--tenant", "acme", "--older-than", "1h").code == 1
    assert len(left()) == 3
