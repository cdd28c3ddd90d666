"""Opens a page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def evaluate(page, expression, width=1280):
    """The value of a JavaScript expression over `page`, the rendered document, and `all`, which selects in it."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Chromium is missing: run .ci/system-packages"
    # The page forbids scripts, so the script is in a frame around it.
    frame = f"""<!DOCTYPE html><meta charset="utf-8"><iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>
    <script>onload = () => {{
      const page = frames[0].document, all = (selector, root = page) => [...root.querySelectorAll(selector)];
      const answer = JSON.stringify({expression});
      document.body.replaceChildren(Object.assign(document.createElement("output"), {{textContent: answer}}));
    }}</script>"""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        path = Path(home, "frame.html")
        path.write_text(frame, encoding="utf-8")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [program, *FLAGS, *as_root, f"--user-data-dir={home}/profile", "--dump-dom", path.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    answer = re.search("<output>(.*)</output>", done.stdout, re.DOTALL)
    assert answer, done.stderr
    return json.loads(html.unescape(answer[1]))
