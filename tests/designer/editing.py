"""A designer, as its page and as its user see it."""

import json
import re
import subprocess
import urllib.request
from urllib.parse import quote

from playwright.sync_api import expect

ORDERS = "id,region,amount\n1,North,10\n2,South,250\n3,North,120\n4,West,\n"
FLOW = """\
# Large orders.
tools:
  orders: {tool: input, path: orders.csv}  # from the shop
  large:
    tool: filter
    from: orders
    expression: "[amount] > 100"
  result: {tool: output, from: large, path: out.csv}
"""
FILES = {"flow.yaml": FLOW, "orders.csv": ORDERS}


class Refused(Exception):
    pass


class Designer:
    def __init__(self, program, folder, environment, *options):
        command = [program, "edit", str(folder), "--no-browser", *options]
        self.folder, self.process = (
            folder,
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True),
        )
        self.address = self.process.stdout.readline().strip()

    def ask(self, path, action):
        body = json.dumps({"path": path, "action": action}).encode()
        with urllib.request.urlopen(self.address.replace("/?", "/api?"), body) as response:
            reply = json.load(response)
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["answer"]

    def settled(self, path):
        """The status, once no preview or run is going on."""
        status = {"version": 0, "activity": True}
        while status["activity"]:
            status = self.ask(path, {"wait": status["version"]})["status"]
        return status

    def save(self, path):
        self.ask(path, {"save": {"leaves_gaps": False}})
        return (self.folder / path).read_bytes().decode()


class Screen:
    def __init__(self, page, designer, path):
        self.page, self.designer, self.path, self.folder = page, designer, path, designer.folder
        expect.set_options(timeout=30_000)
        self.settings = page.locator("#settings")
        page.goto(f"{designer.address}#{quote(path)}")
        expect(page.locator("#standing")).to_have_text(re.compile("Previewed|error"))

    def node(self, name):
        return self.page.locator(f'.react-flow__node[data-id="{name}"]')

    def anchor(self, name, anchor, side="source"):
        return self.node(name).locator(f'.{side}[data-handleid="{anchor}"]')

    def pick(self, name):
        self.node(name).click()
        expect(self.box("Id")).to_have_value(name)

    def box(self, label):
        return self.settings.get_by_label(label, exact=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def add(self, tool, name=None):
        self.page.get_by_label("Add a tool").fill(tool)
        self.page.keyboard.press("Enter")
        expect(self.box("Id")).to_have_value(name or tool.replace("-", "_"))

    def shows(self, *rows):
        expect(self.page.get_by_role("gridcell")).to_have_text([str(cell) for row in rows for cell in row])

    def saved(self):
        self.press("Save")
        expect(self.page.get_by_role("button", name="Saved")).to_be_visible()
        return (self.folder / self.path).read_text()

    def replace_file(self, text):
        (self.folder / "new").write_text(text)
        (self.folder / "new").replace(self.folder / self.path)

    def drag(self, source, target):
        source.hover()
        centres = [own.bounding_box() if hasattr(own, "bounding_box") else own for own in (source, target)]
        (x, y), end = [(own["x"] + own["width"] / 2, own["y"] + own["height"] / 2) for own in centres]
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + 4, y + 4)
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()

    def paste(self, text):
        self.page.locator("#canvas").focus()
        script = """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }"""
        self.page.evaluate(script, text)
