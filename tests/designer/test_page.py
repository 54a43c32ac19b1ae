"""The designer's page, in real Chromium."""

import re
from pathlib import Path

import pytest
from editing import FILES, FLOW, ORDERS
from playwright.sync_api import expect

AXE = Path(__file__).resolve().parents[2] / "host/pages/ui/node_modules/axe-core/axe.min.js"
EMPTY = {"flow.yaml": "tools: {}\n", "orders.csv": ORDERS}
MARKUP = "<img src=x onerror=alert(1)>"


def test_a_workflow_is_built_and_run(screen):
    own = screen(EMPTY)
    own.add("input")
    own.press("Browse…")
    own.press("orders.csv")
    own.shows([1, "North", 10], [2, "South", 250], [3, "North", 120], [4, "West", "null"])

    own.add("formula")
    own.press("Add to Set")
    own.box("Field").fill("double")
    expect(own.settings.locator("option[value=amount]")).to_be_attached()
    own.box("Expression").press_sequentially("[amo")
    own.page.get_by_role("option", name="amount").click()
    own.page.keyboard.type(" * 2")
    expect(own.settings.locator("output")).to_contain_text("20  ·  500  ·  240  ·  null")

    own.add("summarize")
    own.box("region").check()
    own.press("Add to Fields")
    own.box("Field").fill("double")
    own.box("Action").select_option("sum")
    own.add("sort")
    own.press("Add to By")
    own.box("Field").fill("region")
    own.box("Order").select_option("descending")
    own.shows(["West", "null"], ["South", 500], ["North", 260])

    own.add("select")
    own.box("Rename Sum_double").fill("total")
    own.box("Move Sum_double up").click()
    own.add("output")
    own.box("Path").fill("totals.csv")
    own.press("Run")
    expect(own.page.locator("#standing")).to_contain_text("wrote 1 file")
    assert (own.folder / "totals.csv").read_text() == "total,region\n,West\n500,South\n260,North\n"


def test_each_kind_of_control_writes_its_setting(screen):
    flow = (
        FLOW
        + """  rates: {tool: text-input, fields: [code, rate]}
  get: {tool: download, from: rates, url_field: code}
  once: {tool: unique, from: orders}
  stored: {tool: input, connection: shop, query: ''}
"""
    )
    own = screen({"flow.yaml": flow, "orders.csv": ORDERS})
    own.pick("rates")
    own.box("code in row 1").fill("EUR")
    own.box("rate in row 1").fill("1.5")
    own.shows(["EUR", 1.5])
    own.pick("get")
    own.press("Add to Headers")
    own.box("Headers name 1").fill("Accept")
    own.box("Headers value 1").fill("text/csv")
    own.settings.get_by_text("More settings").click()
    own.box("Timeout").fill("30")
    own.box("Password").fill("pw")
    expect(own.box("Password")).to_have_attribute("type", "password")
    own.box("Output").select_option("blob")
    own.box("Connection").fill("api")
    own.box("Kind of Query fields").select_option("Except")
    own.settings.get_by_role("group", name="Except").get_by_label("rate").check()
    own.pick("stored")
    own.box("Query").fill("SELECT 1")
    own.pick("result")
    own.settings.get_by_text("More settings").click()
    own.box("BOM").select_option(label="true")
    own.box("Disabled").check()
    own.saved()
    found = {item["id"]: item["settings"] for item in own.designer.ask("flow.yaml", "view")["items"]}
    assert found["rates"]["rows"] == [["EUR", 1.5]]
    sent = {"headers": {"Accept": "text/csv"}, "timeout": 30, "password": "pw", "output": "blob", "connection": "api"}
    assert found["get"] == {"url_field": "code", "query_fields": {"except": ["rate"]}} | sent
    assert (found["stored"]["query"], found["result"]["bom"], found["result"]["disabled"]) == ("SELECT 1", True, True)


def test_pasted_cells_are_joined(screen):
    own = screen(FILES)
    own.paste('region\tlead\r\nNorth\t"a\tb"\r\nSouth\t007\r\n')
    own.box("lead in row 1").fill("first")
    own.shows(["North", "first"], ["South", "007"])
    own.pick("large")
    own.add("join")
    own.drag(own.anchor("text_input", "Output"), own.anchor("join", "Right", "target"))
    own.pick("join")
    own.press("Add to On")
    own.box("Left").fill("region")
    own.box("Right").fill("region")
    own.box("Keep Right_region").uncheck()
    own.shows([2, "South", 250, "007"], [3, "North", 120, "first"])
    assert "on: [region]" in own.saved()


def test_columns_go_with_their_headings(screen):
    own = screen(EMPTY)
    own.paste("a\tb\tc\n1\t2\t3\n")
    own.press("Move up Fields 2")
    own.press("Remove Fields 3")
    own.shows([2, 1])
    expect(own.page.get_by_role("columnheader").locator("b")).to_have_text(["b", "a"])


