"""A toy language with word classes, agreement at a distance and topics, and checks on models."""

import numpy as np

import rflm
from rflm.text.vocabulary import END, START


def documents(count, seed, sentences=40):
    """Lists of sentences. Each document keeps to a few of the forty nouns."""
    random = np.random.default_rng(seed)

    def pick(stem, size):
        return f"{stem}{min(random.geometric(3 / size), size)}"

    def sentence(nouns):
        number = random.choice(["sg", "pl"])
        adjectives = [pick("adj", 20) for _ in range(random.integers(3))]
        subject = [pick(f"det{number}", 4), *adjectives, f"noun{random.choice(nouns)}"]
        rest = [pick("adv", 10)] * random.integers(2)
        return " ".join([*subject, pick(f"verb{number}", 15), *rest])

    topics = [random.choice(40, 5) for _ in range(count)]
    return [[sentence(nouns) for _ in range(sentences)] for nouns in topics]


def write_text(path, count, seed, sentences=40):
    path.write_text("\n\n".join("\n".join(own) for own in documents(count, seed, sentences)) + "\n")
    return path


def state_after(model, words, context=None):
    state = model.start([context])
    for word in model.vocabulary.ids(words):
        state = model.advance(state, np.array([word], np.int32))[1]
    return state[0]


def odd_states(model, context=None):
    """States after no word, short, seen, unseen, unknown and very long histories."""
    words = [
        word for number, word in enumerate(model.vocabulary.words) if number not in (START, END)
    ]
    random = np.random.default_rng(0)
    seen = documents(1, 1)[0][0].split()
    unseen = [list(random.choice(words, length)) for length in (1, 2, 3, 5, 8, 30)]
    histories = [[], seen[:1], seen[:2], seen, ["zebra"] * 3, *unseen]
    return [state_after(model, history, context) for history in histories]


def assert_normalised(model, context=None):
    for state in odd_states(model, context):
        probabilities = np.exp(model.distribution(state).astype(float))
        assert abs(probabilities.sum() - 1) < 1e-5
        assert probabilities[START] < 1e-30 < np.delete(probabilities, START).min()


def assert_stepping_agrees(model, text):
    corpus, _ = rflm.read_corpus(text, model.vocabulary)
    assert np.allclose(model.score(corpus), rflm.WordModel.score(model, corpus), atol=1e-4)
