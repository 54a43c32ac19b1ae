//! What a later tool drops is not read. The files here are damaged where they need not be read, so reading them fails.

use std::fs;

use sluicebox_builtins::MISBEHAVING_PLUGIN;

use crate::support::{Folder, Table, fails, succeeds};

/// The numbers 1 to 4000, each with its square and a text, in many row groups.
fn write_numbers(folder: &Folder, path: &str) {
    let rows: String =
        (1..=4000).map(|n| format!("{n},{},{}\n", n * n, if n > 3990 { "Late" } else { "early" })).collect();
    let tools = format!("rows: {{tool: input, path: in.csv}}, out: {{tool: output, from: rows, path: '{path}'}}");
    folder.write("in.csv", format!("n,square,when\n{rows}")).write("make.yaml", format!("tools: {{{tools}}}"));
    succeeds(&folder.sluicebox(["run", "make.yaml", "--packet-size=4000"]));
}

/// Changes one bit of a number, so that its page's checksum is wrong. Compression leaves only its low bytes together.
fn damage(folder: &Folder, path: &str, number: i32) {
    let mut bytes = fs::read(folder.path(path)).unwrap();
    let at = bytes.windows(2).position(|own| own == &number.to_le_bytes()[..2]).unwrap();
    bytes[at] ^= 1;
    folder.write(path, bytes);
}

fn run(folder: &Folder, tools: &str, options: &[&str]) -> crate::support::Outcome {
    let tools = format!(
        "rows: {{tool: input, path: all.parquet}}, {tools}, out: {{tool: output, from: last, path: out.arrow}}"
    );
    folder.write("flow.yaml", format!("tools: {{{tools}}}")).sluicebox([&["run", "flow.yaml"], options].concat())
}

fn filter(expression: &str) -> String {
    format!("last: {{tool: filter, from: rows, expression: \"{expression}\"}}")
}

fn first_column(folder: &Folder) -> Vec<String> {
    Table::read(&folder.path("out.arrow")).rows.into_iter().map(|mut row| row.remove(0)).collect()
}

#[test]
fn conditions_and_a_joins_keys_skip_row_groups_and_pages() {
    let folder = Folder::new();
    write_numbers(&folder, "all.parquet");
    damage(&folder, "all.parquet", 1001 * 1001);
    let list = "list: {tool: text-input, fields: [m], rows: [[3999], [4000]]}";
    let join = |left: &str, right: &str, on: &str| {
        format!("{list}, last: {{tool: join, from: {{left: {left}, right: {right}}}, on: [{on}]}}")
    };
    let skipping = [
        filter("[n] > 3998"),
        filter("[n] = 3999 OR [n] = 4000"),
        // No statistics rule this out, so only the other columns' pages are skipped.
        filter("[when] = 'LATE' AND Length([when]) < [n] AND [n] != 0 AND NOT [n] < 3999"),
        join("rows", "list", "{left: n, right: m}"),
        join("list", "rows", "{left: m, right: n}"),
    ];
    for tools in skipping {
        succeeds(&run(&folder, &tools, &[]));
        assert_eq!(first_column(&folder), ["3999", "4000"], "{tools}");
    }
    // The second can report a problem, with its row's number.
    for tools in [filter("[n] > 1000"), filter("[n] > 3998 AND [square] / [n] > 1")] {
        fails(&run(&folder, &tools, &[]), "its checksum is wrong");
    }
}

#[test]
fn rows_that_are_left_out_are_still_counted() {
    let folder = Folder::new();
    write_numbers(&folder, "all.parquet");
    let tools = "late: {tool: filter, from: rows, expression: '[n] > 3000'}, last: {tool: filter, from: late, expression: '[n] > 3990'}";
    let outcome = run(&folder, tools, &["--summary"]);
    // A tool with several outputs has a line for each below its own.
    let count = |(id, below): (&str, usize)| {
        outcome.messages.lines().skip_while(|line| !line.contains(id)).nth(below)?.split_whitespace().next()
    };
    assert_eq!(
        [("rows (input)", 0), ("late (filter)", 1), ("last (filter)", 1)].map(count),
        [Some("4,000"), Some("1,000"), Some("10")]
    );
}

#[test]
fn a_condition_on_a_partition_skips_its_files() {
    let folder = Folder::new();
    ["all.parquet/year=2023/a.parquet", "all.parquet/year=2024/a.parquet"]
        .iter()
        .for_each(|path| write_numbers(&folder, path));
    damage(&folder, "all.parquet/year=2023/a.parquet", 1001 * 1001);
    succeeds(&run(&folder, &filter("[year] = 2024"), &[]));
    assert_eq!(first_column(&folder).len(), 4000);
    fails(&run(&folder, &filter("[year] <= 2024"), &[]), "its checksum is wrong");
}

/// Which rows it got would tell it about the others.
#[test]
fn a_tool_that_sees_only_some_columns_gets_every_row() {
    let folder = Folder::new();
    write_numbers(&folder, "all.parquet");
    damage(&folder, "all.parquet", 1001 * 1001);
    let tools = |sees: &str| {
        let last = "last: {tool: filter, from: some, expression: '[n] > 3990'}";
        format!("some: {{tool: filter, from: rows, {sees}expression: \"[when] != ''\"}}, {last}")
    };
    succeeds(&run(&folder, &tools(""), &[]));
    fails(&run(&folder, &tools("sees: [when], "), &[]), "its checksum is wrong");
}

#[test]
fn a_tools_dictionary_lacks_the_values_of_rows_that_were_dropped() {
    let folder = Folder::new();
    write_numbers(&folder, "all.parquet");
    let tools = "early: {tool: filter, from: rows, expression: '[n] * 2 < 7900'}, \
        three: {tool: select, from: early, keep: [n, when, square], types: {n: Int64}}, \
        last: {tool: misbehave, from: three, how: codes-show-only-their-rows, at: push, path: ''}";
    fails(&run(&folder, tools, &["--plugin", MISBEHAVING_PLUGIN]), "saw [early]");
}
