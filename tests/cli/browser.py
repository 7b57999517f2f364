"""Opens a plan's page in headless Chromium, with no network, and questions it with a script."""

import json
import os
import shutil
import urllib.parse
from pathlib import Path
from typing import Any

from command_runner import call, unavailable

FLAGS = [
    "--headless",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,900",
    "--enable-logging=stderr",
]
NO_BUSES = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}

# It looks at the document alone, as a user does, and at none of the page's variables.
PROBE = """<script>(() => {
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(element => element.textContent);
const chosen = () => Number(all(".node.chosen")[0].dataset.step);
const send = (target, event) => (target.dispatchEvent(event), chosen());
const click = selector => send(all(selector)[0], new MouseEvent("click", {bubbles: true}));
const press = key =>
    send(document.activeElement, new KeyboardEvent("keydown", {key, bubbles: true}));
const type = text => {
    document.activeElement.value = text;
    send(document.activeElement, new Event("input"));
};
const answer = encodeURIComponent(JSON.stringify((() => { QUESTION })()));
document.body.append(`ANSWER ${answer} `);
})()</script>"""


def require_program(name: str) -> str:
    if not shutil.which(name):
        unavailable(f"needs {name}")
    return name


def ask(page: Path, question: str, fragment: str = "") -> Any:
    """What the body of a function returns, once the page has started without a complaint."""
    copy = page.with_suffix(".probed.html")
    copy.write_text(page.read_text() + PROBE.replace("QUESTION", question))
    profile = f"--user-data-dir={page.parent / 'profile'}"
    line = [*FLAGS, profile, "--dump-dom", copy.as_uri() + fragment]
    done = call(*line, program=require_program("chromium"), env=os.environ | NO_BUSES)
    complaints = [message for message in done.stderr.splitlines() if ":CONSOLE" in message]

    assert not complaints, complaints
    return json.loads(urllib.parse.unquote(done.stdout.rsplit("ANSWER ", 1)[1].split()[0]))
