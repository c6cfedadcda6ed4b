"""Speak sentences with flite and decode them with PocketSphinx.

Writes text, utt2spk and acoustic.txt: Kaldi lattices in text form, with acoustic costs only.
make_lattices.sh runs this in an environment that has PocketSphinx.
"""

import argparse
import subprocess
import tempfile
import wave
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from pocketsphinx import Decoder

VOICES = ("awb", "kal16", "rms", "slt")
# No shorter than the run of words that prepare_text.py keeps out of the training text.
SENTENCE_LENGTHS = range(8, 17)
FRAMES_A_SECOND = 100
LEAST_POSTERIOR = 1e-6


def choose_sentences(text: str, words: dict[str, int], count: int, first: int) -> dict[str, str]:
    """Sentences by utterance id, drawn from each chapter in turn. A chapter has one voice."""
    chapters = [
        [
            (sentence, f"{VOICES[number % len(VOICES)]}-{number:02}-{line:03}")
            for line, sentence in enumerate(chapter.splitlines())
            if len(sentence.split()) in SENTENCE_LENGTHS and set(sentence.split()) <= words.keys()
        ]
        for number, chapter in enumerate(text.split("\n\n"), first)
    ]
    distinct = dict(pair for turn in zip_longest(*chapters) for pair in turn if pair)
    return {name: sentence for sentence, name in list(distinct.items())[:count]}


def speak(sentence: str, voice: str, scratch: Path) -> bytes:
    """16-bit samples at 16 kHz."""
    recording = str(scratch / "speech.wav")
    subprocess.run(["flite", "-voice", voice, "-t", sentence.lower(), "-o", recording], check=True)
    with wave.open(recording) as audio:
        return audio.readframes(audio.getnframes())


def decode(decoder: Decoder, samples: bytes, scratch: Path) -> str:
    """The lattice in HTK's format."""
    decoder.start_utt()
    decoder.process_raw(samples, full_utt=True)
    decoder.end_utt()
    decoder.get_prob()  # Fills in the posteriors of the links.
    decoder.get_lattice().write_htk(str(scratch / "lattice.slf"))
    return (scratch / "lattice.slf").read_text()


def kaldi_lines(slf: str, words: dict[str, int]) -> Iterator[str]:
    """A compact lattice in which every frame has transition-id 1, and noises are epsilons.

    In PocketSphinx's lattices a node's word starts at its time, and the links leaving it score it.
    """
    records = [
        dict(field.split("=") for field in line.split())
        for line in slf.splitlines()
        if not line.startswith("#")
    ]
    nodes = {record["I"]: record for record in records if "I" in record}
    links = [record for record in records if float(record.get("p", 0)) >= LEAST_POSTERIOR]
    header = {key: value for record in records for key, value in record.items()}
    # Kaldi takes the source of the first arc for the start state.
    for link in sorted(links, key=lambda link: link["S"] != header["start"]):
        source, target = nodes[link["S"]], nodes[link["E"]]
        frames = round(FRAMES_A_SECOND * (float(target["t"]) - float(source["t"])))
        weight = f"0,{-float(link['a'])},{'_'.join('1' * frames)}"
        yield f"{link['S']} {link['E']} {words.get(source['W'], 0)} {weight}\n"
    yield f"{header['end']} {len(nodes)} {words.get(nodes[header['end']]['W'], 0)} 0,0,\n"
    yield f"{len(nodes)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("count", type=int, help="how many sentences to speak")
    parser.add_argument("lang", type=Path, help="holds words.txt, lexicon.txt and G.arpa")
    parser.add_argument("out", type=Path)
    parser.add_argument("--first-chapter", type=int, default=0, help="keeps two sets' ids apart")
    options = parser.parse_args()
    lang, out = options.lang, options.out
    table = map(str.split, (lang / "words.txt").read_text().splitlines())
    words = {word: int(number) for word, number in table}
    chosen = choose_sentences(options.text.read_text(), words, options.count, options.first_chapter)
    sentences = sorted(chosen.items())
    voices = {name: name.split("-")[0] for name, _ in sentences}
    out.mkdir(parents=True, exist_ok=True)
    (out / "text").write_text("".join(f"{name} {sentence}\n" for name, sentence in sentences))
    (out / "utt2spk").write_text("".join(f"{name} {voice}\n" for name, voice in voices.items()))
    decoder = Decoder(
        lm=str(lang / "G.arpa"), dict=str(lang / "lexicon.txt"), maxhmmpf=3000, loglevel="ERROR"
    )
    with tempfile.TemporaryDirectory() as scratch, (out / "acoustic.txt").open("w") as lattices:
        for name, sentence in sentences:
            slf = decode(decoder, speak(sentence, voices[name], Path(scratch)), Path(scratch))
            lattices.writelines([f"{name} \n", *kaldi_lines(slf, words), "\n"])


if __name__ == "__main__":
    main()
