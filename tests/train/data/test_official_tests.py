"""Nothing learns from an official test set."""

import shutil

import pytest

from cogsig_infer import CogsigError, evaluate
from cogsig_infer.recordings.gaze_table import read_recorded


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "train TEST -o out",
        "train provo TEST -o out",
        "train provo --text TEST -o out",
        "train provo --recipe ensemble --borrow TEST -o out",
        "train TEST --recipe bridge --task WordLen -o out",
        "train hindi-fixations --recipe scanpaths --text TEST -o out",
        "bridge TEST --quick -o out",
        "compare-features TEST -o out.csv",
    ],
)
def test_every_way_of_learning_refuses_it(cogsig, corpus, tmp_path, monkeypatch, command, as_file):
    shutil.copy(corpus("cmcl2021-test"), tmp_path / "mine.csv")
    monkeypatch.chdir(tmp_path)
    run = cogsig(*command.replace("TEST", "mine.csv" if as_file else "cmcl2021-test").split())
    assert run.code != 0
    assert "is an official test set" in run.err
    assert "cogsig evaluate cmcl2021-test --model" in run.err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]


def test_it_is_not_suggested_for_training(corpus):
    corpus("zuco1-binned")
    with pytest.raises(CogsigError, match="such as cmcl2021, provo") as refusal:
        read_recorded("zuco1-binned")
    assert "cmcl2021-test" not in str(refusal.value)


def test_it_can_be_scored_on_and_no_bundled_model_has_seen_it(corpus):
    corpus("cmcl2021-test")
    evaluation = evaluate("cmcl2021-test", ["cmcl", "general"], measures=["TRT"])
    assert evaluation.trained_on == {"cmcl": 0, "general": 0}
    assert (evaluation.unseen.sentences, evaluation.unseen.words) == (191, 3554)
