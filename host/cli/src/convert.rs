//! `sluicebox convert`.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use sluicebox_editing::{Catalogue, Converted, Format, to_alteryx};
use sluicebox_session::{Cancellation, Draft, Message, Options, Session, Severity, Workflow, has_extension};
use sluicebox_workflow::{Invocation, Node, Repetition, to_yaml};

use crate::arguments::Convert;
use crate::messages::say;
use crate::setup;
use crate::status::Status;
use crate::watchdog::Watchdog;

pub fn convert(arguments: &Convert) -> Result<Status> {
    let (path, common) = (&arguments.flow, &arguments.common);
    ensure!(
        !has_extension(path, &["yxzp"]),
        "a package's workflow needs the files beside it: unzip it, and convert that"
    );
    let output = arguments.output.as_deref();
    let is_for_alteryx = output.is_some_and(|output| has_extension(output, &["yxmd"]));
    let is_named_well = is_for_alteryx || output.is_none_or(|output| has_extension(output, &["yaml", "yml"]));
    ensure!(is_named_well, "the name of the output must end in .yaml or .yxmd");
    let (session, watchdog) = (setup::session(common)?, Watchdog::start()?);
    let mut flow = session.open(path, &common.options, &watchdog.cancellation, say)?;
    let Converted { text, mut warnings } =
        if is_for_alteryx { as_alteryx(&session, &mut flow, &common.options)? } else { as_yaml(&flow, path)? };
    match output {
        // A closed pipe means that the reader has seen enough.
        None => drop(std::io::stdout().write_all(text.as_bytes())),
        Some(output) => {
            std::fs::write(output, text).with_context(|| format!("cannot write {}", output.display()))?;
            say(format_args!("wrote {}", output.display()));
            if output.canonicalize()?.parent() != flow.document.path().parent().map(Path::new) {
                warnings
                    .push("it is in another folder than the original, and its relative paths now start there".into());
            }
        }
    }
    warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
    Ok(if common.strict && !warnings.is_empty() { Status::Warnings } else { Status::Success })
}

fn as_alteryx(session: &Session, flow: &mut Workflow, options: &Options) -> Result<Converted> {
    let path = flow.document.path().to_owned();
    ensure!(Format::of(&path) == Some(Format::Yaml), "{} is Alteryx's already", path.display());
    let fields = flow.check()?;
    ensure!(flow.engine.tally().errors == 0, "cannot convert {}, since its fields are not known", path.display());
    let (pool, (sender, problems)) = (session.shared_pool(options), mpsc::channel());
    let check = |text: &str| {
        let (draft, sender) = (Draft { text, pool: &pool, owns_folder: true, is_preview: true }, sender.clone());
        problems.try_iter().for_each(drop);
        let hear = move |message: Message| _ = (message.severity == Severity::Error).then(|| sender.send(message));
        session.open_draft(&path.with_extension("yxmd"), &draft, options, &Cancellation::default(), hear)?.check()
    };
    let catalogue = Catalogue::new(&flow.engine)?;
    let tools = catalogue.in_folder(&flow.engine, path.parent().unwrap_or(&path));
    let converted = to_alteryx(&std::fs::read_to_string(&path)?, &tools, &fields, check)?;
    let problems: String = problems.try_iter().map(|problem| format!("\n  {problem}")).collect();
    ensure!(problems.is_empty(), "by Alteryx's rules this workflow would not run:{problems}");
    Ok(converted)
}

fn as_yaml(flow: &Workflow, path: &Path) -> Result<Converted> {
    let mut graph = flow.graph()?;
    flow.engine.settle(&graph)?;
    // What no rows can reach need not make sense, and is left out if any of it does not.
    if graph.nodes.iter().any(|node| node.is_bypassed && flow.engine.translate(node).is_err()) {
        graph.retain(&graph.nodes.iter().map(|node| !node.is_bypassed).collect::<Vec<_>>());
        say("warning: the tools on the closed side of a Detour have errors, and are left out");
    }
    let mut translations = Vec::new();
    for node in &graph.nodes {
        match flow.engine.translate(node) {
            Ok(translation) => translations.push(translation),
            Err(error) => say(format_args!("error: tool {} ({}): {error:#}", node.id, node.tool)),
        }
    }
    ensure!(translations.len() == graph.nodes.len() && graph.problems.is_empty(), "cannot convert {}", path.display());

    let symbolic = flow.engine.configure(&flow.document, &Invocation { symbolic: true, ..flow.invocation()? })?;
    let symbolic = |node: &Node| {
        let other = Some(&symbolic.nodes[symbolic.position(&node.id)?]).filter(|other| other.body != node.body)?;
        Some(flow.engine.translate(other).ok()?.tool?.1)
    };
    let yaml = to_yaml(&flow.document, &graph, &translations, symbolic)?;
    let interface = flow.document.interface();
    let mut warnings = Vec::new();
    if interface.has_actions {
        warnings.push(
            "YAML has no actions, so its tools keep the settings that they have now; use ${name} for what should vary",
        );
    }
    if matches!(interface.repetition, Repetition::Batch(_)) {
        warnings.push("in YAML it is the caller that makes a macro run in batches, with `control`");
    }
    Ok(Converted { text: yaml, warnings: warnings.into_iter().map(str::to_owned).collect() })
}
