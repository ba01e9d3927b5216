"""Languages in the manual: python benchmarks/languages.py UDHR2 [detection|sentences|zipf|speed]...

UDHR2 is the folder of NLTK's corpus of that name. To compare frequencies in Chinese, Japanese and
Korean too, install wordfreq[cjk].
"""

import sys
import time
from itertools import combinations, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import wordfreq
from timing import COGSIG, process

from cogsig_infer import Predictor, predict_files
from cogsig_infer.arrays import from_list
from cogsig_infer.corpora import CORPORA, corpus_file
from cogsig_infer.features.spelling import spell
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.text.splitting import split_texts
from cogsig_kernels.jit import always_compile
from cogsig_kernels.spelling import ZIPF
from cogsig_train.data.unlabelled import wikitext_paragraphs

UDHR = dict(
    pair.split(":")
    for pair in """ar:arb bg:bul bn:ben ca:cat cs:ces da:dan de:deu el:ell_monotonic en:eng es:spa
    fa:pes_1 fi:fin fil:tgl fr:fra he:heb hi:hin hu:hun id:ind is:isl it:ita ja:jpn ko:kor lt:lit
    lv:lav mk:mkd ms:mly_latn nb:nob nl:nld pl:pol pt:por_PT ro:ron ru:rus sh:srp_cyrl sk:slk sl:slv
    sv:swe ta:tam tr:tur uk:ukr ur:urd vi:vie zh:cmn_hans""".split()  # noqa: SIM905
)
WITHOUT_LEXICON = ["afr", "amh", "cym", "est", "eus", "hye", "kat", "kaz", "mar", "swh", "zul"]
KIN = {"id": "ms", "ms": "id"}
MIXED = ["en", "de", "fr", "es", "ru", "ar", "hi", "zh", "ja", "ko"]
RARE = 2.0
TABLE_WORDS = 600_000


def udhr(name):
    return (Path(sys.argv[1]) / f"{name}.txt").read_text(encoding="utf-8")


def words_of(text, code):
    return split_texts(from_list([text]), LanguageDetector(code)).words.text.to_pylist()


def samples():
    """Source, language and words."""
    for code, name in UDHR.items():
        yield "UDHR", code, words_of(udhr(name), code)
    for name, corpus in CORPORA.items():
        if name == f"meco-{corpus.language}":
            yield "MECO", corpus.language, read_recorded(name).words.text.to_pylist()


def pieces(words, code, size):
    space = "" if code in ("zh", "ja") else " "
    return [space.join(words[at : at + size]) for at in range(0, len(words) - size, size)]


def detect(texts):
    """Each text's language, as a document of its own."""
    return np.array(
        [LanguageDetector().of_document(from_list(words_of(one, "und"))) for one in texts]
    )


def report(title, results):
    """`results` holds a source, a language and flags."""
    for source in dict.fromkeys(source for source, _, _ in results):
        own = {code: flags for its, code, flags in results if its == source}
        worst = sorted((np.mean(flags), code) for code, flags in own.items())[:4]
        print(
            f"{title}, {source}: {np.mean(every := np.concatenate([*own.values()])):.2%} of "
            f"{len(every):,}; lowest {', '.join(f'{code} {share:.1%}' for share, code in worst)}"
        )


def detection():
    texts = list(samples())
    for size in (20, 10, 5):
        results = [
            (source, code, np.isin(detect(pieces(words, code, size)), [code, KIN.get(code, code)]))
            for source, code, words in texts
        ]
        report(f"Right at {size} words", results)
    for size in (20, 200):
        found = {
            name: detect(pieces(words_of(udhr(name), "und"), name, size))
            for name in WITHOUT_LEXICON
        }
        report(f"No lexicon, at {size} words", [("UDHR", n, f == "und") for n, f in found.items()])
    english = {
        "UD EWT": treebank_sentences(),
        "WikiText": split_texts(from_list(wikitext_paragraphs())).words.joined().to_pylist(),
    }
    for name, texts in english.items():
        wrong = np.mean(detect(texts) != "en")
        print(f"English taken for something else, {name}: {wrong:.2%} of {len(texts):,}")


