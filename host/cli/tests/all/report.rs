//! What a report holds, read without a browser; and a run's events.

use std::io::Read;

use base64::Engine;
use serde_json::{Value, json};
use sluicebox_events::{Event, Finished, Severity};

use crate::support::Folder;

/// The text of `run.html`.
pub struct Report(pub String);

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

impl Report {
    pub fn read(folder: &Folder) -> Self {
        Self(std::fs::read_to_string(folder.path("run.html")).unwrap())
    }

    /// What the script is told of `ID:ANCHOR`, or of a tool's first rows.
    pub fn anchor(&self, anchor: &str) -> Value {
        let (id, name) = anchor.split_once(':').unwrap_or((anchor, ""));
        let all =
            self.0.split("data-kind=\"anchor\"").skip(1).map(|rest| between(rest, ">", "<").unwrap().parse().unwrap());
        let own = all.filter(|own: &Value| own["id"] == id && own["anchor"].as_str().unwrap().starts_with(name));
        own.min_by_key(|own| own["address"].to_string()).unwrap_or_default()
    }

    /// The rows that were counted.
    pub fn count(&self, anchor: &str) -> Option<usize> {
        self.anchor(anchor)["rows"].as_u64().map(|rows| rows as usize)
    }

    /// The rows that were kept, spelt as in a case file.
    pub fn rows(&self, anchor: &str) -> Vec<Vec<String>> {
        let (address, mut rows) = (self.anchor(anchor)["address"].as_str().unwrap().to_owned(), Vec::new());
        for piece in self.0.split(&format!("data-rows=\"{address}\"")).skip(1) {
            let packed = base64::engine::general_purpose::STANDARD.decode(between(piece, ">", "<").unwrap()).unwrap();
            let mut json = String::new();
            flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut json).unwrap();
            let columns: Vec<Vec<Option<String>>> = serde_json::from_str(&json).unwrap();
            let cell = |cell: &Option<String>| cell.as_deref().unwrap_or("<null>").replace('\n', "\\n");
            rows.extend((0..columns[0].len()).map(|row| columns.iter().map(|column| cell(&column[row])).collect()));
        }
        rows
    }
}

fn run(folder: &Folder, options: &str) -> (Vec<Event>, Finished) {
    let outcome = folder.sluicebox(format!("run flow.yaml --json {options}").split_whitespace());
    let mut events: Vec<Event> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let Some(Event::Finished(finished)) = events.pop() else { panic!("{}{}", outcome.stdout, outcome.messages) };
    assert_eq!((outcome.status, &outcome.messages[..]), (Some(if finished.errors > 0 { 2 } else { 0 }), ""));
    (events, finished)
}

fn messages(events: &[Event]) -> Vec<String> {
    events
        .iter()
        .filter_map(|event| if let Event::Message(message) = event { Some(message.to_string()) } else { None })
        .collect()
}

/// Counts up to `rows` as `n`, and then has `more` tools.
fn counting(rows: usize, more: &str) -> Folder {
    let folder = Folder::new();
    let count = format!("{{tool: generate-rows, create: n, start: 1, while: '[n] <= {rows}', next: '[n] + 1'}}");
    folder.write("flow.yaml", format!("tools:\n  count: {count}\n{more}"));
    folder
}

#[test]
fn a_reader_that_takes_over_casts_still_shows_its_text_and_warns_once() {
    let folder = Folder::new();
    folder.write("in.csv", format!("a,b\n007,x\nseven,y\n{}", "1,z\n".repeat(50_000)));
    folder.write(
        "flow.yaml",
        "tools:\n  read: {tool: input, path: in.csv}\n  typed: {tool: select, from: read, types: {a: Int32}}\n  \
         out: {tool: output, from: typed, path: out.csv}",
    );
    let plain = run(&folder, "--packet-size 1KB").0;
    let (events, _) = run(&folder, "--packet-size 1KB --sample-size 1KB --report run.html");
    let report = Report::read(&folder);
    assert_eq!(report.rows("read")[..2], [["007", "x"], ["seven", "y"]]);
    assert_eq!(report.rows("typed")[..2], [["7", "x"], ["<null>", "y"]]);
    assert_eq!([report.count("read"), report.count("typed")], [Some(50_002); 2]);
    assert!((30..100).contains(&report.rows("read").len()));
    assert!(messages(&events) == messages(&plain) && messages(&plain).len() == 1, "{events:?}");
}

#[test]
fn a_browse_keeps_all_its_rows_unless_samples_are_off() {
    let folder = counting(300_000, "  look: {tool: browse, from: count}");
    run(&folder, "--report run.html --memory 32MB");
    let report = Report::read(&folder);
    assert!(report.rows("look").into_iter().eq((1..=300_000).map(|n| vec![n.to_string()])));
    assert!((50_000..100_000).contains(&report.rows("count").len()));
    run(&folder, "--report run.html --sample-size 0");
    let report = Report::read(&folder);
    assert_eq!((report.0.matches("data-rows=\"").count(), report.count("count")), (0, Some(300_000)));
    assert!(!report.0.contains("300000 rows"), "the rows that a Browse prints are there");
}

