"""Headless Chromium, through its DevTools protocol on a pipe."""

import base64
import fcntl
import json
import os
import subprocess
from pathlib import Path


class Browser:
    def __init__(self, program, profile):
        its_input, commands = os.pipe()
        self.answers, its_output = os.pipe()
        # It wants them as 3 and 4, so they are first moved clear of those.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 100) for end in (its_input, its_output)]
        flags = ["--headless", "--no-sandbox", "--remote-debugging-pipe", "--no-first-run"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        flags += ["--disable-background-networking", f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", program, *flags],
            pass_fds=ends,
            stderr=subprocess.DEVNULL,
        )
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.commands = os.fdopen(commands, "wb", buffering=0)
        self.unread = b""
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.commands.close()
        self.process.wait()
        os.close(self.answers)

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page, width=1200, height=900):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.events.clear()
        self.call("Page.navigate", url=Path(page).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def problems(self):
        """Script errors, what the page's policy blocked, and dialogues."""
        methods = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        return [event for method in methods for event in self.seen(method)]

    def requests(self):
        addresses = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [address for address in addresses if not address.startswith("data:")]

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])