def test_typing_is_not_taken_for_commands(screen):
    own = screen(FILES)
    own.press("Comment")
    expect(own.settings.locator("textarea")).to_be_focused()
    own.page.keyboard.type("Large goal")
    own.pick("result")
    own.box("Path").press("x")
    own.page.keyboard.press("Control+z")
    own.box("Id").fill("written")
    own.page.keyboard.press("Control+s")
    expect(own.node("written")).to_be_visible()
    expect(own.page.get_by_role("button", name="Saved")).to_be_visible()
    assert all(text in (own.folder / "flow.yaml").read_text() for text in ["Large goal", "written:", "path: out.csv"])


def test_a_tool_is_dropped_onto_a_wire_and_deleted_again(screen):
    own = screen(FILES)
    own.drag(own.page.get_by_role("button", name="Unique", exact=True), own.page.locator(".react-flow__edge").first)
    own.box("region").check()
    expect(own.anchor("large", "True")).to_contain_text("1")
    own.pick("unique")
    own.page.keyboard.press("Delete")
    expect(own.node("unique")).to_have_count(0)
    expect(own.anchor("large", "True")).to_contain_text("2")
    assert own.saved().startswith(FLOW)


def test_containers_copies_and_undo_by_keyboard(screen):
    own = screen(FILES)
    keys = own.page.keyboard
    own.node("orders").focus()
    for key in ["Control+a", "g"]:
        keys.press(key)
    expect(own.node("container")).to_be_visible()
    for key in ["Control+c", "Control+v"]:
        keys.press(key)
    expect(own.anchor("large_2", "True")).to_contain_text("2")
    own.node("container_2").get_by_label("Fold").dispatch_event("click")
    expect(own.node("large_2")).to_have_count(0)
    assert "large_2" in own.saved()
    for _ in range(3):
        keys.press("Control+z")
    expect(own.node("container")).to_have_count(0)
    assert own.saved() == FLOW
    keys.press("Control+y")
    expect(own.node("container")).to_be_visible()


def test_a_move_and_a_new_name_are_saved(screen):
    own = screen(FILES)
    box = own.node("large").bounding_box()
    own.drag(own.node("large"), box | {"y": box["y"] + 100})
    own.box("Id").fill("big")
    own.page.keyboard.press("Enter")
    expect(own.node("big")).to_be_visible()
    assert own.node("big").bounding_box()["y"] > box["y"] + 80
    assert re.search(r"from: \"?big\b.*canvas:", own.saved(), re.DOTALL)


def test_a_formula_error_is_marked_and_typing_is_one_undo(screen):
    own = screen(FILES)
    own.pick("large")
    own.box("Expression").click()
    own.page.keyboard.press("End")
    own.page.keyboard.type(" AND [nothing] = 1")
    expect(own.settings.locator(".cm-lintRange-error")).to_have_text("[nothing]")
    own.page.keyboard.press("Control+z")
    expect(own.box("Expression")).to_have_text("[amount] > 100")
    own.shows([2, "South", 250], [3, "North", 120])


def test_rows_are_reached_sorted_filtered_and_profiled(screen):
    own = screen(
        {"flow.yaml": "tools:\n  n: {tool: generate-rows, create: n, start: 1, while: n <= 300000, next: n + 1}\n"}
    )
    own.pick("n")
    cells, page = own.page.get_by_role("gridcell"), own.page
    expect(page.locator(".narrowing output")).to_have_text("300,000 rows, 1 field")
    for label, text, expected in [("Go to row", "234567", "234567"), ("Search the rows", "99999", "299999")]:
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
        expect(cells.last if label != "Go to row" else page.locator(".cursor")).to_have_text(expected)
    page.get_by_label("Filter the rows").fill("[n] > 100000")
    page.keyboard.press("Enter")
    for _ in range(2):
        page.get_by_role("columnheader").get_by_role("button").click()
    own.shows([299999], [199999])
    own.press("Profile")
    expect(page.get_by_role("article").locator("dd")).to_have_text(["0", "2", "199999", "299999"])


def test_a_failed_conversion_leads_to_its_row(screen):
    flow = "tools:\n  a: {tool: input, path: a.csv}\n  typed: {tool: select, from: a, types: {x: Int32}}\n"
    own = screen({"flow.yaml": flow, "a.csv": "x\n" + "1\n" * 70 + "many\n" + "2\n" * 70})
    own.press("typed, row 71")
    expect(own.page.locator(".cursor")).to_have_text("many")


