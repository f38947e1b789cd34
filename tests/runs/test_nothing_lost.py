import json
import os

import pytest

import unsmudge
from unsmudge import UnsmudgeError
from unsmudge.review.session import Session


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize("again", ["clean", "review"])
def test_hand_edits_of_the_cleaned_file_are_kept_and_named(shop, again, first_format):
    manifest, cleaned = shop.folder / ".unsmudge-files.json", shop.folder / "cleaned.csv"
    for edition in (1, 2):
        if first_format:
            manifest.write_text(json.dumps(list(json.loads(manifest.read_text()))))
            os.utime(manifest, ns=(0, cleaned.stat().st_mtime_ns + 1))
        cleaned.write_text(edited := cleaned.read_text().replace("Mobile", f"Selma {edition}", 1))
        said = " ".join(shop.clean().summary["notes"]) if again == "clean" else Session(shop.folder).write()
        assert f"edited-by-hand-{edition}" in said and shop.cleaned().equals(shop.truth)
        assert (shop.folder / f"edited-by-hand-{edition}" / "cleaned.csv").read_text() == edited


def test_files_that_nobody_edited_and_the_list_of_findings_are_just_replaced(shop):
    shop.edit({10: {"applied": "false"}})
    unsmudge.apply(shop.folder)
    shop.clean(repair="none")
    assert not list(shop.folder.glob("edited*"))


@pytest.mark.parametrize("extension", ["csv", "parquet", "ndjson"])
def test_a_result_never_reads_an_input_that_has_changed(shop, by_text, tmp_path, extension):
    getattr(shop.dirty, f"write_{extension}")(path := tmp_path / f"orders.{extension}")
    result, before = by_text(path), path.stat()
    getattr(shop.dirty.reverse(), f"write_{extension}")(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for attempt in (lambda: result.cleaned, lambda: result.suggested, lambda: result.write(tmp_path / "out")):
        with pytest.raises(UnsmudgeError, match="has changed"):
            attempt()


def test_a_finding_whose_line_is_broken_does_not_pass_for_deleted(shop):
    findings = shop.folder / "findings.csv"
    findings.write_text(findings.read_text().replace(",DOTHAN,", ",DOTHAN,,"))
    with pytest.raises(UnsmudgeError, match=r"findings\.csv, line \d: the row has \d+ fields"):
        unsmudge.apply(shop.folder)
