"""What the page shows, part by part. It also saves the exhibits, since the page is made from their files."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from beliefscope.errors import InputError
from beliefscope.report import comparison, comparison_exhibits, opening_figure, scorecard
from beliefscope.report.exhibit import Exhibit, shown
from beliefscope.report.files import save
from beliefscope.report.findings import Chapter, Evidence, ModelResults, Report
from beliefscope.report.opening import Opening, opening
from beliefscope.report.rendering import Rendered, render
from beliefscope.report.summary import (
    MEANINGS,
    WORDS,
    Notice,
    Row,
    caveats,
    notices,
    switched_off,
    table_rows,
)
from beliefscope.report.terms import Reader, Term
from beliefscope.text.phrasing import listed

Saved = tuple[Exhibit, Path]  # with its folder
TABLE_HEADINGS = "probe, layers and heads"  # terms that every table of verdicts uses
PARTIAL = "_without_use"  # ends the names of the probe report's exhibits about all models


@dataclass(frozen=True)
class Summary:
    """One model's first screen."""

    results: ModelResults
    opening: Opening
    caveats: list[Notice]
    others: list[Notice]  # the warnings that go in their sections
    rows: list[Row]
    switched_off: str
    opening_terms: list[Term]
    terms: list[Term]  # those that only the table of verdicts uses


@dataclass(frozen=True)
class Part:
    """One model's part of a section, or a whole section that is about all of them."""

    terms: list[Term]  # of what stands before the first exhibit
    shown: list[Rendered]
    folded: list[Rendered]
    rows: list[Row] = field(default_factory=list)  # one for each question
    takeaways: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    reason_terms: list[Term] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    question: str
    parts: list[Part]  # by model


def paper_folder(paper: Path, *, uses_model: bool) -> Path:
    """Where exhibits are saved. The probe report fills one of these folders, and the whole report the other."""
    return paper / ("steering" if uses_model else "probes")


