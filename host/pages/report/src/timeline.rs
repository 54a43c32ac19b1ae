//! The run over time: what each thread did, and memory against the budget.

use maud::{Markup, html};
use sluicebox_dataflow::{Occupant, Timeline};
use sluicebox_events::Progress;
use sluicebox_units::{Bytes, Seconds};

use crate::Run;
use crate::overview::{peak, spill_advice};
use crate::tools::Tools;

/// The tools that took longest get a colour each, `c0` and on in the style sheet.
const COLOURS: usize = 9;
/// The charts' own units, which are stretched to fit.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;

/// One colour's strokes.
struct Band {
    class: String,
    label: String,
    tool: Option<usize>,
    path: String,
}

pub fn panel(run: &Run, tools: &Tools) -> Markup {
    let timeline = run.watch.and_then(|watch| watch.timeline());
    let seconds = run.progress.last().map_or(run.finished.seconds, |last| last.seconds).max(1e-4);
    html! {
        (spill_advice(run))
        @if let Some(timeline) = &timeline {
            @let bands = bands(run, tools, timeline, seconds);
            h3 { "Tasks on each thread" }
            div.chart #threads {
                div.scale { @for thread in 1..=timeline.threads.len() { span { "thread " (thread) } } }
                svg viewBox={ "0 0 " (WIDTH) " " (timeline.threads.len()) } preserveAspectRatio="none" height=(timeline.threads.len() * 26) {
                    @for band in &bands { path class={ "band " (band.class) } d=(band.path) { title { (band.label) } } }
                }
                (axis(seconds))
                div.legend {
                    @for band in &bands { span class=(band.class) data-select=[band.tool] { (band.label) } }
                }
            }
        }
        h3 { "Memory" }
        (memory(run, seconds))
    }
}

fn bands(run: &Run, tools: &Tools, timeline: &Timeline, seconds: f64) -> Vec<Band> {
    let band = |class: &str, label: &str| Band {
        class: class.to_owned(),
        label: label.to_owned(),
        tool: None,
        path: String::new(),
    };
    let coloured: Vec<_> = tools.by_time().into_iter().take(COLOURS).collect();
    let own = coloured
        .iter()
        .enumerate()
        .map(|(colour, tool)| Band { tool: Some(tool.position), ..band(&format!("c{colour}"), &tool.label()) });
    let mut bands: Vec<Band> = own.chain([band("others", "other tools"), band("planning", "planning")]).collect();
    let accounts = run.watch.iter().flat_map(|watch| watch.accounts());
    let band_of_account: Vec<usize> = accounts
        .map(|account| tools.owner(&account.node.id))
        .map(|owner| coloured.iter().position(|tool| Some(tool.position) == owner).unwrap_or(coloured.len()))
        .collect();
    let step = timeline.interval.as_secs_f64() / seconds * WIDTH;
    for (thread, moments) in timeline.threads.iter().enumerate() {
        let mut left = 0.0;
        for stretch in moments.chunk_by(|a, b| a == b) {
            let width = stretch.len() as f64 * step;
            let band = match stretch[0] {
                Occupant::Idle => None,
                Occupant::Planning => Some(coloured.len() + 1),
                Occupant::Task(account) => band_of_account.get(account).copied(),
            };
            if let Some(band) = band {
                bands[band].path += &format!("M{left:.2} {thread}.5h{width:.2}");
            }
            left += width;
        }
    }
    bands.retain(|band| !band.path.is_empty());
    bands
}

fn memory(run: &Run, seconds: f64) -> Markup {
    let most = run.progress.iter().map(|at| at.memory.max(at.spilled)).max().unwrap_or(0).max(peak(run)).max(1 << 20);
    // A budget that is far off would flatten the rest.
    let shows_budget = run.finished.budget <= 4 * most;
    let top = if shows_budget { most.max(run.finished.budget) } else { most };
    let y = |bytes: u64| HEIGHT * (1.0 - bytes as f64 / top as f64);
    let line = |bytes: fn(&Progress) -> u64| {
        let points = run.progress.iter().map(|at| format!("L{:.1} {:.1}", at.seconds / seconds * WIDTH, y(bytes(at))));
        format!("M0 {HEIGHT}{}", points.collect::<String>())
    };
    let (compressed, spilled) = (run.progress.iter().any(|at| at.compressed > 0), run.finished.peak_spilled > 0);
    html! {
        div.chart #memory {
            div.scale.ends { span { (Bytes(top)) } span { (Bytes(top / 2)) } span { "0" } }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" height="170" {
                path.area.c0 d={ (line(|at| at.memory)) "V" (HEIGHT) } {}
                @if compressed { path.area.c2 d={ (line(|at| at.compressed)) "V" (HEIGHT) } {} }
                @if spilled { path.line.c1 d=(line(|at| at.spilled)) {} }
                path.line.peak d={ "M0 " (y(peak(run))) "H" (WIDTH) } {}
                @if shows_budget { path.line.budget d={ "M0 " (y(run.finished.budget)) "H" (WIDTH) } {} }
            }
            (axis(seconds))
            div.legend {
                span.c0 { "in use" }
                span.peak { "most in use: " (Bytes(peak(run))) }
                @if compressed { span.c2 { "compressed packets, of that" } }
                @if spilled { span.c1 { "spilled to disk" } }
                span.budget { "budget: " (Bytes(run.finished.budget)) @if !shows_budget { ", far above" } }
            }
        }
    }
}

fn axis(seconds: f64) -> Markup {
    html! { div.axis { @for quarter in 0..=4 { span { (Seconds(seconds * f64::from(quarter) / 4.0)) } } } }
}
