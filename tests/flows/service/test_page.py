"""The page in Chromium. The tests share a browser and a service. Each has its own storage."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from mtflows import Translator
from tests.browser import browser
from tests.flows.service.conftest import serving

__all__ = ["browser"]

DOG, CAT = "Ein kleiner Hund läuft im Garten.", "Die Katze schläft am Strand."
IN_ENGLISH = "A small dog runs in the yard.", "The cat sleeps on the beach."
REMEMBERED = "Der Hund wartet heute."
CATALOGUE = f"""msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\n"

msgid "Der Vogel springt."
msgstr "It hops."

msgid "{REMEMBERED}"
msgstr ""

#, c-format
msgctxt "menu"
msgid "Der Hund frobniziert %s."
msgstr ""

msgid "{CAT}"
msgstr ""
"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def system(german, tmp_path_factory):
    return shutil.copytree(german, tmp_path_factory.mktemp("page") / "system")


@pytest.fixture(scope="module")
def client(system, hebrew):
    options = {"learn": True, "glossary": {"Garten": "yard"}, "keys": ["secret"]}
    with serving(system, hebrew, languages=("en", "he"), **options) as client:
        yield client


@pytest.fixture
def page(browser, client, system):
    """It must load nothing from elsewhere, and its script must not fail."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    page = context.new_page()
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.accept())
    page.on("request", lambda own: client.url in own.url or faults.append(own.url))
    page.goto(client.url)
    page.get_by_label("API key").fill("secret")
    yield page
    context.close()
    shutil.rmtree(system / "lessons", ignore_errors=True)
    assert not faults


def rows_of(page, *lines):
    page.get_by_label("Source text").fill("\n".join(lines))
    expect(page.locator("#progress")).to_have_text(re.compile(f"of {len(lines)} rows? done"))
    return [page.locator(".row").nth(at) for at in range(len(lines))]


def box(row):
    return row.get_by_role("textbox")


def retype(row, text):
    box(row).press("Control+a")
    row.page.keyboard.insert_text(text)


def drop(page, name, text):
    script = """([name, text]) => {
        const files = new DataTransfer();
        files.items.add(new File([text], name));
        return files;
    }"""
    page.dispatch_event(
        "body", "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])}
    )


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    return download.value.path().read_text()


def copied(page):
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#status")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_a_catalogue_is_reviewed_least_confident_first_and_outlives_a_reload(page, system):
    drop(page, "<i>Grüße.po", CATALOGUE)
    expect(page.get_by_role("heading", name="<i>Grüße.po")).to_be_visible()
    badges = ["Approved", "Memory 100", re.compile(r"Model \d+untranslated"), re.compile("Model")]
    expect(page.locator(".badges")).to_have_text(badges)
    page.get_by_label("Order").select_option("confidence")
    expect(page.locator(".number")).to_have_text(["3", "4", "2", "1"])
    first, second, third = (page.locator(".row").nth(at) for at in range(3))

    retype(first, "The dog tweaks.")
    page.keyboard.press("Control+Enter")
    expect(first.get_by_role("alert")).to_have_text("%s is missing")
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#error")).to_contain_text("Nothing was downloaded")
    expect(box(first)).to_be_focused()
    assert not Translator(system).lessons()

    retype(first, "The dog tweaks %s.")
    page.keyboard.press("Enter")
    expect(box(second)).to_be_focused()
    page.keyboard.press("Enter")
    expect(second).to_contain_text("Saved as lesson 2")
    retype(third, "Not yet sure.")
    page.reload()
    expect(page.locator("#progress")).to_have_text("3 of 4 rows done")
    entries = downloaded(page).split("\n\n")[1:]
    assert ["fuzzy" in entry for entry in entries] == [False, True, False, False]
    texts = [entry.strip().rpartition("msgstr ")[2].strip('"') for entry in entries]
    assert texts == ["It hops.", "Not yet sure.", "The dog tweaks %s.", IN_ENGLISH[1]]
    assert Translator(system).lessons()[0].pairs[0].context == "menu"


def test_a_file_keeps_its_corrections_through_a_new_version_and_a_dead_service(page):
    messages = {"a": CAT, "b": REMEMBERED, "c": DOG}
    drop(page, "de.json", json.dumps(messages))
    retype(first := page.locator(".row").first, "A nap.")
    page.get_by_label("Leave out below").fill("100")
    expect(page.locator(".row").last).to_contain_text("Left out until confirmed")
    page.route("**/reviewed_file", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#error")).to_contain_text("does not answer")
    assert json.loads(downloaded(page)) == {"a": "A nap.", "b": "Our dog is waiting today."}
    drop(page, "de.json", json.dumps(messages | {"a": "Der Vogel springt."}))
    expect(first).to_contain_text("Out of date")
    expect(box(first)).to_have_text("A nap.")
    assert "a" not in json.loads(downloaded(page))


def test_corrections_outlive_a_reload_and_a_change_of_their_source(page):
    page.get_by_label("Translate", exact=False).first.select_option(index=1)
    first, second = rows_of(page, "The dog runs", "The cat sleeps.")
    retype(first, "אחת")
    retype(second, "שתיים")
    page.reload()
    expect(page.locator(".target")).to_have_text(["אחת", "שתיים"])
    expect(page.locator("#pair")).to_have_value("en he")
    rows_of(page, "A bird.", "The dog runs.", "The cat sleeps.")
    for _ in range(2):
        expect(box(second)).to_have_text("אחת")
        expect(second).to_contain_text("Out of date")
        page.reload()
    rows_of(page, "A bird.")
    rows_of(page, "The dog runs", "The cat sleeps.")
    expect(page.locator(".target")).to_have_text(["אחת", "שתיים"])
    expect(page.locator(".badges")).to_have_text(["Edited"] * 2)


def test_a_fault_outlives_a_reload_and_is_told_on_copying(page):
    [row] = rows_of(page, "Der Hund sieht %s.")
    retype(row, "The dog sees.")
    for _ in range(2):
        copied(page)
        expect(page.locator("#status")).to_contain_text("row 1 is faulty")
        page.reload()
        expect(row.get_by_role("alert")).to_have_text("%s is missing")


def test_a_row_shows_what_its_file_hides(page):
    drop(page, "a.md", "Der Hund sieht `rex`.")
    expect(page.locator(".place")).to_have_text("{x1} is `rex`")
    drop(page, "a.po", f'#, fuzzy\nmsgid "{REMEMBERED}"\nmsgstr "A draft."\n')
    expect(page.locator(".place")).to_have_text("The file had: A draft.")
    drop(page, "a.json", json.dumps({"a": "Der Hund: "}))
    expect(page.locator(".source .space")).to_have_count(1)


def test_a_lesson_tells_its_terms_and_is_stored_once_and_undone(page, system):
    first, second = rows_of(page, CAT, "Der Vogel läuft am Strand.")
    retype(first, "The cat sleeps on the shore.")
    first.get_by_role("button", name="Confirm").dblclick()
    expect(first).to_contain_text("No term changes")
    assert len(Translator(system).lessons()) == 1
    first.get_by_role("button", name=re.compile("Always use.*shore")).click()
    expect(first).to_contain_text(re.compile("Other sentences now have.*beach.*shore"))
    expect(box(second)).to_contain_text("shore")
    page.get_by_role("button", name="Lessons").click()
    for number in 2, 1:
        page.get_by_role("button", name=f"Undo lesson {number}").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"Lesson {number} is undone")
    expect(box(second)).to_contain_text("beach")
    expect(first.locator(".badges")).to_contain_text("Edited")
    assert not Translator(system).lessons()


def test_grey_words_count_only_once_they_are_accepted(page, system):
    [row] = rows_of(page, DOG)
    expect(row.locator(".term")).to_have_text(["Garten", "yard"])
    retype(row, "One tiny d")
    expect(box(row)).to_have_attribute("data-suggestion", "og runs in the yard.")
    page.keyboard.press("Tab")
    expect(box(row)).to_have_text("One tiny dog runs in the yard.")
    page.keyboard.press("Control+z")
    page.keyboard.type("og")
    expect(box(row)).to_have_attribute("data-suggestion", " runs in the yard.")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("Saved")
    assert Translator(system).translate([DOG]) == [copied(page)] == ["One tiny dog"]


def test_an_edit_within_a_text_changes_nothing_else(page):
    link, plain = rows_of(page, 'Der <a href="/en">Hund</a> läuft.', CAT)
    box(link).press("Home")
    for key in [*["ArrowRight"] * 14, "Delete", "Delete", "d", "e"]:
        page.keyboard.press(key)
    box(plain).press("Home")
    page.keyboard.type("A small ")
    expect(plain.get_by_role("group")).to_contain_text("Go on with")
    assert copied(page) == f'The <a href="/de">dog</a> runs.\nA small {IN_ENGLISH[1]}'


def test_another_translation_is_chosen_by_click_or_by_keyboard(page, system):
    Translator(system).learn([("Der Vogel springt.", "The sparrow jumps.")], carry_over=True)
    [row] = rows_of(page, "🙂 Vogel")
    was = box(row).inner_text()
    box(row).click(position={"x": 50, "y": 15})
    expect(row.locator(".chosen").first).to_contain_text("Vogel")
    row.get_by_role("button", name=re.compile("bird", re.IGNORECASE)).first.click()
    expect(box(row)).to_have_text(re.compile("^🙂 bird$", re.IGNORECASE))
    page.keyboard.press("ArrowLeft")
    expect(row.get_by_role("group")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(box(row)).to_have_text(was)


def test_copy_waits_or_says_what_is_missing_and_notices_are_in_view(page):
    page.route("**/answers", lambda route: route.abort(), times=1)
    page.get_by_label("Source text").fill(f"{REMEMBERED}\n" * 510 + f"\n  {CAT}")
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#error")).to_contain_text("Nothing was copied, since 511 rows")
    page.locator(".row").nth(60).scroll_into_view_if_needed()
    expect(page.locator("#error")).to_be_in_viewport()
    page.locator(".row").nth(60).locator(".retry").click()
    assert copied(page) == "Our dog is waiting today.\n" * 510 + f"\n  {IN_ENGLISH[1]}"
    page.locator(".target").nth(99).press("Enter")
    expect(page.locator(".target").nth(100)).to_be_focused()


def test_text_stays_text_on_a_phone_and_from_right_to_left(page):
    markup, address = "<img src=x onerror=alert(1)>", "https://example.org/a/very/long/address"
    page.set_viewport_size({"width": 320, "height": 640})
    page.locator("#pair").select_option(index=1)
    rows = rows_of(page, "The <b>dog</b> sees %s.", f"{address} dog", markup, "w" * 200)
    expect(box(rows[1])).to_have_css("direction", "rtl")
    expect(box(rows[0]).locator(".code")).to_have_text(["<b>", "</b>", "%s"])
    for code in box(rows[0]).locator(".code").all():
        expect(code).to_have_css("unicode-bidi", "isolate")
        expect(code).to_have_css("direction", "ltr")
    expect(box(rows[2])).to_have_text(markup)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320
