//! `sluicebox run`.

mod observer;
mod report;
mod terminal;

use std::sync::Arc;

use anyhow::Result;
use observer::{Ending, Observer};
use sluicebox_dataflow::{BudgetTooSmall, CacheOptions};
use sluicebox_events::{Event, Message, Severity};
use sluicebox_session::{Config, Options, Outcome, Session, Tally};

use crate::arguments::Run;
use crate::status::Status;
use crate::watchdog::Watchdog;
use crate::{pipes, setup};

pub fn run(arguments: &Run) -> Result<Status> {
    let (observer, watchdog) = (Observer::new(arguments)?, Watchdog::start()?);
    let stopped = Arc::downgrade(&observer);
    watchdog.last_words.get_or_init(|| {
        Box::new(move |why| {
            stopped.upgrade().inspect(|observer| {
                observer.tell(Severity::Error, why);
                observer.finish(Ending::Stopped);
            });
        })
    });
    let ending = attempt(arguments, &observer, &watchdog).unwrap_or_else(|error| {
        Outcome::refused(&error, &watchdog.cancellation, |message| observer.hear(Event::Message(message)));
        Ending::Refused { for_memory: error.is::<BudgetTooSmall>() }
    });
    let finished = observer.finish(watchdog.stopped().map_or(ending, |_| Ending::Stopped));
    let tally = Tally { errors: finished.errors, warnings: finished.warnings };
    Ok(watchdog.stopped().unwrap_or(Status::of(tally, arguments.common.strict)))
}

fn attempt(arguments: &Run, observer: &Arc<Observer>, watchdog: &Watchdog) -> Result<Ending> {
    // The observer holds the pool, and so the temporary folder, which must go when this command ends.
    let listener = Arc::downgrade(observer);
    let listener = move |message| _ = listener.upgrade().map(|observer| observer.hear(Event::Message(message)));
    let announce = listener.clone();
    let announce = Arc::new(move |text: String| announce(Message::new(Severity::Info, text)));
    let session = Session::new(Config { announce, ..setup::config(&arguments.common)? })?;
    let workflow = session.open(&arguments.flow, &options(arguments), &watchdog.cancellation, listener)?;
    watchdog.clean_up.get_or_init(|| Box::new(workflow.engine.abandoner()));
    observer.follow(workflow.engine.watch());
    observer.report.iter().for_each(|report| report.describe(&workflow));
    let run = workflow.start()?;
    if let Some(report) = &observer.report {
        report.record(run.engine(), setup::sample_size(&arguments.common));
    }
    let Outcome { tally, written, not_undone } = run.finish();
    observer.not_undone.get_or_init(|| not_undone);
    written.iter().for_each(|path| observer.hear(Event::Wrote { path: path.display().to_string() }));
    if observer.report.is_some() {
        watchdog.outcome.get_or_init(|| Status::of(tally, arguments.common.strict));
    }
    Ok(Ending::Ran(tally))
}

fn options(Run { values, tap, only_taps, cache, cache_size, cache_pin, json, common, .. }: &Run) -> Options {
    Options {
        values: values.clone(),
        taps: tap.iter().map(|(anchor, file)| (anchor.clone(), file.into())).collect(),
        only_taps: *only_taps,
        cache: cache.clone().map(|folder| CacheOptions {
            folder,
            size: *cache_size,
            pinned: cache_pin.clone(),
            repeats_warnings: !common.strict,
        }),
        pipes: pipes::standard(*json),
        ..common.options.clone()
    }
}
