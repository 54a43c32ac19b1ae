//! Gathering what `--report` tells, and writing it.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use sluicebox_dataflow::{DISK_RESERVE, Engine, Watch};
use sluicebox_editing::{Canvas, Format};
use sluicebox_events::{Event, Finished, Message, Progress, Severity};
use sluicebox_files::WholeFile;
use sluicebox_platform::files::free_disk;
use sluicebox_session::{Workflow, has_extension};
use sluicebox_units::Counted;

/// A longer run's chart has its points further apart.
const MOST_POINTS: usize = 1000;
/// Past this much text only errors are kept, up to as much again.
const MOST_MESSAGE_BYTES: usize = 2 << 20;

pub struct Report {
    path: PathBuf,
    title: String,
    started: String,
    drawing: OnceLock<(Format, Canvas)>,
    passwords: OnceLock<Vec<String>>,
    threads: OnceLock<usize>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    file: Option<WholeFile>,
    messages: Vec<Message>,
    message_bytes: usize,
    messages_left_out: u64,
    written: Vec<String>,
    chart: Vec<Progress>,
    interval: Duration,
}

impl Report {
    /// Fails now, and not after the run, if the file cannot be made.
    pub fn new(path: &Path, flow: &Path) -> Result<Self> {
        ensure!(
            has_extension(path, &["html", "htm"]),
            "a report's name ends in .html, and {} does not",
            path.display()
        );
        let file = WholeFile::create(path)?;
        Ok(Self {
            path: file.path().to_owned(),
            title: flow.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            started: jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S %Z").to_string(),
            drawing: OnceLock::new(),
            passwords: OnceLock::new(),
            threads: OnceLock::new(),
            log: Mutex::new(Log { file: Some(file), interval: Duration::from_millis(4), ..Log::default() }),
        })
    }

    /// Reads the workflow's drawing. Without one, its tools are laid out anew.
    pub fn describe(&self, workflow: &Workflow) {
        let (path, questions) = (workflow.document.path(), &workflow.document.interface().questions);
        let format = Format::of(path).unwrap_or(Format::Alteryx);
        if let Some(canvas) = std::fs::read_to_string(path).ok().and_then(|text| format.draw(&text).ok()) {
            self.drawing.get_or_init(|| (format, canvas));
        }
        let given = workflow.invocation().map(|own| own.answers.values).unwrap_or_default();
        let passwords = questions.iter().filter(|asked| asked.is_password).flat_map(|asked| {
            let is_its = |name: &str| name.trim_start_matches("Question.").eq_ignore_ascii_case(&asked.name);
            given.iter().filter(move |(name, _)| is_its(name)).map(|(_, value)| value).chain(&asked.default).cloned()
        });
        self.passwords.get_or_init(|| passwords.collect());
    }

    /// Has the engine keep what the report shows.
    pub fn record(&self, engine: &Engine, sample_bytes: u64) {
        let room = engine.watch().pool().disk_room().min(free_disk(&self.path).unwrap_or(u64::MAX));
        let is_short = sample_bytes > 0 && room < DISK_RESERVE;
        if is_short {
            engine.warn("little disk is left, so the report will have no rows");
        }
        engine.watch().record(
            if is_short { 0 } else { sample_bytes as usize },
            *self.threads.get_or_init(|| engine.sizes().threads),
        );
    }

    pub fn hear(&self, event: &Event) {
        let log = &mut *self.log.lock();
        match event {
            Event::Message(message)
                if log.message_bytes > MOST_MESSAGE_BYTES << u8::from(message.severity == Severity::Error) =>
            {
                log.messages_left_out += 1
            }
            Event::Message(message) => {
                log.message_bytes += message.text.len() + 200;
                log.messages.push(message.clone());
            }
            Event::Wrote { path } => log.written.push(path.clone()),
            Event::Progress(_) | Event::Finished(_) => {}
        }
    }

    /// Adds a point to the chart of memory, and gives the time until the next is due.
    pub fn chart(&self, progress: &Progress) -> Duration {
        let log = &mut *self.log.lock();
        while log.chart.len() >= MOST_POINTS {
            log.interval *= 2;
            let slot = |point: &mut Progress| (point.seconds / log.interval.as_secs_f64()) as u64;
            log.chart.dedup_by_key(slot);
        }
        log.chart.push(Progress { rows: Default::default(), ..*progress });
        log.interval
    }

    pub fn write(&self, watch: Option<&Watch>, finished: &Finished, with_rows: bool) -> Result<&Path> {
        let mut log = std::mem::take(&mut *self.log.lock());
        let left_out = format!("this report leaves out {}", Counted(log.messages_left_out, "later message"));
        log.messages.extend((log.messages_left_out > 0).then(|| Message::new(Severity::Info, left_out)));
        let run = sluicebox_report::Run {
            title: &self.title,
            started: &self.started,
            drawing: self.drawing.get(),
            passwords: self.passwords.get().map_or(&[], Vec::as_slice),
            watch,
            messages: &log.messages,
            progress: &log.chart,
            written: &log.written,
            finished,
            threads: self.threads.get().copied().filter(|_| with_rows).unwrap_or(0),
        };
        let mut out = BufWriter::new(log.file.context("it has been written")?);
        sluicebox_report::write(&run, &mut out).with_context(|| format!("cannot write {}", self.path.display()))?;
        out.into_inner().map_err(|cause| cause.into_error())?.publish()?;
        Ok(&self.path)
    }
}
