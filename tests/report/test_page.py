"""The page in headless Chromium, and the files beside it."""

import base64
import os
import re
import shutil
from collections import Counter
from contextlib import contextmanager
from xml.etree import ElementTree

import pandas as pd
import pytest
from pages import with_copies
from PIL import Image
from playwright.sync_api import sync_playwright
from workspaces import DOMAIN, MARKUP, MODEL

from beliefscope.params.file import load_params
from beliefscope.report.exhibit import Exhibit
from beliefscope.report.files import save
from beliefscope.report.intervals import interval_figure
from beliefscope.report.page import write_report

FIGURE = r"(?<!head )(?<![\d.])−?\d\.\d\d\b"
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


@contextmanager
def opened(browser, path, width=1280):
    """Fails on any error, dialog or request to anything but the page itself."""
    page, faults, url = browser.new_page(viewport={"width": width, "height": 800}), [], path.as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda r: r.url == url or r.url.startswith(("data:", "blob:")) or faults.append(r.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


@pytest.fixture(params=[1280, 375])
def page(request, browser, audited):
    with opened(browser, audited.root / "reports/index.html", request.param) as page:
        yield page


@pytest.fixture
def desktop(browser, audited):
    with opened(browser, audited.root / "reports/index.html") as page:
        yield page


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    page.evaluate(
        "new Promise(done => setTimeout(() => requestAnimationFrame(() => setTimeout(done, 200)), 200))"
    )


def cut_boxes(page):
    """For each figure or table that is wider than its box, whether a cue says so."""
    return page.evaluate(
        """[...document.querySelectorAll(".scroll")].filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => box.previousElementSibling.checkVisibility() && /Scroll/.test(box.previousElementSibling.textContent))"""
    )


def downloaded(page, selector):
    with page.expect_download() as download:
        page.locator(selector).first.click()
    return download.value.path()


def table(audited, stage, name):
    return pd.read_parquet(audited.root / f"reports/tables/{stage}/{MODEL}/{name}.parquet")


def column(page, number):
    return page.locator(f"#statements tbody td:nth-child({number})").all_inner_texts()


def test_it_fits_and_markup_stays_text(page):
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for place in (0, 3000):  # the menu is always in reach, and scrolls sideways if it must
        page.evaluate(f"scrollTo(0, {place})")
        assert page.locator("nav").bounding_box()["y"] < 200
    page.click("nav a[href='#reproduce']")
    cut = cut_boxes(page)
    assert all(cut) and (cut or page.viewport_size["width"] > 1000)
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


def test_the_first_screen_answers_and_every_link_leads_somewhere(desktop, audited):
    assert desktop.inner_text(".answer strong").startswith(("This run cannot tell", "No sign of it")), (
        "it is random"
    )
    assert desktop.locator(".caveats li").count() == 3 and desktop.locator(".key .badge").count() >= 4
    assert all(desktop.locator(".why").all_inner_texts())
    targets = desktop.evaluate("[...document.querySelectorAll('a[href^=\"#\"]')].map(a => a.hash)")
    assert all(desktop.locator(target).count() == 1 for target in set(targets) - {""})
    for part in (".answer", ".opening ul", ".opening img", ".caveats"):
        box = desktop.locator(part).last.bounding_box()
        assert box["y"] + box["height"] <= 800
    desktop.click(".verdicts a:text-is('Use')")
    assert (
        desktop.locator("#use .finding").first.is_visible()
        and desktop.locator("#use img:visible").count() == 1
    )
    assert 0 < desktop.locator("#use h2").bounding_box()["y"] < 150


def test_each_claim_leads_to_rows_that_hold_its_figures(desktop):
    links = desktop.locator(".claim a[data-rows]")
    assert desktop.locator(".answer .claim a[data-rows]").count() == 1 and links.count() > 25
    assert desktop.locator(".why .claim:not(:has(a[data-rows]))").count() == 0
    for link in links.all():
        claim = link.evaluate("link => link.parentElement.textContent")
        link.evaluate("link => link.click()")
        figure = desktop.locator("figure:focus")
        cited, caption = figure.locator(".cited").all_inner_texts(), figure.locator("figcaption").inner_text()
        assert cited and 0 < figure.locator(".cited").first.bounding_box()["y"] < 800, claim
        shown = set(re.findall(FIGURE, " ".join([*cited, caption])))
        assert set(re.findall(FIGURE, claim)) <= shown | {"0.50", "0.60"}, claim


def test_the_focus_is_never_under_the_menu(desktop):
    desktop.focus("#search")
    for _ in range(25):
        desktop.keyboard.press("Shift+Tab")
        top = desktop.evaluate("document.activeElement.getBoundingClientRect().top")
        assert top >= desktop.locator("nav").bounding_box()["height"]


def test_a_head_can_be_typed(page):
    page.fill("#head-name", "1.2")
    page.press("#head-name", "Enter")
    assert page.inner_text("#pinned").startswith("Head 1.2: ")


@pytest.mark.parametrize(
    ("typed", "found"), [("tin", 1), ("HERMES", 1), ("hermès", 1), ("北京", 1), ("Herm", 0)]
)
def test_the_search_finds_words_whatever_their_accents(desktop, typed, found):
    desktop.evaluate(
        """texts => data.statements.filter((_, index) => current().p[index][0] !== null)
        .slice(0, 4).forEach((row, index) => row.words = new Set(wordsOf(texts[index])))""",
        ["Tin is a metal.", "Argentina is big.", "Hermès is French.", "北京是首都。"],
    )
    desktop.fill("#search", typed)
    assert len(column(desktop, 1)) == found


def test_the_limits_and_settings_behind_the_figures_are_given(desktop):
    unfold(desktop)
    assert "counts as read from 0.60" in desktop.inner_text("#logic")
    assert "any E under 0.05 as 0.05" in desktop.inner_text("[data-name=steering]")
    assert re.search(r"α = [\d.]+ and K = \d", desktop.inner_text("[data-name=steering_effects]"))
    assert "ACL 2026, pages 41033–41067" in desktop.inner_text("#reproduce")


def test_every_warning_stands_once(desktop, audited):
    stages = [path.name for path in (audited.root / "reports/tables").iterdir()]
    files = [audited.root / f"reports/tables/{stage}/{MODEL}/warnings.parquet" for stage in stages]
    stored = Counter(
        text for file in files if file.exists() for text in set(pd.read_parquet(file)["warning"])
    )
    shown = desktop.locator(".caveats li, .warnings li").all_inner_texts()
    assert len(stored) > 3
    for text, sections in stored.items():
        assert sum(text[1:].replace("`", "") in line for line in shown) == sections, text


def test_steering_can_be_read_from_its_section(desktop):
    unfold(desktop)
    explained = desktop.locator("#summary dfn, #use dfn").all_inner_texts()
    assert {"α", "K", "θ", "S", "E", "p", "Flipped", "Specificity", "Answer mass"} <= set(explained)
    assert len(explained) == len(set(explained))
    assert "among 5 random directions at the same setting, so it cannot be below 0.167" in desktop.inner_text(
        "#use"
    )


def test_a_click_pins_a_head_with_both_splits(desktop, audited):
    best = table(audited, "accuracy", "held_out").query("kind == 'heads' and rank == 0").iloc[0]
    name = best["site"].split()[1]
    desktop.click(f"#heads button[value='{name}']")
    desktop.hover(f"#heads button:not([value='{name}'])")
    (pinned,) = desktop.locator("#pinned li").all_inner_texts()
    assert pinned.startswith(f"Head {name}: ") and "on the develop blocks" in pinned
    assert float(re.search(r"test blocks it has (\S+)", pinned)[1]) == pytest.approx(
        best["accuracy"], abs=0.0051
    )
    assert desktop.locator("#head-scale .ramp").is_visible()
    desktop.click(f"#heads button[value='{name}']")
    assert desktop.locator("#pinned li").count() == 0


def test_the_keyboard_reaches_every_head(desktop, audited):
    heads = table(audited, "probe", "sites").query("kind == 'heads'")
    desktop.focus("#head-name")
    desktop.keyboard.press("Shift+Tab")
    for key in ["Home", *["ArrowUp"] * heads["head"].nunique()]:
        desktop.keyboard.press(key)
    reached = set()
    for _ in range(heads["head"].nunique()):
        for _ in range(heads["layer"].nunique()):
            reached.add(desktop.evaluate("document.activeElement.value"))
            desktop.keyboard.press("ArrowRight")
        desktop.keyboard.press("Home")
        desktop.keyboard.press("ArrowDown")
    assert reached == {f"{row.layer}.{row.head}" for row in heads.itertuples()}
    desktop.keyboard.press("Enter")
    assert desktop.inner_text("#pinned").startswith(f"Head 0.{heads['head'].max()}")
    desktop.keyboard.press("Tab")
    assert desktop.evaluate("document.activeElement.id") == "head-name"


def test_domain_form_and_words_filter_together(desktop, audited):
    rows = pd.read_parquet(audited.root / "activations/samples/logic.parquet")
    rows = rows[rows["id"].isin(table(audited, "logic", "predictions")["id"])]
    wanted = rows.query("domain == 'cities' and form == 'negation'")["statement"]
    word = wanted.iloc[0].rstrip(".").split()[-1]
    wanted = wanted[wanted.str.contains(rf"\b{word}\b", case=False)]
    desktop.select_option("#domain", "cities")
    desktop.select_option("#form", "negation")
    desktop.fill("#search", f" {word.upper()}  cities ")
    assert sorted(column(desktop, 1)) == sorted(wanted)
    assert sorted(pd.read_csv(downloaded(desktop, "#save-statements"))["statement"]) == sorted(wanted)
    desktop.select_option("#domain", DOMAIN)
    assert desktop.inner_text("#count") == "No statement matches."
    desktop.select_option("#form", "")
    desktop.fill("#search", "")
    assert set(pd.read_csv(downloaded(desktop, "#save-statements"))["domain"]) == {f"'{DOMAIN}"}


def test_after_back_the_filters_and_the_list_agree(desktop):
    everything = column(desktop, 1)
    desktop.click("nav a[href='#explore']")
    desktop.select_option("#domain", "spanish")
    desktop.fill("#search", "means")
    filtered = column(desktop, 1)
    desktop.goto("about:blank")
    desktop.go_back()
    assert (desktop.input_value("#domain"), desktop.input_value("#search")) == ("spanish", "means")
    assert column(desktop, 1) == filtered != everything
    desktop.go_back()
    desktop.wait_for_url(lambda url: "#" not in url)
    assert (desktop.input_value("#domain"), desktop.input_value("#search")) == ("", "")
    assert column(desktop, 1) == everything


def test_downloads_are_the_files_for_a_paper(desktop, audited):
    unfold(desktop)
    folder = audited.root / f"reports/paper/steering/{MODEL}"
    for name in ("steering_effects.svg", "steering.csv", "steering.tex"):
        assert downloaded(desktop, f"a[download='{name}']").read_bytes() == (folder / name).read_bytes()
    png = Image.open(downloaded(desktop, "a[download='steering_effects.png']"))
    assert png.width > 1500 and png.convert("L").getextrema()[0] < 100
    assert desktop.locator("figure[data-name]:not(:has(a[download][href^='data:']))").count() == 0


def test_it_says_how_to_make_it_again(desktop, audited):
    assert "dvc repro" in desktop.inner_text("#command") and "beliefscope 0." in desktop.inner_text(
        "#reproduce h2"
    )
    again = load_params(downloaded(desktop, "a[download='params.yaml']")).model_dump(
        exclude={"model_options"}
    )
    assert again == load_params(audited.root / "params.yaml").model_dump(exclude={"model_options"})


def assert_prints_within_a4(page):
    page.set_viewport_size({"width": 688, "height": 1000})  # 210 mm less the margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth") and cut_boxes(page) == []


def test_it_prints(desktop):
    assert_prints_within_a4(desktop)


def test_a_page_of_several_models(browser, audited, tmp_path):
    names = ["runs/<b>z", "runs/a", "runs/m"]
    report = with_copies(audited, tmp_path, dict(zip(names, (0, 0, 100), strict=True)))
    report.chapters[:] = [chapter for chapter in report.chapters if chapter.section in ("use", "reliance")]
    write_report(report, tmp_path / "page.html", tmp_path / "paper", complete=True)
    with opened(browser, tmp_path / "page.html", 375) as page:
        assert page.locator("main > section").first.get_attribute("id") == "comparison"
        assert page.locator(".grid tbody th").all_inner_texts() == ["1. <b>z", "2. a", "3. m"]
        assert "4 are clear" in page.inner_text("#comparison .answer")
        assert page.locator("#comparison img:visible").count() == 2
        assert page.locator("[data-name=comparison_disagreements] tbody tr").count() > 5
        assert len(pd.read_csv(tmp_path / "paper/steering/comparison.csv")) == len(report.comparison)

        page.select_option("#filter", "wrong")
        page.select_option("#form", "affirmative")
        assert column(page, 1)
        page.click(".grid a[href='#use'][data-choose='2']")
        assert page.locator("#use h3:visible").all_inner_texts() == ["3. m"] and column(page, 1) == []
        page.go_back()
        page.wait_for_url(lambda url: "#" not in url)
        assert (
            page.locator("#use h3:visible").all_inner_texts() == ["1. <b>z"]
            and page.input_value("#model") == "0"
        )

        page.locator("#use [data-model='0'] .finding a").first.click()
        page.evaluate("scrollBy(0, 60)")
        place = page.locator("#rows-0-steering").bounding_box()["y"]
        page.select_option("#model", "1")
        assert page.locator("#rows-1-steering").bounding_box()["y"] == pytest.approx(place, abs=2)

        unfold(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth") and all(cut_boxes(page))
        assert_prints_within_a4(page)


def test_any_script_is_text_in_the_svg_and_the_png_owns_up(tmp_path):
    def exhibit(label):
        rows = pd.DataFrame([{"label": label, "kind": "heads", "value": 0.7, "low": 0.6, "high": 0.8}])
        return Exhibit("figure", "", "", lambda: interval_figure(rows, "accuracy"))

    assert save(exhibit("Städte"), tmp_path)
    assert not save(exhibit("城市 <&>\x01"), tmp_path)
    assert "城市 <&>" in ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()


def test_the_scorecard_figure_has_controls(desktop):
    source = desktop.get_attribute("[data-name=scorecard_figure] img", "src")
    assert "control" in ElementTree.fromstring(base64.b64decode(source.split(",")[1])).itertext()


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
    page.press("#more", "Enter")
    assert len(column(page, 5)) > 25 and page.evaluate("document.activeElement.sectionRowIndex") == 25


def test_every_exhibit_is_saved_for_a_paper(audited):
    folder = audited.root / "reports/paper"
    stems = {
        suffix: {p.with_suffix("") for p in folder.rglob(f"*.{suffix}")}
        for suffix in ("png", "svg", "csv", "tex")
    }
    assert stems["png"] == stems["svg"] and stems["csv"] == stems["tex"] and len(stems["csv"]) > 15
    assert f"'{DOMAIN}" in pd.read_csv(folder / f"probes/{MODEL}/accuracy_by_domain.csv")["domain"].tolist()
    assert f"'{DOMAIN}" in pd.read_csv(folder / f"probes/{MODEL}/certainty_table_1.csv").columns
