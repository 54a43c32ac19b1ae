//! Taking in each row's answer.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::io::Write;

use encoding_rs::{Encoding, UTF_8};
use sluicebox_sdk::files::{Compression, Writer};
use sluicebox_sdk::remote::Exchange;
use sluicebox_sdk::report::{self, Severity};
use sluicebox_sdk::{Batch, Column, Context, Dialect, Field, Result, Rows, Sink, Value, Worker, bail, error};

use super::paging::{Pager, Paging, Turn};
use super::request::Composer;
use super::{Download, Output};

const GZIP_START: &[u8] = b"\x1F\x8B";

pub struct Fetcher {
    composer: Composer,
    output: Output,
    path_column: Option<usize>,
    encoding: Option<&'static Encoding>,
    at_once: usize,
    paging: Option<Paging>,
    added: Vec<Field>,
    context: Context,
    written: HashSet<String>,
}

impl Fetcher {
    pub fn new(
        settings: &Download,
        composer: Composer,
        path_column: Option<usize>,
        added: Vec<Field>,
        context: &Context,
    ) -> Result<Self> {
        let encoding = |name: &str| {
            let by_number = || codepage::to_encoding_no_replacement(name.parse().ok()?);
            let found = Encoding::for_label_no_replacement(name.as_bytes()).or_else(by_number);
            found.ok_or_else(|| error!("the encoding {name} is not supported"))
        };
        Ok(Self {
            composer,
            output: settings.output,
            path_column,
            encoding: settings.encoding.as_deref().map(encoding).transpose()?,
            at_once: settings.at_once.unwrap_or(1),
            paging: settings.paging.clone(),
            added,
            context: context.clone(),
            written: HashSet::new(),
        })
    }

    /// Adds one answer to the new columns. `number` counts the input's rows from 0.
    fn receive(&mut self, exchange: &Exchange, path: Option<Value>, number: u64, added: &mut [Column]) -> Result {
        let (status, head) = exchange.head()?;
        if status >= 400 && self.context.dialect == Dialect::Native {
            report::at_row(
                Severity::Warning,
                number,
                format_args!("the answer is {}", head.lines().next().unwrap_or("")),
            );
        }
        match (self.output, path) {
            (Output::Text, _) => added[0].push(Value::Text(&self.decode(&whole(exchange)?, &head, number))),
            (Output::Blob, _) => added[0].push(Value::Blob(&whole(exchange)?)),
            (Output::TemporaryFile, _) => {
                let path = format!("%temp%/download-{:x}-{}.tmp", self.context.seed(), number + 1);
                save(exchange, &path, &head)?;
                added[0].push(Value::Text(&path));
            }
            (Output::File, Some(Value::Text(path))) if !path.is_empty() => {
                // Paths are matched in any letter case, as on Windows.
                if !self.written.insert(path.to_lowercase()) {
                    bail!("an earlier row was also saved as {path}");
                }
                save(exchange, path, &head)?;
            }
            (Output::File, _) => bail!("a null or empty value cannot name a file"),
        }
        added[self.added.len() - 1].push(Value::Text(&head));
        Ok(())
    }

    /// Emits a row for each page of one row's answer. `send` asks for a later page.
    fn receive_pages(
        &self,
        paging: &Paging,
        mut exchange: Exchange,
        number: u64,
        send: impl Fn(&Turn) -> Result<Exchange>,
        emit: impl Fn(&[Column]),
    ) -> Result {
        let mut pager = Pager::new(paging);
        for page in 1.. {
            let mut receive = || {
                let (status, head) = exchange.head()?;
                // The pages after it could not be found, so the rows would be cut short.
                if status >= 300 {
                    bail!("the answer is {}", head.lines().next().unwrap_or(""));
                }
                let (body, mut added) = (whole(&exchange)?, self.added.iter().map(Column::new).collect::<Vec<_>>());
                let text = (self.output == Output::Text).then(|| self.decode(&body, &head, number));
                added[0].push(text.as_deref().map_or(Value::Blob(&body), Value::Text));
                added[1].push(Value::Text(&head));
                added[2].push(Value::Int(page));
                emit(&added);
                pager.after(&head, text.as_deref().map_or(&body[..], str::as_bytes))?.as_ref().map(&send).transpose()
            };
            let Some(next) = receive().map_err(|error| error.within(format_args!("page {page}")))? else { break };
            exchange = next;
        }
        if let Some(path) = pager.lacks {
            report::at_row(Severity::Warning, number, format_args!("the answer has no {path}, so it is the only page"));
        }
        Ok(())
    }

