import json

import pytest
from example_scripts import example_output, run_example

HW0 = "2\nbig - T F\ncolour - red blue\nno\nyes\n4\na yes T red\nb no T blue\nc no F red\nd no F blue\n"


@pytest.mark.parametrize(
    ("name", "rows", "least", "majority"),
    [("red-wine-quality-", 298, 0.72, 154 / 298), ("Thoracic_Surgery_Data_", 85, 0.82, 73 / 85)],
)
def test_lab_1_prints_each_prediction_and_reaches_the_courses_figures(
    name, rows, least, majority, data_folder, tmp_path
):
    files = [data_folder / "shavlik-hw0" / f"{name}{part}.data" for part in ("train", "tune", "test")]
    lines = example_output("lab1", tmp_path, *files)
    figures = json.loads(lines[-1])
    assert figures["accuracy"] >= least and figures["majority"] == pytest.approx(majority)
    assert sum("(wrong" in line for line in lines[:rows]) == round(rows * (1 - figures["accuracy"]))


def test_lab_1_matches_features_and_labels_by_name(tmp_path):
    (tmp_path / "and").write_text(HW0)
    (tmp_path / "other").write_text("2\ncolour - blue red\nbig - F T\nyes\nno\n2\np no blue T\nq yes red T\n")
    lines = example_output("lab1", tmp_path, "--plain", tmp_path / "and", tmp_path / "and", tmp_path / "other")
    assert [line.split() for line in lines[:2]] == [["p", "no"], ["q", "yes"]]


@pytest.mark.parametrize(
    ("script", "text", "message"),
    [
        ("lab1", "a,b\n1,2\n", "does not start as HW0 files do"),
        ("lab1", HW0.replace("blue", "green"), "'green'"),
        ("lab1", HW0.replace("big", "tall"), "no column 'big'"),
        ("lab2", "<>\nA h\n", "there are only 1"),
        ("lab3", "no picture", "bad"),
    ],
)
def test_a_bad_file_gets_one_line(script, text, message, tmp_path, capsys):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_text(HW0)
    bad.write_text(text)
    with pytest.raises(SystemExit, match="1"):
        example_output(script, tmp_path, *{"lab1": [good, good, bad], "lab2": [bad], "lab3": [bad] * 3}[script])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_lab_2_splits_as_the_course_does_and_beats_the_majority(data_folder, tmp_path):
    parts = [data_folder / "protein" / f"protein-secondary-structure.{part}" for part in ("train", "test")]
    (tmp_path / "both").write_bytes(b"".join(part.read_bytes() for part in parts))
    figures = run_example("lab2", tmp_path, tmp_path / "both")
    assert figures["residues"] == {"train": 13_442, "tune": 4_307, "test": 3_876}
    assert figures["accuracy"] > 0.6 > 0.55 > figures["majority"]


def test_lab_2_sweeps_any_file_and_dumps_what_lab_1_reads(tmp_path):
    (tmp_path / "proteins").write_text("<>\nA h\nV e\nG _\nG _\n" * 6)
    figures = run_example("lab2", tmp_path, tmp_path / "proteins", "--sweep", "--dump")
    assert [run["value"] for run in figures["sweep"] if run["setting"] == "hidden"] == [10, 100, 1000]
    assert {run["setting"] for run in figures["sweep"]} == {"hidden", "dropout", "weight_decay", "momentum"}
    lines = example_output("lab1", tmp_path, *(tmp_path / f"protein-{part}.data" for part in ("train", "tune", "test")))
    assert [line.split()[1:] for line in lines[:4]] == [["helix"], ["sheet"], ["coil"], ["coil"]]


def test_lab_3_learns_the_pictures(data_folder, tmp_path):
    folders = [data_folder / "shavlik-lab3" / f"{part}set" for part in ("train", "tune", "test")]
    figures = run_example("lab3", tmp_path, *folders)
    for name, row in zip(figures["classes"], figures["confusion"], strict=True):
        assert sum(row) == len(list(folders[2].glob(f"{name}_image_*")))
    assert figures["accuracy"] == sum(row[i] for i, row in enumerate(figures["confusion"])) / 178 > 0.6
