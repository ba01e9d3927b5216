"""Files written to ZuCo's documented structure; no file of its own was at hand."""

import tracemalloc

import numpy as np
import pytest
import scipy.io

from cogsig_infer import CogsigError, prepare
from cogsig_infer.measures import BANDS
from cogsig_infer.recordings.gaze_table import read_recorded

GAZE = ("nFixations", "FFD", "GD", "GPT", "TRT")


@pytest.fixture(params=["write_v5", "write_v73"])
def write(request, zuco_files, tmp_path):
    return lambda name, sentences: getattr(zuco_files, request.param)(tmp_path / name, sentences)


def word(content, samples=None, power=1.0, raw=None):
    """Fixated twice: for `samples`, and after a regression for as long again."""
    values = samples and [2, samples, samples, 3 * samples, 2 * samples]
    bands = {f"TRT_{band}": samples and np.full(105, power) for band in BANDS}
    return {"content": content, **dict(zip(GAZE, values or [None] * 5, strict=True)), **bands} | {
        "rawEEG": raw
    }


def test_real_electrode_values_pool_as_in_pandas(write, electrodes, pooled_bands):
    electrodes = electrodes[electrodes.sentence_id > 0].copy()
    fields = [f"{window}_{band}" for window in ("TRT", "FFD") for band in BANDS]
    electrodes.loc[electrodes.electrode == 7, fields] = np.nan

    def entry(rows):
        skipped = rows.TRT_t1.isna().all()
        bands = {field: None if skipped else rows[field].to_numpy() for field in fields}
        return word(rows.word.iloc[0], None if skipped else 110) | bands

    files = [
        write(
            f"results{reader}_NR.mat",
            [
                [entry(rows) for _, rows in sentence.groupby("word_id")]
                for _, sentence in own.groupby("sentence_id")
            ],
        )
        for reader, own in electrodes.groupby("subject")
    ]
    for window in ("TRT", "FFD"):
        prepared = prepare(files, window=window)
        np.testing.assert_allclose(prepared.table[list(BANDS)], pooled_bands(electrodes, window))
    assert prepared.readers == ["YAC", "YAG"]
    assert prepared.missing.keys().isdisjoint(["GPT", "TRD", "w-1_FD", "t1"])
    assert prepared.left_out == prepared.cautions == []


def test_samples_become_milliseconds_and_skips_zeros(write):
    zero_count = word("the") | {"nFixations": 0}
    sentence = [word("Zoë", 100, 1.0), word("—"), zero_count, word("end.", 120, 3.0)]
    path = write("resultsZAB_SR.mat", [sentence])
    table = prepare(path).table
    assert table.word.tolist() == ["Zoë", "—", "the", "end."]
    assert table[["nFix", "FFD", "GD", "GPT", "TRT", "MFD", "TRD"]].to_numpy().tolist() == [
        [2, 200, 200, 600, 400, 200, 400],
        [0] * 7,
        [0] * 7,
        [2, 240, 240, 720, 480, 240, 480],
    ]
    np.testing.assert_array_equal(table.g2, [-1, np.nan, np.nan, 1])
    assert read_recorded(path).values[0].tolist() == [2, 200, 600, 400, 1]


def test_missing_sentences_and_fields_are_left_out_of_means(write):
    def sentences(samples):
        return [[word(f"{n}a", samples), word(f"{n}b.", samples + 10)] for n in range(3)] + [
            [word("Alone.", samples)]
        ]

    patchy = sentences(150)
    patchy[0] = None
    patchy[1] = [{"content": entry["content"]} for entry in patchy[1]]
    patchy[2] = [word("2a", 150), word("2b.")]
    for entry in patchy[2]:
        del entry["GPT"]
    prepared = prepare([write("resultsZAB_NR.mat", sentences(100)), write("ZDM", patchy)])
    assert prepared.table.n_readers.tolist() == [1, 1, 1, 1, 2, 2, 2]
    assert prepared.table.FFD.tolist() == [200, 220, 200, 220, 250, 110, 250]
    assert prepared.table.GPT.tolist() == [
        600,
        660,
        600,
        660,
        600,
        330,
        750,
    ]  # A skip needs no field.
    assert "2 sentences without a recording" in prepared.notes[0]


def test_the_container_is_told_from_the_content_and_tasks_share_a_reader(zuco_files, tmp_path):
    files = [
        zuco_files.write_v73(tmp_path / "resultsZAB_SR.mat", [[word("Good.", 100)]]),
        zuco_files.write_v5(tmp_path / "resultsZAB_TSR.csv", [[word("Born.", 100)]]),
    ]
    prepared = prepare(files)
    assert [kind.split()[-1] for _, kind in prepared.inputs] == ["v7.3)", "v5)"]
    assert prepared.readers == ["ZAB"]
    assert prepared.table.text_id.tolist() == ["SR_0", "TSR_0"]
    assert "task-specific" in prepared.cautions[0]


def test_raw_eeg_is_never_held_for_two_files_and_in_v73_never_read(write, request):
    raw = np.zeros((105, 10_000))
    sentence = [word("Go", 100, raw=raw), word("on.", 110)]
    files = [write(f"resultsZ{reader}_NR.mat", [sentence]) for reader in "ABCD"]

    def peak(paths):
        tracemalloc.start()
        prepare(paths)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    prepare(files)
    one = peak(files[:1])
    assert peak(files) < one + raw.nbytes / 4
    assert "v5" in request.node.name or one < raw.nbytes / 4


def test_a_file_that_is_cut_short_is_refused(write):
    path = write("resultsZAB_NR.mat", [[word("Go", 100), word("on.", 110)]] * 2)
    whole = path.read_bytes()
    for size in np.linspace(530, len(whole) - 20, 8, dtype=int):
        path.write_bytes(whole[:size])
        with pytest.raises(CogsigError, match=r"resultsZAB_NR\.mat is damaged"):
            prepare(path)


def test_other_matlab_files_are_refused(tmp_path):
    scipy.io.savemat(tmp_path / "eeg.mat", {"EEG": np.zeros(3)})
    with pytest.raises(CogsigError, match="no struct sentenceData"):
        prepare(tmp_path / "eeg.mat")
