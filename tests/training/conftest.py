import numpy as np
import pandas as pd
import pytest
import wordfreq

VOCABULARY = [word for word in wordfreq.top_n_list("en", 4000) if word.isalpha()]


@pytest.fixture(scope="session")
def made_up():
    """A word table whose `TRT` is 100 ms plus 25 a letter, and `FFD` 80 plus 10, with noise."""

    def make(seed=0, sentences=40):
        random = np.random.default_rng(seed)
        rows = [
            (sentence, place, str(word))
            for sentence in range(sentences)
            for place, word in enumerate(random.choice(VOCABULARY, random.integers(4, 12)))
        ]
        table = pd.DataFrame(rows, columns=["sentence_id", "word_id", "word"])
        letters, noise = table.word.str.len(), random.normal(0, 8, (2, len(table)))
        return table.assign(FFD=80 + 10 * letters + noise[0], TRT=100 + 25 * letters + noise[1])

    return make
