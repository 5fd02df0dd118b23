import html
import json
import os
import re
import shutil
import subprocess

import pytest
from made_up import full_study, scan_summary

from graphward import report

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# Frames give widths under the smallest window that Chromium opens.
PROBE = """<script>
onload = () => { document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, bar = page.querySelector(".track .bar");
  page.querySelectorAll("details").forEach(details => { details.open = true; });
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth > 0),
    scripts: page.scripts.length,
    verdictTop: page.querySelector(".verdict h2").getBoundingClientRect().top,
    bar: bar && bar.getBoundingClientRect().width / bar.ownerSVGElement.getBoundingClientRect().width,
  };
})); };
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
def test_pages_render_wide_and_narrow(tmp_path):
    report.write_run(full_study().write(tmp_path))
    (tmp_path / "scan.html").write_text(report.scan_page(scan_summary(poisoned=True)), encoding="utf-8")
    frames = [
        f'<iframe src="{page}.html" width="{width}"></iframe>' for page in ("report", "scan") for width in (360, 1280)
    ]
    (tmp_path / "probe.html").write_text("".join(frames) + PROBE, encoding="utf-8")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [*FLAGS.split(), *["--no-sandbox"] * is_root, f"--user-data-dir={tmp_path / 'profile'}"]
    dumped = subprocess.run(
        [CHROMIUM, *flags, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=180, check=True
    )
    pages = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dumped.stdout, re.DOTALL)[1]))
    assert [page["bar"] for page in pages] == [pytest.approx(0.9, abs=0.01)] * 2 + [None] * 2
    for page in pages:
        assert page["overflow"] == page["scripts"] == 0 and page["verdictTop"] < 400
        assert page["images"] and all(page["images"])
