"""The page of a comparison, which opens with its conclusion."""

from tuner.report import figures
from tuner.report.comparison import Comparison
from tuner.report.pages import Section, render

_LEAST_TRIALS = 5  # for a curve


def comparison_page(comparison: Comparison) -> str:
    main, *others = comparison.text_tables()
    ranks, optimizers = others[: comparison.has_ranks], others[comparison.has_ranks :]
    has_differences = comparison.table["difference"].notna().any()
    has_curves = max(map(len, comparison.curves)) >= _LEAST_TRIALS
    notices = list(dict.fromkeys([*comparison.troubles, *comparison.notices]))
    diagram = [("Critical difference", figures.critical_difference)] * comparison.has_ranks
    differences = [("Paired differences", figures.differences)] * bool(has_differences)
    curves = [("Convergence", figures.convergence)] * has_curves
    sections = [
        Section("Conclusion", [comparison.conclusion], tables=[comparison.summary_table()]),
        Section("Ranks", tables=ranks, pictures=diagram),
        Section("Each data set", tables=[main], pictures=differences),
        Section("The searches", tables=optimizers, pictures=curves),
        Section("Notices", notices=notices),
    ]
    return render("Comparison", sections, comparison)
