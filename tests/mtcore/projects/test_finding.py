"""Which files `localize` takes for a project's sources and translations."""

import json

import pytest

from mtcore.projects.finding import find_targets
from mtcore.projects.tree import Tree
from storage.errors import InputError, UsageError

TS = '<?xml version="1.0"?>\n<TS version="2.1" language="de"></TS>'
XCODE = {
    "sourceLanguage": "en",
    "strings": {"a": {"localizations": {tag: {"stringUnit": {}} for tag in ("en", "de")}}},
}


def found(folder, names, contents=None, **options):
    """Each target as "language path source"."""
    for name, text in (dict.fromkeys(names.split(), "text") | (contents or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    targets = find_targets(Tree(str(folder)), "en", **options).targets
    return sorted(f"{name} {x.path} {x.source}" for name, own in targets.items() for x in own)


@pytest.mark.parametrize(
    ("language", "path", "source"),
    [
        ("de", "po/de.po", "po/app.pot"),
        ("sr-Latn", "locale/sr@latin/LC_MESSAGES/django.po", "locale/django.pot"),
        ("de", "priv/gettext/de/LC_MESSAGES/errors.po", "priv/gettext/errors.pot"),
        ("de", "locale/de/LC_MESSAGES/guide/a.po", "locale/guide/a.pot"),
        ("pt-BR", "app/res/values-pt-rBR/strings.xml", "app/res/values/strings.xml"),
        ("sr-Latn", "res/values-b+sr+Latn/strings.xml", "res/values/strings.xml"),
        ("zh-Hans", "App/zh-Hans.lproj/Localizable.strings", "App/en.lproj/Localizable.strings"),
        ("de", "de.lproj/Localizable.stringsdict", "Base.lproj/Localizable.stringsdict"),
        ("de", "public/locales/de/common.json", "public/locales/en/common.json"),
        ("pt-BR", "_locales/pt_BR/messages.json", "_locales/en/messages.json"),
        ("de", "de.json", "en.json"),
        ("de", "package.nls.de.json", "package.nls.json"),
        ("de", "lib/l10n/app_de.arb", "lib/l10n/app_en.arb"),
        ("de", "config/locales/devise.de.yml", "config/locales/devise.en.yml"),
        ("pt-BR", "src/messages_pt_BR.properties", "src/messages.properties"),
        ("de-DE", "Forms/Main.de-DE.resx", "Forms/Main.resx"),
        ("de", "Strings/de/Resources.resw", "Strings/en-US/Resources.resw"),
        ("fil", "locales/fil/main.ftl", "locales/en-US/main.ftl"),
        ("de", "src/locale/messages.de.xlf", "src/locale/messages.xlf"),
        ("de", "docs/de/build/a.md", "docs/en/build/a.md"),
        ("de", "docs/de/a.md", "docs/a.md"),
        ("de", "content.de/a.md", "content.en/a.md"),
        ("de", "content/a.de.md", "content/a.md"),
        ("de", "i18n/de/docusaurus-plugin-content-docs/current/x/a.md", "docs/x/a.md"),
    ],
)
def test_each_convention_is_found(tmp_path, language, path, source):
    assert found(tmp_path, f"{path} {source}") == [f"{language} {path} {source}"]


def test_catalogues_that_name_their_own_languages_are_found(tmp_path):
    contents = {"i18n/app_de.ts": TS, "src/de.ts": "export {}", "A.xcstrings": json.dumps(XCODE)}
    contents["id/app.po"] = 'msgid ""\nmsgstr ""\n"Language: fr\\n"\n'
    expected = ["de A.xcstrings None", "de i18n/app_de.ts None", "fr id/app.po None"]
    assert found(tmp_path, "", contents) == expected


def test_what_only_looks_like_a_translation_is_not_one(tmp_path):
    others = """l/app.json l/src.json l/en-GB.json user.json user_id.json tsconfig.es.json
        tsconfig.json application.properties application-de.properties how.md how-to.md
        res/values/strings.xml res/values-car/strings.xml res/values-night/strings.xml
        docs/index.md docs/it/index.md docs/it/printers.md docs/it/vpn.md stop/en.txt stop/de.txt
        node_modules/x/en.json node_modules/x/de.json build/en.json build/de.json
        made/en.json made/de.json lib/.git lib/en.json lib/de.json"""
    listed = found(tmp_path, f"l/en.json l/de.json {others}", {".gitignore": "!\nmade/\n"})
    assert listed == ["de l/de.json l/en.json"]


def test_a_new_source_gets_the_languages_of_its_neighbours(tmp_path):
    names = "l/en/a.json l/en/b.json l/pt_BR/a.json docs/a.md docs/b.md docs/fr/a.md"
    names += " res/values/strings.xml res/values/colors.xml res/values-it/strings.xml"
    new = [each for each in found(tmp_path, names) if not (tmp_path / each.split()[1]).exists()]
    assert new == ["fr docs/fr/b.md docs/b.md", "pt-BR l/pt_BR/b.json l/en/b.json"]


def test_a_new_language_is_spelled_as_each_ecosystem_does(tmp_path):
    names = "po/app.pot res/values/strings.xml en.lproj/Localizable.strings messages.properties"
    assert [each.split()[1] for each in found(tmp_path, names, wanted=["pt-BR"])] == [
        "messages_pt_BR.properties",
        "po/pt_BR.po",
        "pt-BR.lproj/Localizable.strings",
        "res/values-pt-rBR/strings.xml",
    ]


def test_tags_for_one_language_share_a_system_and_a_regions_overrides_are_left(tmp_path):
    names = "a/en.json a/zh-CN.json b/en.json b/zh-Hans.json b/zh-Hant.json b/de-AT.json"
    assert [each.split()[:2] for each in found(tmp_path, names, {"b/de.json": "text" * 9})] == [
        ["de", "b/de.json"],
        ["zh-CN", "a/zh-CN.json"],
        ["zh-CN", "b/zh-Hans.json"],
        ["zh-Hant", "b/zh-Hant.json"],
    ]


def test_patterns_take_the_place_of_the_conventions(tmp_path):
    names = "l/en.json l/de.json base/x/a.json base/b.json base/c.json t/fr-x/a.json"
    options = {"patterns": ["base/**/*.json -> t/{language}-**/*.json"], "exclude": ["c.json"]}
    expected = ["fr t/fr-b.json base/b.json", "fr t/fr-x/a.json base/x/a.json"]
    assert found(tmp_path, names, **options) == expected
    for pattern in "l/*.json", "../{language}.json", "/l/{language}.json", "a.po -> {language}.yml":
        with pytest.raises(UsageError):
            found(tmp_path, "", patterns=[pattern])
    with pytest.raises(InputError, match="matches no file"):
        found(tmp_path, "", patterns=["x/{language}.json"])
