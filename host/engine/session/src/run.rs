//! Running a workflow, and what comes of it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sluicebox_dataflow::{Engine, Published, Tally};
use sluicebox_events::{Message, Severity};
use sluicebox_files::PIPE;
use sluicebox_packets::Cancellation;
use sluicebox_workflow::Graph;

use crate::Workflow;

/// A workflow that is about to run.
pub struct Run {
    workflow: Workflow,
    graph: Graph,
}

/// How a run ended.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The run has succeeded if there are no errors. Cancelling is one.
    pub tally: Tally,
    /// The files of a run that has succeeded.
    pub written: Vec<PathBuf>,
    /// The files and databases that it has changed although it failed.
    pub not_undone: Vec<String>,
}

impl Run {
    pub(crate) fn new(mut workflow: Workflow) -> Result<Self> {
        let (mut graph, mut taps) = (workflow.graph()?, Vec::new());
        for (anchor, path) in &workflow.options.taps {
            let tapped = graph.tapped_anchor(anchor).with_context(|| format!("cannot tap {anchor}"))?;
            workflow.engine.files().reserve(path.clone());
            taps.push(graph.add_tap(tapped, path));
        }
        if workflow.options.only_taps {
            graph.keep_upstream_of(taps);
        }
        if let Some(next) = &workflow.document.interface().next_app {
            workflow.engine.inform(&format!("this app is chained to {next}, which is not started; run that next"));
        }
        workflow.fit(&graph)?;
        if let Some(cache) = &workflow.options.cache {
            workflow.engine.use_cache(cache, &graph)?;
        }
        Ok(Self { workflow, graph })
    }

    /// The tools that will run, with those that write the taps.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// What runs them. Its [`Engine::watch`] shows the progress, to any thread.
    pub fn engine(&self) -> &Engine {
        &self.workflow.engine
    }

    /// Moves the rows and, unless there is an error or it is cancelled, publishes all the outputs together.
    pub fn finish(self) -> Outcome {
        let engine = self.engine();
        engine.run(&self.graph);
        let Published { written, not_undone } = engine.publish(engine.prepare());
        for (_, path) in &self.workflow.options.taps {
            if engine.tally().errors == 0 && !written.contains(path) && path.as_os_str() != PIPE {
                engine.inform(&format!("{} was not written, because its anchor is switched off", path.display()));
            }
        }
        Outcome { tally: engine.tally(), written, not_undone }
    }
}

impl Outcome {
    /// That of a run that could not start. `listener` is told why.
    pub fn refused(error: &anyhow::Error, cancellation: &Cancellation, listener: impl Fn(Message)) -> Self {
        listener(match cancellation.close() {
            Ok(()) => Message::new(Severity::Error, error),
            Err(reason) => Message::new(Severity::Error, format_args!("{reason}; no file was changed")),
        });
        Self { tally: Tally { errors: 1, warnings: 0 }, ..Self::default() }
    }
}
