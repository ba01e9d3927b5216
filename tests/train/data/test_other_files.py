"""The files of `--text` and `--borrow` are read as the training data is."""

import pytest

from cogsig_infer import CogsigError
from cogsig_train import train
from cogsig_train.data.loading import borrowed_corpora


def test_a_borrowed_table_takes_the_users_columns_encoding_and_units(
    made_up, tmp_path, monkeypatch
):
    borrowed = []

    def fit(data, settings, options):
        borrowed.extend(borrowed_corpora(data, options.borrow, settings))
        raise NotImplementedError

    monkeypatch.setattr("cogsig_train.recipes.ensemble.fit", fit)
    other = made_up(seed=1).assign(word=lambda table: table.word.str.replace("e", "é"))
    renamed = other.rename(columns={"word": "shown", "TRT": "looked"})
    renamed.to_csv(tmp_path / "other.csv", index=False, encoding="cp437")
    options = {"columns": {"word": "shown", "TRT": "looked"}, "encoding": "cp437", "units": "ms"}
    with pytest.raises(NotImplementedError):
        train(
            made_up(),
            output=tmp_path / "m",
            recipe="ensemble",
            borrow=tmp_path / "other.csv",
            **options,
        )
    (corpus,) = borrowed
    assert corpus.words.text.to_pylist() == other.word.tolist()
    assert corpus.units == {"FFD": "ms", "TRT": "ms"}


def test_more_text_takes_the_users_columns_and_encoding(made_up, tmp_path):
    def graph(file, **options):
        table, text = made_up(sentences=15), tmp_path / file
        bundle = train(table, output=tmp_path / "m", text=text, refit=False, **options)
        return bundle.manifest.files["model.onnx"]

    (tmp_path / "a.txt").write_text("The café shut.", "utf-8")
    (tmp_path / "a.csv").write_text("id,prose,note\n1,The café shut.,Not this.\n", "cp437")
    assert graph("a.csv", columns={"text": "prose"}, encoding="cp437") == graph("a.txt")


def test_a_column_that_no_file_has_is_refused(made_up, tmp_path):
    (tmp_path / "a.csv").write_text("id,prose\n1,The shop shut.\n")
    columns = {"text": "prose", "TRT": "misspelt"}
    with pytest.raises(CogsigError, match="has no column misspelt"):
        train(made_up(), output=tmp_path / "m", text=tmp_path / "a.csv", columns=columns)
