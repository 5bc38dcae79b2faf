"""What a command found."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

Row = dict[str, Any]


def _flatten(record: Mapping[str, Any], prefix: str = "") -> Row:
    row: Row = {}
    for key, value in record.items():
        if isinstance(value, dict):
            row.update(_flatten(value, f"{prefix}{key}."))
        else:
            row[prefix + key] = float(value) if _is_non_finite(key, value) else value
    return row


def _is_non_finite(key: str, value: object) -> bool:
    return value in ("nan", "inf", "-inf") and key not in ("name", "id", "layer", "value")


def _html_table(rows: list[Row]) -> str:
    names = dict.fromkeys(
        key for row in rows for key, value in row.items() if not isinstance(value, list)
    )
    head = "".join(f"<th>{html.escape(name)}</th>" for name in names)
    body = "".join(
        "<tr>"
        + "".join(f"<td>{html.escape(str(row.get(name, '')))}</td>" for name in names)
        + "</tr>"
        for row in rows
    )
    return f"<table><tr>{head}</tr>{body}</table>"


class Result(Mapping[str, Any]):
    """The command's JSON document, as in `result["sets"]["test"]["k_score"]`.

    `page` is its HTML report, if it has one. A notebook shows that, or else its table.
    """

    def __init__(self, document: dict[str, Any], page: str | None = None) -> None:
        self._document = document
        self.page = page
        #: Keeps the temporary folder that the document's paths point into.
        self.owner: object = None

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def __repr__(self) -> str:
        return f"<deepassay.Result of {self.get('kind')}, with the tables {self.tables()}>"

    def tables(self) -> list[str]:
        """The names that `table` takes, the main one first."""
        names = [name for name in self if self._records(name)]
        main = ("mutants", "instances", "suspects", "targets", "checks", "sets")
        return sorted(names, key=lambda name: main.index(name) if name in main else len(main))

    def table(self, name: str | None = None) -> list[Row]:
        """Flat rows, with columns such as "sets.test.killed". A result without lists is one row."""
        names = self.tables()
        if name is None and not names:
            return [_flatten(self)]
        if name is not None and name not in names and self.get(name) != []:
            raise KeyError(f"there is no table {name!r}; this result has {names}")
        return [_flatten(record) for record in self._records(name or names[0])]

    def to_pandas(self, name: str | None = None) -> Any:
        """The same as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.table(name))

    def _records(self, name: str) -> list[Row]:
        value = self[name]
        if name == "sets" and isinstance(value, dict):
            return [{"name": key, **fields} for key, fields in value.items()]
        return (
            value
            if isinstance(value, list) and all(isinstance(item, dict) for item in value)
            else []
        )

    def _repr_html_(self) -> str:
        if self.page is None:
            return _html_table(self.table())
        # A frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 45em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.page)}"></iframe>'
