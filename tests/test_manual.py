"""The examples and the manual's code are run as a user would run them."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sciopt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    "compare_video.py": ([], "video.html"),
    "compare_spectral.py": ([], "spectral.html"),
    "real_capture.py": ([], "capture.mp4"),
    "colour_video.py": ([], "colour.mp4"),
    "fine_tune.py": (["--minutes", "0.01"], "my-camera.safetensors"),
    "write_a_plugin.py": ([], "plugin.md"),
    "s2_ablation.py": (["--steps", "1"], "ablation.md"),
}


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, monkeypatch):
    arguments, output = EXAMPLES[script.name]
    monkeypatch.setattr(sys, "argv", [script.name, *arguments])
    runpy.run_path(str(script), run_name="__main__")
    assert Path(output).stat().st_size > 100


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda path: path.name)
def test_code_in_the_manual(page, video):
    video.save("capture.mat")
    exec(compile("".join(python_blocks(page)), page.name, "exec"), {"__name__": "manual"})


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in sciopt.__all__ if f"`{name}" not in text] == []


def test_the_example_plugin_installs_and_is_found(video, tmp_path):
    source = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source")
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", "site", source], check=True
    )
    video.save("in.npz")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": "site"}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    assert "--threshold" in run("-m", "sciopt", "methods")
    assert "PSNR" in run("-m", "sciopt", "solve", "in.npz", "--method=gap-dct", "--threshold=0.1")
    assert "admm-median" in run("-m", "sciopt", "compare", "in.npz", "--methods", "admm-median")
    assert "2 passed" in run("-m", "pytest", "-q", str(source))