class Contents:
    """The complete report takes the probes' figures as the probe report drew them."""

    def __init__(self, report: Report, paper: Path, *, complete: bool) -> None:
        self._report, self._paper, self._complete = report, paper, complete
        self._own = paper_folder(paper, uses_model=complete)
        self._own.mkdir(parents=True, exist_ok=True)
        self._taken: set[Path] = set()
        self._without_glyphs: list[str] = []

        self._sources: dict[tuple[str, str], Exhibit] = {}  # by model and result table

        self.summaries = list(map(_summary, report.models))
        self.opening_figures = [self._opening_figure(results) for results in report.models]
        # A reader may come to any section straight from the first screen, so each explains all other terms itself.
        self._known = frozenset.intersection(
            *(frozenset(summary.opening_terms + summary.terms) for summary in self.summaries)
        )
        self.comparison = self._comparison() if len(report.models) > 1 else None
        self.sections = self._sections()
        self.verdicts = render(*self._about_all([self._verdict_table()])[0], Reader())
        self.scorecard = self._part(self._about_all(scorecard.exhibits(report.models)), Reader(self._known))
        if self._without_glyphs:
            print(
                "warning: The font of the PNG files lacks some characters in "
                f"{listed(dict.fromkeys(self._without_glyphs))}, "
                "and draws boxes for them. Use the SVG files, as the page does.",
                file=sys.stderr,
            )

    def new_terms(self, text: str) -> list[Term]:
        return Reader(self._known).new_terms(text)

    def target(self, model: int, evidence: Evidence) -> tuple[str, list[int]] | None:
        """The name of the exhibit that shows the evidence, and the places of its rows there."""
        results = self._report.models[model]
        if not (exhibit := self._sources.get((results.model, evidence.source))):
            return None
        assert isinstance(exhibit.content, pd.DataFrame)
        return exhibit.name, np.flatnonzero(exhibit.content.index.isin(evidence.find(results).index)).tolist()

    def _opening_figure(self, results: ModelResults) -> list[Rendered]:
        saved = self._save(
            opening_figure.exhibits(results), Path(f"{self._own}/{results.model}"), is_new=True
        )
        return [replace(render(*each, Reader()), terms=[]) for each in saved]

    def _sections(self) -> list[Section]:
        sections = []
        # The last experiment of a section gives it its title.
        for finding in {finding.section: finding for finding in self._report.models[0].findings}.values():
            parts = [self._part_of(summary, finding.section) for summary in self.summaries]
            if any(part.rows or part.shown or part.notices for part in parts):
                sections.append(Section(finding.section, finding.title, finding.question, parts))
        return sections

    def _part_of(self, summary: Summary, section: str) -> Part:
        results, saved = summary.results, []
        for chapter in self._report.chapters:
            if chapter.section == section:
                part = paper_folder(self._paper, uses_model=chapter.uses_model)
                folder = Path(f"{part}/{results.model}")
                exhibits = _with_cited_tables(chapter, results)
                self._sources |= {(results.model, own.source): own for own in exhibits if own.source}
                saved += self._save(exhibits, folder, is_new=part == self._own)
        rows = [row for row in summary.rows if row.finding.section == section]
        takeaways = [text for row in rows for text in row.finding.takeaways]
        own = [notice for notice in summary.others if notice.section == section]
        reader = Reader(self._known)
        terms = reader.new_terms(
            *(gist for row in rows for gist in row.gists), *takeaways, *(notice.text for notice in own)
        )
        found = self._part(saved, reader, [reason for row in rows for *_, reason in row.reasons])
        return replace(found, terms=terms, rows=rows, takeaways=takeaways, notices=own)

    def _part(self, saved: list[Saved], reader: Reader, reasons: Iterable[str] = ()) -> Part:
        """It opens with its first figure or, if it has none, with its first table."""
        lead = sorted(saved, key=lambda each: isinstance(each[0].content, pd.DataFrame))[:1]
        opened = [render(*each, reader) for each in lead]
        reason_terms = reader.new_terms(*reasons)
        folded = [render(*each, reader) for each in saved if each is not lead[0]]
        return Part([], opened, folded, reason_terms=reason_terms)

    def _comparison(self) -> Part:
        models, differences, reader = self._report.models, self._report.comparison, Reader()
        found = comparison.caveats(models, differences)
        sentences = comparison.sentences(models, differences)
        terms = reader.new_terms(
            TABLE_HEADINGS, *MEANINGS.values(), *sentences, *(notice.text for notice in found)
        )
        saved = self._about_all(comparison_exhibits.exhibits(self._report))
        folded_names = {name + end for name in comparison_exhibits.FOLDED for end in ("", PARTIAL)}
        opened = [render(exhibit, at, reader) for exhibit, at in saved if exhibit.name not in folded_names]
        folded = [render(exhibit, at, reader) for exhibit, at in saved if exhibit.name in folded_names]
        return Part(terms, opened, folded, takeaways=sentences, notices=found)

    def _verdict_table(self) -> Exhibit:
        rows = [
            (summary.results.model, row.finding.title, sites, WORDS[word], reason)
            for summary in self.summaries
            for row in summary.rows
            for sites, word, reason in row.reasons
        ]
        table = pd.DataFrame(rows, columns=["model", "criterion", "sites", "verdict", "reason"])
        return Exhibit("verdicts_table", "The verdicts", "", table)

    def _about_all(self, exhibits: Iterable[Exhibit]) -> list[Saved]:
        """Both reports make these, so the probe report's get names of their own."""
        named = (each if self._complete else replace(each, name=each.name + PARTIAL) for each in exhibits)
        return self._save(named, self._own, is_new=True)

    def _save(self, exhibits: Iterable[Exhibit], folder: Path, *, is_new: bool) -> list[Saved]:
        saved = []
        for exhibit in exhibits:
            if folder / exhibit.name in self._taken:
                raise InputError(
                    f"Two exhibits are named {exhibit.name!r}. Rename the one titled {exhibit.title!r}."
                )
            self._taken.add(folder / exhibit.name)
            if is_new and not save(exhibit, folder):
                self._without_glyphs.append(exhibit.name)
            saved.append((exhibit, folder))
        return saved


def _with_cited_tables(chapter: Chapter, results: ModelResults) -> list[Exhibit]:
    """Its exhibits, and then any table of its own that a verdict or a warning cites and that none of them shows."""
    exhibits = list(chapter.exhibits(results))
    finding = next(own for own in results.findings if own.experiment == chapter.experiment)
    for source in dict.fromkeys([*finding.verdicts["evidence"], *finding.warnings["evidence"]]):
        stage, _, name = source.partition("/")
        if stage in chapter.stages and all(own.source != source for own in exhibits):
            table = results.table(stage, name)
            caption = f'As `results.table("{stage}", "{name}")` gives it.'
            content = shown(table, {column: str(column).replace("_", " ") for column in table})
            exhibits.append(Exhibit(f"{stage}_{name}_rows", f"The table “{name}”", caption, content, source))
    return exhibits


def _summary(results: ModelResults) -> Summary:
    found, rows, first = opening(results), table_rows(results), caveats(results)
    texts = [text for row in rows for text in (row.finding.question, *row.gists)]
    reader = Reader()
    opening_terms = reader.new_terms(
        found.data, *(claim.text for claim in found.claims), *(own.text for own in first)
    )
    terms = reader.new_terms(TABLE_HEADINGS, *MEANINGS.values(), *texts)
    others = [notice for notice in notices(results) if notice not in first]
    return Summary(results, found, first, others, rows, switched_off(results), opening_terms, terms)
