//! The path `-`.

use std::io::Write;
use std::process::{Output, Stdio};

use crate::support::{Folder, Outcome, fails, succeeds};

fn piped(folder: &Folder, tools: &str, more: &[&str], input: &[u8]) -> Output {
    let mut command = folder.write("flow.yaml", format!("tools:\n  {tools}")).command();
    command.args(["run", "flow.yaml"]).args(more).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut feed = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || feed.write_all(input));
        child.wait_with_output().unwrap()
    })
}

fn copy(from: &str, to: &str) -> String {
    format!("rows: {{tool: input, path: '-', {from}}}\n  out: {{tool: output, from: rows, path: '-', {to}}}")
}

#[test]
fn rows_pass_through_a_chain_of_formats() {
    let rows: String = (0..20_000).map(|row| format!("{row},é {row}\n")).collect();
    let (folder, start) = (Folder::new(), format!("n,text\n{rows}").into_bytes());
    let (mut bytes, formats) = (start.clone(), ["", "format: json-lines", "format: arrow", "format: parquet", ""]);
    for pair in formats.windows(2) {
        let output = piped(&folder, &copy(pair[0], pair[1]), &["--strict"], &bytes);
        bytes.clone_from(&output.stdout);
        succeeds(&output.into());
        match pair[1] {
            "format: json-lines" => assert!(bytes.starts_with("{\"n\":0,\"text\":\"é 0\"}\n".as_bytes())),
            // A stream starts with a continuation mark, and ends with one and a length of 0.
            "format: arrow" => {
                assert!(bytes.starts_with(&[255; 4]) && bytes.ends_with(&[255, 255, 255, 255, 0, 0, 0, 0]))
            }
            _ => {}
        }
    }
    assert!(bytes == start && !folder.path("-").exists());
}

#[test]
fn a_failed_run_prints_nothing() {
    let folder = Folder::new();
    let late = "\n  stored: {tool: output, from: rows, path: a.sqlite, table: t, post_sql: SELECT * FROM absent}";
    let twice = "\n  again: {tool: output, from: rows, path: '-'}";
    for (tools, more, message) in [
        (copy("", "") + late, &[][..], "no such table: absent"),
        (copy("", "") + twice, &[], "another tool writes the same file"),
        (copy("", "max_rows: 1"), &[], "standard output is one file"),
        (copy("", "format: sqlite, table: t"), &[], "cannot go through a pipe"),
        (copy("format: parquet", ""), &[], "set `format: csv`"),
    ] {
        let outcome = Outcome::from(piped(&folder, &tools, more, b"n\n1\n"));
        fails(&outcome, message);
        assert_eq!(outcome.stdout, "");
    }
    let events = Outcome::from(piped(&folder, &copy("", ""), &["--json"], b"n\n1\n"));
    assert!(events.status == Some(2) && events.stdout.contains("not with --json"), "{}", events.stdout);
}

#[test]
fn the_input_is_never_taken_from_the_cache_and_any_tool_can_read_it() {
    let folder = Folder::new();
    let tools = "a: {tool: input, path: '-'}\n  b: {tool: input, path: '-'}\n  both: {tool: union, from: [a, b]}";
    for n in [1, 2] {
        let more = ["--cache", "kept", "--tap", "both:Output=-", "--only-taps"];
        let outcome = Outcome::from(piped(&folder, tools, &more, format!("n\n{n}\n").as_bytes()));
        assert_eq!(outcome.stdout, format!("n\n{n}\n{n}\n"), "{}", outcome.messages);
    }
}

#[test]
fn a_dash_in_a_row_names_a_file() {
    let folder = Folder::new();
    let tools = "rows: {tool: input, path: '-'}\n  \
        out: {tool: output, from: rows, path: a.csv, split: {by: name, as: path, drop_field: true}}";
    let outcome = Outcome::from(piped(&folder, tools, &[], b"name,n\n-,1\n"));
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), ""), "{}", outcome.messages);
    assert_eq!(std::fs::read(folder.path("-")).unwrap(), b"n\n1\n");
}
