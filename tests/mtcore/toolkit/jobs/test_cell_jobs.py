import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtflows import CellTable, Job, JobSettings, MtflowsError, PhraseCells, StreamingJob, run_job
from tests.corpora import write_lines, write_parallel

CELLS = JobSettings(input_format="cells", output_format="cells", maps=3)


@pytest.fixture
def pages(tmp_path):
    with CellTable.create(tmp_path / "pages", ["text"], tablet_bytes=2000) as table:
        rows = [f"page{number:03d}" for number in range(300)]
        table.put_many(rows, "text", "body", [f"group{number % 7}" for number in range(300)])
    CellTable.create(tmp_path / "index", ["pages"]).close()
    return tmp_path / "pages"


def test_a_job_reads_one_table_and_writes_another(processes, pages):
    def invert(row, cells):
        yield cells[0].value, {("pages", row): b"yes"}

    result = run_job(Job(map=invert), pages, pages.parent / "index", CELLS, processes)
    assert (result.records, result.map_tasks) == (300, 3)
    found = CellTable.open(pages.parent / "index").read_row("group3")
    assert [cell.column for cell in found] == [b"page%03d" % n for n in range(3, 300, 7)]


def test_a_command_reads_and_prints_a_line_for_each_cell(processes, pages):
    job = StreamingJob("sed s/text:body/pages:copy/", "NONE")
    run_job(job, pages, pages.parent / "index", CELLS, processes)
    assert CellTable.open(pages.parent / "index").get("page010", "pages", "copy") == b"group3"


def test_a_failed_job_adds_nothing(processes, pages):
    def fail_late(row, cells):
        yield row, {"pages:x" if row < b"page290" else "missing:x": b""}

    with pytest.raises(MtflowsError, match="no family 'missing'"):
        run_job(Job(map=fail_late, reducers=0), pages, pages.parent / "index", CELLS, processes)
    assert list(CellTable.open(pages.parent / "index").scan()) == []


@pytest.fixture(scope="module")
def phrases(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrases")
    source, target = write_parallel(folder / "train", 60)
    links = write_lines(folder / "links", ["0-0 1-1 2-2"] * 60)
    sides = "--source", source, "--target", target, "--links", links
    assert cli("phrases", *sides, "--max-length", 3, "--out", folder / "table").status == 0
    return folder / "table"


def test_a_phrase_table_reads_as_its_text(cli, phrases):
    fields = [line.split(" ||| ") for line in cli("export", phrases).out.splitlines()]
    expected = sorted((source.encode(), target.encode()) for source, target, *_ in fields)
    table = PhraseCells(phrases)
    assert [(cell.row, cell.column) for cell in table.scan(families="scores")] == expected
    source, target, scores, *_ = fields[5]
    found, missing = table.get_many([source, "no such"], "scores", target)
    assert missing is None
    assert [*map(float, found.split())] == pytest.approx([*map(float, scores.split())], rel=1e-4)


ROWS = st.lists(
    st.sampled_from(["das", "der", "d", "ein", "eine", "hund", "ü", "", "!"]), max_size=4
)


@given(ROWS.map(" ".join), ROWS.map(" ".join))
def test_any_range_of_a_phrase_table_is_a_slice_of_the_whole(phrases, start, stop):
    table, low, high = PhraseCells(phrases), start.encode(), stop.encode()
    whole = list(table.scan(families="counts"))
    assert list(table.scan(start, stop, families="counts")) == [
        cell for cell in whole if low <= cell.row < high
    ]
    assert list(table.scan(prefix=start, families="counts")) == [
        cell for cell in whole if cell.row.startswith(low)
    ]
    assert table.read_row(start, families="counts") == [cell for cell in whole if cell.row == low]


def test_a_job_reads_a_phrase_table(processes, phrases, tmp_path):
    job = Job(
        map=lambda row, cells: [("pairs", len(cells) // 3)], reduce=lambda k, v: [(k, sum(v))]
    )
    run_job(job, phrases, tmp_path, JobSettings(input_format="cells"), processes)
    pairs = len(list(PhraseCells(phrases).scan(families="scores")))
    assert (tmp_path / "part-00000").read_text() == f"pairs\t{pairs}\n"


def test_a_command_copies_names_that_are_not_text(processes, tmp_path):
    with CellTable.create(tmp_path / "old", ["f"]) as table:
        table.put(b"\xff", "f", b"\xfe", b"\xfd")
    CellTable.create(tmp_path / "new", ["f"]).close()
    run_job(StreamingJob("cat", "NONE"), tmp_path / "old", tmp_path / "new", CELLS, processes)
    assert CellTable.open(tmp_path / "new").get(b"\xff", "f", b"\xfe") == b"\xfd"
