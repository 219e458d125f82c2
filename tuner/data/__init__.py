"""Users' files as data sets, and honest splits of them.

A table takes three steps. `formats` gives a `RawTable` of any source. `describing` looks at the
training table once, and makes a `Schema`. `conforming` applies that to this and every later table.
"""

from tuner.data.dataset import Dataset
from tuner.data.loading import load_data, load_like
from tuner.data.schema import Schema

__all__ = ["Dataset", "Schema", "load_data", "load_like"]
