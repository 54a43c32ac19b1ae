//! Runs that outgrow their budget: the answer, the bound, and what a crash or a full disk leaves behind.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, Outcome, in_parallel};

const ROWS: u32 = 60_000;
const BUDGET: [&str; 4] = ["--memory", "32MB", "--temp-dir", "scratch"];

/// About 30 MB that does not compress, with a message every 1,000 rows before the sort and after it.
fn spilling_flow() -> Folder {
    let folder = Folder::new();
    let (mut random, mut csv) = (fastrand::Rng::with_seed(1), "n,text\n".to_owned());
    for n in 0..ROWS {
        writeln!(csv, "{n},{}", std::iter::repeat_with(|| random.alphanumeric()).take(500).collect::<String>())
            .unwrap();
    }
    let mark = "when: {where: 'Mod([n], 1000) = 0'}, text: 'PadLeft(\"mark\", 4000, \".\")'";
    let flow = format!(
        "tools:
          rows: {{tool: input, path: in.csv, types: {{n: Int32, text: text}}}}
          before: {{tool: message, from: rows, {mark}}}
          sorted: {{tool: sort, from: before, by: [{{field: n, order: descending}}]}}
          after: {{tool: message, from: sorted, {mark}}}
          out: {{tool: output, from: after, path: out/sorted.csv}}"
    );
    folder
        .write("in.csv", csv)
        .write("flow.yaml", flow)
        .write("tiny.yaml", "tools: {}")
        .write("out/sorted.csv", "earlier");
    folder
}

fn expected_output(folder: &Folder) -> String {
    let input = fs::read_to_string(folder.path("in.csv")).unwrap();
    input.lines().take(1).chain(input.lines().rev().take(ROWS as usize)).flat_map(|line| [line, "\n"]).collect()
}

fn entries(folder: &Folder, name: &str) -> usize {
    fs::read_dir(folder.path(name)).map_or(0, Iterator::count)
}

/// Starts the run, and returns once it has shown this many of its marks. They are long, so it soon fills the pipe and
/// can go no further.
fn run_until(folder: &Folder, marks: usize) -> Child {
    let mut child = folder.command().args(["run", "flow.yaml"]).args(BUDGET).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.filter(|line| line.ends_with("mark")).take(marks).count(), marks);
    child
}

#[test]
fn a_spilling_sort_is_right_and_leaves_nothing() {
    let folder = spilling_flow();
    let outcome = folder.sluicebox(["run", "flow.yaml"].into_iter().chain(BUDGET));
    assert!(outcome.status == Some(0) && outcome.messages.contains("spilled"), "{}", outcome.messages);
    assert!(fs::read_to_string(folder.path("out/sorted.csv")).unwrap() == expected_output(&folder));
    assert_eq!(entries(&folder, "scratch"), 0);
}

#[test]
fn a_killed_run_leaves_the_output_whole() {
    let left_behind = std::sync::atomic::AtomicUsize::new(0);
    in_parallel(vec![1, 2], |seed| {
        let (folder, mut random) = (spilling_flow(), fastrand::Rng::with_seed(seed));
        let complete = expected_output(&folder);
        for _ in 0..25 {
            folder.write("out/sorted.csv", "earlier");
            let mut child = run_until(&folder, random.usize(1..=110));
            child.kill().unwrap();
            child.wait().unwrap();
            // The run may have won the race to its end.
            let output = fs::read_to_string(folder.path("out/sorted.csv")).unwrap();
            assert!(output == "earlier" || output == complete);
            left_behind.fetch_add(entries(&folder, "scratch"), std::sync::atomic::Ordering::Relaxed);
            assert_eq!(folder.sluicebox(["run", "tiny.yaml"].into_iter().chain(BUDGET)).status, Some(0));
            assert_eq!((entries(&folder, "scratch"), entries(&folder, "out")), (0, 1));
        }
        Ok(())
    });
    assert!(left_behind.into_inner() > 10, "the kills did not land while the run was spilling");
}

