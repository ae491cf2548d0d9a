//! A list that has a line for each file, however it was saved.

use std::io::{BufRead, Read};
use std::path::Path;

use super::line::{self, Form, Said};
use super::{List, Listed, refusal, unread};
use crate::error::Error;
use crate::manifest::lines::{LineError, Lines};

const LONGEST_LINE: u64 = 1 << 20;

/// Where a line is, in a list that may have a PGP signature around it (RFC 9580, section 7).
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Unsigned,
    ArmourHeaders,
    Signed,
    Signature,
    After,
}

struct Parser<'a> {
    path: &'a Path,
    /// The forms that all lines so far fit, and what they say in each.
    readings: Vec<(Form, Vec<Listed>)>,
    /// From hashdeep's header.
    columns: Option<Vec<Vec<u8>>>,
}

/// Lines that end with CR or LF.
pub fn parse(input: impl BufRead, path: &Path) -> Result<List, Error> {
    let (mut lines, mut parser, mut section) =
        (Lines::new(input), Parser::new(path), Section::Unsigned);
    loop {
        match lines.advance() {
            Ok(b"") => break,
            Ok(_) => {}
            Err(LineError::Io(error)) => return Err(unread(path, &error)),
            Err(_) => {
                return Err(refusal(
                    path,
                    "has a line of more than 1 MiB, or more than 16 GiB in all",
                ));
            }
        }
        let (number, mut line) = (lines.number, lines.whole_line().trim_ascii_start());
        // Lists that were joined may each have brought a byte order mark.
        line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let outside =
            || refusal(path, format_args!("has lines outside its signature, at line {number}"));
        match (section, line.trim_ascii_end()) {
            (_, b"") => {}
            (Section::Unsigned, b"-----BEGIN PGP SIGNED MESSAGE-----") => {
                section = parser
                    .files()
                    .is_empty()
                    .then_some(Section::ArmourHeaders)
                    .ok_or_else(outside)?;
            }
            (Section::ArmourHeaders, header) if header.starts_with(b"Hash:") => {}
            (Section::ArmourHeaders | Section::Signed, b"-----BEGIN PGP SIGNATURE-----") => {
                section = Section::Signature
            }
            (Section::Signature, b"-----END PGP SIGNATURE-----") => section = Section::After,
            (Section::Signature, _) => {}
            (Section::After, _) => return Err(outside()),
            (Section::Unsigned, _) => parser.add(number, line)?,
            (Section::ArmourHeaders | Section::Signed, _) => {
                section = Section::Signed;
                parser.add(number, line.strip_prefix(b"- ").unwrap_or(line))?;
            }
        }
    }
    match section {
        Section::Unsigned | Section::After => parser.finish(section == Section::After),
        _ => Err(refusal(path, "is cut short: its signature does not end")),
    }
}

/// Lines that end with a zero byte, as `--zero` writes them.
pub fn parse_zeroed(mut input: impl BufRead, path: &Path) -> Result<List, Error> {
    let mut parser = Parser::new(path);
    for number in 1.. {
        let mut line = Vec::new();
        let read = input.by_ref().take(LONGEST_LINE).read_until(0, &mut line);
        match (read.map_err(|error| unread(path, &error))?, line.split_last()) {
            (0, _) => break,
            (2.., Some((0, line))) => parser.add(number, line)?,
            _ => return Err(refusal(path, "is neither text, nor what --zero writes")),
        }
    }
    parser.finish(false)
}

impl<'a> Parser<'a> {
    fn new(path: &'a Path) -> Self {
        let mut forms = [Form::Usual, Form::Decimal, Form::Sfv, Form::Short];
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sfv")) {
            forms.sort_by_key(|&form| form != Form::Sfv);
        }
        Self { path, readings: forms.map(|form| (form, Vec::new())).into(), columns: None }
    }

    fn files(&self) -> &[Listed] {
        &self.readings[0].1
    }

    fn add(&mut self, number: u64, line: &[u8]) -> Result<(), Error> {
        if let Some(header) = line.trim_ascii_end().strip_prefix(b"%%%% ") {
            let names = header.strip_suffix(b",filename");
            self.columns =
                names.map(|names| names.split(|&byte| byte == b',').map(Into::into).collect());
            self.readings.truncate(1);
            return Ok(());
        } else if matches!(line.first(), Some(b'#' | b';')) && !self.is_sfv_of_a_hash(line) {
            return Ok(());
        }
        let read = |form: Form| match &self.columns {
            Some(columns) => line::in_columns(line, columns),
            None => form.read(line),
        };
        let (mut fitting, is_first) = (Vec::new(), self.files().is_empty());
        for (form, mut files) in std::mem::take(&mut self.readings) {
            let listed = |(name, claims): Said| Listed { line: number, name, claims };
            if let Some(said) = read(form).filter(|_| !line.contains(&0)) {
                files.push(listed(said));
                fitting.push((form, files));
            }
        }
        self.readings = fitting;
        match self.readings.is_empty() {
            true => Err(self.not_understood(number, &line::diagnose(line, is_first))),
            false => Ok(()),
        }
    }

    /// In SFV only `;` begins a comment, and a name may begin with `#`.
    fn is_sfv_of_a_hash(&self, line: &[u8]) -> bool {
        self.readings[0].0 == Form::Sfv && line[0] == b'#' && Form::Sfv.read(line).is_some()
    }

    fn not_understood(&self, number: u64, why: &str) -> Error {
        refusal(self.path, format_args!("is not understood at line {number}: {why}"))
    }

    fn finish(mut self, is_signed: bool) -> Result<List, Error> {
        let nameless = self.files().iter().find(|file| file.name.trim_ascii().is_empty());
        match nameless.filter(|_| self.files().len() > 1) {
            Some(file) => {
                Err(self
                    .not_understood(file.line, "it has a digest and no name; has mail wrapped it?"))
            }
            None => Ok(List { files: self.readings.swap_remove(0).1, is_signed }),
        }
    }
}
