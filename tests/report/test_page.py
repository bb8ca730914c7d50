"""The page in headless Chromium, and the files beside it."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from workspaces import DOMAIN, MARKUP, MODEL

from beliefscope.report.files import latex

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=[*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture(params=[1280, 375])
def page(request, browser, audited):
    page, faults = browser.new_page(viewport={"width": request.param, "height": 800}), []
    url = (audited.root / "reports/index.html").as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda r: r.url == url or r.url.startswith("data:") or faults.append(r.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"#statements tbody td:nth-child({number})").all_inner_texts()


def test_it_fits_and_markup_stays_text(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.title() == f"beliefscope: {MODEL}"
    assert (
        page.evaluate("[...document.images].every(i => i.naturalWidth > 0) && document.images.length") >= 12
    )
    assert page.locator(".verdicts tbody tr").count() == 10 and "not a mind" in page.inner_text("header")
    assert DOMAIN in page.inner_text("#accuracy")
    page.fill("#search", "<SCRIPT>")
    assert set(column(page, 2)) == {DOMAIN} and all(MARKUP in text for text in column(page, 1))


def test_a_head_shows_its_numbers(page, audited):
    sites = pd.read_parquet(audited.root / f"reports/tables/probe/{MODEL}/sites.parquet")
    head = sites.query("layer == 1 and head == 2").iloc[0]
    page.hover("#heads button[aria-label^='Head 1.2']")
    assert f"Head 1.2: accuracy {head['accuracy']:.2f}" in page.inner_text("#head")


def test_statements_filter_and_sort(page):
    page.select_option("#filter", "wrong")
    errors = [
        abs(float(p) - (label == "true")) for label, p in zip(column(page, 3), column(page, 4), strict=True)
    ]
    assert min(errors) >= 0.5 and [round(e, 2) for e in errors] == sorted(
        (round(e, 2) for e in errors), reverse=True
    )
    page.select_option("#filter", "disagree")
    pairs = [(float(a) - 0.5, float(b) - 0.5) for a, b in zip(column(page, 4), column(page, 6), strict=True)]
    assert pairs and all(a * b <= 0 for a, b in pairs)
    page.select_option("#filter", "all")
    page.click("th[data-key=heads]")
    assert column(page, 5) == sorted(column(page, 5)) and len(column(page, 5)) == 25
    page.click("#more")
    assert len(column(page, 5)) > 25


def test_every_exhibit_is_saved_for_a_paper(audited):
    folder = audited.root / "reports/paper"
    stems = {
        suffix: {p.with_suffix("") for p in folder.rglob(f"*.{suffix}")}
        for suffix in ("png", "svg", "csv", "tex")
    }
    assert stems["png"] == stems["svg"] and stems["csv"] == stems["tex"] and len(stems["csv"]) > 15
    assert f"'{DOMAIN}" in pd.read_csv(folder / f"probes/{MODEL}/accuracy_by_domain.csv")["domain"].tolist()
    assert f"'{DOMAIN}" in pd.read_csv(folder / f"probes/{MODEL}/certainty_table_1.csv").columns


def test_latex_escapes_text():
    table = latex(pd.DataFrame({"a_b": [r"\input{x} 50% & $"], "α": [0.125], "x": [-0.5]}))
    assert r"a\_b & $\alpha$ & x \\" in table
    assert r"\textbackslash{}input\{x\} 50\% \& \$ & 0.125 & $-$0.50 \\" in table
