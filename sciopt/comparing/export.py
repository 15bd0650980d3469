"""A comparison as text, CSV, Markdown or LaTeX. Names stay text in each."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from sciopt.comparing.report import as_report
from sciopt.comparing.table import Comparison
from sciopt.files.atomic import check_target, written_whole

LATEX = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


def as_text(table: Comparison) -> str:
    lines, numeric = _escaped(table, str)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    columns = list(zip(widths, numeric, strict=True))
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(line, columns, strict=True)
        ).rstrip()
        for line in lines
    )


def as_csv(table: Comparison) -> str:
    # A spreadsheet would run a cell that starts like a formula.
    lines, _ = _escaped(
        table, lambda text: f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    )
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(lines)
    return buffer.getvalue()


def as_markdown(table: Comparison) -> str:
    lines, numeric = _escaped(table, lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    lines.insert(1, ["---:" if right else "---" for right in numeric])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(table: Comparison) -> str:
    lines, numeric = _escaped(table, lambda text: text.translate(LATEX))
    head, *body = (" & ".join(line) + r" \\" for line in lines)
    alignment = "".join("r" if right else "l" for right in numeric)
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            head,
            r"\hline",
            *body,
            r"\hline",
            "\\end{tabular}\n",
        ]
    )


WRITERS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex, ".html": as_report}


def save_table(table: Comparison, path: Path) -> None:
    check_target(path, table.sources, list(WRITERS))
    with written_whole(path) as scratch:
        scratch.write_text(WRITERS[path.suffix.lower()](table), encoding="utf-8", errors="replace")


def _escaped(table: Comparison, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """All lines, with each text cell escaped and free of line breaks and control characters."""
    headings, body, numeric = table.cells()
    lines = [
        [
            cell if number else escape(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell))
            for cell, number in zip(line, numeric, strict=True)
        ]
        for line in (headings, *body)
    ]
    return lines, numeric
