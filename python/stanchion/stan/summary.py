"""What draws say about the posterior, and whether to believe it."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stanchion import _native
from stanchion.stan.values import Reals

if TYPE_CHECKING:
    import pandas

STATISTICS = ("mean", "sd", "mcse", "5%", "50%", "95%", "ess_bulk", "ess_tail", "rhat")


def as_keywords(advice: str) -> str:
    """The library's advice names the command line's options."""
    return re.sub(r"--([a-z-]+)", lambda option: option[1].replace("-", "_"), advice)


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """summary["theta[2]"]["mean"] is one cell. What cannot be estimated is NaN."""

    names: tuple[str, ...]
    table: Reals  # A row for each name, and a column for each of STATISTICS.
    warnings: tuple[str, ...]
    text: str

    def __getitem__(self, name: str) -> dict[str, float]:
        if name not in self.names:
            raise KeyError(name)
        return dict(zip(STATISTICS, self.table[self.names.index(name)].tolist(), strict=True))

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.table, index=list(self.names), columns=list(STATISTICS))

    def __repr__(self) -> str:
        return self.text


def from_native(summary: _native.Summary) -> Summary:
    warnings = tuple(map(as_keywords, summary.warnings))
    return Summary(tuple(summary.names), summary.table(), warnings, as_keywords(summary.text))
