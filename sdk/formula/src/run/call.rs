//! What a function's kernel is given: its arguments, and loops that turn a rule for one row into a chunk's values.

use std::any::Any;

use sluicebox_sdk::convert::{print, quoted};
use sluicebox_sdk::report::Severity;
use sluicebox_sdk::{Dialect, Error, Result, Value};

use super::{Machine, Node, Notes, Row, Selection, Setting, Vector, Wides, span};
use crate::check::Type;
use crate::functions::Function;
use crate::short::is_ascii;

/// One function on one chunk. The result starts out null wherever one of its strict arguments is.
pub(crate) struct Call<'a> {
    pub count: usize,
    pub args: &'a [Node],
    pub kind: Type,
    pub out: &'a mut Vector,
    pub arena: &'a str,
    pub wides: &'a Wides,
    pub setting: &'a Setting,
    name: &'static str,
    memo: &'a mut Option<Box<dyn Any>>,
    salt: u64,
    built: &'a mut String,
    /// Where in the arena the built text will go, and whether there is any.
    mark: usize,
    has_built: bool,
    selection: Selection<'a>,
    first_row: u64,
    notes: &'a mut Notes,
    noted: usize,
    failure: Option<Error>,
}

/// Why a row has no ordinary result.
pub(crate) enum Miss {
    Null,
    /// Null, with a conversion message.
    Invalid(&'static str),
    /// This word, or the text that was built, with a conversion message.
    Doubtful(i64, &'static str),
    /// The run cannot go on.
    Fatal(Box<Error>),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Self::Fatal(Box::new(error))
    }
}

/// What a rule for one row may return.
pub(crate) trait Answer {
    fn word(self, arena: &str) -> Result<i64, Miss>;
}

macro_rules! answers {
    ($($kind:ty: |$value:pat_param, $arena:pat_param| $word:expr;)*) => {$(
        impl Answer for $kind {
            #[inline]
            fn word(self, $arena: &str) -> Result<i64, Miss> {
                let $value = self;
                $word
            }
        }
    )*};
}

answers! {
    (): |(), _| Ok(0);
    bool: |value, _| Ok(value.into());
    i64: |value, _| Ok(value);
    usize: |value, _| Ok(value as i64);
    f64: |value, _| if value.is_finite() { Ok(value.to_bits() as i64) } else { Err(Miss::Invalid("has no finite result")) };
    // It must be empty, or a part of an argument.
    &str: |text, arena| Ok(if text.is_empty() { 0 } else { span(text.as_ptr().addr() - arena.as_ptr().addr(), text.len()) });
}

impl<T: Answer> Answer for Option<T> {
    #[inline]
    fn word(self, arena: &str) -> Result<i64, Miss> {
        self.ok_or(Miss::Null)?.word(arena)
    }
}

impl<T: Answer> Answer for Result<T, Miss> {
    #[inline]
    fn word(self, arena: &str) -> Result<i64, Miss> {
        self?.word(arena)
    }
}

impl<'a> Call<'a> {
    /// Runs a kernel whose arguments have run. The arena from `mark` on holds only their text.
    #[inline(never)]
    pub(super) fn run(
        function: &Function,
        (memo, salt): (&mut Option<Box<dyn Any>>, u64),
        (kind, args, out): (Type, &[Node], &mut Vector),
        machine: &mut Machine,
        selection: Selection,
        mark: usize,
    ) -> Result {
        let Machine { arena, built, wides, notes, setting, first_row, .. } = machine;
        let count = selection.count;
        out.start(count);
        args.iter().take(function.strict).for_each(|arg| out.add_nulls(&arg.out, count));
        let (name, first_row) = (function.name, *first_row);
        #[rustfmt::skip]
        let mut call = Call {
            count, args, kind, out, arena, wides, setting, name, memo, salt, built, mark, selection, first_row, notes,
            has_built: false, noted: 0, failure: None,
        };
        (function.kernel)(&mut call);
        let Call { has_built, failure, .. } = call;
        if kind != Type::Text {
            arena.truncate(mark);
        } else {
            out.zero_nulls();
            if has_built {
                arena.truncate(mark);
                arena.push_str(built);
                out.ascii = is_ascii(built);
            } else {
                out.ascii = args.iter().all(|arg| arg.kind != Type::Text || arg.out.ascii);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// One argument's words.
    #[inline]
    pub fn words(&self, arg: usize) -> &'a [i64] {
        &self.args[arg].out.words[..self.count]
    }

    #[inline]
    pub fn is_native(&self) -> bool {
        self.setting.dialect == Dialect::Native
    }

    /// Whether all the text of the first `args` arguments is ASCII.
    #[inline]
    pub fn is_ascii(&self, args: usize) -> bool {
        self.args.iter().take(args).all(|arg| arg.out.ascii)
    }

    /// A loop that vectorises: `rule` sees every slot, null or not.
    #[inline]
    pub fn map(&mut self, rule: impl Fn(i64) -> i64) {
        let words = self.words(0);
        self.out.words.iter_mut().zip(words).for_each(|(out, &word)| *out = rule(word));
    }

    /// As [`Self::map`], for two arguments.
    #[inline]
    pub fn zip(&mut self, mut rule: impl FnMut(i64, i64) -> i64) {
        let pairs = self.words(0).iter().zip(self.words(1));
        self.out.words.iter_mut().zip(pairs).for_each(|(out, (&left, &right))| *out = rule(left, right));
    }

    /// Applies a rule to each row that is not yet null.
    #[inline]
    pub fn each<T: Answer>(&mut self, mut rule: impl FnMut(Row<'a>) -> T) {
        for slot in 0..self.count {
            if !self.out.is_null(slot) {
                match rule(self.row(slot)).word(self.arena) {
                    Ok(word) => self.out.words[slot] = word,
                    Err(miss) => self.miss(slot, miss),
                }
            }
        }
    }

    /// As [`Self::each`], for a rule that appends new text to a buffer.
    #[inline]
    pub fn build<T: Answer>(&mut self, mut rule: impl FnMut(Row<'a>, &mut String) -> T) {
        self.has_built = true;
        self.built.clear();
        for slot in 0..self.count {
            if !self.out.is_null(slot) {
                let start = self.built.len();
                match rule(self.row(slot), self.built).word(self.arena) {
                    Ok(_) => self.out.words[slot] = span(self.mark + start, self.built.len() - start),
                    Err(Miss::Doubtful(_, complaint)) => {
                        self.miss(slot, Miss::Doubtful(span(self.mark + start, self.built.len() - start), complaint));
                    }
                    Err(miss) => self.miss(slot, miss),
                }
            }
        }
    }

    /// Gives the first argument's text after a change that moves no byte. Its part of the arena is changed at once.
    pub fn rewrite(&mut self, change: &mut dyn FnMut(&mut str)) {
        let filled = self.words(0).iter().filter(|&&word| word >> 32 != 0);
        let start = filled.map(|&word| word as u32 as usize).min().unwrap_or(self.arena.len());
        self.has_built = true;
        self.arena[start..].clone_into(self.built);
        change(self.built);
        let shift = self.mark as i64 - start as i64;
        self.map(|word| if word >> 32 == 0 { 0 } else { word + shift });
    }

    /// Lends the kernel something that it keeps between runs, such as a compiled pattern.
    pub fn with_memo<T: Default + 'static>(&mut self, kernel: impl FnOnce(&mut Self, &mut T)) {
        let mut memo = self.memo.take().unwrap_or_else(|| Box::new(T::default()));
        kernel(self, memo.downcast_mut().expect("a kernel keeps one type"));
        *self.memo = Some(memo);
    }

    #[inline]
    pub fn row(&self, slot: usize) -> Row<'a> {
        Row { args: self.args, arena: self.arena, wides: self.wides, slot }
    }

    /// Random bits for each slot and draw, which depend only on the seed, the call and the row's number.
    pub fn random(&self) -> impl Fn(Row, u64) -> u64 + use<'a> {
        let mix = |bits: u64| {
            let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            bits ^ bits >> 31
        };
        let (key, first_row, selection) = (mix(mix(self.setting.seed()) ^ self.salt), self.first_row, self.selection);
        move |row, draw| {
            let number = first_row + selection.row(row.slot) as u64 + 1;
            mix(mix(key.wrapping_add(draw)).wrapping_add(number.wrapping_mul(0x9E37_79B9_7F4A_7C15)))
        }
    }

    /// Sends a message about one slot's row.
    pub fn tell(&mut self, slot: usize, severity: Severity, text: String) {
        self.notes.add(self.first_row + self.selection.row(slot) as u64, severity, text);
    }

    #[inline(never)]
    pub fn miss(&mut self, slot: usize, miss: Miss) {
        match miss {
            Miss::Doubtful(word, _) => self.out.words[slot] = word,
            _ => self.out.nulls_mut(self.count)[slot] = 1,
        }
        match miss {
            Miss::Invalid(complaint) | Miss::Doubtful(_, complaint) if self.noted < self.notes.room(self.first_row) => {
                self.noted += 1;
                self.tell(slot, Severity::Conversion, format!("{} {complaint}", self.spelled(slot)));
            }
            Miss::Invalid(_) | Miss::Doubtful(..) => self.tell(slot, Severity::Conversion, String::new()),
            Miss::Fatal(error) => {
                let row = self.first_row + self.selection.row(slot) as u64 + 1;
                self.failure = Some(error.within(format_args!("row {row}: {}", self.name)));
                self.out.nulls_mut(self.count).fill(1);
            }
            _ => {}
        }
    }

    /// The call as it would be written with one row's values.
    fn spelled(&self, slot: usize) -> String {
        let spell = |arg: usize| match self.row(slot).value(arg) {
            Value::Null => "Null()".to_owned(),
            Value::Text(text) => quoted(text),
            value => {
                let mut text = String::new();
                print::value(&mut text, value, Dialect::Native);
                text
            }
        };
        let args: Vec<String> = (0..self.args.len()).map(spell).collect();
        match self.name.chars().next() {
            Some('A'..='Z') => format!("{}({})", self.name, args.join(", ")),
            _ => args.join(&format!(" {} ", self.name)),
        }
    }
}
