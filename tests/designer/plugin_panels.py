"""Plugins are set up in the designer from their schemas alone. `.ci/plugins` and `.ci/languages` build them, and run this."""

import os
from pathlib import Path

import pytest
from editing import ORDERS

FILES = {"flow.yaml": "tools:\n  orders: {tool: input, path: orders.csv}\n", "orders.csv": ORDERS}


@pytest.mark.parametrize("plugin", os.environ["SLUICEBOX_PLUGINS"].split())
def test_a_new_project_is_set_up(screen, plugin):
    """Each language's new project counts the words in a field."""
    own = screen(FILES, "--plugin", plugin)
    own.pick("orders")
    own.add(Path(plugin).stem)
    own.settings.locator("option[value=region]").wait_for(state="attached")
    own.box("Field").fill("region")
    own.shows([1, "North", 10, 1], [2, "South", 250, 1], [3, "North", 120, 1], [4, "West", "null", 1])