    fn decode<'a>(&self, bytes: &'a [u8], head: &str, number: u64) -> Cow<'a, str> {
        let label = charset(head).filter(|_| self.encoding.is_none());
        let declared = label.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let (text, encoding, is_damaged) = self.encoding.or(declared).unwrap_or(UTF_8).decode(bytes);
        let doubt = match label {
            _ if is_damaged && (bytes.starts_with(GZIP_START) || bytes.starts_with(b"PK\x03\x04")) => {
                "is a gzip or zip file; set `output: file`, and read that".to_owned()
            }
            _ if is_damaged => format!("is not all {}; set `encoding`, or `output: blob`", encoding.name()),
            Some(label) if declared.is_none() => format!("is read as UTF-8, as its charset {label} is not supported"),
            Some(label) if encoding.is_single_byte() && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() => {
                format!("says that it is {label}, and looks like UTF-8; set `encoding` to the right one")
            }
            _ if bytes.len() > 1 && text.chars().take(2).any(|character| character == '\0') => {
                format!("does not look like {}; set `encoding`, or `output: blob`", encoding.name())
            }
            _ => return text,
        };
        report::at_row(Severity::Conversion, number, format_args!("the answer {doubt}"));
        text
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':')).next_back()
}

fn charset(head: &str) -> Option<&str> {
    let mut parameters =
        header(head, "Content-Type")?.split([';', ',']).filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(label.trim_matches(['"', '\'', ' ', '\t'])).filter(|label| !label.is_empty())
}

/// The body is held in the tool's own memory, which is part of the run's budget.
fn whole(exchange: &Exchange) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(piece) = exchange.read()? {
        body.extend(piece);
    }
    Ok(body)
}

/// Servers often call a `.gz` file's own compression its `Content-Encoding`, which the host has undone. It is put back.
fn save(exchange: &Exchange, path: &str, head: &str) -> Result {
    let first = exchange.read()?.unwrap_or_default();
    let was_gzip = header(head, "Content-Encoding").is_some_and(|coding| coding.to_ascii_lowercase().ends_with("gzip"));
    let is_named_gzip = [".gz", ".tgz"].iter().any(|end| path.to_ascii_lowercase().ends_with(end));
    let repacks = was_gzip && is_named_gzip && !first.starts_with(GZIP_START);
    let mut file = Writer::create(path, if repacks { Compression::Gzip } else { Compression::None })?;
    file.write_all(&first)?;
    while let Some(piece) = exchange.read()? {
        file.write_all(&piece)?;
    }
    Ok(())
}

impl Worker for Fetcher {
    fn push(&mut self, batch: &Batch, sink: &Sink) -> Result {
        let columns = self.composer.read(batch);
        let paths = self.path_column.map(|column| batch.read_text(column, self.context.dialect));
        let in_row = |row: usize| {
            move |error: sluicebox_sdk::Error| error.within(format_args!("row {}", batch.first_row + row as u64 + 1))
        };
        let mut added: Vec<Column> = self.added.iter().map(Column::new).collect();
        let (mut under_way, mut first_held) = (VecDeque::new(), 0);
        let first = self.paging.as_ref().map_or(Turn::Same, Paging::first);
        for row in 0..batch.rows() {
            for next in row + under_way.len()..batch.rows().min(row + self.at_once) {
                under_way.push_back(self.composer.send(&columns, next, &first).map_err(in_row(next))?);
            }
            let exchange = under_way.pop_front().expect("this row's request has been sent");
            if let Some(paging) = &self.paging {
                let send = |turn: &Turn| self.composer.send(&columns, row, turn);
                let emit = |added: &[Column]| sink.emit(0, Rows::All(&batch.slice(row, 1)), added);
                self.receive_pages(paging, exchange, batch.first_row + row as u64, send, emit).map_err(in_row(row))?;
                continue;
            }
            let path = paths.as_ref().map(|paths| paths.get(row));
            self.receive(&exchange, path, batch.first_row + row as u64, &mut added).map_err(in_row(row))?;
            let is_full = added.iter().map(Column::bytes).sum::<usize>() >= self.context.packet_bytes as usize;
            if is_full || row + 1 == batch.rows() {
                sink.emit(0, Rows::All(&batch.slice(first_held, row + 1 - first_held)), &added);
                (added, first_held) = (self.added.iter().map(Column::new).collect(), row + 1);
            }
        }
        Ok(())
    }
}
