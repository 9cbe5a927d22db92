"""Headless Chromium, driven over its debugging pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
KEY_CODES = {"Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39}
KEY_CODES |= {"ArrowDown": 40, "Backspace": 8, "Delete": 46}
MODIFIERS = {"": 0, "Control": 2, "Shift": 8}
STOP_CLOCK = """(() => {
  const [real, now, timers] = [{setTimeout, clearTimeout}, performance.now(), new Map()];
  performance.now = () => now;
  window.setTimeout = (task) => (timers.set(-Math.random(), task), [...timers.keys()].at(-1));
  window.clearTimeout = (id) => timers.delete(id) || real.clearTimeout.call(window, id);
  window.startClock = () => {
    delete performance.now;
    Object.assign(window, real);
    timers.forEach((task) => task());
  };
})()"""


class Browser:
    def __init__(self, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh"]
        command = [*redirect, CHROMIUM, *FLAGS, f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self.unread, self.session = [], b"", {}
        self._new_tab()

    @contextmanager
    def second_tab(self):
        """Commands go to a new tab, until it is closed."""
        first, self.session = self.session, {}
        target = self._new_tab()
        try:
            yield
        finally:
            self.session = {}
            self.call("Target.closeTarget", **target)
            self.session = first
            self.call("Page.bringToFront")

    @contextmanager
    def instant(self):
        """No time passes for the page, however slow the machine is. Then its timers fire."""
        self.evaluate(STOP_CLOCK)
        try:
            yield
        finally:
            self.evaluate("startClock()")

    def _new_tab(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        return target

    def open(self, place, width, height=800):
        """`place` is a path or an address."""
        self.resize(width, height)
        self.events.clear()
        self.call("Page.navigate", url=place.as_uri() if isinstance(place, Path) else place)
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer["result"]
        return answer["result"].get("value")

    def wait(self, expression, seconds=90):
        start = time.monotonic()
        while not (value := self.evaluate(expression)):
            waited = time.monotonic() - start
            assert waited < seconds, f"never true: {expression}"
            time.sleep(min(0.02 + waited / 10, 0.5))
        return value

    def text(self, selector):
        """What can be seen of the first such element."""
        return self.evaluate(f"{_seen(selector)} ?? ''")

    def wait_for(self, selector, text=""):
        self.wait(f"{_seen(selector)}?.includes({json.dumps(text)})")

    def is_in_view(self, selector):
        """Whether all of the element is inside the window, and nothing covers its middle."""
        parts = self.evaluate(
            "(node => [...node.getClientRects()].map(box => box.top >= 0 && box.left >= 0 && "
            "box.bottom <= innerHeight && box.right <= innerWidth && node.contains("
            "document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))))"
            f"({_node(selector)})"
        )
        return bool(parts) and all(parts)

    def press(self, *keys):
        """Each is a character, or a name such as Enter or Shift+Enter."""
        for name in keys:
            modifier, _, key = name.rpartition("+") if len(name) > 1 else ("", "", name)
            event = {"key": key, "modifiers": MODIFIERS[modifier]}
            event["windowsVirtualKeyCode"] = KEY_CODES.get(key, 0)
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def click(self, selector):
        self.wait_for(selector)
        x, y = self.evaluate(
            f"(node => (node.scrollIntoView({{block: 'center'}}), (box => [box.x + box.width / 2, "
            f"box.y + box.height / 2])(node.getBoundingClientRect())))({_node(selector)})"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self._receive()):
            self.events.append(answer)
        return answer["result"]

    def close(self):
        self.process.terminate()
        self.process.communicate(timeout=30)

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium does not answer"
            received = os.read(self.process.stdout.fileno(), 2**20)
            assert received, "Chromium has stopped"
            self.unread += received
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)


def _node(selector):
    return f"document.querySelector({json.dumps(selector)})"


def _seen(selector):
    return f"(node => node?.checkVisibility() ? node.innerText ?? '' : null)({_node(selector)})"
