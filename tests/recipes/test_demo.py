from tests.recipes.conftest import DEMO_DATA


def sentences(path, skip=0):
    return [line.split()[skip:] for line in path.read_text().splitlines() if line]


def test_the_committed_data_is_small():
    assert 0 < sum(path.stat().st_size for path in DEMO_DATA.glob("*/*")) <= 3_000_000


def test_no_utterance_id_is_used_twice():
    ids = [words[0] for part in ("dev", "test") for words in sentences(DEMO_DATA / part / "text")]
    assert len(set(ids)) == len(ids) == 450


def test_what_is_spoken_comes_from_its_own_part_and_occurs_in_no_other(demo_text):
    texts = {
        path.stem: " " + path.read_text().replace("\n", " \n ") for path in demo_text.iterdir()
    }
    for part in ("dev", "test"):
        for words in sentences(DEMO_DATA / part / "text", skip=1):
            spoken = f" {' '.join(words)} "
            assert [name for name, text in texts.items() if spoken in text] == [part]


def test_training_text_repeats_no_sentence_of_another_part(demo_text):
    training = set(map(tuple, sentences(demo_text / "train.txt")))
    assert len(training) > 40_000
    for part in ("heldout", "dev", "test"):
        assert training.isdisjoint(map(tuple, sentences(demo_text / f"{part}.txt")))


def test_the_graph_costs_are_the_first_pass_models(shell, peer, tmp_path):
    peer("lattice-lmrescore", "arpa2fst")
    costs = shell(
        f"""
        lang='{DEMO_DATA}/lang'
        gzip -dc "$lang/G.arpa.gz" |
          arpa2fst --disambig-symbol='#0' --read-symbol-table="$lang/words.txt" - - |
          fstproject --project_type=output > G.fst
        gzip -dc '{DEMO_DATA}'/*/lat.1.gz |
          lattice-to-nbest --n=5 --acoustic-scale=0.1 ark:- ark:- |
          lattice-lmrescore --lm-scale=-1 ark:- G.fst ark:- |
          nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:-
        """,
        cwd=tmp_path,
    ).stdout.split()[1::2]
    assert len(costs) > 450
    assert max(abs(float(cost)) for cost in costs) < 0.01


def test_the_demo_on_a_tenth_of_its_text(recipe, tmp_path):
    assert recipe("demo", "--stop-stage 1") == {}
    text = tmp_path / "my exp" / "text" / "train.txt"
    text.write_text("\n\n".join(text.read_text().split("\n\n")[::10]))
    results = recipe("demo", "--stage 2")
    assert 10 < results["first-pass", "test", "wer"] < 25
    assert results["forest", "dev", "wer"] < results["first-pass", "dev", "wer"]
    assert 0 <= results["forest", "test", "p_vs_kneser-ney"] <= 1
