//! Named connections and Download, against servers that the tests start themselves.

mod answers;
mod download;
mod postgres;
mod services;

use crate::support::{Folder, Outcome, Table, fails, succeeds};

const SETTINGS: &str = "settings/sluicebox/settings.yaml";

/// Runs a YAML workflow of these tools.
fn run(folder: &Folder, tools: &[&str], arguments: &[&str]) -> Outcome {
    folder.write("flow.yaml", format!("tools:\n  {}\n", tools.join("\n  ")));
    folder.sluicebox(["run", "flow.yaml"].iter().chain(arguments))
}

/// The rows of the tool `rows`, with ` | ` between cells.
#[track_caller]
fn rows(folder: &Folder, tools: &[&str], arguments: &[&str]) -> Vec<String> {
    succeeds(&run(folder, tools, &[arguments, &["--tap", "rows:Output=rows.arrow"]].concat()));
    tapped(folder)
}

fn tapped(folder: &Folder) -> Vec<String> {
    Table::read(&folder.path("rows.arrow")).rows.iter().map(|cells| cells.join(" | ")).collect()
}

#[test]
fn a_connection_grants_its_sqlite_file_and_a_failed_run_leaves_it_alone() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let file = elsewhere.path("shop.sqlite");
    let ids = "ids: {tool: text-input, fields: [id], rows: [[1], [2]]}";
    let by_path = format!("out: {{tool: output, from: ids, path: {}, table: t}}", file.display());
    fails(&run(&folder, &[ids, &by_path], &[]), "--allow-write");

    folder.write(SETTINGS, format!("database_timeout: 1\nconnections: {{shop: {{sqlite: {}}}}}", file.display()));
    let append = "out: {tool: output, from: ids, connection: shop, table: t, mode: append}";
    succeeds(&run(&folder, &[ids, append], &[]));
    let before = std::fs::read(&file).unwrap();
    let broken = "broken: {tool: output, from: ids, connection: shop, table: u, post_sql: SELECT * FROM absent}";
    fails(&run(&folder, &[ids, append, broken], &[]), "post_sql: no such table: absent");
    assert_eq!(std::fs::read(&file).unwrap(), before);
    assert_eq!(rows(&folder, &["rows: {tool: input, connection: 'aka:Shop', table: t}"], &[]), ["1", "2"]);

    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    let endless = format!("rows: {{tool: input, connection: shop, query: '{endless}'}}");
    fails(&run(&folder, &[&endless], &[]), "database_timeout");
}