#[test]
fn nulls_and_failed_conversions_are_counted_in_all_rows_and_named_rows_are_kept() {
    let folder = counting(
        41_000,
        "  text: {tool: formula, from: count, set: [{field: t, expression: \"IIF([n] > 40000, 'x', '1')\"}]}\n  \
         cast: {tool: select, from: text, types: {t: Int32}}\n  look: {tool: browse, from: cast}\n  \
         sum: {tool: formula, from: text, set: [{field: u, expression: 'ToNumber([t])'}]}\n  more: {tool: browse, from: sum}",
    );
    for options in ["--packet-size 1KB", ""] {
        let (events, _) = run(&folder, &format!("--report run.html --sample-size 1KB {options}"));
        for tool in ["cast (select)", "sum (formula)"] {
            let total = format!("info: tool {tool}: at least 1,000 conversions failed");
            assert!(messages(&events).contains(&total), "{events:?}");
        }
        let cast = Report::read(&folder).anchor("cast");
        assert_eq!(
            (&cast["profiles"][1]["all_nulls"], &cast["named"][0]),
            (&json!(1000), &json!([40_001, "40001", null]))
        );
    }
}

#[test]
fn each_anchor_and_each_tap_has_its_own_count() {
    let folder = counting(
        10,
        "  few: {tool: filter, from: count, expression: '[n] <= 8'}\n  out: {tool: output, from: few, path: o.csv}",
    );
    run(&folder, "--report run.html --sample-size 0");
    assert_eq!(["few:True", "few:False"].map(|own| Report::read(&folder).count(own)), [Some(8), Some(2)]);
    let summary = folder.sluicebox(["run", "flow.yaml", "--summary"]).messages;
    let words = summary.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("few (filter) 8 True 2 False"), "{summary}");
    let (events, _) = run(&folder, "--tap few:True=t.csv --tap few:False=f.csv");
    let Some(Event::Progress(last)) = events.last() else { panic!("{events:?}") };
    assert_eq!([last.rows["tap of few:True"], last.rows["tap of few:False"]], [8, 2]);
}

#[test]
fn what_goes_into_a_request_is_hidden_and_nothing_else() {
    for expression in ["'Bearer k4-token' + [base]", "'Bearer k4-token + [base]", "Bearer k4-token' + [base]"] {
        let folder = Folder::new();
        let flow = format!(
            r#"tools:
  sites: {{tool: text-input, fields: [base, token], rows: [["https://api.example/a?key=k1-query", harmless]]}}
  kept: {{tool: filter, from: sites, expression: "[token] != 'in plain sight'"}}
  made: {{tool: formula, from: kept, set: [{{field: auth, expression: "{expression}"}}, {{field: note, expression: "'for anyone'"}}]}}
  none: {{tool: filter, from: made, expression: "False"}}
  get: {{tool: download, from: none, url_field: base, header_fields: [auth], headers: {{X-Auth-Key: k2}}, body: '{{"pass": "k3-body"}}'}}"#
        );
        folder.write("flow.yaml", flow);
        let (_, finished) = run(&folder, "--report run.html --allow-net api.example");
        let report = Report::read(&folder);
        let body = report.0.split_once("<body>").unwrap().1;
        let page: String = body
            .split("<script")
            .filter(|part| !part.contains("application/gzip") && !part.contains("\"module\""))
            .collect();
        for secret in ["k1-query", "k2", "k3-body", "k4-token"] {
            assert!(!page.contains(secret), "{secret} is in {page}");
        }
        assert!(["in plain sight", "for anyone", "X-Auth-Key"].iter().all(|text| page.contains(text)), "{page}");
        if finished.errors == 0 {
            assert_eq!(report.rows("made"), [["https://api.example/(hidden)", "harmless", "(hidden)", "for anyone"]]);
        }
    }
}

#[test]
fn a_secret_is_hidden_whichever_way_it_reaches_a_request() {
    const GET: &str = "tool: download, url_field: url";
    const MADE: &str =
        r#"made: {tool: formula, from: rows, set: [{field: auth, expression: "'{\"pass\": \"horse\"}'"}]}"#;
    let none = "none: {tool: filter, from: made, expression: 'False'}";
    let inner = format!(
        "tools:\n  rows: {{tool: macro-input}}\n  {MADE}\n  {none}\n  get: {{{GET}, from: none, body_field: auth}}\n  out: {{tool: macro-output, from: made}}"
    );
    for tools in [
        format!("{MADE}\n  get: {{tool: downlod, from: made}}"),
        format!(
            "{MADE}\n  {none}\n  named: {{tool: select, from: none, rename: {{auth: body}}}}\n  get: {{{GET}, from: named, body_field: body}}"
        ),
        format!(
            "made: {{tool: input, path: keys.csv}}\n  {none}\n  get: {{{GET}, from: none, header_fields: {{except: [url]}}}}"
        ),
        format!(
            "made: {{tool: multi-field-formula, from: rows, expression: \"[_CurrentField_] + '?horse'\"}}\n  {none}\n  get: {{{GET}, from: none}}"
        ),
        "made: {tool: macro, from: rows, path: inner.yaml}".to_owned(),
    ] {
        let folder = Folder::new();
        folder.write("keys.csv", "url,auth\nhttps://api.example,horse\n").write("inner.yaml", &inner);
        folder.write("urls.csv", "url\nhttps://api.example\n");
        folder.write("flow.yaml", format!("tools:\n  rows: {{tool: input, path: urls.csv}}\n  {tools}"));
        let (events, finished) = run(&folder, "--report run.html");
        assert_eq!(finished.errors > 0, tools.contains("downlod"), "{events:?}");
        let report = Report::read(&folder);
        assert!(!report.0.contains("horse"), "{tools}");
        let rows = if finished.errors == 0 { report.rows("made").concat().concat() } else { "(hidden)".to_owned() };
        assert!(rows.contains("(hidden)") && !rows.contains("horse"), "{tools} shows {rows}");
    }
}

