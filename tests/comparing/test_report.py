import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import sciopt

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
NAME = "</script><img src=x onerror=alert(1)>"
CORNER = "canvas => [...canvas.getContext('2d').getImageData(2, 2, 1, 1).data]"


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_the_report_works_offline_in_a_browser(video, spectral):
    sciopt.compare({NAME: video, "cup": spectral}, ["gap-tv", "tnn-admm"]).save("report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, trouble = browser.new_page(offline=True), []
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(Path("report.html").absolute().as_uri())
        canvases = page.locator("canvas")

        def pictures():
            return [canvas.evaluate("canvas => canvas.toDataURL()") for canvas in canvases.all()]

        expect(canvases).to_have_count(3)
        expect(page.locator("option").first).to_have_text(NAME)
        page.locator("#plane").fill("5")
        expect(page.locator("#caption")).to_have_text("frame 6")
        assert canvases.first.evaluate(CORNER)[0] == np.round(video.truth[0, 0, 5] * 255)

        before = pictures()
        page.locator("#errors").check()
        assert np.equal(before, pictures()).tolist() == [True, False, False]
        before = pictures()
        canvases.last.hover()
        page.mouse.wheel(0, -100)
        expect(page.locator("#zoom")).not_to_have_value("1")
        assert not np.equal(before, pictures()).any()

        page.locator("#zoom").fill("1")
        page.locator("#scene").select_option("cup")
        expect(page.locator("#curve-title")).to_contain_text("Spectrum")
        canvases.first.click(position={"x": 1, "y": 1})
        expect(page.locator("#curve-title")).to_have_text("Spectrum at row 0, column 0")
        expect(page.locator("polyline")).to_have_count(3)
        assert page.locator("#chart").evaluate("image => image.naturalWidth") > 0
        assert not trouble
