"""The main job in Debian's Firefox, which Playwright cannot drive."""

import json

import pytest
from pydicom.uid import generate_uid
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.films import chest, write
from tests.support.needs import program

WATCH_FOR_ERRORS = """window.errors = [];
for (const name of ["error", "unhandledrejection"]) {
    addEventListener(name, (event) => errors.push(String(event.message ?? event.reason)));
}"""


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    options.set_preference("pdfjs.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(1366, 768 + 85)  # its own bars take the rest
        yield driver


def test_from_upload_to_a_signed_report_and_the_exported_log(firefox, url, tmp_path):
    wait = WebDriverWait(firefox, 120, 0.1, [StaleElementReferenceException]).until

    def find(selector):
        return wait(lambda _: firefox.find_element(By.CSS_SELECTOR, selector))

    def press(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    def downloaded(pattern, ending):
        def whole(_):
            files = (path.read_bytes() for path in tmp_path.glob(f"downloads/{pattern}"))
            return next((data for data in files if data.rstrip().endswith(ending)), None)

        return wait(whole)

    firefox.get(url)
    find("#hilum[data-ready]")
    firefox.execute_script(WATCH_FOR_ERRORS)
    study = generate_uid()
    films = [write(tmp_path / f"{n}.dcm", chest()[n:], StudyInstanceUID=study) for n in (0, 4)]
    find("#files").send_keys("\n".join(map(str, films)))
    wait(lambda _: len(firefox.find_elements(By.CSS_SELECTOR, "#films canvas[data-painted]")) == 2)
    assert find("#banner strong").text == "Testname Sample"
    assert find("#films canvas").size["width"] >= 400
    middle = "const [c] = arguments; return c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[0]"
    wait(lambda _: firefox.execute_script(middle, find("#films canvas")) > 100)  # the mediastinum

    before = float(find("[data-diagnosis=effusion]").get_attribute("data-probability"))
    find("[data-concept=pleural_fluid] [data-set=present]").click()
    find("[data-concept=pleural_fluid] [data-set=present][aria-pressed=true]")
    after = float(find("[data-diagnosis=effusion]").get_attribute("data-probability"))
    assert after > before + 0.25
    find("[data-diagnosis=effusion] .name").click()
    assert find("#figure[data-focus=effusion] [data-node=pleural_fluid][data-kind=reader]").is_displayed()
    press("y")
    find("[data-diagnosis=effusion] [data-finding=present][aria-pressed=true]")
    assert "effusion" in find("#impression").get_property("value")
    press("s", " Typed in Firefox.")
    ActionChains(firefox).key_down(Keys.CONTROL).send_keys(Keys.ENTER).key_up(Keys.CONTROL).perform()
    find("#confirm[open] #confirm-yes").click()
    assert "Typed in Firefox." in find("#report[data-signed] #signed-text").get_attribute("textContent")
    find("#export-pdf").click()
    assert downloaded("*.pdf", b"%%EOF").startswith(b"%PDF")
    assert firefox.execute_script("return errors") == []

    find("#tab-audit").click()
    find("body[data-ready] #export-jsonl").click()
    events = map(json.loads, downloaded("*.jsonl", b"}").splitlines())
    (edit,) = [event for event in events if event["action"] == "edit"]
    assert (edit["diagnoses_before"]["effusion"], edit["diagnoses_after"]["effusion"]) == (before, after)
