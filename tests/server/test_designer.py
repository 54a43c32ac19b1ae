"""The designer on the server, and publishing from it and from a user's own machine."""

import io
import json
import subprocess
import zipfile
from urllib.parse import quote

import pytest
from browsing import downloaded, press
from playwright.sync_api import expect

FLOW = b"tools:\n  read: {tool: input, path: in.csv}\n  out: {tool: output, from: read, path: out.csv}\n"


@pytest.fixture
def server(start_server):
    """There is room for only a few designers, so each test has a server."""
    return start_server("", "--designers", "2")


def ask(session, path, action, status=200):
    reply = session.send_json("POST", "/designer/api", {"path": path, "action": action})
    assert reply.status == status, reply.body
    return json.loads(reply.body)


def upload(session, name, content):
    return session.send("POST", f"/designer/upload?path=any.yaml&name={quote(name)}", content)


def previewed(session, path):
    ask(session, path, "open")
    status = {"version": 0, "activity": True}
    while status["activity"]:
        status = ask(session, path, {"wait": status["version"]})["answer"]["status"]
    return status


def test_a_workflow_is_built_run_and_published(page, visit, author):
    visit(author, "/workflows")
    page.get_by_role("link", name="Designer").click()
    page.get_by_label("Name").fill("totals")
    press(page, "New")
    expect(page.locator("#standing")).to_contain_text("Previewed")
    script = """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["n\\n1\\n2\\n"], "2026 in.csv"));
        const place = { bubbles: true, clientX: 400, clientY: 200, dataTransfer };
        document.querySelector(".react-flow__pane").dispatchEvent(new DragEvent("drop", place));
    }"""
    page.evaluate(script)
    expect(page.get_by_role("gridcell")).to_have_text(["1", "2"])
    page.get_by_label("Add a tool").fill("output")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Id", exact=True)).to_have_value("output")
    page.get_by_label("Path", exact=True).fill("out.csv")
    press(page, "Run")
    expect(page.locator("#standing")).to_contain_text("wrote 1 file")
    press(page, "Files")
    assert downloaded(page, "out.csv") == ["n", "1", "2"]
    page.get_by_label("Delete out.csv").dblclick()
    expect(page.get_by_role("link", name="out.csv")).to_have_count(0)
    press(page, "Close")
    for _ in range(2):
        press(page, "Publish")
        press(page, "Save and publish")
        expect(page.get_by_role("dialog")).to_contain_text("It is published, with 2026 in.csv, totals.yaml")
        press(page, "Close")
    [workflow] = author.get(f"/v3/workflows?ownerId={author.id}")
    assert author.get(f"/v3/workflows/{workflow['id']}")["publishedVersionNumber"] == 2
    assert author.output(author.run(workflow["id"])) == b"n\n1\n2\n"


def test_a_published_package_is_edited_and_keeps_its_files(author, other):
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("flow.yaml", FLOW.replace(b"in.csv", b"months/*.csv"))
        archive.writestr("months/1.csv", "n\n7\n")
    workflow, session = author.upload("/v3/workflows", "sales.yxzp", package.getvalue()).json(), author.session()
    assert other.session().form(f"/workflows/{workflow}/edit", {}).status == 404
    path = f"sales v1 {workflow[:4]}/flow.yaml"
    for _ in range(2):
        onward = session.form(f"/workflows/{workflow}/edit", {}).headers["Location"]
        assert onward.replace("%2E", ".") == "/designer/canvas#" + quote(path, safe="")
    assert previewed(session, path)["counts"]["read"] == {"Output": 1}
    published = session.send_json("POST", "/designer/publish", {"path": path}).json()["answer"]
    assert published == {"address": f"/workflows/{workflow}", "files": ["flow.yaml", "months/1.csv"]}
    assert author.output(author.run(workflow)) == b"n\n7\n"
    author.upload(f"/v3/workflows/{workflow}/versions", "sales.yxzp", package.getvalue()).json()
    assert b"version 3 has been published since" in session.send_json("POST", "/designer/publish", {"path": path}).body
    assert session.send_json("POST", "/designer/publish", {"path": path}).status == 200


