import json
import os
from pathlib import Path

import numpy as np
import pytest

from idsd.common.errors import IdsdError
from idsd.detect import folder as folders
from idsd.detect.model import Model, load_model
from idsd.detect.packing import checksum
from idsd.detect.verdicts import CLASSES
from tests.detect.small_models import above, rows_of

SMALL = Model("small", (above(10, "count", "dos"),))


@pytest.fixture
def saved(trained, tmp_path):
    trained.save(tmp_path / "model")
    return tmp_path / "model"


def arrays_of(folder):
    (path,) = folder.glob("arrays-*.bin")
    return path


def refusal(folder):
    with pytest.raises(IdsdError) as caught:
        load_model(folder)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_loaded_model_scores_as_the_saved_one(trained, saved, mixed_rows):
    loaded = load_model(saved)
    assert loaded.digest == trained.digest != SMALL.digest
    scores = loaded.judge(mixed_rows).confidence
    np.testing.assert_array_equal(scores, trained.judge(mixed_rows).confidence)


def test_a_folder_of_format_1_still_opens_and_scores_the_same():
    """Never rebuild this folder: it stands for the models that users have saved."""
    folder = Path(__file__).with_name("format_1")
    model = load_model(folder)
    cases = [json.loads(line) for line in (folder / "verdicts.jsonl").read_text().splitlines()]
    rows = rows_of(*(case["row"] for case in cases))
    verdicts = model.judge(rows)
    assert [CLASSES[each] for each in verdicts.classes] == [case["class"] for case in cases]
    scores = np.column_stack([member.scores(rows).max(axis=1) for member in model.members])
    np.testing.assert_allclose(scores, [case["scores"] for case in cases], atol=5e-3)
    dropped = model.filter.is_false(rows, verdicts.classes)
    assert dropped.tolist() == [case["false"] for case in cases]


def test_reformatting_the_manifest_is_no_damage(trained, saved):
    manifest = saved / "model.json"
    text = json.dumps(json.loads(manifest.read_text()), sort_keys=True, indent=4)
    manifest.write_text(text, newline="\r\n")
    assert load_model(saved).judge(rows_of({})).confidence == trained.judge(rows_of({})).confidence


@pytest.mark.parametrize("name", ["model.json", "arrays-*.bin"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"0.", b"1.", 1) + b"\n",
        lambda content: content[::-1],
        lambda content: b'{"a":' + b"[" * 100_000,
    ],
    ids=["empty", "cut off", "changed", "reversed", "nested"],
)
def test_damage_is_refused(saved, name, damage):
    (path,) = saved.glob(name)
    path.write_bytes(damage(path.read_bytes()))
    assert "is damaged" in refusal(saved)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda scorer: scorer["bias"].update(shape=[3]), "bias has shape (3,)"),
        (lambda scorer: scorer["bias"].update(shape=[2**31] * 4), "larger than its file"),
        (lambda scorer: scorer["bias"].update(offset=2**30), "offset"),
        (lambda scorer: scorer["bias"].update(dtype="|O"), "'|O'"),
        (lambda scorer: scorer.update(kind="oracle"), "'oracle'"),
        (lambda scorer: scorer.update(gamma=-1), "gamma is not positive"),
    ],
)
def test_nonsense_under_a_valid_checksum_is_refused(saved, change, fault):
    manifest = json.loads((saved / "model.json").read_text())
    change(manifest["content"]["members"][0]["scorer"])
    manifest["sha256"] = checksum(manifest["content"], arrays_of(saved).read_bytes())
    arrays_of(saved).rename(saved / f"arrays-{manifest['sha256'][:12]}.bin")
    (saved / "model.json").write_text(json.dumps(manifest))
    assert fault in refusal(saved)


def test_a_newer_format_is_refused_with_advice(saved):
    (saved / "model.json").write_text('{"idsd_format": 3, "all": "different"}')
    assert "has format 3, and this idsd reads up to 2: upgrade idsd" in refusal(saved)


def test_missing_and_oversized_files_are_refused(saved, tmp_path):
    assert "is not a model" in refusal(tmp_path / "absent")
    os.truncate(arrays_of(saved), folders.MAX_ARRAY_BYTES + 1)
    assert "over the limit of 256 MiB" in refusal(saved)
    arrays_of(saved).unlink()
    assert "is missing" in refusal(saved)


def test_saving_replaces_a_model_and_keeps_its_card(saved):
    (saved / "README.md").write_text("notes")
    SMALL.save(saved)
    assert load_model(saved).name == "small"
    assert {path.name for path in saved.iterdir()} == {
        *("README.md", "model.json", f"arrays-{SMALL.digest}.bin")
    }


@pytest.mark.parametrize("name", ["thesis.tex", "model.json"])
def test_saving_refuses_a_folder_that_is_no_model(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(IdsdError, match="holds files and is not a model"):
        SMALL.save(tmp_path)
    with pytest.raises(IdsdError, match="is a file"):
        SMALL.save(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


@pytest.mark.parametrize("failing_write", [0, 1])
def test_a_failed_save_leaves_the_old_model(trained, saved, monkeypatch, failing_write):
    writes = iter(range(2))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(IdsdError, match="No space left on device"):
        SMALL.save(saved)
    assert load_model(saved).digest == trained.digest
    assert not list(saved.glob(".*"))
