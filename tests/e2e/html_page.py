"""The html format's page, open in Chromium."""
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By

from viewers import ROW_HEIGHT, FlameGraph


class Page(FlameGraph):
    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def scroll_to_row(self, row):
        self.driver.execute_async_script("""
            const [y, done] = arguments;
            const viewport = document.getElementById("viewport");
            viewport.scrollIntoView({block: "center"});
            viewport.scrollTop = y - viewport.clientHeight / 2;
            requestAnimationFrame(() => requestAnimationFrame(done))""", row * ROW_HEIGHT)

    def cells(self, rows):
        return self.driver.execute_script("""
            return [...document.querySelectorAll(arguments[0])].map(
                row => [...row.cells].map(cell => cell.textContent))""", rows)

    def rows(self):
        """The table of functions, each row by its columns' names."""
        names, *rows = self.cells("#table tr")
        return [dict(zip(names, row)) for row in rows]

    def column(self, name):
        return [row[name] for row in self.rows()]

    def sort_by(self, name):
        self.driver.find_element(By.XPATH, f"//th/button[.='{name}']").click()

    def listing(self, title):
        """The rows of a hot function that has been opened, by line number."""
        place = self.texts("summary code").index(title) + 1
        return {int(row[0]): row[1:] for row in self.cells(f"details:nth-child({place}) tbody tr")
                if row[0].isdigit()}

    def facts(self):
        return dict(zip(self.texts("dt"), self.texts("dd")))

    def chart(self, name):
        """What a chart's caption says."""
        return self.texts(f"#chart-{name} .note")[0]

    def emulate(self, scheme="light", width=0):
        """A width of 0 is the window's own."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 0, "deviceScaleFactor": 0, "mobile": False})


@pytest.fixture
def open_page(chromium):
    """Opens a file as a Page. An error on the console, such as a refused load, fails the test."""

    def open_file(path, scripts=True, **looks):
        page = Page(chromium)
        chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        page.emulate(**looks)
        chromium.get(Path(path).resolve().as_uri())
        return page

    yield open_file
    Page(chromium).emulate()
    assert chromium.get_log("browser") == []
