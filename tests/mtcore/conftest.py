import pytest

from tests.moses_model import write_model


@pytest.fixture(scope="session")
def imported(cli, tmp_path_factory):
    """The system of the model as it is written."""
    folder = tmp_path_factory.mktemp("moses")
    result = cli("import", write_model(folder / "model"), "--out", folder / "system")
    assert result.status == 0, result.err
    return folder / "system"
