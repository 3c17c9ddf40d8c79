"""A memory that knows contexts and plural forms, and models that see a count's category."""

import itertools

import pytest

from mtflows import Message, Translator

HEADER = (
    'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=UTF-8\\n"\n"Language: ru\\n"\n'
    '"Plural-Forms: nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && '
    '(n%100<10 || n%100>=20) ? 1 : 2);\\n"\n\n'
)
NOUNS = {"file": "файл", "byte": "байт", "object": "объект", "symbol": "символ", "port": "порт"}
VERBS = {"Found": "Найдено", "Read": "Прочитано", "Sent": "Отправлено", "Lost": "Потеряно"}
UNSEEN = "Sent", "port"
ENDINGS = {"one": "", "few": "а", "many": "ов"}
CONTEXTS = {"menu": "Открыть", "state": "Открыт"}
CHOICE = "{n, plural, one {# disk} other {# disks}}"
CHOSEN = "{n, plural, one {# диск} few {# диска} many {# дисков} other {# диска}}"


def catalogue(is_translated=True):
    entries = [f'msgid "{CHOICE}"\nmsgstr "{CHOSEN * is_translated}"']
    for context, target in CONTEXTS.items():
        entries.append(f'msgctxt "{context}"\nmsgid "Open"\nmsgstr "{target * is_translated}"')
    for verb, noun in itertools.product(VERBS, NOUNS):
        targets = (f"{VERBS[verb]} %d {NOUNS[noun]}{end}" for end in ENDINGS.values())
        forms = "".join(f'\nmsgstr[{n}] "{t * is_translated}"' for n, t in enumerate(targets))
        entry = f'#, c-format\nmsgid "{verb} %d {noun}"\nmsgid_plural "{verb} %d {noun}s"{forms}'
        entries += [entry] * ((verb, noun) != UNSEEN)
    return HEADER + "\n\n".join(entries) + "\n"


@pytest.fixture(scope="module")
def russian(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("russian")
    (folder / "ru.po").write_text(catalogue())
    result = cli(
        "train", "--bitext", folder / "ru.po", "--source-lang", "en", "--out", folder / "s"
    )
    assert result.status == 0, result.err
    return folder / "s"


def test_every_approved_form_and_context_comes_back(cli, russian, tmp_path):
    (tmp_path / "new.po").write_text(catalogue(is_translated=False))
    cli("translate", "--model", russian, "--file", tmp_path / "new.po", "--to", tmp_path / "ru.po")

    def targets(text):
        return [line for line in text.replace('"\n"', "").split("\n") if line.startswith("msgstr")]

    assert targets((tmp_path / "ru.po").read_text())[1:] == targets(catalogue())[1:]


def test_another_context_is_answered_with_less_confidence(russian):
    same, other = Translator(russian).answer(Message("Open", context=c) for c in ("menu", "door"))
    assert (same.text, other.origin) == (CONTEXTS["menu"], "memory")
    assert other.confidence < same.confidence


def test_the_models_choose_the_ending_of_a_plural_form(russian):
    forms = [Message("Sent %d ports", plural=category) for category in ("few", "many")]
    found = Translator(russian).answer(forms)
    assert [each.text for each in found] == ["Отправлено %d порта", "Отправлено %d портов"]
    assert {each.origin for each in found} == {"model"}


def test_the_branches_of_an_approved_choice_serve_another_message(russian):
    [found] = Translator(russian).translate([CHOICE.replace("n,", "count,")])
    assert found == CHOSEN.replace("n,", "count,")
