"""The report, in real Chromium."""

import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
AXE = EXAMPLES.parent / "host/pages/ui/node_modules/axe-core/axe.min.js"
MARKUP = '</script></template><img src=x onerror="alert(1)">'


@pytest.fixture
def report(sluicebox, page, tmp_path):
    """Runs a workflow in a scratch folder, and opens its report with no network."""

    def run(name, text=None, options=(), status=0):
        if text:
            (tmp_path / name).write_text(text)
        ran = subprocess.run([sluicebox, "run", name, "--report", "run.html", *options], cwd=tmp_path, check=False)
        assert ran.returncode == status
        page.context.set_offline(True)
        page.goto((tmp_path / "run.html").as_uri())
        return page

    return run


def tool(page, name):
    return page.locator(f'.react-flow__node[data-id="{name}"]')


def anchor(page, name, anchor="Output"):
    return tool(page, name).locator(f'.source[data-handleid="{anchor}"]')


def cells(page, row):
    return page.locator(f'[aria-rowindex="{row + 2}"] > div')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_an_anchor_shows_its_rows_and_profiles(report, tmp_path):
    shutil.copytree(EXAMPLES / "prep-and-blend", tmp_path, dirs_exist_ok=True)
    page = report("flow.yaml")
    anchor(page, "by_region").click()
    expect(page.locator("[role=columnheader] b")).to_have_text(["region", "revenue", "orders"])
    expect(cells(page, 0)).to_have_text(["1", "North", "146.70", "4"])
    page.get_by_title("revenue").click()
    expect(cells(page, 0).nth(2)).to_have_text("13.00")
    enter(page, "Filter the rows", "[revenue] > 100")
    expect(cells(page, 0)).to_have_text(["3", "West", "113.98", "2"])
    enter(page, "Search the rows", "nor")
    expect(page.get_by_role("rowheader")).to_have_text(["1"])
    press(page, "Profile")
    expect(page.get_by_role("article", name="revenue").locator("dd")).to_have_text(["0", "3", "13.00", "146.70"])

    press(page, "Find")
    enter(page, "Find", "kept")
    expect(page.locator("pre.settings")).to_contain_text('[status] != "cancelled"')
    expect(page.locator("#details dt")).to_have_text(["True", "False", "Time", "Fuel", "Its own memory"])
    page.evaluate(AXE.read_text())
    faults = page.evaluate("axe.run()")["violations"]
    assert [fault["id"] for fault in faults if fault["impact"] in ("serious", "critical")] == []


def test_a_browse_has_all_its_rows_and_an_anchor_all_its_nulls(report):
    page = report(
        "flow.yaml",
        """tools:
          count: {tool: generate-rows, create: n, start: 1, while: "[n] <= 450050", next: "[n] + 1"}
          some: {tool: formula, from: count, set: [{field: m, expression: "IIF([n] > 450000, Null(), [n] / 3)"}]}
          look: {tool: browse, from: some}""",
    )
    expect(tool(page, "count").locator(".count")).to_have_text("450,050")
    tool(page, "look").click()
    expect(cells(page, 0)).to_have_text(["1", "1", "0.3333333333"])
    enter(page, "Go to row", "450050")
    expect(cells(page, 450049)).to_have_text(["450,050", "450050", "null"])
    anchor(page, "some").click()
    press(page, "Profile")
    expect(page.get_by_role("article", name="m", exact=True).locator("dd").first).to_have_text("50")


def test_a_message_leads_to_a_row_beyond_the_sample(report):
    page = report(
        "flow.yaml",
        """tools:
          count: {tool: generate-rows, create: n, start: 1, while: "[n] <= 9000", next: "[n] + 1"}
          text: {tool: formula, from: count, set: [{field: t, expression: "IIF([n] = 8000, 'x', '1')"}]}
          typed: {tool: select, from: text, types: {t: Int32}}
          look: {tool: browse, from: typed}""",
        ["--sample-size", "1KB"],
    )
    press(page, "typed, row 8,000")
    expect(page.locator("[role=row][aria-selected=true] > div")).to_have_text(["8,000", "8000", "failed"])


