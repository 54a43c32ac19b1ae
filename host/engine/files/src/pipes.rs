//! Standard input and output, which a workflow names as `-`.
//!
//! Readers go back and forth in a file, so the input is first copied to a nameless one. The output is a draft like any
//! other, and is passed on only when the run has succeeded.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use crate::drafts::Draft;
use crate::unpacking::{Claim, unpack_to_scratch};
use crate::{Error, Files, Reader, Result};

/// The path of standard input, or of standard output.
pub const PIPE: &str = "-";
/// These stand where real paths do. Those are absolute, so none is taken for them.
pub(crate) const INPUT: &str = "standard input";
pub(crate) const OUTPUT: &str = PIPE;

/// Opens one end of a pipe.
type Opener<T> = fn() -> io::Result<Box<T>>;

/// What `-` leads to. Without an end, a workflow that uses it is refused.
#[derive(Clone, Copy, Default)]
pub struct Pipes {
    /// It is read at most once, to its end.
    pub input: Option<Opener<dyn Read>>,
    /// It gets one whole file, or nothing.
    pub output: Option<Opener<dyn Write>>,
}

#[derive(Default)]
pub(crate) struct Plumbing {
    pipes: OnceLock<Pipes>,
    input: OnceLock<Result<(Reader, Claim)>>,
}

pub(crate) fn is_input(path: &Path) -> bool {
    path == Path::new(INPUT)
}

pub(crate) fn is_output(path: &Path) -> bool {
    path == Path::new(OUTPUT)
}

impl Files {
    /// Sets the pipes, once.
    pub fn connect(&self, pipes: Pipes) {
        self.plumbing.pipes.get_or_init(|| pipes);
    }

    pub(crate) fn open_input(&self) -> Result<Reader> {
        let copy = || {
            let open = self.plumbing.pipes.get().and_then(|pipes| pipes.input);
            let open = open.ok_or("only a run from the command line has one")?;
            unpack_to_scratch(&self.pool, INPUT.as_ref(), u64::MAX, |to| Ok(io::copy(&mut open()?, to).map(drop)?))
        };
        let copied = || copy().map_err(|cause| Error::cannot("read", INPUT.as_ref(), cause));
        self.plumbing.input.get_or_init(copied).as_ref().map(|(reader, _)| reader.clone()).map_err(Error::clone)
    }

    pub(crate) fn output_opener(&self) -> Result<Opener<dyn Write>> {
        let open = self.plumbing.pipes.get().and_then(|pipes| pipes.output);
        open.ok_or_else(|| unwritten("only a run from the command line has one, and not with --json"))
    }

    pub(crate) fn pass_on(&self, draft: &Draft) -> Result {
        let (open, rows) = (self.output_opener()?, Reader::new(draft.file().map_err(unwritten)?, OUTPUT.as_ref())?);
        let mut rows = io::BufReader::with_capacity(1 << 18, rows.stream());
        match open().and_then(|mut to| io::copy(&mut rows, &mut to).and_then(|_| to.flush())) {
            // A closed pipe means that the reader has seen enough.
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(unwritten(cause)),
            _ => Ok(()),
        }
    }
}

fn unwritten(cause: impl std::fmt::Display) -> Error {
    Error::cannot("write", "standard output".as_ref(), cause)
}
