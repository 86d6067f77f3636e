"""PyStan 3's plug-ins, which packages register under the entry point "stan.plugins"."""

from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points

from stanchion.pystan.fit import Fit


def get_plugins() -> Iterator[EntryPoint]:
    return iter(entry_points(group="stan.plugins"))


class PluginBase:
    def on_post_sample(self, fit: Fit) -> Fit:
        """Sees each fit, and returns it or another in its place."""
        return fit
