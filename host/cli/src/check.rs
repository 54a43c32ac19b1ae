//! `sluicebox check`.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc;

use anyhow::Result;
use serde_json::{Value, json};
use sluicebox_contract::Field;
use sluicebox_dataflow::{Checked, Tally};
use sluicebox_events::{Message, Severity};
use sluicebox_session::{Options, Session, has_extension};
use sluicebox_units::problems;
use sluicebox_workflow::Interface;

use crate::arguments::Check;
use crate::messages::say;
use crate::status::Status;
use crate::watchdog::Watchdog;
use crate::{pipes, setup};

/// All that checking one workflow found.
pub struct Findings {
    pub checked: Checked,
    pub messages: Vec<Message>,
    tally: Tally,
    /// Whether it is a workflow, an app or a macro, and what it asks. `None` if the file cannot be read.
    face: Option<(&'static str, Interface)>,
}

/// A failure to get as far as checking, the session's included, is one more finding.
pub fn examine(session: Result<Session>, path: &Path, options: &Options, watchdog: &Watchdog) -> Findings {
    let ((sender, messages), mut face) = (mpsc::channel(), None);
    let examined = session.and_then(|session| {
        let mut workflow = session.open(path, options, &watchdog.cancellation, move |said| drop(sender.send(said)))?;
        watchdog.clean_up.get_or_init(|| Box::new(workflow.engine.abandoner()));
        let kinds = [("yxwz", "app"), ("yxmc", "macro")];
        let kind = kinds.into_iter().find(|(extension, _)| has_extension(workflow.document.path(), &[extension]));
        face = Some((kind.map_or("workflow", |(_, kind)| kind), workflow.document.interface().clone()));
        Ok((workflow.check()?, workflow.engine.tally()))
    });
    let mut messages: Vec<Message> = messages.try_iter().collect();
    let (checked, tally) = examined.unwrap_or_else(|error| {
        messages.push(Message::new(Severity::Error, error));
        (Checked::default(), Tally { errors: 1, warnings: 0 })
    });
    Findings { checked, messages, tally, face }
}

pub fn check(arguments: &Check) -> Result<Status> {
    let (common, watchdog) = (&arguments.common, Watchdog::start()?);
    let options = Options { pipes: pipes::standard(false), ..common.options.clone() };
    let findings = examine(setup::session(common), &arguments.flow, &options, &watchdog);
    if let Some(status) = watchdog.say_if_stopped() {
        return Ok(status);
    }
    let Tally { errors, warnings } = findings.tally;
    if arguments.json {
        // A closed pipe means that the reader has seen enough.
        let _ = writeln!(std::io::stdout(), "{:#}", report(&findings));
    } else {
        findings.messages.iter().for_each(say);
        say(format_args!("{} has {}", arguments.flow.display(), problems(errors, warnings)));
    }
    Ok(Status::of(findings.tally, arguments.common.strict))
}

fn report(Findings { checked, messages, face, .. }: &Findings) -> Value {
    let problem = |Message { severity, node, tool, text, .. }: &Message| json!({ "severity": severity, "id": node, "tool": tool, "message": text });
    let field = |field: &Field| json!({ "name": field.name, "type": field.kind.name(), "size": field.size, "scale": field.scale });
    let anchors = checked.anchors.iter().map(|anchor| {
        let fields = anchor.fields.as_ref().map(|fields| fields.iter().map(field).collect::<Vec<_>>());
        json!({ "id": anchor.node.id, "tool": anchor.node.tool, "anchor": anchor.anchor, "fields": fields })
    });
    let (kind, interface) = face.clone().unzip();
    let Interface { description, questions, .. } = interface.unwrap_or_default();
    json!({
        "kind": kind,
        "description": description,
        "questions": questions,
        "unsupported": checked.all_unsupported(),
        "saved_settings": checked.account.fates,
        "problems": messages.iter().map(problem).collect::<Vec<_>>(),
        "anchors": anchors.collect::<Vec<_>>(),
    })
}
