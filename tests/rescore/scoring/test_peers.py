"""The same counts and statistics as Kaldi and SCTK, on generated and on real transcripts."""

import random
import re

import pytest

import rescore
from rescore.report.scores import format_score


def garble(words, chance, rate):
    result = []
    for word in words:
        if chance.random() > rate:
            result.append(word)
        else:
            result += chance.choices("abcde", k=chance.randrange(3))
    return " ".join(result)


def generate(seed, utterances, speakers=1, rates=(0.3, 0.4), longest=30):
    chance = random.Random(seed)
    ref = {
        f"s{n % speakers:02}-{n:04}": " ".join(chance.choices("abcd", k=chance.randrange(longest)))
        for n in range(utterances)
    }
    return ref, *(
        {key: garble(text.split(), chance, rate) for key, text in ref.items()} for rate in rates
    )


def write(folder, line, **tables):
    for name, table in tables.items():
        (folder / name).write_text("".join(line.format(*row) for row in sorted(table.items())))


def sclite(hyp, output):
    return f"sctk sclite -s -r ref trn -h {hyp} trn {hyp} -i spu_id -o {output} stdout -f 0"


@pytest.mark.parametrize("seed", range(12))
def test_counts_are_those_of_compute_wer(seed, peer, shell, tmp_path):
    peer("compute-wer")
    ref, hyp = generate(seed, 150, rates=[(seed + 1) / 12])
    del hyp["s00-0007"]
    write(tmp_path, "{} {}\n", ref=ref, hyp=hyp)
    theirs = shell("compute-wer --text --mode=all ark:ref ark:hyp", tmp_path).stdout
    assert format_score(rescore.score(ref, hyp)) == theirs.replace(" [PARTIAL]", "").strip()


@pytest.mark.parametrize("rate", [0.1, 0.5, 1])
def test_each_utterances_counts_are_those_of_sclite(rate, peer, shell, tmp_path):
    peer("sctk")
    ref, hyp = generate(rate, 500, rates=[rate])
    write(tmp_path, "{1} ({0})\n", ref=ref, hyp=hyp)
    report = shell(sclite("hyp", "pra"), tmp_path).stdout
    theirs = dict(re.findall(r"id: \((\S+)\)\nScores: \(#C #S #D #I\) (.*)", report))
    assert theirs == {
        key: f"{counts.correct} {counts.substitutions} {counts.deletions} {counts.insertions}"
        for key, counts in rescore.score(ref, hyp, style="sclite").by_utterance.items()
    }


def sc_stats(test, ref, a, b, shell, folder):
    write(folder, "{1} ({0})\n", ref=ref, a=a, b=b)
    both = f"({sclite('a', 'sgml')}; {sclite('b', 'sgml')})"
    flag, report = ("-v", "mapsswe") if test == "mapsswe" else ("-u", "unified")
    shell(f"{both} | sctk sc_stats -p -t {test} {flag} -n out", folder)
    return (folder / f"out.stats.{report}").read_text(errors="replace")


@pytest.mark.parametrize("seed", range(6))
def test_matched_pairs_are_those_of_sc_stats(seed, peer, shell, tmp_path):
    peer("sctk")
    systems = generate(seed, 200, rates=(0.05 * (seed + 1), 0.2))
    report = sc_stats("mapsswe", *systems, shell, tmp_path)
    segments, z = re.search(r"# segs: (\d+)\).*Z Stat: (\S+)\)", report).groups()
    ours = rescore.compare(*systems, style="sclite").mapsswe
    assert (ours.segments, f"{ours.z:.3f}") == (int(segments), z)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("test", ["sign", "mcn"])
def test_exact_tests_are_those_of_sc_stats_up_to_twenty_trials(test, seed, peer, shell, tmp_path):
    peer("sctk")
    ref, a, b = generate(seed, 20, speakers=10 + seed, rates=(0.1, 0.35), longest=8)
    ref = {key: text or "a" for key, text in ref.items()}
    if seed % 2:
        a, b = b, a
    report = sc_stats(test, ref, a, b, shell, tmp_path)
    theirs = re.search(r"\| +a +\|.*?(\d\.\d{3})", report).group(1)
    ours = rescore.compare(ref, a, b, style="sclite", utt2spk={key: key[:3] for key in ref})
    assert (ours.sign if test == "sign" else ours.mcnemar).p == pytest.approx(
        float(theirs), abs=0.001
    )


@pytest.mark.parametrize(
    ("style", "errors"),
    [("kaldi", [5029, 3846, 4240, 3400, 3065]), ("sclite", [5029, 3847, 4240, 3401, 3065])],
)
def test_errors_of_real_systems(style, errors, data):
    folder = data / "scoring/rnnt"
    hyps = [folder / f"{name}.txt" for name in ("b1", "b2", "s3", "s4", "s5")]
    assert [rescore.score(folder / "ref.txt", hyp, style=style).errors for hyp in hyps] == errors


def test_matched_pairs_of_real_systems(data):
    files = [data / f"scoring/rnnt/{name}.txt" for name in ("ref", "b2", "s3")]
    pairs = rescore.compare(*files, style="sclite").mapsswe
    assert (pairs.segments, round(pairs.z, 3)) == (3072, -6.503)