def sentences():
    """Documents of two languages by turns, sentence by sentence; and documents of one."""
    own = {}
    for code, name in UDHR.items():
        split = split_texts(from_list([udhr(name)]), LanguageDetector(code))
        typed = split.words.joined(split.unspaced).to_pylist()
        # Headings have no stop, and would run into the next sentence.
        own[code] = [one for one in typed if not one[-1].isalnum() and one[-1] not in ",:;"]
    for title, gap in (("sentence", " "), ("paragraph", "\n\n")):
        results = {pair: by_turns(own, pair, gap) for pair in combinations(own, 2)}
        shares = sorted((np.mean(flags), "/".join(pair)) for pair, flags in results.items())
        print(
            f"Right, by turns of a {title}: {np.mean(np.concatenate([*results.values()])):.2%}; "
            f"{sum(share < 0.98 for share, _ in shares)} of {len(shares)} pairs are under 98%: "
            + ", ".join(f"{pair} {share:.1%}" for share, pair in shares[:12])
        )
    documents = [("UDHR", code, udhr(name)) for code, name in UDHR.items()]
    documents.append(("WikiText", "en", "\n\n".join(wikitext_paragraphs())))
    documents.append(("UD EWT", "en", "\n\n".join(treebank_sentences())))
    staying = [
        (source, code, split_texts(from_list([text])).words.languages == code)
        for source, code, text in documents
    ]
    report("Sentences that stay in their document's language", staying)


def by_turns(own, pair, gap):
    """For each sentence of ten words or more, whether nine in ten of them get its language."""
    typed = [one for turn in zip(*(own[code] for code in pair), strict=False) for one in turn]
    split = split_texts(from_list([gap.join(typed)]))
    edges = split.starts.searchsorted(np.cumsum([0, *(len(one) + len(gap) for one in typed)]))
    found = np.split(split.words.languages_at(), edges[1:-1])
    return [np.mean(one == code) >= 0.9 for one, code in zip(found, cycle(pair)) if len(one) >= 10]


def treebank_sentences():
    lines = corpus_file("ud-ewt").read_text(encoding="utf-8").splitlines()
    return [line[9:] for line in lines if line.startswith("# text = ")]


def zipf():
    results = []
    for source, code, words in samples():
        try:  # wordfreq does not know `l’eau` unless its apostrophe is straight.
            theirs = np.array([wordfreq.zipf_frequency(w.replace("’", "'"), code) for w in words])
        except ImportError:
            print(f"{code} needs wordfreq[cjk]")
            continue
        spelt = spell(from_list(words), shipped_lexicon(code))
        close = abs(spelt.values[spelt.of_word, ZIPF] - theirs) <= 0.5
        results.append((source, code, close[theirs >= RARE]))
        wordfreq.get_frequency_dict.cache_clear()
        wordfreq.get_frequency_list.cache_clear()
    report("Within 0.5 Zipf", results)


def drawn_texts(code, words):
    """Texts of 20 words, drawn by frequency: the UDHR has too few distinct ones to time fairly."""
    listed = wordfreq.get_frequency_dict(code, "small")
    shares = np.fromiter(listed.values(), float)
    drawn = np.random.default_rng(0).choice(len(listed), words, p=shares / shares.sum())
    stop = "。" if code in ("zh", "ja") else "."
    return [text + stop for text in pieces(np.array([*listed], object)[drawn], code, 20)]


def speed():
    texts = {code: drawn_texts(code, TABLE_WORDS) for code in MIXED}
    texts["all ten"] = [texts[MIXED[row % 10]][row] for row in range(len(texts["en"]))]
    runs = [("en", "auto"), ("en", "en"), *((name, "auto") for name in list(texts)[1:])]
    with TemporaryDirectory() as scratch:
        output, english = Path(scratch) / "out.csv", None
        for name, language in runs:
            pd.DataFrame({"text": texts[name]}).to_csv(
                path := Path(scratch) / "in.csv", index=False
            )
            predictor, times = Predictor(language=language), []
            for _ in range(3):
                start = time.process_time()
                words = predict_files(path, output, predictor, on_note=lambda note: None)
                times.append((time.process_time() - start) / words)
            english = english or min(times)
            megabytes = process(COGSIG, "predict", path, "-o", output).megabytes
            print(
                f"{name}, --language {language}: {min(times) * 1e9:.0f} ns of CPU a word, "
                f"{min(times) / english:.2f} times English; {megabytes:.0f} MB"
            )


if __name__ == "__main__":
    always_compile()
    for part in sys.argv[2:] or ("detection", "sentences", "zipf", "speed"):
        {"detection": detection, "sentences": sentences, "zipf": zipf, "speed": speed}[part]()