#[test]
fn a_live_runs_folder_stays_and_an_interrupt_removes_it() {
    let folder = spilling_flow();
    let mut child = run_until(&folder, 61);
    assert_eq!(folder.sluicebox(["run", "tiny.yaml"].into_iter().chain(BUDGET)).status, Some(0));
    let was_kept = entries(&folder, "scratch") == 1;
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!((was_kept, child.wait().unwrap().code(), entries(&folder, "scratch")), (true, Some(130), 0));
    assert_eq!(fs::read_to_string(folder.path("out/sorted.csv")).unwrap(), "earlier");
}

#[test]
fn a_full_disk_is_an_error_that_changes_nothing() {
    let (folder, mut random) = (spilling_flow(), fastrand::Rng::with_seed(3));
    let expect = |outcome: Outcome, says: &str| {
        assert!(outcome.status == Some(2) && outcome.messages.contains(says), "{}", outcome.messages);
        assert_eq!(fs::read_to_string(folder.path("out/sorted.csv")).unwrap(), "earlier");
        assert_eq!((entries(&folder, "scratch"), entries(&folder, "out")), (0, 1));
    };
    for _ in 0..4 {
        let limit = format!("temp-disk={}", random.u32(1..2_000_000));
        expect(
            folder.sluicebox(["run", "flow.yaml", "--limit", &limit].into_iter().chain(BUDGET)),
            "its temp-disk limit",
        );
    }
    // A limit on the size of files has the kernel refuse writes, as a full disk does.
    let (spilling, writing) = ("cannot use the temporary folder", "cannot write");
    for (blocks, memory, says) in [
        (4, "32MB", spilling),
        (5000, "32MB", spilling),
        (5000, "512MB", writing),
        (25_000, "512MB", writing),
        // Under this budget the run spills, but less than it writes.
        (4, "44MB", spilling),
        (55_000, "44MB", writing),
    ] {
        let mut shell = folder.command_for("sh");
        shell
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"])
            .arg(folder.command().get_program());
        expect(Outcome::of(shell.args(["run", "flow.yaml", "--temp-dir", "scratch", "--memory", memory])), says);
    }
}

#[test]
fn a_large_value_passes_through_a_sort() {
    let folder = Folder::new();
    let large = "0123456789".repeat(500_000);
    folder.write("in.csv", format!("n,text\n3,c\n2,{large}\n1,a\n"));
    let tools = "rows: {tool: input, path: in.csv}, sorted: {tool: sort, from: rows, by: [n]}, by_text: {tool: sort, from: rows, by: [text]}";
    folder.write("flow.yaml", format!("tools: {{{tools}}}"));
    let outcome =
        folder.sluicebox(["run", "flow.yaml", "--memory", "64MB", "--tap", "sorted=a.csv", "--tap", "by_text=b.csv"]);
    assert_eq!(outcome.status, Some(0), "{}", outcome.messages);
    assert!(fs::read_to_string(folder.path("a.csv")).unwrap() == format!("n,text\n1,a\n2,{large}\n3,c\n"));
    assert!(fs::read_to_string(folder.path("b.csv")).unwrap() == format!("n,text\n2,{large}\n1,a\n3,c\n"));
}

/// Together they are more than the writer may hold.
#[test]
fn large_values_leave_a_sort_one_at_a_time() {
    let (folder, large) = (Folder::new(), "0123456789".repeat(400_000));
    let lines = |order: Vec<u32>| order.iter().fold("n,text\n".to_owned(), |csv, n| format!("{csv}{n},{large}\n"));
    folder.write("in.csv", lines((1..=16).rev().collect()));
    folder.write("flow.yaml", "tools: {rows: {tool: input, path: in.csv}, sorted: {tool: sort, from: rows, by: [n]}}");
    let outcome = folder.sluicebox(["run", "flow.yaml", "--memory", "96MB", "--tap", "sorted=out.csv"]);
    assert_eq!(outcome.status, Some(0), "{}", outcome.messages);
    assert!(fs::read_to_string(folder.path("out.csv")).unwrap() == lines((1..=16).collect()));
}

#[test]
fn a_budget_that_is_too_small_is_refused() {
    let folder = Folder::new();
    let outcome = folder.write("tiny.yaml", "tools: {}").sluicebox(["run", "tiny.yaml", "--memory", "1MB"]);
    assert!(outcome.status == Some(2) && outcome.messages.contains("needs at least 24 MB"), "{}", outcome.messages);
}
