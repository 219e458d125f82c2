"""Users' files as data sets, and honest splits of them."""

from tuner.data.dataset import Dataset, Layout
from tuner.data.loading import load_data, load_like

__all__ = ["Dataset", "Layout", "load_data", "load_like"]
