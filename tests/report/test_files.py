"""The files for a paper."""

import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from beliefscope.experiments.uniformity.exhibits import matrix
from beliefscope.report.exhibit import Exhibit
from beliefscope.report.files import save


def test_latex_escapes_text(tmp_path):
    save(
        Exhibit("t", "", "", pd.DataFrame({"a_b": [r"\input{x} 50% & $"], "α": [0.125], "x": [-0.5]})),
        tmp_path,
    )
    table = (tmp_path / "t.tex").read_text()
    assert r"a\_b & $\alpha$ & x \tabularnewline" in table
    assert r"\textbackslash{}input\{x\} 50\% \& \$ & 0.125 & $-$0.50 \tabularnewline" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_every_table_fits_an_a4_page(audited, tmp_path):
    wide = pd.DataFrame(np.ones((130, 50)), columns=[f"a long domain name {n}" for n in range(50)])
    save(Exhibit("wide", "", "", wide.rename_axis("method").reset_index()), tmp_path)
    tables = [
        path.read_text() for path in (*(audited.root / "reports/paper").rglob("*.tex"), tmp_path / "wide.tex")
    ]
    tables = [
        re.sub(r"[^\n -~“”’…±×]", "x", text) for text in tables
    ]  # a random model's answers need other fonts
    start = r"\documentclass[a4paper]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([start, *tables, r"\end{document}"]))
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert (
        len(tables) > 40 and not re.findall(r"^(?:!|Overfull).*", log, re.MULTILINE) and done.returncode == 0
    )


def test_a_figure_of_many_domains_allocates_one_image(tmp_path, monkeypatch):
    names, made, start = [f"domain {n}" for n in range(25)], [], RendererAgg.__init__
    monkeypatch.setattr(RendererAgg, "__init__", lambda *arguments: made.append(1) or start(*arguments))
    cells = pd.DataFrame(product(names, names), columns=["trained_on", "domain"])
    save(
        Exhibit("m", "", "", lambda: matrix(cells.assign(kind="heads", site="head 0.0", accuracy=0.7))),
        tmp_path,
    )
    assert len(made) <= 3
