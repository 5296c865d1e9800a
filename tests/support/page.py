"""The page, as a reader uses it."""

import json
from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.support.needs import ROOT, unavailable
from tests.support.servers import COMMAND_ROUTE, PASSWORD, command_of, wait_until

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
PATIENCE = 60_000
expect.set_options(timeout=30_000)


def _command(request):
    return command_of(request) or request.url


class Page:
    def __init__(self, tab, url, wait=True):
        self.tab, self.requests, self._sent = tab, [], []
        tab.set_default_timeout(PATIENCE)
        tab.on("request", lambda request: self.requests.append(request.url))
        tab.on("request", lambda request: self._sent.append(_command(request)))
        tab.goto(url)
        if wait:
            self.ready()

    def __call__(self, selector):
        return self.tab.locator(selector)

    def asked(self):
        """Every request but the worklist's steady poll, and the fetching ahead that follows it."""
        return [command for command in self._sent if command not in ("worklist", "ahead", "notices")]

    def hold(self, command):
        """Keep this command from reaching the server. Gives a function that lets its one request go on."""
        held = []
        self.tab.route(
            COMMAND_ROUTE,
            lambda route: held.append(route) if _command(route.request) == command else route.fallback(),
        )

        def release():
            # Playwright hands over a request only during one of its own calls, and at a time of its choosing.
            (route,) = wait_until(lambda: held or self.tab.evaluate("null"))
            route.fallback()

        return release

    def log_in(self, name):
        self("[name=name]").fill(name)
        self("[name=password]").fill(PASSWORD)
        self("button").click()
        self.ready()
        return self

    def type_draft(self, text):
        """Returns once the server has it."""
        with self.stored("save_draft"):
            self("#impression").fill(text)

    def ready(self):
        self("#hilum[data-ready]").wait_for()

    def charted(self):
        """An auditor's page fetches Plotly last, and leaving before that shows as a script error."""
        self("body[data-ready] .js-plotly-plot").first.wait_for(state="attached")

    def drawn(self):
        self("#films canvas[data-painted]").first.wait_for()
        self("#figure [data-node]").first.wait_for()

    def upload(self, *paths):
        with self.tab.expect_response("**/hilum/upload?*"):
            self("#files").set_input_files(paths)

    def demo_study(self):
        self("#example").click()
        self.drawn()

    def set(self, concept, setting):
        choice = self(f"[data-concept={concept}] [data-set={setting}]")
        choice.click()
        expect(choice).to_have_attribute("aria-pressed", "true")

    def probability(self, diagnosis):
        return float(self(f"[data-diagnosis={diagnosis}]").get_attribute("data-probability"))

    def confirm(self):
        self("#confirm-yes").click()

    def sign(self, impression, told=None):
        self("#impression").fill(impression)
        self("#sign").click()
        if told:
            self("#told-who").fill(told)
        self.confirm()
        expect(self("#signed-text")).to_contain_text(impression)

    def download(self, selector):
        with self.tab.expect_download() as started:
            self(selector).click()
        return started.value.path()

    def exported_events(self):
        address = urljoin(self.tab.url, "/hilum/export/jsonl")
        reply = self.tab.request.get(address, params={"reader": self("#reader").text_content()})
        assert reply.ok
        return [json.loads(line) for line in reply.text().splitlines()]

    def keys(self, *names):
        for name in names:
            self.tab.keyboard.press(name)

    def open(self, name):
        self("#studies li").filter(has_text=name).click()
        expect(self("#banner")).to_contain_text(name)

    def stored(self, command):
        """A context that ends once the server has answered this command."""
        return self.tab.expect_response(lambda reply: _command(reply.request) == command)

    def fail(self, command):
        """Break the connection under this command, until `mend`."""
        self.tab.route(
            COMMAND_ROUTE,
            lambda route: route.abort() if _command(route.request) == command else route.fallback(),
        )

    def mend(self):
        self.tab.unroute_all()

    def violations(self):
        """What axe-core finds on the whole page, with all its default rules."""
        if not self.tab.evaluate("'axe' in window"):
            self.tab.evaluate((AXE if AXE.exists() else unavailable("needs `npm ci`")).read_text(encoding="utf-8"))
        found = self.tab.evaluate("axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)")
        return [(rule["id"], node["target"], node["failureSummary"]) for rule in found for node in rule["nodes"]]

    def drag(self, selector, start, end):
        """Between two points given as fractions of the element."""
        box = self(selector).first.bounding_box()
        for (x, y), act in ((start, self.tab.mouse.down), (end, self.tab.mouse.up)):
            self.tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
            act()
