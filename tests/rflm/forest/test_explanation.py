import json
import math
from collections import Counter

import pytest

import rflm
from rflm.forest.survey import trees_of
from rflm.forest.tree import FEATURE, LEAF, TOKENS

HISTORIES = ["", "detsg1", "detpl1 adj1 noun3", "adv1 zebra verbsg2", "adj1 adj2 " * 15]


@pytest.fixture(scope="module")
def classic(toy):
    return rflm.train(toy.train, toy.folder / "to explain", "classic", 3, toy.heldout, trees=3)


@pytest.fixture(params=["toy_forest", "classic"])
def forest(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize("word", ["verbpl1", "</s>"])
def test_the_components_add_up_to_the_score(forest, history, word):
    explanation = rflm.explain(forest, history, word)
    sentence = [history if word == "</s>" else f"{history} {word}"]
    score, baseline = (
        math.exp(rflm.score(model, sentence)[0][len(history.split())])
        for model in (forest, forest.ngram)
    )
    parts = explanation.components
    assert sum(own.weight for own in parts) == pytest.approx(1, abs=1e-5)
    assert sum(own.weight * own.probability for own in parts) == pytest.approx(score, rel=1e-4)
    assert (explanation.probability, explanation.kneser_ney) == pytest.approx(
        (score, baseline), rel=1e-4
    )
    assert len(explanation.paths) == forest.settings["trees"]
    assert len(explanation.as_text().splitlines()) < 70


def test_a_path_is_the_training_text_sifted_by_its_questions(toy, classic):
    """The size of each node on a path is the number of training tokens whose paths pass it."""
    lines = [["<s>", *line.split()] for line in toy.train.read_text().splitlines() if line]
    histories = Counter(
        tuple(line[max(0, end - 2) : end]) for line in lines for end in range(2, len(line) + 1)
    )
    expected, sizes = Counter(), {}
    for history, count in histories.items():
        path = rflm.explain(classic, history, "adv1").paths[0]
        sides = tuple(own.side for own in path.questions)
        for depth, size in enumerate([*(own.size for own in path.questions), path.size]):
            expected[sides[:depth]] += count
            sizes[sides[:depth]] = size
    assert max(map(len, sizes)) > 1
    assert sizes == expected


def test_questions_name_the_history_s_words_and_their_sides(forest):
    history, listed = ["detsg1", "adj1", "noun3"], 0
    for path in rflm.explain(forest, history, "verbsg1").paths:
        for question in path.questions:
            assert question.word == history[int(question.feature.split()[-1])]
            assert question.left and question.right
            if question.word in question.left + question.right:
                assert question.word in getattr(question, question.side) and not question.unseen
                listed += 1
    assert listed


def test_an_unseen_word_stops_only_in_a_classic_tree(classic, toy_forest, caplog):
    stopped = rflm.explain(classic, "zebra zebra", "adv1")
    assert "read as <unk>: zebra" in caplog.text
    assert stopped.probability == pytest.approx(stopped.kneser_ney)
    for path in stopped.paths:
        assert [(own.word, own.side, own.unseen) for own in path.questions] == [
            ("<unk>", None, True)
        ]
    paths = rflm.explain(toy_forest, "zebra zebra", "adv1").paths
    questions = [own for path in paths for own in path.questions if own.feature.startswith("word")]
    assert any(own.unseen for own in questions)
    assert all(own.side for own in questions)


@pytest.mark.parametrize(
    ("history", "word"), [("a </s> b", "c"), ("a <s>", "c"), ("a", "<s>"), ("a", ""), ("a", "b c")]
)
def test_what_is_no_prediction_is_refused(toy_forest, history, word):
    with pytest.raises(rflm.InputError, match="give one"):
        rflm.explain(toy_forest, history, word)


def test_an_ngram_model_has_nothing_to_explain(toy_forest):
    with pytest.raises(rflm.InputError, match="give a forest"):
        rflm.explain(toy_forest.ngram, "adj1", "noun1")


def test_info_accounts_for_every_byte_and_question(forest):
    facts = rflm.info(forest)
    assert sum(part["bytes"] for part in facts["parts"]) == facts["bytes"]
    assert sum(grove["trees"] for grove in facts["groves"]) == facts["trees"]
    asked = [
        (str(own.features[node[FEATURE]]), int(node[TOKENS]))
        for own in trees_of(forest)
        for node in own.tree.nodes[:-1]
        if node[FEATURE] != LEAF
    ]
    assert sum(grove["leaves"] for grove in facts["groves"]) == len(asked) + facts["trees"]
    for record in facts["features"]:
        sizes = [size for name, size in asked if name == record["feature"]]
        assert record["questions"] == len(sizes)
        assert record["share_by_tokens"] == pytest.approx(sum(sizes) / sum(n for _, n in asked))


def test_the_command(toy, toy_forest, shell):
    text = shell("rflm info forest", toy.folder).stdout
    assert "Kneser-Ney model" in text and "word -1" in text and "{" not in text
    assert json.loads(shell("rflm info forest --json", toy.folder).stdout) == rflm.info(toy_forest)
    command = "rflm info forest --explain '<s> detsg1 noun3'"
    expected = rflm.explain(toy_forest, "detsg1", "noun3")
    assert json.loads(shell(f"{command} --json", toy.folder).stdout) == expected.as_dict()
    assert shell(f"{command} --tree 10", toy.folder).stdout == expected.as_text(10) + "\n"
    with pytest.raises(rflm.InputError, match="give 1 to 10"):
        expected.as_text(11)
