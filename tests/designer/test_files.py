"""What the designer does to files, and what it refuses."""

import random
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from editing import FILES, FLOW, Refused

ROOT = Path(__file__).resolve().parents[2]
ALTERYX = (ROOT / "tests/bench/workflows/prep_and_blend.yxmd").read_text()


def changed(view, name, **changes):
    return {"edit": {"put": [item | changes for item in view["items"] if item["id"] == name]}}


def test_an_edit_changes_only_its_own_text(designer):
    own = designer(FILES)
    own.ask("flow.yaml", changed(own.ask("flow.yaml", "open"), "large", settings={"expression": "[amount] > 5"}))
    assert own.save("flow.yaml").replace("'", '"') == FLOW.replace("100", "5")


def test_positions_go_after_the_tools(designer):
    own = designer(FILES)
    own.ask("flow.yaml", changed(own.ask("flow.yaml", "open"), "large", at=[300, 240]))
    assert own.save("flow.yaml").startswith(FLOW)
    assert [item["at"] for item in designer().ask("flow.yaml", "open")["items"] if item["id"] == "large"] == [
        [300, 240]
    ]


def test_a_tool_that_is_not_known_is_kept(designer):
    node = (
        '<Node ToolID="99"><GuiSettings Plugin="A.B.Strange"><Position x="5" y="5" /></GuiSettings><Odd a="1"/></Node>'
    )
    text = ALTERYX.replace("<Nodes>", f"<Nodes>{node}").replace("\n", "\r\n")
    own = designer({"flow.yxmd": text})
    own.ask("flow.yxmd", changed(own.ask("flow.yxmd", "open"), "99", at=[66, 5]))
    saved = own.save("flow.yxmd")
    assert node.replace('x="5"', 'x="66"') in saved
    assert saved.count("\n") == saved.count("\r\n")


def random_edit(chance, view, number):
    item, other = chance.choice(view["items"]), chance.choice(view["items"])
    new = {"id": str(1000 + number), "at": [chance.randrange(600), chance.randrange(600)]}
    text = chance.choice(["plain", "a: b # c", '<&">', "two\nlines", "é"])
    wire = {"from": {"id": other["id"], "anchor": "Output"}, "to": {"id": new["id"], "anchor": "Input"}}
    feeds = any(anchor["name"] == "Output" for anchor in other["look"]["outputs"])
    tool = new | {"tool": "filter", "settings": {"expression": text}}
    edits = [
        {"put": [tool], "wires": view["wires"] + [wire] * feeds},
        {"put": [new | {"kind": "comment", "text": text, "size": [90, 40]}]},
        {"put": [new | {"kind": "container", "size": [90, 90]}, item | {"inside": new["id"]}]},
        {"put": [item | {"at": new["at"]}]},
        {"put": [item | {"text": text}]},
        {"remove": [item["id"]] * (item["kind"] != "container" and len(view["items"]) > 1)},
        {"wires": view["wires"][1:]},
        {"parameters": {"word": text}},
        {"arrange": True},
    ]
    return chance.choice(edits)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "text"), [("flow.yaml", FLOW), ("flow.yxmd", ALTERYX)], ids=["yaml", "yxmd"])
def test_random_edits_hold_and_are_undone(designer, name, text, seed):
    own, chance = designer({name: text}), random.Random(seed)
    view = own.ask(name, "open")
    for number in range(40):
        edit = random_edit(chance, view, number)
        view = own.ask(name, {"edit": edit})
        items = {item["id"]: item for item in view["items"]}
        for put in edit.get("put", []):
            assert {key: items[put["id"]][key] for key in put if key != "look"} == {
                key: value for key, value in put.items() if key != "look"
            }
    assert own.save(name) != text
    while view["can_undo"]:
        view = own.ask(name, "undo")
    assert own.save(name) == text


def test_a_preview_writes_nothing_and_a_run_does(designer, tmp_path):
    own = designer(FILES)
    own.ask("flow.yaml", "open")
    assert own.settled("flow.yaml")["counts"]["large"] == {"True": 2, "False": 2}
    assert not (tmp_path / "out.csv").exists()
    own.ask("flow.yaml", "run")
    own.settled("flow.yaml")
    assert (tmp_path / "out.csv").read_text() == "id,region,amount\n2,South,250\n3,North,120\n"


def test_unsaved_work_survives_a_crash(designer):
    first = designer(FILES)
    first.ask("flow.yaml", changed(first.ask("flow.yaml", "open"), "large", settings={"expression": "1"}))
    first.process.kill()
    first.process.wait()
    view = designer().ask("flow.yaml", "open")
    assert view["is_recovered"] and view["items"][1]["settings"] == {"expression": "1"}


@pytest.mark.parametrize("headers", [{"Host": "example.com"}, {"Origin": "http://example.com"}, None])
def test_only_its_own_page_is_answered(designer, headers):
    address = designer().address
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(address if headers else address[:-1], headers=headers or {}))


def test_files_outside_the_folder_are_refused(designer, tmp_path_factory):
    own, outside = designer(FILES), tmp_path_factory.mktemp("outside") / "flow.yaml"
    outside.write_text(FLOW)
    for path, action, why in [
        (str(outside), "open", "is not in"),
        (str(outside.with_name("new.yaml")), "create", "is not in"),
        ("../new.yaml", "create", "cannot start with a dot"),
        ("", {"list": ".."}, "not a folder that workflows may read"),
    ]:
        with pytest.raises(Refused, match=why):
            own.ask(path, action)
    with pytest.raises(Refused, match="no longer asks"):
        own.ask("flow.yaml", {"grant": {"to": "read", "what": str(outside.parent)}})


def test_yaml_converts_to_alteryx(sluicebox, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    for command in (["convert", "flow.yaml", "-o", "flow.yxmd"], ["run", "flow.yxmd"]):
        subprocess.run([sluicebox, *command], cwd=tmp_path, check=True)
    assert (tmp_path / "out.csv").read_text().split() == ["id,region,amount", "2,South,250", "3,North,120"]

    (tmp_path / "flow.yaml").write_text(FLOW.replace("out.csv", "out.arrow"))
    refused = subprocess.run(
        [sluicebox, "convert", "flow.yaml", "-o", "other.yxmd"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert refused.returncode and "result" in refused.stderr and not (tmp_path / "other.yxmd").exists()