def test_a_macro_is_entered_and_left(screen):
    macro = "tools:\n  rows: {tool: macro-input}\n  out: {tool: macro-output, from: rows}\n"
    own = screen(
        FILES | {"flow.yaml": FLOW + "  call: {tool: macro, from: orders, path: pass.yaml}\n", "pass.yaml": macro}
    )
    own.node("call").dblclick()
    expect(own.node("rows")).to_be_visible()
    own.press("← flow.yaml")
    expect(own.anchor("call", "out")).to_contain_text("4")


def test_a_change_on_disk_is_taken_or_asked_about(screen):
    own = screen(FILES)
    own.pick("large")
    own.replace_file(FLOW.replace("100", "2000"))
    expect(own.box("Expression")).to_have_text("[amount] > 2000")
    own.box("Expression").fill("[id] = 1")
    own.shows([1, "North", 10])
    own.replace_file(FLOW.replace("100", "7"))
    own.press("Keep my version")
    assert "[id] = 1" in own.saved()


def test_a_wider_grant_is_asked_for(screen, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "orders.csv").write_text(ORDERS)
    own = screen({"flow.yaml": FLOW.replace("orders.csv", str(outside / "orders.csv"))})
    own.press(f"Allow reading under {outside}")
    expect(own.anchor("large", "True")).to_contain_text("2")


def test_shapes_are_drawn(screen):
    flow = "tools:\n  a: {tool: input, path: a.csv}\n  points: {tool: create-points, from: a, x: x, y: y}\n"
    own = screen({"flow.yaml": flow, "a.csv": "x,y\n1,50\n3,52\n"})
    own.pick("points")
    own.shows([1, 50, "point 1, 50"], [3, 52, "point 3, 52"])
    own.press("Map")
    expect(own.page.locator(".map small")).to_have_text("2 shapes · longitude 1° to 3°, latitude 50° to 52°")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_markup_stays_text_and_axe_finds_nothing_serious(screen, page, scheme):
    page.emulate_media(color_scheme=scheme)
    flow = FLOW + f'  "{MARKUP}": {{tool: select, from: orders}}\n'
    own = screen({"flow.yaml": flow, "orders.csv": f"amount,{MARKUP}\n500,{MARKUP}\n"})
    page.evaluate(AXE.read_text())
    for name in ["orders", "large", MARKUP]:
        own.pick(name)
        own.shows([500, MARKUP])
        faults = page.evaluate("axe.run()")["violations"]
        serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []
    expect(page.locator("img")).to_have_count(0)


def test_every_setting_of_every_tool_has_a_control(screen):
    tools = screen(EMPTY).designer.ask("", "start")["catalogue"]["tools"]
    flow = "tools:\n" + "".join(f"  {tool['name']}: {{tool: {tool['name']}}}\n" for tool in tools)
    own = screen({"all.yaml": flow})
    assert len(tools) > 80
    # Opens what is folded, adds to each list, and tries each kind of value. It gives the settings that had a control.
    explore = """async () => {
        const [panel, tried, found] = [document.querySelector("#settings"), new Set(), new Set()];
        for (let turn = 0; ; turn++) {
            for (const own of panel.querySelectorAll("[data-setting]"))
                if (own.querySelector("input, select, textarea, button, .cm-content")) found.add(own.dataset.setting);
            const steps = [...panel.querySelectorAll(".record > details:not([open]), [aria-label^='Add to'], [aria-label^='Kind of'] option")];
            const key = (own) => (own.ariaLabel ?? own.parentElement.ariaLabel) + own.textContent;
            // A value of any kind can nest without end.
            const isNew = (own) => !tried.has(key(own)) && !/\\d.*\\d/.test(own.ariaLabel ?? own.parentElement.ariaLabel);
            const step = steps.findLast((own) => own.matches("details") || isNew(own));
            if (!step || turn > 300) return [...found];
            tried.add(key(step));
            const toggled = step.matches("details") && new Promise((done) => step.addEventListener("toggle", done));
            if (toggled) step.open = true;
            else if (step.matches("button")) step.click();
            else (step.selected = true), step.parentElement.dispatchEvent(new Event("change", { bubbles: true }));
            await toggled;
            await new Promise(requestAnimationFrame);
        }
    }"""
    missing = {}
    for tool in tools:
        own.node(tool["name"]).dispatch_event("click")
        expect(own.box("Id")).to_have_value(tool["name"])
        missing[tool["name"]] = settings_of(tool["schema"]) - set(own.page.evaluate(explore))
    assert {name: own for name, own in missing.items() if own} == {}


def settings_of(schema):
    """The names of the properties, at any depth."""
    if isinstance(schema, list):
        return set().union(*map(settings_of, schema))
    if not isinstance(schema, dict):
        return set()
    properties = schema.get("properties", {})
    return set(properties) | settings_of(
        [*properties.values(), *(schema[key] for key in schema if key != "properties")]
    )
