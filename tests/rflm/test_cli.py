import inspect
import json
import math

import pytest

import rflm
from rflm.cli import commands


@pytest.fixture(scope="module")
def folder(tmp_path_factory, shell):
    folder = tmp_path_factory.mktemp("cli")
    (folder / "train").write_text("the cat sat\nthe dog sat down\na cat ran\n")
    (folder / "test").write_text("the cat ran\n\nzebra\n<s> </s>\n")
    assert shell("rflm train train model --kind kn --order 3", folder).stdout == ""
    return folder


def test_perplexity_through_an_arpa_pipe(folder, shell):
    command = "rflm ppl <(rflm export-arpa model -) - --json < test"
    report = json.loads(shell(command, folder).stdout)
    assert (report["tokens"], report["oovs"]) == (7, 1)
    assert report == pytest.approx(rflm.perplexity(folder / "model", folder / "test").as_dict())


def test_score_prints_a_line_a_sentence(folder, shell):
    lines = shell("rflm score model test --per-token", folder).stdout.splitlines()
    rows = [[float(field) for field in line.split("\t")] for line in lines]
    assert [len(row) for row in rows] == [4, 2, 1]
    expected = rflm.perplexity(folder / "model", folder / "test").perplexity
    assert math.exp(-sum(map(sum, rows)) / 7) == pytest.approx(expected)


def test_info(folder, shell):
    facts = dict(
        line.split(None, 1) for line in shell("rflm info model", folder).stdout.splitlines()
    )
    assert (facts["kind"], facts["order"], facts["ngrams"]) == ("kn", "3", "10 12 10")


def test_an_error_is_one_line(folder, shell):
    stderr = shell("rflm ppl model absent", folder, ok=False).stderr
    assert stderr.endswith("rflm: error: absent: No such file or directory\n")


@pytest.mark.parametrize("name", ["train", "ppl", "score", "export_arpa", "info"])
def test_a_command_takes_its_function_s_arguments(name):
    def arguments(function):
        found = inspect.signature(function).parameters.values()
        printing = ("as_json", "per_token", "explain", "tree")
        return [(p.name, p.default) for p in found if p.name not in printing]

    function = getattr(rflm, "perplexity" if name == "ppl" else name)
    assert arguments(getattr(commands, name)) == arguments(function)


def test_every_export_exists():
    assert [getattr(rflm, name).__name__ for name in rflm.__all__] == rflm.__all__
