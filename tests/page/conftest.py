"""Runs the program of a build, and opens its pages in headless Chromium."""

import html
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("VOXWARP_BUILD", Path(__file__).resolve().parents[2] / "build"))
CHROMIUM = [
    "chromium",
    "--headless",
    "--no-sandbox",  # It will not start as root otherwise.
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,900",
]
BEFORE_PAGE = "<script>const errors = []; onerror = (text) => errors.push(text);</script>"
AFTER_PAGE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
onload = () => {
  const answer = (() => { %s })();
  document.body.textContent = JSON.stringify({ answer, errors });
};
</script>"""


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def voxwarp():
    """Expects an exit status, and returns all that was printed."""

    def run(*words, status=0) -> str:
        done = subprocess.run([BUILD / "bin/voxwarp", *words], capture_output=True, check=False)
        text = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == status, text
        return text

    return run


@pytest.fixture
def browse(tmp_path):
    """Returns what a script returns once a page has loaded. The page lies alone in a folder."""

    def run(page, script: str):
        copy = tmp_path / "browser/page.html"
        copy.parent.mkdir(exist_ok=True)
        text = Path(page).read_text().replace("<title>", BEFORE_PAGE + "<title>", 1)
        copy.write_text(text + AFTER_PAGE % script)
        words = [*CHROMIUM, f"--user-data-dir={copy.parent / 'profile'}", "--dump-dom", copy.as_uri()]
        shown = subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout
        said = json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]))
        assert said["errors"] == []
        return said["answer"]

    return run
