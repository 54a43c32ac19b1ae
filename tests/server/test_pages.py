"""The pages, in Chromium."""

import re

from browsing import downloaded, press
from harness import WORKFLOWS
from playwright.sync_api import expect


def test_signing_in_and_out(page, server, author):
    page.goto(server.url + "/queue")
    page.get_by_label("Key").fill(author.key)
    page.get_by_label("Secret").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("key or secret is wrong")
    page.get_by_label("Secret").fill(author.secret)
    press(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")
    assert page.evaluate("document.cookie") == ""
    cookies = page.context.cookies()
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    page.context.add_cookies(cookies)
    page.goto(server.url + "/queue")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_an_app_is_published_answered_and_downloaded(page, visit, author):
    visit(author, "/workflows")
    page.locator("[type=file]").set_input_files(WORKFLOWS / "greeting.yxwz")
    press(page, "Publish")
    expect(page.get_by_label("Who to greet")).to_have_value("world")
    page.get_by_label("Who to greet").fill("Zoë")
    page.get_by_label("Multiply by").fill("5")
    page.get_by_label("Language").select_option("German")
    page.get_by_label("Say it loudly").uncheck()
    page.get_by_label("Imperial units").check()
    page.get_by_label("South").uncheck()
    press(page, "Run")
    expect(page.locator(".heading .badge")).to_have_text("Succeeded")
    assert downloaded(page, ".csv")[1:] == [f"{n},{n * 5},Hallo Zoë,False|False|True|North+West" for n in (1, 2)]

    report = page.frame_locator("iframe")
    expect(report.locator("body")).to_contain_text("Where the time went")
    assert report.locator("body").evaluate("() => origin") == "null"


def test_a_file_question_takes_an_upload(page, visit, author, tmp_path):
    visit(author, f"/workflows/{author.publish('upload.yxwz')}")
    (tmp_path / "mine.csv").write_text("tree\nyew\n")
    page.get_by_label("Table").set_input_files(tmp_path / "mine.csv")
    press(page, "Run")
    assert downloaded(page, "copy.csv") == ["tree", "yew"]


def test_a_refused_form_keeps_its_values(page, visit, author):
    visit(author, f"/workflows/{author.publish('tiny.yaml')}")
    page.get_by_text("Settings").click()
    page.get_by_label("Memory").fill("lots")
    page.get_by_label("Name").fill("Renamed")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("such as 256MB")
    page.get_by_label("Memory").fill("300MB")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Renamed")
    expect(page.locator(".facts")).to_contain_text("300 MB")


def test_an_earlier_version_is_published_again(page, visit, author):
    workflow = author.publish("tiny.yaml")
    visit(author, f"/workflows/{workflow}")
    page.get_by_text("Upload a new version").click()
    page.get_by_label("File").set_input_files(WORKFLOWS / "greeting.yxwz")
    press(page, "Upload")
    expect(page.get_by_label("Who to greet")).to_be_visible()
    press(page, "Publish")
    expect(page.get_by_label("word")).to_have_value("oak")


def test_the_queue_and_the_workers_follow_the_jobs(page, visit, curator):
    visit(curator, "/queue")
    curator.start(curator.publish("endless.yaml", name="Spinner", memory="200MB"))
    waiting = curator.start(curator.publish("tiny.yaml", name="Giant", memory="900TB"))
    giant = page.get_by_role("row").filter(has_text="Giant")
    expect(giant).to_contain_text(re.compile(re.escape(curator.get(f"/v3/jobs/{waiting}")["waitingBecause"])))
    press(giant, "Cancel")
    expect(giant).to_have_count(0)

    page.get_by_role("link", name="Workers").click()
    expect(page.get_by_role("listitem").filter(has_text="Spinner")).to_contain_text("200 MB")
    page.get_by_role("link", name="Spinner").click()
    press(page, "Cancel")
    expect(page.locator(".heading .badge")).to_have_text("Cancelled")


def test_a_schedule_is_made_changed_and_paused(page, visit, author):
    visit(author, f"/workflows/{author.publish('tiny.yaml')}/schedule")
    page.get_by_label("Repeat").select_option("Weekly")
    page.get_by_label("Fri", exact=True).check()
    page.get_by_label("Start").fill("2091-03-20T07:30")
    page.get_by_label("Time zone").fill("Europe/London")
    page.get_by_label("word").fill("lime")
    press(page, "Save")
    # The clocks go forward on the last Sunday of March, the 25th.
    runs = page.get_by_role("listitem")
    expect(runs).to_contain_text(["Fri 2091-03-23 07:30 GMT", "Fri 2091-03-30 07:30 BST"])

    page.get_by_label("Repeat").select_option("Monthly")
    page.locator("[name=dayOfMonth]").select_option("Last")
    press(page, "Save")
    expect(runs).to_contain_text(["2091-03-31 07:30", "2091-04-30 07:30"])
    press(page, "Pause")
    expect(page.locator(".heading .badge")).to_have_text("Paused")
    page.get_by_role("link", name="Schedules").click()
    expect(page.get_by_role("row").last).to_contain_text("The last day of each month at 07:30, Europe/London")
    assert author.get("/v3/schedules")[0]["questions"] == [{"name": "word", "value": "lime"}]


def test_users_text_stays_text(page, visit, server):
    markup = "<img src=x onerror=alert(1)>'\"</textarea>"
    user = server.add("artisan", name=markup)
    workflow = user.publish("copy.yaml", name=markup, comments=markup)
    job = user.run(workflow, {"source": markup})
    iteration = {"iterationType": "Daily", "startTime": "2091-01-01"}
    request = {"workflowId": workflow, "iteration": iteration, "comment": markup, "questions": {"source": markup}}
    schedule = user.call("POST", "/v3/schedules", request).json()
    visit(user, "/jobs")
    for path in ["/workflows", f"/workflows/{workflow}", "/jobs", f"/jobs/{job['id']}", f"/schedules/{schedule}"]:
        page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("img")).to_have_count(0)


def test_the_lists_of_jobs_and_the_audit_log_fit_a_phone(page, visit, curator):
    workflow = curator.publish("tiny.yaml")
    curator.run(workflow)
    waiting = curator.start(workflow, workerTag="nobody")
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ["/audit", "/queue", "/jobs"]:
        visit(curator, path)
        edges = page.locator("td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
        assert 0 < max(edges) <= 375, path
    curator.call("DELETE", f"/v3/jobs/{waiting}")
