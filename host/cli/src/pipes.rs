//! The process's standard input and output, as a workflow's `-`.

use std::io::{self, IsTerminal, Read, Write};

use sluicebox_files::Pipes;

/// With `prints_events`, standard output is taken.
pub fn standard(prints_events: bool) -> Pipes {
    Pipes { input: Some(input), output: (!prints_events).then_some(output) }
}

fn input() -> io::Result<Box<dyn Read>> {
    if io::stdin().is_terminal() {
        return Err(io::Error::other("it is a terminal; send rows to it with | or <"));
    }
    Ok(Box::new(io::stdin()))
}

fn output() -> io::Result<Box<dyn Write>> {
    Ok(if io::stdout().is_terminal() { Box::new(Shown(Vec::new())) } else { Box::new(io::stdout()) })
}

/// Shows control characters, which a terminal would obey. It holds the line that is not yet whole.
struct Shown(Vec<u8>);

impl Write for Shown {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (lines, rest) =
            bytes.split_at(bytes.iter().rposition(|byte| *byte == b'\n').map_or(bytes.len(), |at| at + 1));
        self.0.extend(lines);
        self.flush()?;
        self.0.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        crate::messages::print(String::from_utf8_lossy(&std::mem::take(&mut self.0)));
        Ok(())
    }
}
