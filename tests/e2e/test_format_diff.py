"""`report --base` as a red and blue flame graph, in both pages that hold one."""
import pytest
from pytest import approx

from recording import PODPROF
from support import run

# Twice as long a recording, after an edit that moved every line.
BEFORE = {"parse": 100, "render": 500, "steady": 300, "gone": 100}
AFTER = {"parse": 1000, "render": 310, "steady": 600, "new": 90}


@pytest.fixture
def compare(tmp_path):
    for name, counts, line in ("before", BEFORE, 10), ("after", AFTER, 14):
        (tmp_path / name).write_text("".join(
            f"main (app.py:{line});{function} (app.py:{line}) {count}\n"
            for function, count in counts.items()))

    def write(output):
        run(PODPROF, "report", "after", "--base", "before", "-r", 100, "-o", output, cwd=tmp_path)
        return tmp_path / output

    return write


def redness(graph):
    fills = {box.title: box.element.value_of_css_property("fill")[4:-1].split(",")
             for box in graph.boxes()}
    return {title: int(red) - int(blue) for title, (red, _, blue) in fills.items()}


@pytest.mark.parametrize("output, scripts", [("p.svg", False), ("p.svg", True), ("p.html", True)])
def test_what_grew_is_red_and_what_shrank_is_blue(compare, open_flamegraph, open_page, output,
                                                  scripts):
    graph = (open_page if output == "p.html" else open_flamegraph)(compare(output), scripts)
    found = redness(graph)

    assert found["parse"] > found["new"] > 30 and found["render"] < -30
    assert abs(found["steady"]) < 10 and found["steady"] == found["main"] == found["all"]
    assert graph.share("parse") == approx(0.5, abs=0.002)
    assert graph.part("totals").text.startswith("20.00 s of CPU time, against 10.00 s in the base")
    if not scripts:
        return
    assert graph.tooltip(graph.box("render")).splitlines()[-2:] == [
        "base 50.00% · 5.00 s", "change −34.50 points"]

    graph.part("swap").click()
    assert graph.share("gone") == approx(0.1, abs=0.002)
    assert redness(graph)["gone"] < -30 and "new" not in redness(graph)


def test_the_page_lists_what_changed_and_keeps_its_colours_inverted(compare, open_page):
    page = open_page(compare("p.html"))

    assert list(zip(page.column("Function"), page.column("Self change"))) == [
        ("parse", "+40.00"), ("render", "−34.50"), ("gone", "−10.00"), ("new", "+4.50"),
        ("main", "0.00"), ("steady", "0.00")]
    assert page.texts(".lead code") == ["parse", "render", "gone"]
    page.press("i")
    assert page.box("parse").row == 1 and redness(page)["parse"] > 30
