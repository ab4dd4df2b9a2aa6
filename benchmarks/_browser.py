"""A node in this process, and a browser to visit it. The page's tests and its benchmark share them."""

import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from playwright.sync_api import expect, sync_playwright

from hearabouts.node.http import make_app
from hearabouts.node.server import SERVER_OPTIONS
from hearabouts.node.service import Node
from hearabouts.node.settings import Settings
from hearabouts.node.sign_in import new_link

SIZES = {
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
# Under this name the page is not a secure context, just as on a LAN. The browser maps it to loopback.
HOST = "node.test"
PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    flags = [
        "--disable-gpu",
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=flags) as browser,
    ):
        yield browser


@contextmanager
def running(folder, **settings):
    with Node(folder, Settings(**settings)) as node, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        node.port = listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(make_app(node), **SERVER_OPTIONS))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield node
        finally:
            node.closing.set()
            server.should_exit = True
            thread.join()


class Visit:
    """One browser's visit. ``faults`` gathers console errors, and requests to any other host."""

    def __init__(self, page, node, screenshots=None, size=""):
        self.page, self.url, self.faults = page, f"http://{HOST}:{node.port}", []
        self._screenshots, self._size = screenshots, size
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        page.on("request", lambda sent: f"{self.url}/" in sent.url or self.faults.append(sent.url))
        self.link = new_link(node.database, self.url)
        page.goto(self.link)
        expect(page.get_by_role("navigation")).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).last.click()

    def open(self, screen, heading):
        self.page.get_by_role("link", name=screen).click()
        self.sees(heading)

    def sees(self, heading):
        expect(self.page.locator("#panel:not([inert])").get_by_role("heading", name=heading)).to_be_visible()

    def reads(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def fill(self, label, text):
        self.page.get_by_label(label).fill(str(text))

    def upload(self, button, name, content, kind="application/octet-stream"):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": name, "mimeType": kind, "buffer": content})

    def settle(self):
        """Until the map has taken its size and been drawn."""
        for _ in range(3):
            self.page.evaluate("new Promise(requestAnimationFrame)")

    def tap(self, *places):
        """Tap the map at each x and y in metres."""
        for xy in places:
            self.settle()
            self.page.mouse.click(*self.pixel(xy))

    def pixel(self, xy):
        return self.page.evaluate(
            """async ([x, y]) => {
                const { map } = (await import("/web/main.js")).view;
                const at = map.latLngToContainerPoint([y, x]);
                const box = map.getContainer().getBoundingClientRect();
                return [box.left + at.x, box.top + at.y];
            }""",
            list(xy),
        )

    def shoot(self, name):
        """Save a picture of the screen in both schemes, if a folder was given."""
        for scheme in ("dark", "light") if self._screenshots else ():
            self.page.emulate_media(color_scheme=scheme)
            self.settle()
            self.page.screenshot(path=Path(self._screenshots, f"{self._size}-{scheme}-{name}.png"))