def test_previews_have_the_grants_of_a_job(server, author, curator, tmp_path_factory):
    share = tmp_path_factory.mktemp("share")
    (share / "in.csv").write_text("n\n1\n")
    session = author.session()
    upload(session, "flow.yaml", FLOW.replace(b"in.csv", str(share / "in.csv").encode())).json()

    def refusal():
        [message] = previewed(session, "flow.yaml")["messages"]
        assert message["grant"] is None and str(server.data) not in message["text"]
        return message["text"]

    assert "a curator can grant it" in refusal()
    assert "error" in ask(session, "flow.yaml", {"grant": {"to": "read", "what": str(share)}})
    mount = curator.call("POST", "/v3/resources", {"kind": "mount", "name": "share", "path": str(share)}).json()["id"]
    curator.grant(mount, author.id)
    assert previewed(session, "flow.yaml")["counts"]["read"] == {"Output": 1}
    curator.call("DELETE", f"/v3/resources/{mount}/grants/{author.id}")
    assert "a curator can grant it" in refusal()


def test_a_mounted_macro_brings_no_grant_of_its_folder(author, curator, tmp_path_factory):
    share = tmp_path_factory.mktemp("share")
    (share / "in.csv").write_text("n\n1\n")
    macro = share / "clean.yaml"
    macro.write_text("tools:\n  read: {tool: input, path: in.csv}\n  out: {tool: macro-output, from: read}\n")
    mount = curator.call("POST", "/v3/resources", {"kind": "mount", "name": "one", "path": str(macro)}).json()["id"]
    curator.grant(mount, author.id)
    session = author.session()
    upload(session, "flow.yaml", f"tools:\n  clean: {{tool: macro, path: {macro}}}\n".encode()).json()
    previewed(session, "flow.yaml")
    assert "a curator can grant it" in previewed(session, str(macro))["messages"][0]["text"]


def test_each_artisan_has_only_their_own_files(server, author, other, curator):
    mine, theirs = author.session(), other.session()
    upload(mine, "flow.yaml", FLOW).json()
    for path in ["flow.yaml", f"../{author.id}/flow.yaml"]:
        assert "error" in ask(theirs, path, "open")
        assert theirs.send("GET", f"/designer/file?path={path}").status == 404
        assert theirs.send("POST", f"/designer/delete?path={path}").status == 404
    there, absent = (
        ask(theirs, "", {"list": f"../{name}"})["error"].replace(name, "") for name in [author.id, "absent"]
    )
    assert there == absent
    assert "Artisan" in ask(server.add("member").session(), "", "start", 403)["error"]
    assert "room for 2" in ask(curator.session(), "", "start", 409)["error"]
    assert mine.send("GET", "/designer/file?path=flow.yaml").body == FLOW
    events = {entry["event"] for entry in curator.audit(entity="Design", userId=author.id)}
    assert events == {"SignIn", "Upload", "Download"}


def test_designs_count_against_storage_and_are_backed_up(start_server, sluicebox, tmp_path):
    server = start_server("user_limits: {storage: 1KB}")
    author = server.add("artisan")
    upload(author.session(), "a.csv", b"x" * 600).json()
    assert b"larger than" in upload(author.session(), "b.csv", b"y" * 600).body
    backup, restored = tmp_path / "backup.tar", tmp_path / "restored"
    subprocess.run([sluicebox, "backup", backup, "--data-dir", server.data], env=server.environment, check=True)
    subprocess.run([sluicebox, "restore", backup, "--data-dir", restored], check=True)
    assert (restored / "designs" / author.id / "a.csv").read_bytes() == b"x" * 600


def test_a_local_designer_publishes(sluicebox, page, server, author, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "flow.yaml").write_bytes(FLOW)
    (folder / "in.csv").write_text("n\n3\n")
    command = [sluicebox, "edit", folder / "flow.yaml", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as designer:
        try:
            page.goto(designer.stdout.readline().strip())
            press(page, "Publish")
            dialog = page.get_by_role("dialog")
            for label, text in [("Server", server.url), ("Key", author.key), ("Secret", "wrong")]:
                dialog.get_by_label(label).fill(text)
            press(page, "Save and publish")
            expect(dialog).to_contain_text("key or secret is wrong")
            dialog.get_by_label("Secret").fill(author.secret)
            press(page, "Save and publish")
            workflow = dialog.get_by_role("link").get_attribute("href").rsplit("/", 1)[1]
        finally:
            designer.terminate()
    assert author.output(author.run(workflow)) == b"n\n3\n"
