"""DOCX and ODT. Just the words between « and » are text."""

import io
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from storage.errors import InputError
from tests.pages import NOISE, noisy, shout, unmarked, written

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OPEN = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "style")
)


def run(text, style=""):
    properties = f"<w:rPr><w:{style}/></w:rPr>" if style else ""
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(result)}{end}"


DOCX = {
    "word/footer1.xml": f"<w:ftr {WORD}><w:p>{run('«page» ')}{field('PAGE', 'iv')}</w:p></w:ftr>",
    "word/document.xml": f"""<w:document {WORD}><w:body>
<w:p><w:pPr><w:jc w:val="center"/></w:pPr><w:bookmarkStart w:id="1" w:name="top"/>{run("«th»")}
<w:proofErr w:type="spellStart"/>{run("«e» ", 'lang w:val="en"')}{run("«red» ", "b")}
<w:hyperlink w:anchor="top">{run("«hat»")}</w:hyperlink>
<w:r><w:footnoteReference w:id="2"/></w:r>{run(" «fits».")}<w:bookmarkEnd w:id="1"/></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t>«one»</w:t><w:tab/><w:t>«two»</w:t></w:r></w:p></w:tc></w:tr></w:tbl>
<w:p>{run("«see» ")}{field("hyperlink x", "«this»")}{run(" «or» ")}
{run("kept", 'rStyle w:val="VerbatimChar"')}<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>
<w:r><w:pict><w:txbxContent><w:p>{run("«a box»")}</w:p></w:txbxContent></w:pict></w:r></w:p>
</w:body></w:document>""",
    "word/footnotes.xml": f"<w:footnotes {WORD}><w:p>{run(' «a note»')}</w:p></w:footnotes>",
    "word/media/a.png": "kept",
}
ODT = {
    "mimetype": "application/vnd.oasis.opendocument.text",
    "content.xml": f"""<office:document-content {OPEN}><office:automatic-styles>
<style:style style:name="T1"><style:text-properties office:rsid="1"/></style:style>
<style:style style:name="T2"><style:text-properties style:weight="bold"/></style:style>
</office:automatic-styles><text:h>«th»<text:span text:style-name="T1">«e»</text:span>\
 <text:span text:style-name="T2">«red»</text:span> <text:a>«hat»</text:a><text:note>\
<text:note-citation>i</text:note-citation><text:note-body><text:p>«a note»</text:p>\
</text:note-body></text:note> «fits».</text:h>
<text:p><text:s text:c="3"/><text:span text:style-name="T2">«one»<text:tab/>«two»</text:span>\
<office:annotation><text:p>kept</text:p></office:annotation></text:p>
<text:p text:style-name="Preformatted_20_Text">kept</text:p></office:document-content>""",
    "styles.xml": f"""<office:document-styles {OPEN}><text:p>«page» \
<text:page-number>iv</text:page-number></text:p></office:document-styles>""",
}
FILES = {"a.docx": DOCX, "a.odt": ODT}


def packed(members, change=str):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            packing = zipfile.ZIP_STORED if name == "mimetype" else None
            archive.writestr(name, unmarked(text, change), packing)
    return data.getvalue()


def shown(data):
    """Each member's packing, and its characters and empty elements, each with its formatting."""
    found = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            content = archive.read(member)
            if member.filename.endswith(".xml"):
                content = list(_shown(etree.fromstring(content), ()))
            found.append((member.filename, member.compress_type, content))
    return found


def _shown(element, path):
    name = etree.QName(element).localname
    if name in ("rPr", "proofErr"):
        return
    own = [etree.QName(each).localname for each in element.iterfind("{*}rPr/*")]
    if name not in ("r", "t") and "T1" not in element.values():
        own += name, *element.values()
        yield "", (*path, *own)
    path = (*path, *(each for each in own if each != "lang"))
    yield from ((letter, path) for letter in element.text or "" if letter.strip())
    for child in element:
        yield from _shown(child, path)
        yield from ((letter, path) for letter in child.tail or "" if letter.strip())


@pytest.mark.parametrize("name", FILES)
def test_only_text_is_translated_and_it_keeps_its_formatting(name):
    data = packed(FILES[name])
    assert written(data, name, list) == data
    assert shown(written(data, name, shout)) == shown(packed(FILES[name], str.upper))


@pytest.mark.parametrize("name", FILES)
def test_formatting_links_and_notes_move_with_their_words(name):
    answers = {
        "the <g1>red</g1> <g2>hat</g2><x3/> fits.": "<g2>H</g2><x3/> <g1>R</g1> & F",
    }
    data = written(packed(FILES[name]), name, lambda texts: [answers.get(t, t) for t in texts])
    body = [each for each in shown(data)[1][2] if each[0] in ("H", "R", "&", "F")]
    assert [letter for letter, _ in body] == ["H", "R", "&", "F"]
    assert {"hyperlink", "a"} & set(body[0][1]) and {"b", "T2"} & set(body[1][1])
    assert body[2][1] == body[3][1] == body[1][1][: len(body[3][1])]


@pytest.mark.parametrize("name", FILES)
@given(noise=NOISE, place=st.integers(0, 60))
def test_whatever_the_system_returns_stays_text(name, noise, place):
    def outline(data):
        return sorted(path for letter, path in shown(data)[1][2] if not letter)

    data = packed(FILES[name])
    assert outline(written(data, name, noisy(noise, place))) == outline(data)


def test_a_file_that_unpacks_past_the_limit_is_refused_unread():
    data = bytearray(packed(DOCX))
    size = data.rindex(b"PK\x01\x02") + 24
    data[size : size + 4] = (300 << 20).to_bytes(4, "little")
    with pytest.raises(InputError, match="unpacks to more than the limit of 256 MiB"):
        written(bytes(data), "a.docx", shout)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (packed(DOCX)[:-30], "is damaged, has a password, or is no DOCX"),
        (packed(ODT), "is no DOCX"),
        (packed({"word/document.xml": "<a>\n<b></a>"}), "(word/document.xml), line 2"),
        (packed({"word/document.xml": '<!DOCTYPE a [<!ENTITY e "b">]><a>&e;</a>'}), "an entity"),
    ],
    ids=range(4),
)
def test_a_broken_file_is_named_with_the_cause(data, message):
    with pytest.raises(InputError, match=re.escape(message)):
        written(data, "a.docx", shout)
