//! A text file as UTF-8, a stretch at a time, for the formats that are read from start to end.

use encoding_rs::{Decoder, DecoderResult};
use sluicebox_sdk::{Result, bail};

use super::binary::Bytes;
use crate::code_page::CodePage;

const STRETCH: usize = 64 << 10;

/// A window on a file's text.
pub struct Decoded<'a> {
    /// The text that has been read and not yet dropped.
    pub text: String,
    /// Whether `text` reaches the end of the file.
    pub ended: bool,
    file: &'a dyn Bytes,
    position: u64,
    code_page: CodePage,
    /// None for Latin-1.
    decoder: Option<Decoder>,
    /// The line breaks that have been dropped.
    lines: u64,
}

impl<'a> Decoded<'a> {
    /// A byte order mark overrules `encoding`. With neither, the text is UTF-8.
    pub fn new(file: &'a dyn Bytes, encoding: Option<CodePage>) -> Result<Self> {
        let marked = CodePage::from_mark(&file.up_to(0, 3)?);
        let (code_page, mark) = marked.unwrap_or((encoding.unwrap_or(CodePage::UTF_8), 0));
        let decoder = match code_page {
            CodePage::Latin1 => None,
            CodePage::Other(encoding) => Some(encoding.new_decoder_without_bom_handling()),
        };
        Ok(Self { text: String::new(), ended: false, file, position: mark as u64, code_page, decoder, lines: 0 })
    }

    /// The line, counted from 1, of a position in `text`.
    pub fn line_at(&self, position: usize) -> u64 {
        self.lines + 1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..position]).count() as u64
    }

    /// Drops the first `used` bytes of `text`, and adds more: at least as much as is left, so that retrying a long
    /// value takes linear time.
    pub fn advance(&mut self, used: usize) -> Result {
        self.lines = self.line_at(used) - 1;
        self.text.drain(..used);
        let bytes = self.file.up_to(self.position, self.text.len().max(STRETCH))?;
        self.position += bytes.len() as u64;
        self.ended = bytes.is_empty() || self.position >= self.file.size();
        let Some(decoder) = &mut self.decoder else {
            self.text.push_str(&self.code_page.decode(&bytes).0);
            return Ok(());
        };
        self.text.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or_default());
        if decoder.decode_to_string_without_replacement(&bytes, &mut self.text, self.ended).0
            != DecoderResult::InputEmpty
        {
            let (line, name) = (self.line_at(self.text.len()), self.code_page.name());
            bail!("line {line}: the text is not {name}; set `encoding`, such as `encoding: windows-1252`");
        }
        Ok(())
    }
}
