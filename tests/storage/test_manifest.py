import json

from hypothesis import given
from hypothesis import strategies as st

from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import manifest_url, newest_kind
from storage.errors import MtflowsError

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def commit(folder, name):
    return Draft(str(folder), str(folder)).commit("note", 1, {"name": name}, name)


def test_the_highest_valid_manifest_wins(tmp_path):
    commit(tmp_path, "old")
    newest = commit(tmp_path, "new")
    assert Artifact.open(str(tmp_path)).parameters == {"name": "new"}
    path = tmp_path / manifest_url("", newest.number).lstrip("/")
    path.write_text(path.read_text().replace('"name": "new"', '"name": "odd"'))
    assert Artifact.open(str(tmp_path)).parameters == {"name": "old"}


def test_a_password_never_reaches_a_manifest(tmp_path):
    Draft(str(tmp_path), str(tmp_path)).commit("note", 1, {"url": "ftp://me:hunter2@host/x"}, "")
    assert "hunter2" not in next(tmp_path.glob("_manifest-*")).read_text()


@given(st.data())
def test_a_damaged_manifest_gives_the_artifact_or_a_message(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("fuzz")
    written = commit(folder, "only")
    [path] = folder.glob("_manifest-*")
    text, content = path.read_bytes(), json.loads(path.read_bytes())
    cut = data.draw(st.integers(0, len(text)))
    changed = content | {data.draw(st.sampled_from(sorted(content))): data.draw(JSON)}
    damaged = [text[:cut] + data.draw(st.binary(max_size=3)) + text[cut + 1 :]]
    damaged += [json.dumps(value).encode() for value in (changed, data.draw(JSON))]
    path.write_bytes(data.draw(st.sampled_from(damaged)))
    newest_kind(str(folder))
    try:
        assert Artifact.open(str(folder)).manifest == written.manifest
    except MtflowsError as error:
        assert str(folder) in str(error)
