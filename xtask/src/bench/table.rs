//! The speed table: each figure beside its target, as text and as JSON.

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Row {
    /// `scan` beside `npm audit`, `pnpm audit` and osv-scanner, and its memory
    Scan,
    /// `scan` against the large advisories
    Index,
    /// `fix --dry-run` beside `osv-scanner fix`
    DryRun,
    /// `fix` beside `npm audit fix` and the floor, and lockmend's own share of it
    Fix,
    /// A checkpoint beside a bare SQLite insert
    Commit,
    /// `scan` of generated lockfiles of two sizes
    Scale,
    /// `fix --dry-run` for ten times the flawed dependencies, or advisories on one package
    Planning,
    /// How often the tests run to find a culprit that their failure names
    Suspects,
    /// `fix` with one and three culprits, beside a frozen install and the checks
    Culprits,
    /// A probe's install beside a frozen one
    Probe,
    /// Locking with Yarn 1 beside a frozen install
    YarnLock,
    /// A first `fix`, where the user's own cache is warm, beside a second
    FirstRun,
    /// How many faults in real fixes are caught, beside the projects' checks alone
    Faults,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(bound) => write!(f, "at least {bound}"),
            Self::AtMost(bound) => write!(f, "at most {bound}"),
        }
    }
}

pub(super) struct Figure {
    /// What `value` counts, such as "times faster than npm audit".
    pub(super) unit: String,
    pub(super) value: f64,
    pub(super) target: Target,
    /// The medians behind it.
    pub(super) basis: String,
}

impl Figure {
    fn is_met(&self) -> bool {
        match self.target {
            Target::AtLeast(bound) => self.value >= bound,
            Target::AtMost(bound) => self.value <= bound,
        }
    }
}

/// A figure that cannot be taken with these flags, tools or projects. It is not a failure.
#[derive(Debug)]
struct LeftOut(String);

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn left_out(reason: impl Into<String>) -> anyhow::Error {
    anyhow::Error::msg(LeftOut(reason.into()))
}

struct Entry {
    row: Row,
    subject: String,
    figures: Vec<Figure>,
    /// Why the row has no more figures than these.
    gap: Option<anyhow::Error>,
}

impl Entry {
    fn left_out(&self) -> Option<String> {
        self.gap.as_ref()?.downcast_ref::<LeftOut>().map(ToString::to_string)
    }

    fn error(&self) -> Option<String> {
        self.gap.as_ref().filter(|gap| !gap.is::<LeftOut>()).map(|error| format!("{error:#}"))
    }
}

pub(super) struct Table {
    entries: Vec<Entry>,
    /// Shows a row's text as soon as it ends.
    show: fn(&str),
}

impl Table {
    pub(super) fn new(show: fn(&str)) -> Self {
        Self { entries: Vec::new(), show }
    }

    /// Keeps whatever `measure` takes before it stops, so that one failure costs no other figure.
    pub(super) fn add(
        &mut self,
        row: Row,
        subject: &str,
        measure: impl FnOnce(&mut Vec<Figure>) -> Result<()>,
    ) {
        eprintln!("measuring {row} {subject}");
        let mut figures = Vec::new();
        let gap = measure(&mut figures).err();
        let entry = Entry { row, subject: subject.to_owned(), figures, gap };
        (self.show)(&entry.to_string());
        self.entries.push(entry);
    }

    /// 2 if a command failed or nothing was measured. A missed target is a result, so it is 0.
    pub(super) fn exit_code(&self) -> u8 {
        let is_empty = self.entries.iter().all(|entry| entry.figures.is_empty());
        if is_empty || self.entries.iter().any(|entry| entry.error().is_some()) { 2 } else { 0 }
    }

    pub(super) fn to_json(&self) -> Value {
        let figure = |figure: &Figure| {
            let Figure { unit, value, target, basis } = figure;
            let (target, met) = (target.to_string(), figure.is_met());
            json!({ "value": value, "unit": unit, "target": target, "met": met, "basis": basis })
        };
        let rows = self.entries.iter().map(|entry| {
            json!({
                "row": entry.row.to_string(),
                "subject": entry.subject,
                "figures": entry.figures.iter().map(figure).collect::<Value>(),
                "left_out": entry.left_out(),
                "error": entry.error(),
            })
        });
        json!({ "schema": 1, "rows": rows.collect::<Value>() })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", self.row, self.subject)?;
        for figure @ Figure { unit, value, target, basis } in &self.figures {
            let verdict = if figure.is_met() { "met" } else { "missed" };
            writeln!(f, "  {verdict:8}  {value:.2} {unit} (target: {target})")?;
            for line in basis.lines() {
                writeln!(f, "{:14}{line}", "")?;
            }
        }
        if let Some(reason) = self.left_out() {
            writeln!(f, "  left out  {reason}")?;
        }
        if let Some(error) = self.error() {
            writeln!(f, "  error     {error}")?;
        }
        Ok(())
    }
}
