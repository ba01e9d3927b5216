"""Make signals-synthetic.csv and signals-synthetic.conllu. Nobody read these sentences.

A small grammar makes the sentences, and so knows their parses. Every signal is noise, but for
two planted effects: FPD grows with a word's length, and t1 is higher on content words.
"""

import random
from dataclasses import dataclass
from pathlib import Path

SENTENCES = 240
NOUNS = "cat hen owl king pilot farmer sailor teacher gardener passenger astronomer photographer"
ADJECTIVES = "old shy calm young clever patient cheerful ambitious enthusiastic"
VERBS = "ask call help warn watch follow answer question interrupt entertain"
CONTENT = ("NOUN", "VERB", "ADJ", "ADV")
NOISE = {"FFD": 210, "FPD": 180, "NFIX": 1.3, "FP": 0.6, "MFD": 215, "TFD": 330, "NR": 0.4}
NOISE |= {"RRP": 0.3, "TRD": 60}
BANDS = ("t1", "t2", "a1", "a2", "b1", "b2", "g1", "g2")

chance = random.Random(0)


@dataclass(eq=False)
class Word:
    form: str
    upos: str
    xpos: str
    relation: str
    head: "Word | None"


def pick(words: str) -> str:
    return chance.choice(words.split())


def noun_phrase(relation: str, head: Word, depth: int = 0) -> tuple[list[Word], bool]:
    plural = chance.random() < 0.4
    noun = Word(pick(NOUNS) + "s" * plural, "NOUN", "NNS" if plural else "NN", relation, head)
    words = [Word("of", "ADP", "IN", "case", noun)] * (relation == "nmod")
    words.append(Word("the", "DET", "DT", "det", noun))
    for adjective in chance.sample(ADJECTIVES.split(), chance.choice([0, 0, 1, 2])):
        words.append(Word(adjective, "ADJ", "JJ", "amod", noun))
    words.append(noun)
    if not depth and chance.random() < 0.2:
        words += noun_phrase("nmod", noun, depth + 1)[0]
    return words, plural


def clause(relation: str, head: Word | None) -> tuple[list[Word], Word]:
    verb = Word(pick(VERBS), "VERB", "VB", relation, head)
    words, plural = noun_phrase("nsubj", verb)
    tense = pick("past past present present future")
    if tense == "future":
        words.append(Word("will", "AUX", "MD", "aux", verb))
    elif tense == "past":
        verb.form, verb.xpos = verb.form + "ed", "VBD"
    elif plural:
        verb.xpos = "VBP"
    else:
        verb.form, verb.xpos = verb.form + ("es" if verb.form == "watch" else "s"), "VBZ"
    if chance.random() < 0.3:
        words.append(Word(pick("also often still quietly"), "ADV", "RB", "advmod", verb))
    return [*words, verb, *noun_phrase("obj", verb)[0]], verb


def sentence() -> list[Word]:
    words, verb = clause("root", None)
    if chance.random() < 0.3:
        more, other = clause("advcl", verb)
        words += [Word(pick("because although while if"), "SCONJ", "IN", "mark", other), *more]
    words[0].form = words[0].form.capitalize()
    return [*words, Word(".", "PUNCT", ".", "punct", verb)]


def signals(words: list[Word]) -> list[dict[str, float]]:
    rows = [{name: mean * chance.gauss(1, 0.15) for name, mean in NOISE.items()} for _ in words]
    for place, (word, row) in enumerate(zip(words, rows, strict=True)):
        row["FPD"] += 20 * len(word.form)
        # cogsig refuses means in which the first pass is far longer than the total time.
        row["TFD"] = max(row["TFD"], row["FPD"] / 2)
        for kind, own in (("FP", "FP"), ("FD", "FFD")):
            for shift in (-2, -1, 1, 2):
                inside = 0 <= place + shift < len(rows)
                row[f"w{shift:+}_{kind}"] = rows[place + shift][own] if inside else 0
        row |= {band: chance.gauss(2, 0.3) for band in BANDS}
        row["t1"] += 1.0 * (word.upos in CONTENT)
    return rows


def main() -> None:
    table, parses = [], ["# Synthetic sentences, made by signals.py with their parses."]
    for number in range(1, SENTENCES + 1):
        tokens = sentence()
        parses.append(f"# sent_id = {number}")
        for place, token in enumerate(tokens, 1):
            head = tokens.index(token.head) + 1 if token.head else 0
            cells = [place, token.form, "_", token.upos, token.xpos, "_", head, token.relation]
            parses.append("\t".join(map(str, [*cells, "_", "_"])))
        parses.append("")
        words = tokens[:-1]  # In the table, the full stop is part of the last word.
        for place, (word, row) in enumerate(zip(words, signals(words), strict=True), 1):
            table = table or [",".join(["sentence_id", "word_id", "word", *row])]
            values = (f"{value:.0f}" if value > 9 else f"{value:.2g}" for value in row.values())
            form = word.form + "." * (place == len(words))
            table.append(",".join([str(number), str(place), form, *values]))
    for suffix, lines in ((".csv", table), (".conllu", parses)):
        path = Path(__file__).with_name(f"signals-synthetic{suffix}")
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