#[test]
fn with_little_disk_rows_are_left_out_and_the_run_goes_on() {
    let folder = counting(10, "  look: {tool: browse, from: count, rows: 0}");
    let (events, finished) = run(&folder, "--report run.html --limit temp-disk=1MB");
    assert_eq!(messages(&events)[0], "warning: little disk is left, so the report will have no rows");
    let report = Report::read(&folder);
    assert_eq!(
        (finished.warnings, finished.errors, report.count("count"), report.rows("count").len()),
        (1, 0, Some(10), 0)
    );

    // Here it is the kept rows themselves that use up the room above the reserve.
    let folder = counting(
        3_000_000,
        "  noise: {tool: formula, from: count, set: [{field: r, expression: Rand()}]}\n  look: {tool: browse, from: noise}",
    );
    let (events, finished) = run(&folder, "--report run.html --memory 25MB --limit temp-disk=257MB");
    let says =
        |message: &String| message.ends_with("(browse): its rows are left out of the report: little disk is left");
    assert!(messages(&events).iter().any(says), "{events:?}");
    assert_eq!((finished.warnings, finished.errors, Report::read(&folder).rows("look").len()), (0, 0, 0));
}

#[test]
fn a_failed_run_shows_the_rows_that_led_to_the_failure() {
    let folder =
        counting(5, "  check: {tool: test, from: count, tests: [{name: small, expect: {every-row: '[n] < 3'}}]}");
    let (events, finished) = run(&folder, "--report run.html");
    assert!(matches!(&events[0], Event::Message(said) if said.severity == Severity::Error), "{events:?}");
    assert_eq!((finished.out_of_memory, Report::read(&folder).rows("count").len()), (false, 5));
}

#[test]
fn a_run_that_cannot_start_or_is_stopped_still_ends_its_events_and_has_a_report() {
    let endless = counting(1 << 60, "");
    for (options, says) in
        [("--memory 1MB", "is too small"), ("--set a=1", "no parameter"), ("--limit time=1ms", "time limit")]
    {
        let (events, finished) = run(&endless, &format!("--report run.html {options}"));
        assert!(messages(&events)[0].contains(says) && Report::read(&endless).0.contains(says), "{events:?}");
        assert_eq!(finished.out_of_memory, says == "is too small");
    }
}

#[test]
fn events_count_rows_and_name_outputs() {
    let folder = counting(
        10,
        "  odd: {tool: filter, from: count, expression: 'Mod([n], 2) = 1'}\n  out: {tool: output, from: odd, path: o.csv}",
    );
    let (events, _) = run(&folder, "");
    let [.., Event::Wrote { path }, Event::Progress(last)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(*path, folder.path("o.csv").canonicalize().unwrap().to_string_lossy());
    assert_eq!(last.rows, [("count", 10), ("odd", 5), ("out", 5)].map(|(id, rows)| (id.to_owned(), rows)).into());
}

#[test]
fn the_memory_that_would_have_avoided_a_spill_does() {
    let folder = counting(
        3_000_000,
        "  noise: {tool: formula, from: count, set: [{field: r, expression: Rand()}, {field: s, expression: Rand()}]}\n  \
         sorted: {tool: sort, from: noise, by: [r]}\n  out: {tool: output, from: sorted, path: o.arrow}",
    );
    let (_, spilling) = run(&folder, "--memory 32MB");
    let enough = spilling.memory_to_avoid_spill.unwrap();
    // The rows are 60 MB.
    assert!(spilling.peak_spilled > 0 && (60 << 20..150 << 20).contains(&enough), "{spilling:?}");
    let (_, roomy) = run(&folder, &format!("--memory {enough}"));
    assert_eq!((roomy.peak_spilled, roomy.memory_to_avoid_spill), (0, None));
}

#[test]
fn a_report_never_replaces_another_kind_of_file() {
    let folder = counting(1, "");
    let outcome = folder.sluicebox(["run", "flow.yaml", "--report", "flow.yaml"]);
    assert!(outcome.status == Some(2) && outcome.messages.contains("ends in .html"), "{}", outcome.messages);
}
