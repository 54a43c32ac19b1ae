#!/usr/bin/env python3
"""Opens each real workflow of a folder in the designer, and writes its tools' settings into a blank one.

It fails if one does not open, or changes when nothing is edited. It lists the settings that do not read back as they were,
and the elements and attributes that it wrote and no tool of that name in the folder has.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree


def ask(address: str, path: str, action: object) -> Any:
    body = json.dumps({"path": path, "action": action}).encode()
    with urllib.request.urlopen(address.replace("/?", "/api?"), body) as response:
        reply = json.load(response)
    if "error" in reply:
        raise ValueError(reply["error"])
    return reply["answer"]


def vocabulary(file: Path) -> set[str]:
    """Each tool's name with the path of each of its elements and attributes."""

    def paths(element: ElementTree.Element, path: str) -> set[str]:
        inner = [paths(child, f"{path}/{child.tag}") for child in element if child.tag != "ChildNodes"]
        return {path, *(f"{path}@{name}" for name in element.attrib)}.union(*inner)

    def name(node: ElementTree.Element) -> str:
        macro = [own.get("Macro", "") for own in node.findall("EngineSettings")]
        plugin = [own.get("Plugin", "").split(".")[-1] for own in node.findall("GuiSettings")]
        return "".join(macro).replace("/", "\\").split("\\")[-1] or "".join(plugin)

    return set().union(*(paths(node, name(node)) for node in ElementTree.parse(file).iter("Node")))


def check(address: str, folder: Path, name: str, gaps: Counter[str]) -> int:
    """Gives the number of tools whose settings were written."""
    original = (folder / name).read_bytes()
    view = ask(address, name, "open")
    ask(address, name, {"edit": {"put": view["items"], "wires": view["wires"], "parameters": view["parameters"]}})
    ask(address, name, {"save": {"leaves_gaps": False}})
    if (folder / name).read_bytes() != original:
        raise ValueError("it changed with no edit")
    tools = {
        item["id"]: item | {"inside": None}
        for item in view["items"]
        if item["kind"] == "tool" and item["settings"] is not None and item["tool"] != "macro"
    }
    ask(address, f"{name}.yxmd", "create")
    written = ask(address, f"{name}.yxmd", {"edit": {"put": list(tools.values())}})
    gaps.update(f"{tools[own]['tool']}: {why[:90]}" for own, why in written["gaps"])
    ask(address, f"{name}.yxmd", {"save": {"leaves_gaps": True}})
    # An open file shows settings as they were given, so a copy is read.
    shutil.copyfile(folder / f"{name}.yxmd", folder / f"{name}.again.yxmd")
    for item in ask(address, f"{name}.again.yxmd", "open")["items"]:
        given, found = tools[item["id"]]["settings"], item["settings"] or {}
        if given and given != found and item["id"] not in dict(written["gaps"]):
            gaps[
                f"{item['tool']}: {sorted(key for key in given | found if given.get(key) != found.get(key))} differ"
            ] += 1
    return len(tools)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "target/release/sluicebox")
    options = parser.parse_args()
    files = sorted(own for own in options.folder.rglob("*") if own.suffix.lower() in (".yxmd", ".yxmc", ".yxwz"))
    gaps, failures, tools = Counter[str](), 0, 0
    real, ours = set[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        command = [options.bin, "edit", scratch, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as designer:
            assert designer.stdout
            address = designer.stdout.readline().strip()
            try:
                for number, file in enumerate(files):
                    copy = Path(shutil.copyfile(file, Path(scratch, f"{number}{file.suffix}")))
                    try:
                        tools += check(address, copy.parent, copy.name, gaps)
                        real |= vocabulary(copy)
                        ours.update(vocabulary(copy.with_name(f"{copy.name}.yxmd")))
                    except ValueError as failure:
                        failures += 1
                        print(f"{file}: {failure}", flush=True)
            finally:
                designer.terminate()
    for path in sorted(ours.keys() - real):
        print(f"{ours[path]:5} files have {path}, which no real one has")
    for gap, count in gaps.most_common():
        print(f"{count:5} {gap}")
    print(f"{len(files) - failures} of {len(files)} files; {tools - gaps.total()} of {tools} tools")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
