"""The description of a model's data. It is made once, and stored with the model as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from tuner.cell_text import MISSING

FEATURE, TARGET, IDENTIFIER, GROUP, UNUSED = "feature", "target", "identifier", "group", "unused"
NUMBER, CATEGORY, DATE = "number", "category", "date"


@dataclass(frozen=True)
class Column:
    name: str
    role: str = FEATURE
    type: str = NUMBER
    #: The least and the greatest number in training.
    bounds: Sequence[float] | None = None
    #: Words that mean "no value" in this column of numbers, beside the schema's.
    missing: Sequence[str] = ()
    categories: Sequence[str] = ()
    #: Whether so many of the categories were rare that unseen ones are no surprise.
    is_open: bool = False
    #: Of a date: which of "month", "weekday" and "hour" are features.
    parts: Sequence[str] = ()
    #: Whether 01/02/2024 is in February, if the training data has shown that.
    day_first: bool | None = None

    @property
    def feature_names(self) -> list[str]:
        """Its names once it is read. A date has several."""
        return [f"{self.name} ({part})" for part in self.parts] or [self.name]


@dataclass(frozen=True)
class ImageRules:
    """How a data set's images were read, and so how new ones are."""

    are_faces: bool = False
    #: Whether each is cropped to its largest face.
    finds_faces: bool = False
    #: Whether a blank image gets a class.
    may_be_blank: bool = False
    #: The value of white in images of floating-point numbers, if there were any.
    float_white: float | None = None


@dataclass(frozen=True)
class Schema:
    #: Every column of the training table, in order. Images have none.
    columns: Sequence[Column] = ()
    has_header: bool = True
    missing: Sequence[str] = field(default_factory=lambda: sorted(MISSING))
    #: The column that orders the rows in time.
    time: str | None = None
    #: Height and width, if the data is images.
    image_shape: list[int] | None = None
    image_rules: ImageRules = ImageRules()
    #: None if the target is a quantity.
    classes: list[Any] | None = None

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    @cached_property
    def features(self) -> list[str]:
        return self.named(FEATURE)

    @cached_property
    def text_features(self) -> list[str]:
        return [c.name for c in self.columns if c.role == FEATURE and c.type == CATEGORY]

    def features_by_column(self) -> dict[str, list[str]]:
        return {c.name: c.feature_names for c in self.columns if c.role == FEATURE}

    @property
    def target(self) -> str:
        return next(iter(self.named(TARGET)), "")

    def knowing(self, X: Any) -> "Schema":
        """A copy that also knows the categories and ranges of some more rows of features."""

        def widened(column: Column) -> Column:
            if column.role == FEATURE and column.type == CATEGORY:
                return replace(
                    column, categories=sorted({*column.categories, *X[column.name].dropna()})
                )
            if column.bounds is None:
                return column
            values = [*column.bounds, *X[column.name].agg(["min", "max"]).dropna()]
            return replace(column, bounds=[min(values), max(values)])

        return replace(self, columns=list(map(widened, self.columns)))

    def to_json(self) -> str:
        """Of a table. A column's defaults are left out, since there may be 100,000 columns."""
        defaults = vars(Column(""))
        columns = [{k: v for k, v in vars(c).items() if v != defaults[k]} for c in self.columns]
        return json.dumps(
            {f.name: getattr(self, f.name) for f in fields(self) if f.name != "image_rules"}
            | {"columns": columns}
        )

    @classmethod
    def from_json(cls, text: str) -> "Schema":
        content = json.loads(text)
        return cls(**content | {"columns": [Column(**column) for column in content["columns"]]})

    def layout(self) -> dict[str, Any]:
        """The outline that `run.json` holds, for readers that do not load the model."""
        return {
            "columns": [column.name for column in self.columns],
            "features": self.features,
            "text_features": self.text_features,
            "date_features": [c.name for c in self.columns if c.parts],
            "identifiers": self.named(IDENTIFIER),
            "target": self.target,
            "has_header": self.has_header,
            "groups": next(iter(self.named(GROUP)), None),
            "time": self.time,
            "image_shape": self.image_shape,
            "classes": self.classes,
        } | ({"image_rules": asdict(self.image_rules)} if self.image_shape else {})

    @classmethod
    def from_layout(
        cls, layout: Mapping[str, Any], categories: Mapping[str, Sequence[str]]
    ) -> "Schema":
        """For images, and for format 1, which stored no more. New data then goes unchecked."""
        roles = dict.fromkeys(layout["features"], FEATURE)
        roles |= {layout["groups"]: GROUP, layout["target"]: TARGET}
        columns = [
            Column(
                name, FEATURE, CATEGORY, categories=[c for c in categories[name] if c], is_open=True
            )
            if name in categories
            else Column(name, roles.get(name, UNUSED))
            for name in layout["columns"]
        ]
        shape, classes = layout["image_shape"], layout["classes"]
        rules = ImageRules(**layout.get("image_rules", {}))
        return cls(
            columns, layout["has_header"], image_shape=shape, image_rules=rules, classes=classes
        )
