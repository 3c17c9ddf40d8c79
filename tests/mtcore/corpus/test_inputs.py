"""What a path, a pattern or a packed file means as an input."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
import zlib

import pytest

from mtcore.corpus.text import scan
from mtcore.inputs.inputs import expand_inputs, suffix_of
from mtcore.inputs.lines import read_lines
from storage.errors import MtflowsError
from storage.fs import files
from tests.chunk_store import new_store

__all__ = ["new_store"]

TREE = """
    g/a.txt g/b.txt g/c.csv g/.hidden.txt g/_notes.txt g/sub/d.txt g/.git/e.txt g/_tmp/f.txt
    g/out/.mtflows g/out/part-00000 g/out/log.txt
    jobs/1/.mtflows jobs/1/_SUCCESS jobs/1/part-00000 jobs/2/.mtflows jobs/2/part-00000
    hadoop/_SUCCESS hadoop/.part-0.crc hadoop/part-0
    m[1]/x.txt m1/y.txt odd/{a,b}.txt odd/a.txt _own/z.txt
"""
EVERYTHING = "g/a.txt g/b.txt g/c.csv g/sub/d.txt"
MEANINGS = {
    "g": EVERYTHING,
    "g/": EVERYTHING,
    "g/*": EVERYTHING,
    "g/**": EVERYTHING,
    "g/**/*": EVERYTHING,
    "g/**/**/*.*": EVERYTHING,
    "g/*.txt": "g/a.txt g/b.txt",
    "g/**/*.txt": "g/a.txt g/b.txt g/sub/d.txt",
    "g/*/*": "g/sub/d.txt",
    "g/[ac].???": "g/a.txt g/c.csv",
    "g/{a,b,missing}.txt": "g/a.txt g/b.txt",
    "g/{*.txt,{a.txt,sub}}": "g/a.txt g/b.txt g/sub/d.txt",
    "g/_*.txt": "g/_notes.txt",
    "g/.hidden.txt": "g/.hidden.txt",
    "_own/*": "_own/z.txt",
    "g/out": "g/out/log.txt g/out/part-00000",
    "jobs/1/*": "jobs/1/part-00000",
    "jobs/*": "jobs/1/part-00000 jobs/2/part-00000",
    "jobs/*/part-*": "jobs/1/part-00000 jobs/2/part-00000",
    "jobs": "",
    "hadoop": "hadoop/part-0",
    "m[1]": "m[1]/x.txt",
    "m[1]/*.txt": "m[1]/x.txt",
    "m[0-9]/*.txt": "m1/y.txt",
    "odd/{a,b}.txt": "odd/{a,b}.txt",
}


@pytest.mark.parametrize("place", ["folder", "store", "zip"])
def test_what_each_path_means(place, tmp_path, new_store):
    before, after = f"{new_store(1, 1).url if place == 'store' else tmp_path}/", ""
    if place == "zip":
        (tmp_path / "all.zip").write_bytes(zipped(dict.fromkeys(TREE.split(), b"x")))
        before, after = "zip://", f"::{tmp_path}/all.zip"
    else:
        for name in TREE.split():
            files.write_bytes(before + name, b"x")
    found = {given: expand_inputs([before + given + after]) for given in MEANINGS}
    assert found == {
        given: [before + name + after for name in names.split()]
        for given, names in MEANINGS.items()
    }
    for given, message in ("g/*.md", "No file matches"), ("g/none", "does not exist"):
        with pytest.raises(MtflowsError, match=message):
            expand_inputs([before + given + after])


def test_linked_folders_are_read_once_even_in_a_circle(tmp_path):
    files.write_bytes(f"{tmp_path}/elsewhere/a", b"x")
    (tmp_path / "g").mkdir()
    (tmp_path / "g/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "g/self").symlink_to(tmp_path / "g")
    for given in "g", "g/**":
        assert expand_inputs([f"{tmp_path}/{given}"]) == [f"{tmp_path}/g/link/a"]


def test_an_earlier_output_in_the_input_folder_does_not_count_double(cli, tmp_path):
    (tmp_path / "text").write_text("b\na\n")
    for out, given in ("first", tmp_path), ("second", tmp_path), ("third", tmp_path / "f*"):
        assert cli("sort", "--input", given, "--out", tmp_path / out).status == 0
        assert cli("export", tmp_path / out).out == "a\nb\n"


@pytest.mark.parametrize(
    ("url", "suffix"),
    [
        ("/a.b/Memory.TMX", "tmx"),
        ("s3://b/memory.tsv.tar.gz", "tsv"),
        ("https://127.0.0.1/memory.tmx.gz?name=a.csv#b.txt", "tmx"),
        ("zip://inner/a.po::/outer.zip", "po"),
        ("/a.b/plain", ""),
    ],
)
def test_the_suffix_that_tells_the_format(url, suffix):
    assert suffix_of(url) == suffix


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


TEXT = "".join(f"line {number}\n" for number in range(3000)).encode()
ONE, TWO = {"./a.txt": TEXT, "._a.txt": b"\0"}, {"a.de": TEXT, "a.en": TEXT}
READ = {
    "tarahumara.tar": TEXT,
    "x.GZ": gzip.compress(TEXT),
    "gzip-by-another-name.txt": gzip.compress(TEXT),
    "unpacked-on-the-way.gz": TEXT,
    "bzip2": bz2.compress(TEXT),
    "twice.gz": gzip.compress(gzip.compress(TEXT)),
    "x.zip": zipped({"f/": b"", "f/a.txt": TEXT, "__MACOSX/f/._a.txt": b"\0"}),
    "nested.zip": zipped({"a.gz": gzip.compress(TEXT)}),
    "x.tar": tarred(ONE),
    "x.tar.gz": gzip.compress(tarred(ONE)),
    "x.tgz": gzip.compress(tarred(ONE)),
    "x.tar.xz": lzma.compress(tarred(ONE)),
}
REFUSED = {
    "two.zip": (zipped(TWO), "several files, such as a.de and a.en"),
    "two.tar.gz": (gzip.compress(tarred(TWO)), "several files, such as a.de and a.en"),
    "none.zip": (zipped({}), "holds no file"),
    "cut.zip": (READ["x.zip"][:-30], "cut short"),
    "cut.tar": (READ["x.tar"][:9000], "cut short"),
    "cut.tar.gz": (READ["x.tar.gz"][:-4], "cut short"),
    **{
        f"damaged-{name}": (data[:30] + bytes(byte ^ 85 for byte in data[30:]), "damaged")
        for name, pack in {"gzip": gzip, "bzip2": bz2, "xz": lzma}.items()
        for data in [pack.compress(TEXT)]
    },
    "x.deflate": (zlib.compress(TEXT), "is deflate data"),
    "x.7z": (b"7z\xbc\xaf\x27\x1c...", "is 7z data"),
    "sheet.xlsx": (zipped(TWO), "an archive, not lines"),
}


@pytest.mark.parametrize("name", READ)
def test_a_packed_file_gives_its_text(engine, tmp_path, name):
    (tmp_path / name).write_bytes(READ[name])
    text = scan(engine, [str(tmp_path / name)], raw=True)
    assert text.block(0, text.lines).buffer().tobytes() == TEXT


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(engine, tmp_path, name):
    (tmp_path / name).write_bytes(REFUSED[name][0])
    with pytest.raises(MtflowsError, match=f"{name} .*{REFUSED[name][1]}"):
        scan(engine, [str(tmp_path / name)], raw=True)


@pytest.mark.parametrize("name", ["two.zip", "two.tar.gz"])
def test_the_advice_for_an_archive_of_several_files_works(engine, tmp_path, name):
    (tmp_path / name).write_bytes(REFUSED[name][0])
    with pytest.raises(MtflowsError) as refusal:
        list(read_lines(str(tmp_path / name)))
    advised = str(refusal.value).split("'")[1]
    assert scan(engine, [advised]).size == len(TEXT)
    assert scan(engine, [advised.replace("a.de", "*")]).size == 2 * len(TEXT)


def test_a_large_file_that_hides_its_compression_is_read_once(engine, tmp_path):
    text = random.Random(0).randbytes(5 << 20).hex("\n", 40).encode() + b"\n"
    (tmp_path / "download").write_bytes(gzip.compress(text, 0))
    assert scan(engine, [str(tmp_path / "download")]).size == len(text)
