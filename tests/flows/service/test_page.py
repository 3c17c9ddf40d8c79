import pytest
from playwright.sync_api import expect

from mtflows import Translator
from tests.browser import browser
from tests.cluster import wait_until

__all__ = ["browser"]

DOG = "Ein kleiner Hund läuft im Garten."

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Opens a service's page. It must load nothing from elsewhere, and its script must not fail."""
    page, faults = browser.new_page(), []

    def opened(client):
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.route(lambda url: not url.startswith(client.url), lambda route: faults.append(route))
        page.goto(client.url)
        return page

    yield opened
    page.close()
    assert not faults


def test_a_translator_looks_corrects_and_saves(start, own, visit):
    page = visit(start(own, learn=True, glossary={"Garten": "yard"}))
    page.get_by_label("Source text").fill(f"{DOG}\n\nDer Hund wartet heute.\n🙂 Die Katze wartet.")
    first, second, third = (page.locator(".row").nth(at) for at in range(3))
    box = first.get_by_role("textbox")
    expect(box).to_have_text("A small dog runs in the yard.")
    expect(first.locator(".term")).to_have_text(["Garten", "yard"])
    expect(second.get_by_text("Memory match")).to_be_visible()
    expect(first.get_by_text("Memory match")).to_be_hidden()

    third.get_by_text("cat", exact=True).hover()
    expect(third.locator(".linked")).to_have_text(["Katze", "cat"])

    box.focus()
    page.keyboard.press("Home")
    page.keyboard.type("One tiny d")
    expect(box).to_have_text("One tiny dog runs in the yard.")
    page.keyboard.press("Escape")
    expect(box).to_have_text("One tiny d")
    page.keyboard.press("Control+z")
    expect(box).to_have_text("One tiny dog runs in the yard.")
    page.keyboard.press("Control+Enter")
    expect(first.get_by_role("status")).to_have_text("Saved")
    expect(first.get_by_text("Memory match")).to_be_visible()
    assert Translator(own).translate([DOG]) == ["One tiny dog runs in the yard."]

    second.get_by_role("textbox").press("Home")
    with page.expect_response("**/draft"):
        page.keyboard.insert_text("So ")
    expect(second.locator(".target span").nth(2)).to_be_attached()
    expect(second.get_by_role("textbox")).to_have_text("So Our dog is waiting today.")


def test_another_translation_is_chosen_by_click_or_by_keyboard(start, own, visit):
    Translator(own).learn([("Der Vogel springt.", "The sparrow jumps.")])
    page = visit(start(own))
    page.get_by_label("Source text").fill("Vogel")
    box, others = page.get_by_role("textbox", name="Translation"), page.get_by_role("group")
    expect(box).not_to_be_empty()
    expect(page.get_by_role("button", name="Save")).to_be_hidden()
    was = box.inner_text()
    now = {"Bird": "Sparrow", "Sparrow": "Bird"}[was]
    box.get_by_text(was).click()
    with page.expect_response("**/draft"):
        others.get_by_role("button", name=now, exact=True).click()
    expect(box).to_have_text(now)
    wait_until(lambda: page.keyboard.press("Home") or others.is_visible())
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(box).to_have_text(was)


def test_text_stays_text_on_a_phone_and_from_right_to_left(service, visit):
    page, markup = visit(service), "<img src=x onerror=alert(1)>"
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_role("combobox").select_option(index=1)
    page.get_by_label("Source text").fill(f"Rex sleeps in the garden.\n{markup}\n{'w' * 200}")
    boxes = page.locator(".target")
    expect(boxes.last).not_to_be_empty()
    expect(boxes.first).to_contain_text("Rex")
    expect(boxes.first).to_have_css("direction", "rtl")
    expect(boxes.nth(1)).to_have_text(markup)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_dropped_file_is_translated_with_the_key(start, german, visit):
    page = visit(start(german, keys=["secret"]))
    files = page.evaluate_handle(
        """(text) => {
            const files = new DataTransfer();
            files.items.add(new File([text], "<i>Grüße.txt"));
            return files;
        }""",
        DOG,
    )
    expect(page.get_by_label("API key")).to_be_visible()
    page.dispatch_event("#source", "drop", {"dataTransfer": files})
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("secret")
    page.dispatch_event("#source", "drop", {"dataTransfer": files})
    with page.expect_download() as download:
        page.get_by_role("link", name="<i>Grüße.txt").click()
    assert download.value.path().read_text() == "A small dog runs in the garden."
