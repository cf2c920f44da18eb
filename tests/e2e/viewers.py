"""The programs that people read profiles with: `go tool pprof`, and Chromium."""
import os
import re
import shutil
from collections import namedtuple
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By

from support import run

Frame = namedtuple("Frame", "function file line first_line")
Sample = namedtuple("Sample", "count weight stack labels")
Box = namedtuple("Box", "title place x row width styles element")

ROW_HEIGHT = 19
LOCATION = re.compile(r"^ *(\d+): 0x0 M=1 (.*?) (<frozen \S*|\S*):(\d+)(?::\d+)? s=(\d+)\S*$", re.M)


def pprof(*argv):
    """Returns what `go tool pprof` prints. A warning is a failure."""
    done = run("go", "tool", "pprof", *argv, errors="strict")
    assert done.stderr == ""
    return done.stdout


def pprof_samples(path):
    """The samples that pprof finds in a file. Stacks start at the root, and labels are text."""
    samples, locations = re.split(r"^(?:Samples:|Locations|Mappings)\n", pprof("-raw", path),
                                  flags=re.M)[1:3]
    frames = {number: Frame(function, file, int(line), int(first_line))
              for number, function, file, line, first_line in LOCATION.findall(locations)}
    return [Sample(int(count), int(weight), [frames[each] for each in reversed(stack.split())],
                   dict(re.findall(r"(\w+):\[(.*?)\](?= \w+:\[|$)", labels, re.M)))
            for count, weight, stack, labels in re.findall(
                r"^ *(\d+) +(\d+): (.*)\n((?: +[a-z].*\n)*)", samples, re.M)]


class FlameGraph:
    """A flame graph that is open in the browser, handled with the mouse and the keyboard."""

    def __init__(self, driver):
        self.driver = driver

    def part(self, name):
        return self.driver.find_element(By.ID, name)

    def boxes(self, only=""):
        """What is drawn, in depth-first order. A title is cut or empty where its box is narrow.
        `only` narrows the CSS selector, as ".match" or ":last-child" do."""
        return [Box(*row) for row in self.driver.execute_script("""
            return [...document.querySelectorAll("#flame > g" + arguments[1])].map(box => {
                const {e: x, f: y} = box.transform.baseVal[0].matrix;
                return [box.querySelector("text")?.firstChild.data.trim() ?? "",
                        box.querySelector("tspan")?.textContent ?? "", x, y / arguments[0],
                        box.querySelector("rect").width.baseVal.value + 1, [...box.classList],
                        box.querySelector("rect")];
            })""", ROW_HEIGHT, only)]

    def box(self, title):
        """The widest box with this title."""
        found = [box for box in self.boxes() if box.title == title]
        assert found, f"no box reads {title}"
        return max(found, key=lambda box: box.width)

    def share(self, title):
        return self.box(title).width / self.box("all").width

    def scroll_to_row(self, row):
        """Brings a row to the middle of the window. Only the rows near the window are drawn."""
        self.driver.execute_async_script("""
            const [y, done] = arguments;
            scrollTo(0, y - innerHeight / 2);
            requestAnimationFrame(() => requestAnimationFrame(done))""", row * ROW_HEIGHT)

    def point_at(self, box):
        self.scroll_to_row(box.row)
        left, top = self.driver.execute_script("""
            const {e, f} = document.getElementById("flame").getScreenCTM();
            return [e, f]""")
        mouse = ActionBuilder(self.driver, duration=0)
        mouse.pointer_action.move_to_location(int(left + box.x + box.width / 2),
                                              int(top + (box.row + 0.5) * ROW_HEIGHT))
        return mouse

    def click(self, box):
        mouse = self.point_at(box)
        mouse.pointer_action.click()
        mouse.perform()

    def tooltip(self, box):
        self.point_at(box).perform()
        return self.part("tooltip").text

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def search(self, query):
        """Types a query, and returns what the page says of it."""
        self.press("/", query)
        return self.part("matched").text


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ("--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
                 "--disable-background-networking --disable-component-update "
                 "--window-size=1280,800").split():
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


@pytest.fixture(scope="session")
def chromium_session():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def chromium(chromium_session):
    yield chromium_session
    chromium_session.get("about:blank")  # a page that is left open may go on drawing


@pytest.fixture
def open_flamegraph(chromium):
    """Opens an SVG file as a FlameGraph. An error on the browser's console fails the test."""

    def open_file(path, scripts=True):
        chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        chromium.get(Path(path).resolve().as_uri())
        assert not chromium.find_elements(By.TAG_NAME, "parsererror")
        return FlameGraph(chromium)

    yield open_file
    assert chromium.get_log("browser") == []
