"""The files of `run`, as a browser, an XML parser, a spreadsheet and a shell read them."""

import base64
import csv
import os
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import deepassay
import numpy as np
import pytest
from browser import Browser

CLASSES = ["<script>throw 1</script>", "=1+1", '"><img src=x>', "@a", "-2", "+3", *"6789"]
FIRST_TABLE = "document.querySelector('#mutation table')"


@pytest.fixture(scope="module")
def out(tmp_path_factory, digits):
    folder = tmp_path_factory.mktemp("project")
    hidden = {"dense": {"units": 16, "activation": "relu", "name": "<!--map-->"}}
    # So short a search makes too few vetted failures for a repair.
    np.savez(folder / "labelled.npz", x=digits["x_test"], y=digits["y_test"])
    result = deepassay.Project(
        ["flatten", hidden, {"dense": 10}],
        train=(digits["x_train"], digits["y_train"]),
        test=(digits["x_test"], digits["y_test"]),
        folder=folder,
        classes=CLASSES,
        preprocess=[{"divide": 255}],
        training={"epochs": 5, "learning_rate": 0.01},
        mutation={"instances": 6, "operators": ["change_label", "remove_bias", "change_epochs"]},
        generation={"evaluations": 500, "class": 1},
        repair={"failures": "labelled.npz"},
        strengthen={"evaluations": 200},
    ).run()
    # The project has no script to diagnose, and no model file to accept.
    left_out = [step["name"] for step in result["steps"] if step["status"] != "done"]
    assert left_out == ["diagnose", "accept"]
    return folder / "deepassay-out"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        assert os.environ.get("CI") != "true", "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def test_it_opens_without_errors_or_requests_and_names_stay_text(browser, out):
    page = out / "report.html"
    browser.open(page)
    text = browser.evaluate("document.body.textContent")
    assert all(name in text for name in CLASSES)
    assert browser.evaluate("document.scripts.length") == 1
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    # Eight methods are followed by what was run and how to repeat it.
    assert browser.evaluate("document.querySelectorAll('details.method').length") == 10
    assert browser.pdf().startswith(b"%PDF")
    assert browser.problems() == []
    assert browser.requests() == [page.as_uri()]


def test_the_browser_would_show_errors_and_requests(browser, tmp_path):
    page = tmp_path / "bad.html"
    page.write_text("<img src=none.png><script>throw 1</script>")
    browser.open(page)
    assert len(browser.problems()) == 2
    assert len(browser.requests()) == 2


def test_it_fits_a_phone(browser, out):
    browser.open(out / "report.html", width=375)
    browser.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_click_sorts_by_number_and_another_reverses(browser, out):
    browser.open(out / "report.html")
    column = f"[...{FIRST_TABLE}.rows].slice(1).map(row => parseFloat(row.cells[1].textContent))"
    click = f"{FIRST_TABLE}.rows[0].cells[1].querySelector('button').click()"
    before = browser.evaluate(column)
    for reverse in (False, True):
        browser.evaluate(click)
        assert browser.evaluate(column) == sorted(before, reverse=reverse)


def test_every_chart_is_saved_as_svg(browser, out):
    browser.open(out / "report.html")
    files = browser.evaluate("""[...document.querySelectorAll('a.save')].map(link => {
        link.addEventListener('click', event => event.preventDefault());
        link.click();
        return link.href;
    })""")
    assert len(files) > 5
    for file in files:
        head, content = file.split(",", 1)
        text = base64.b64decode(content) if head.endswith("base64") else unquote(content)
        assert ElementTree.fromstring(text).tag == "{http://www.w3.org/2000/svg}svg"


def is_number(cell):
    try:
        float(cell)
    except ValueError:
        return False
    return True


def test_no_cell_is_a_formula(out):
    cells = set()
    for path in out.rglob("*.csv"):
        with path.open(newline="") as file:
            rows = list(csv.reader(file))
        assert len({len(row) for row in rows}) == 1, path
        cells.update(cell for row in rows for cell in row)
    assert "'=1+1" in cells
    assert [cell for cell in cells if cell.startswith(tuple("=+-@")) and not is_number(cell)] == []


def test_junit_counts_its_cases(out):
    suites = ElementTree.parse(out / "junit.xml").getroot()
    assert [suite.get("name") for suite in suites] == ["gates", "steps", "metamorphic", "mutants"]
    for suite in suites:
        assert int(suite.get("tests")) == len(suite)
        assert int(suite.get("skipped")) == len(suite.findall("*/skipped"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("stre", "strengthen"), ("stats k", "kill"), ("run -j 2 --bud", "--budget")],
)
def test_bash_completes_commands_and_flags(typed, offered):
    script = 'eval "$("$1" completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
    script += '_deepassay; echo "${COMPREPLY[@]}"'
    words = ["bash", "-c", script, "-", deepassay.find_program(), *typed.split()]
    assert subprocess.check_output(words, text=True).strip() == offered
