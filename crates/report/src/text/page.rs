//! Lays text out. Everything that reaches the terminal passes through here and is made harmless.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use model::{Finding, Severity};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use vocab::plain_line;

pub(super) const WIDTH: usize = 80;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
const COMMAND: Style = AnsiColor::Cyan.on_default();

/// The colour of the most urgent among `findings`.
pub(super) fn urgency<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Style {
    match findings.into_iter().map(|finding| finding.severity).max() {
        Some(Severity::Critical) => BAD,
        Some(Severity::High) => AnsiColor::Red.on_default(),
        Some(Severity::Moderate) => WARNING,
        Some(Severity::Low | Severity::Unknown) | None => PLAIN,
    }
}

#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    /// Starts a new paragraph.
    pub(super) fn gap(&mut self) -> &mut Self {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
        self
    }

    /// Prose, wrapped. Long words such as paths stay whole, so that they can be copied.
    pub(super) fn say(&mut self, indent: usize, style: Style, text: &str) -> &mut Self {
        // The defaults change with the features that other crates turn on.
        let options = Options::new(WIDTH - indent)
            .word_separator(WordSeparator::AsciiSpace)
            .wrap_algorithm(WrapAlgorithm::FirstFit)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&plain_line(text), options) {
            self.line(indent, style, &line);
        }
        self
    }

    /// One line, never wrapped.
    pub(super) fn line(&mut self, indent: usize, style: Style, text: &str) -> &mut Self {
        let _ = writeln!(self.0, "{:indent$}{style}{}{style:#}", "", plain_line(text));
        self
    }

    /// A next step. The command that ends it stays on one line.
    pub(super) fn next(&mut self, indent: usize, step: &str) -> &mut Self {
        match step.rfind("lockmend ") {
            Some(start) if start > 0 => {
                let (advice, command) = step.split_at(start);
                self.say(indent, PLAIN, advice.trim_end()).command(indent, command)
            }
            _ => self.command(indent, step),
        }
    }

    pub(super) fn command(&mut self, indent: usize, command: &str) -> &mut Self {
        self.line(indent, COMMAND, &format!("$ {command}"))
    }

    /// Rows in aligned columns.
    pub(super) fn table<const N: usize>(
        &mut self,
        indent: usize,
        rows: impl IntoIterator<Item = [(Style, String); N]>,
    ) -> &mut Self {
        let rows: Vec<_> = rows
            .into_iter()
            .map(|row| row.map(|(style, text)| (style, plain_line(&text))))
            .collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| display_width(&row[column].1)).max().unwrap_or(0)
        });
        for row in rows {
            let mut padding = indent;
            for ((style, text), width) in row.iter().zip(widths) {
                if !text.is_empty() {
                    let _ = write!(self.0, "{:padding$}{style}{text}{style:#}", "");
                    padding = 0;
                }
                padding += width - display_width(text) + 2;
            }
            self.0.push('\n');
        }
        self
    }

    /// The text of another page.
    pub(super) fn append(&mut self, finished: &str) -> &mut Self {
        self.0.push_str(finished);
        self
    }

    pub(super) fn finish(self) -> String {
        self.0
    }
}