def test_markup_and_escapes_stay_text(report, tmp_path):
    quoted = MARKUP.replace('"', '""')
    (tmp_path / "in.csv").write_text(f'"{quoted}"\n"{quoted}\x1b[2J"\n')
    page = report(
        "flow.yaml",
        f"""tools:
          '{MARKUP}': {{tool: input, path: in.csv}}
          typed: {{tool: select, from: '{MARKUP}', types: {{'{MARKUP}': Int32}}}}
          look: {{tool: browse, from: typed}}""",
    )
    expect(page.locator(".messages li").first).to_contain_text(MARKUP)
    expect(page.locator(".label").first).to_have_text(MARKUP)
    page.locator(".react-flow__handle.source").first.click()
    expect(page.locator("[role=columnheader] b")).to_have_text(MARKUP)
    expect(cells(page, 0).nth(1)).to_have_text(f"{MARKUP}␛[2J")
    tool(page, "typed").click()
    expect(page.locator("pre.settings")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def saved(number, plugin, place, settings, inside=""):
    return f"""<Node ToolID="{number}"><GuiSettings Plugin="{plugin}"><Position {place}/></GuiSettings>
        <Properties><Configuration>{settings}</Configuration></Properties><ChildNodes>{inside}</ChildNodes></Node>"""


def test_a_failed_run_opens_at_its_tool_on_the_authors_canvas(report):
    rows = saved(1, "Gui.TextInput", 'x="100" y="200"', '<Fields><Field name="a"/></Fields>')
    sort = saved(2, "Gui.Sort", 'x="400" y="230"', '<SortInfo><Field field="b" order="Ascending"/></SortInfo>')
    box = "AlteryxGuiToolkit.ToolContainer.ToolContainer"
    folded = saved(
        3, box, 'x="380" y="180" width="90" height="24"', '<Caption>Last</Caption><Folded value="True"/>', sort
    )
    colour = '<FillColor name="red;background:url(x)"/>'
    place = 'x="100" y="100" width="200" height="50"'
    note = saved(4, "AlteryxGuiToolkit.TextBox.TextBox", place, f"<Text>&lt;b&gt;Read me</Text>{colour}")
    wire = (
        '<Connection><Origin ToolID="1" Connection="Output"/><Destination ToolID="2" Connection="Input"/></Connection>'
    )
    flow = f"<AlteryxDocument><Nodes>{rows}{folded}{note}</Nodes><Connections>{wire}</Connections></AlteryxDocument>"
    page = report("flow.yxmd", flow, status=2)
    expect(page.locator(".messages")).to_contain_text('there is no field "b"')
    expect(tool(page, 2)).to_contain_class("selected")
    expect(page.locator(".comment")).to_have_text("<b>Read me")
    assert "url" not in page.locator(".comment").get_attribute("style")
    expect(page.locator(".container")).to_contain_text("Last")
    first, second = (tool(page, name).bounding_box() for name in (1, 2))
    scale = first["width"] / 60
    assert [(second[axis] - first[axis]) / scale for axis in "xy"] == pytest.approx([300, 30], abs=1)
    press(page, "Fold")
    expect(tool(page, 2)).to_have_count(0)
    press(page, "Unfold")
    expect(tool(page, 2)).to_be_visible()


def test_shapes_are_on_a_map(report):
    page = report(
        "flow.yaml",
        """tools:
          places: {tool: text-input, fields: [x, y], rows: [[-105, 39.5], [-104, 40]]}
          points: {tool: create-points, from: places, x: x, y: y}
          box: {tool: text-input, fields: [{name: s, type: SpatialObj}], rows: [["POLYGON((177 0,-177 0,-177 2,177 2,177 0))"]]}""",
    )
    anchor(page, "points").click()
    expect(cells(page, 0).last).to_have_text("point -105, 39.5")
    press(page, "Map")
    expect(page.locator(".map > small")).to_have_text("2 shapes · longitude -105° to -104°, latitude 39.5° to 40°")
    assert page.locator(".map .points").get_attribute("d").count("M") == 2
    anchor(page, "box").click()
    expect(page.locator(".map > small")).to_have_text("1 shape · longitude 177° to -177°, latitude 0° to 2°")


def test_the_timeline_shows_threads_and_the_spill(report):
    flow = """tools:
      count: {tool: generate-rows, create: n, start: 1, while: "[n] <= 4000000", next: "[n] + 1"}
      noise: {tool: formula, from: count, set: [{field: r, expression: Rand()}, {field: s, expression: Rand()}]}
      sorted: {tool: sort, from: noise, by: [r]}
      out: {tool: output, from: sorted, path: out.arrow}"""
    page = report("flow.yaml", flow, ["--memory", "48MB", "--threads", "2"])
    press(page, "Timeline")
    expect(page.locator("#threads .scale span")).to_have_count(2)
    expect(page.locator("#threads .legend")).to_contain_text("sorted (sort)")
    expect(page.locator("#memory .legend")).to_contain_text("spilled to disk")
    expect(page.locator("dialog .notice")).to_contain_text("This report had a part in it")
    figures = page.locator("#details dd").all_inner_texts()
    assert figures[1] == "48 MB" and float(figures[2].split()[0]) <= 48
    expect(page.locator("#memory .legend")).to_contain_text(f"most in use: {figures[2]}")
