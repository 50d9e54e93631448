"""A private JupyterLab, and a browser tab that can reach nothing else.

ROBUST_NB_FRONT=notebook serves Notebook 7 instead, and ROBUST_NB_BROWSER=firefox drives Firefox.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

FRONT = os.environ.get("ROBUST_NB_FRONT", "jupyterlab")
BROWSER = os.environ.get("ROBUST_NB_BROWSER", "chromium")
EXECUTABLE = next(filter(None, (shutil.which(BROWSER + e) for e in ("", "-browser", "-esr"))), None)
PATIENCE = 90
WINDOW = {"width": 1280, "height": 1400}
ROOT = Path(__file__).parents[2]

# Gives the data marks of a live chart, with their place on the screen.
MARKS = """(host) => {
  const view = host.querySelector(".vega-embed").vega, found = [];
  const box = host.querySelector("canvas").getBoundingClientRect();
  const walk = (mark, x, y) => mark.items.forEach((item) => {
    const at = { x: x + (item.x ?? 0), y: y + (item.y ?? 0) };
    if (mark.marktype === "group") item.items.forEach((child) => walk(child, at.x, at.y));
    else if (mark.role === "mark" && !mark.name.startsWith("brush"))
      found.push({ ...at, kind: mark.marktype, layer: mark.name, row: item.datum?.row,
                   opacity: item.opacity, text: item.text });
  });
  const [x, y] = view.origin(), { left, top } = view.padding();
  walk(view.scenegraph().root, box.x + x + left, box.y + y + top);
  return found;
}"""


@contextmanager
def launch():
    with sync_playwright() as playwright:
        # Without this channel, Playwright expects its own build of Firefox.
        channel = "moz-firefox" if BROWSER == "firefox" else None
        browser = getattr(playwright, BROWSER).launch(executable_path=EXECUTABLE, channel=channel)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def jupyterlab(folder):
    """Serve `folder` on a free local port, with none of the user's settings."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(folder / f".{name}") for name in homes}
    settings = folder / ".JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [
        *(sys.executable, "-m", FRONT, "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"),
        *("--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--JupyterNotebookApp.expose_app_in_browser=True",
    ]
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command,
            cwd=folder,
            env=environment | {"PYTHONPATH": str(ROOT)},
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Lab(folder, f"http://127.0.0.1:{port}", token)
    finally:
        server.terminate()
        server.wait(PATIENCE)


class Tab:
    """A browser tab that records errors, and refuses requests outside `home`."""

    def __init__(self, browser, home, **options):
        self.page = browser.new_page(**{"viewport": WINDOW} | options)
        self.page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000 / 3)
        self.errors, self.blocked = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.route(lambda url: not url.startswith(home), self._block)

    def _block(self, route):
        self.blocked.append(route.request.url)
        route.abort()

    def marks(self, host):
        host.scroll_into_view_if_needed()
        return host.evaluate(MARKS)

    def drag_around(self, points, release=True):
        xs, ys = [p["x"] for p in points], [p["y"] for p in points]
        self.page.mouse.move(min(xs) - 4, max(ys) + 4)
        self.page.mouse.down()
        self.page.mouse.move(max(xs) + 4, min(ys) - 4, steps=4)
        if release:
            self.page.mouse.up()


class Lab:
    def __init__(self, folder, address, token):
        self.folder, self.address, self.token = folder, address, token

    def open(self, browser, name, cells, kernel=True, **options):
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python"}} if kernel else {}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
        (self.folder / f"{name}.ipynb").write_text(json.dumps(notebook))
        return self.visit(browser, name, **options)

    def visit(self, browser, name, **options):
        tab = Notebook(browser, self.address, **options)
        route = "notebooks" if FRONT == "notebook" else f"lab/workspaces/{name}/tree"
        tab.page.goto(f"{self.address}/{route}/{name}.ipynb?token={self.token}")
        tab.page.wait_for_selector(".jp-Notebook .jp-Cell")
        return tab


class Notebook(Tab):
    PANEL = "jupyterapp.shell.currentWidget"

    @property
    def canvas(self):
        return self.page.locator(".rn-canvas")

    def python(self, code):
        """Run code in the notebook's kernel, and give what it prints."""
        self.page.wait_for_function(f"{self.PANEL}?.sessionContext?.session?.kernel")
        reply = self.page.evaluate(
            f"""async (code) => {{
              const job = {self.PANEL}.sessionContext.session.kernel.requestExecute({{ code }});
              let printed = "";
              job.onIOPub = (message) => (printed += message.content.text ?? "");
              return {{ ...(await job.done).content, printed }};
            }}""",
            code,
        )
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return reply["printed"].strip()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => void jupyterapp.commands.execute(n, a)", [name, arguments])

    def show(self, view):
        tabs = self.page.locator(".rn-tabs")
        tabs.wait_for()
        named = tabs.get_by_role("button", name=view, exact=True)
        if named.count():
            named.click()
        else:
            tabs.get_by_role("button", name="More", exact=True).click()
            self.page.get_by_label("Chart", exact=True).select_option(view)
        expect(self.canvas).to_have_attribute("data-view", view)

    @contextmanager
    def redrawing(self):
        """Wait, on leaving, until another chart has been drawn."""
        before = self.canvas.get_attribute("data-serial")
        yield
        expect(self.canvas).not_to_have_attribute("data-serial", before)

    def points(self):
        """The samples of the first panel on show."""
        return [m for m in self.marks(self.canvas) if m["layer"].startswith("samples0")]
