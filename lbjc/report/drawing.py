"""Findings into HTML. The templates write all the markup, so all text passes through their escaping."""

from __future__ import annotations

import jinja2

from lbjc.diagnostics.render import inert
from lbjc.inspection.wording import shortened
from lbjc.report import charts, matrix, placement
from lbjc.report.findings import Evaluation, Findings, Missing, Scatter

GENERATOR = "lbjc report"


def drawn(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lbjc_templates", "report"),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests |= {
        "missing": lambda each: isinstance(each, Missing),
        "evaluation": lambda each: isinstance(each, Evaluation),
        "scatter": lambda each: isinstance(each, Scatter),
    }
    environment.filters |= {
        "figure": _figure,
        "grouped": "{:,}".format,
        "counted": _counted,
        "one_line": lambda text: shortened(" ".join(text.split()), 600),
    }
    environment.globals |= {"charts": charts, "laid_out": placement.laid_out, "heat_map": matrix.heat_map}
    return environment.get_template("page.html.jinja").render(findings=findings, generator=GENERATOR)


def _visible(value: object) -> object:
    """Spells out the control characters and lone surrogates in data, which HTML cannot hold."""
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")
    return inert(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _figure(number: float, sign: str = "") -> str:
    """As the terminal gives metrics, unless that would hide a small number or spell out a huge one."""
    return f"{number:{sign}.4f}" if not number or 5e-5 <= abs(number) < 1e9 else f"{number:{sign}.3e}"


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"
