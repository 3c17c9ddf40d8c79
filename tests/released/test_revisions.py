import json

from tests.released.revisions import RECORD, build_all, unannounced


def test_a_stage_whose_output_changes_gets_a_new_revision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorded, built = json.loads(RECORD.read_text()), build_all()
    assert unannounced(recorded, built) == [], "Raise the revision of these stages."
    assert built == recorded, "Record the new fingerprints: python -m tests.released.revisions"
