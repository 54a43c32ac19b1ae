"""The plugin. Every tool that this module defines or imports is in it."""

import dataclasses

from sluicebox import Field, Planner, Tool, Type


@dataclasses.dataclass
class MyTool(Tool, name="my-tool"):
    """Counts the words in a field."""

    field: str = dataclasses.field(metadata={"format": "field"})
    """The field that holds the text."""

    def plan(self, plan: Planner) -> None:
        plan.output(plan.input().map_rows(count_words, reads=self.field, computes=Field("words", Type.INT64)))


def count_words(text: object) -> int | None:
    return None if text is None else len(str(text).split())
