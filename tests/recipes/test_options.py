"""What local/recipe.sh gives every recipe."""

import pytest

from tests.conftest import ROOT

RECIPES = sorted(path.parent.name for path in ROOT.glob("recipes/*/run.sh"))
PROBE = f"""#!/usr/bin/env bash
# A recipe to test.
#   --exp DIR
#   --stage N
#   --stop-stage N
#   --some-value X
some_value=1
. '{ROOT}/local/recipe.sh'
parse_options "$@"
if begin_stage 1 first; then record first set metric "$some_value"; fi
if begin_stage 2 second; then record second set metric "$(expr "$some_value" + 1)"; fi
if begin_stage 10 last; then measure last set 1 test "$some_value" != 13; fi
"""


@pytest.fixture
def probe(shell, tmp_path):
    """Run the recipe above; return its messages, and the system and value of each result."""
    (tmp_path / "run.sh").write_text(PROBE)

    def run(options, ok=True):
        messages = shell(f"bash run.sh --exp . {options}", cwd=tmp_path, ok=ok).stderr
        table = tmp_path / "results.tsv"
        rows = table.read_text().splitlines()[1:] if table.exists() else []
        return messages, [(row.split("\t")[0], row.split("\t")[3]) for row in rows]

    return run


def test_a_stage_run_again_replaces_only_its_own_results(probe):
    _, rows = probe("")
    assert rows[:2] == [("first", "1"), ("second", "2")]
    assert [system for system, _ in rows[2:]] == ["last"] * 3
    _, again = probe("--stage 2 --stop-stage 2 --some-value 5")
    assert again == [("first", "1"), ("second", "6"), *rows[2:]]


@pytest.mark.parametrize(
    ("value", "message", "kept"),
    [("word", "no value for metric", ["first"]), ("13", "failed: test 13", ["first", "second"])],
)
def test_a_failed_command_stops_the_recipe_and_records_nothing(probe, value, message, kept):
    messages, rows = probe(f"--some-value {value}", ok=False)
    assert message in messages
    assert [system for system, _ in rows] == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--root /", "unknown option --root"),
        ("--stage=2", "write options as --name value"),
        ("extra", "unknown option extra"),
        ("--stage", "--stage needs a value"),
        ("--stage two", "take numbers"),
        ("--exp ''", "--exp is empty"),
    ],
)
def test_a_bad_option_is_one_line(probe, options, message):
    messages, rows = probe(options, ok=False)
    [line] = messages.splitlines()
    assert message in line
    assert rows == []


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_has_the_common_options(shell, name):
    usage = shell(f"'{ROOT}/recipes/{name}/run.sh' --help").stdout.split()
    assert {"--data", "--exp", "--stage", "--stop-stage"} <= set(usage)


@pytest.mark.parametrize("name", RECIPES)
def test_a_missing_file_is_named_before_any_work(shell, tmp_path, name):
    result = shell(f"'{ROOT}/recipes/{name}/run.sh' --data nowhere", cwd=tmp_path, ok=False)
    assert "error: nowhere/" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("name", "source"), [("ptb", "LDC99T42"), ("librispeech", "OpenSLR")])
def test_without_data_a_recipe_says_what_to_obtain(shell, tmp_path, name, source):
    assert source in shell(f"'{ROOT}/recipes/{name}/run.sh'", cwd=tmp_path, ok=False).stderr
