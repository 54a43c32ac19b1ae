"""Every kind of user against every call and page. `access.txt` has the status that each gets.

The rows come from the routes, so a new route fails this test until it is in the table. `UPDATE_ACCESS=1` writes the
table anew; read what has changed before you commit it.
"""

import os
import re
import uuid
from pathlib import Path

from harness import DAILY, WORKFLOWS, Client, frozen_plugin

TABLE = Path(__file__).with_name("access.txt")
SOURCE = Path(__file__).resolve().parents[2] / "host/server/web/src"
# The viewer is in the collection too. Runners are in it through a group, which is also granted the resource.
USERS = {
    "viewer": "viewer",
    "member": "member",
    "artisan": "artisan",
    "runner": "artisan",
    "reader": "member",
    "editor": "artisan",
    "admin": "artisan",
    "owner": "artisan",
    "curator": "curator",
    "auditor": "auditor",
}
SHARES = {
    "viewer": {"canRead": True},
    "reader": {"canRun": False, "canRead": True},
    "editor": {"canUpdateAssets": True},
    "admin": {"isAdmin": True},
}
SECTIONS = {"workflows": "workflowId", "jobs": "jobId", "schedules": "scheduleId", "collections": "collectionId"}
SECTIONS |= {"users": "userId", "groups": "userGroupId", "resources": "resourceId"}


def routed(file, prefix):
    """The routes that the OpenAPI document lacks."""
    for path, handlers in re.findall(r'\.route\(\s*"([^"]+)",(.*)', file.read_text()):
        for method in re.findall(r"\b(get|post|put|patch|delete)\(", handlers):
            yield method.upper(), prefix + path


def routes(stranger):
    paths = stranger.send("GET", "/openapi.json").json()["paths"]
    found = [(method.upper(), path) for path, methods in paths.items() for method in methods if method != "parameters"]
    for file in [*SOURCE.glob("api/*.rs"), *SOURCE.glob("pages/*.rs")]:
        found += routed(file, "/webapi" if file.parent.name == "api" and file.name != "mod.rs" else "")
    return sorted(found, key=lambda route: route[::-1])


class World:
    """The owner's private workflow, a shared job and schedule of it, and the collection that holds them."""

    def __init__(self, users, plugin):
        owner, curator = users["owner"], users["curator"]
        user = curator.call("POST", "/v3/users", {"email": uuid.uuid4().hex}).json()["id"]
        workflow, group = owner.publish("tiny.yaml"), curator.group(users["runner"])
        curator.call("POST", f"/v3/usergroups/{group}/users", [user]).json()
        collection, schedule = owner.collection(workflow), owner.schedule(workflow)
        owner.call("POST", f"/v3/collections/{collection}/schedules", {"scheduleId": schedule}).json()
        for member, permissions in [(group, {}), (user, {})] + [
            (users[name].id, given) for name, given in SHARES.items()
        ]:
            owner.share(collection, member, **permissions)
        job, name = owner.run(workflow), uuid.uuid4().hex
        resource = curator.call(
            "POST", "/v3/resources", {"kind": "mount", "name": name, "path": str(WORKFLOWS)}
        ).json()["id"]
        curator.grant(resource, group)
        self.ids = {"workflowId": workflow, "scheduleId": schedule, "collectionId": collection, "resourceId": resource}
        self.ids |= {
            "jobId": job["id"],
            "outputId": job["outputs"][0]["id"],
            "output": job["outputs"][0]["id"],
            "asset": workflow,
        }
        self.ids |= {"userId": user, "member": user, "granteeId": user, "userGroupId": group}
        self.plugin, self.users = plugin, users

    def status(self, client, method, route):
        ids = self.ids | ({"resourceId": self.plugin["id"]} if route.endswith("/approve") else {})
        ids["part"] = "canvas" if method == "GET" else "files"
        path = route.format_map(ids | {"id": ids.get(SECTIONS.get(route.split("/")[1]))})
        name = uuid.uuid4().hex
        body = ids | DAILY | {"iteration": DAILY, "name": name, "email": name, "kind": "mount", "path": str(WORKFLOWS)}
        body |= {
            "asset": f"workflow {ids['workflowId']}",
            "grantee": ids["userId"],
            "sha256": self.plugin["settings"]["sha256"],
        }
        if route.endswith("/transfer"):
            body["ownerId"] = self.users["curator"].id
        if method == "POST" and route.endswith(("/workflows", "/versions", "/plugins")) and "collections" not in route:
            file = (
                ("doubler.wasm", self.plugin["code"])
                if "plugins" in route
                else ("tiny.yaml", (WORKFLOWS / "tiny.yaml").read_bytes())
            )
            reply = client.multipart(path, [("file", *file)])
        else:
            reply = client.send_json(
                method,
                path,
                None if method == "GET" else [ids["userId"]] if route.endswith("{userGroupId}/users") else body,
            )
        return "in" if reply.headers.get("Location", "").startswith("/sign-in?") else str(reply.status)


def test_each_user_gets_what_the_table_says(start_server):
    server, plugin = start_server("", "--designers", str(len(USERS))), frozen_plugin()
    users = {name: server.add(role) for name, role in USERS.items()}
    uploaded = users["curator"].upload("/v3/plugins", "doubler.wasm", plugin).json() | {"code": plugin}
    sessions, stranger = {name: user.session() for name, user in users.items()}, Client(server.address)
    world, lines = World(users, uploaded), [" ".join(f"{name:>8}" for name in ["stranger", *USERS])]
    for method, route in routes(stranger):
        is_api, statuses = route.startswith(("/webapi", "/metrics")), []
        for name in [None, *USERS]:
            client = (
                stranger
                if not name
                else users[name]
                if is_api
                else users[name].session()
                if route == "/sign-out"
                else sessions[name]
            )
            statuses.append(world.status(client, method, route))
            if statuses[-1] in ("200", "303") and (
                method == "DELETE" or route.endswith(("/delete", "/transfer", "/deactivate"))
            ):
                world = World(users, uploaded)
        lines.append(" ".join(f"{status:>8}" for status in statuses) + f"  {method} {route}")
    if os.environ.get("UPDATE_ACCESS"):
        TABLE.write_text("\n".join(lines) + "\n")
    assert lines == TABLE.read_text().splitlines()
