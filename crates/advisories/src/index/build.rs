//! Gathers records, and writes them as an index.

use std::collections::BTreeSet;
use std::io::{self, Write};

use jiff::Timestamp;
use model::{AdvisoryId, Ecosystem};
use vocab::{Digest, plain_line};

use super::{CHECKSUM_BYTES, FORMAT, Header, Index, Line, OFFSET_BYTES, checksum, hash, id_key};
use crate::Error;
use crate::osv::Record;

const MOST_BYTES: usize = 512 << 20;
const LIMIT: &str = "512 MiB of advisories, not counting their descriptions";

/// Few lines to a bucket keep reads short; fewer would only grow the table.
const LINES_PER_BUCKET: usize = 2;

/// The lines of an index, in one buffer, which takes a fraction of the memory of parsed records.
pub(crate) struct Builder {
    /// What errors call the source.
    source: String,
    pub(crate) ecosystem: Ecosystem,
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Span {
    key_hash: u64,
    start: usize,
    end: usize,
}

/// An index that is ready to write.
pub(crate) struct Sorted {
    pub(crate) header: Header,
    lines: Builder,
}

impl Builder {
    pub(crate) fn new(source: &str, ecosystem: Ecosystem) -> Self {
        Self { source: plain_line(source), ecosystem, text: String::new(), spans: Vec::new() }
    }

    /// Adds all of `index`, verifying it.
    pub(crate) fn add_index(&mut self, index: &Index) -> Result<(), Error> {
        for number in 0..index.header.buckets {
            for line in index.bucket(number)?.lines() {
                self.push(&Line::parse(line).ok_or(Error::Damaged)?)?;
            }
        }
        Ok(())
    }

    /// Adds `record`, unless it is about other ecosystems alone.
    pub(crate) fn add(&mut self, record: &Record) -> Result<(), Error> {
        if !record.is_about_ecosystem {
            return Ok(());
        }
        let id = record.id().as_str();
        let mut summary = record.modified.map_or(0, Timestamp::as_millisecond).to_string();
        for name in record.names() {
            let advisory = serde_json::to_string(&record.advisory(name))
                .map_err(|error| Error::malformed(&self.source, error))?;
            self.push(&Line { key: name.as_str(), record: id, value: &advisory })?;
            summary.extend([" ", name.as_str()]);
        }
        record.aliases().chain([record.id()]).try_for_each(|known| {
            self.push(&Line { key: &id_key(known.as_str()), record: id, value: &summary })
        })
    }

    pub(crate) fn remove(&mut self, ids: &BTreeSet<AdvisoryId>) {
        self.spans.retain(|span| {
            Line::parse(span.of(&self.text)).is_some_and(|line| !ids.contains(line.record))
        });
    }

    /// Each record's id, and when it was modified in milliseconds.
    pub(crate) fn records(&self) -> impl Iterator<Item = (&str, i64)> {
        self.spans.iter().filter_map(|span| {
            let line = Line::parse(span.of(&self.text))?;
            line.key.strip_prefix('#').filter(|id| id.eq_ignore_ascii_case(line.record))?;
            Some((line.record, line.value.split(' ').next()?.parse().ok()?))
        })
    }

    /// Orders the lines, so that equal records give an equal index however they were filed.
    pub(crate) fn sort(mut self, origin: Digest) -> Result<Sorted, Error> {
        let text = &self.text;
        self.spans.sort_unstable_by(|a, b| {
            a.key_hash.cmp(&b.key_hash).then_with(|| a.of(text).cmp(b.of(text)))
        });
        self.spans.dedup_by(|a, b| a.key_hash == b.key_hash && a.of(text) == b.of(text));
        let mut content = blake3::Hasher::new();
        for span in &self.spans {
            content.update(span.of(text).as_bytes());
        }
        let buckets = self.spans.len().div_ceil(LINES_PER_BUCKET) as u64;
        self.spans.sort_by_key(|span| span.key_hash % buckets);

        let (records, newest) =
            self.records().fold((0, 0), |(count, newest), (_, at)| (count + 1, at.max(newest)));
        if records == 0 {
            return Err(match self.ecosystem {
                Ecosystem::NPM => Error::Empty(self.source),
                ecosystem => Error::EmptyFor { file: self.source, ecosystem },
            });
        }
        let as_of = Timestamp::from_millisecond(newest).ok().filter(|_| newest > 0);
        let content = Digest::from_bytes(content.finalize().into());
        Ok(Sorted { header: Header { origin, content, records, as_of, buckets }, lines: self })
    }

    fn push(&mut self, line: &Line<'_>) -> Result<(), Error> {
        let start = self.text.len();
        if start > MOST_BYTES {
            return Err(Error::too_large(&self.source, LIMIT));
        }
        self.text.extend([line.key, "\t", line.record, "\t", line.value, "\n"]);
        self.spans.push(Span { key_hash: hash(line.key), start, end: self.text.len() });
        Ok(())
    }
}

impl Span {
    fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }
}

impl Sorted {
    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let json = serde_json::to_string(&self.header)? + "\n";
        let digest = Digest::of(json.as_bytes());
        let start = [FORMAT, json.as_bytes(), digest.as_bytes()].concat();
        out.write_all(&start)?;

        let mut offset = start.len() as u64 + (self.header.buckets + 1) * OFFSET_BYTES;
        out.write_all(&offset.to_le_bytes())?;
        for (_, spans) in self.buckets() {
            let length: usize = spans.iter().map(|span| span.end - span.start).sum();
            offset += (CHECKSUM_BYTES + length) as u64;
            out.write_all(&offset.to_le_bytes())?;
        }
        for (number, spans) in self.buckets() {
            let lines: String = spans.iter().map(|span| span.of(&self.lines.text)).collect();
            out.write_all(&checksum(digest, number, lines.as_bytes()))?;
            out.write_all(lines.as_bytes())?;
        }
        Ok(())
    }

    pub(crate) fn into_memory(self) -> Result<Index, Error> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).map_err(Error::Cache)?;
        Index::in_memory(bytes)
    }

    /// Every bucket, the empty ones too.
    fn buckets(&self) -> impl Iterator<Item = (u64, &[Span])> {
        let count = self.header.buckets;
        let mut rest = self.lines.spans.as_slice();
        (0..count).map(move |number| {
            let length = rest.iter().take_while(|span| span.key_hash % count == number).count();
            let spans;
            (spans, rest) = rest.split_at(length);
            (number, spans)
        })
    }
}
