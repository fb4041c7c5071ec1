//! The files that a model may see and edit.

mod scope;

use model::PackageName;

use self::scope::Ignored;

const BOM: char = '\u{feff}';

/// A longer file is neither shown nor edited.
const MOST_BYTES: usize = 48 << 10;

/// One of a project's source files. No other kind of file can be made into one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    path: String,
    saved: String,
    /// What a model sees, and edits are matched against: no BOM, and `\n` for `\r\n`.
    text: String,
}

impl Source {
    /// The source files among a project's regular `files`, in order of path.
    ///
    /// Tests, configuration, hidden files and whatever a `.gitignore` names are not source.
    pub fn among(files: &[(&str, &[u8])]) -> Vec<Self> {
        let ignored = Ignored::by(files);
        let mut sources: Vec<_> = (files.iter())
            .filter(|(path, bytes)| bytes.len() <= MOST_BYTES && scope::is_source_path(path))
            .filter_map(|&(path, bytes)| Some((path, str::from_utf8(bytes).ok()?)))
            .filter(|(path, saved)| !ignored.holds(path) && scope::is_source_text(saved))
            .map(|(path, saved)| Self {
                path: path.to_owned(),
                saved: saved.to_owned(),
                text: saved.strip_prefix(BOM).unwrap_or(saved).replace("\r\n", "\n"),
            })
            .collect();
        sources.sort_by(|a, b| a.path.cmp(&b.path));
        sources
    }

    /// Its path in the project.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether a string in it names `package`, or a module inside that.
    pub(crate) fn names(&self, package: &PackageName) -> bool {
        const QUOTES: [char; 3] = ['\'', '"', '`'];
        self.text.match_indices(package.as_str()).any(|(at, name)| {
            let (before, after) = (&self.text[..at], &self.text[at + name.len()..]);
            before.ends_with(QUOTES) && (after.starts_with(QUOTES) || after.starts_with('/'))
        })
    }

    /// Where the byte at `offset` of [`Self::text`] is in the file as it is saved.
    pub(crate) fn saved_offset(&self, offset: usize) -> usize {
        let start = if self.saved.starts_with(BOM) { BOM.len_utf8() } else { 0 };
        let step = |at: usize, _| at + 1 + usize::from(self.is_crlf_at(at));
        (0..offset).fold(start, step)
    }

    /// `text` with the line ending that the file's first line has.
    pub(crate) fn as_saved(&self, text: &str) -> String {
        let is_crlf = self.saved.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() }
    }

    fn is_crlf_at(&self, at: usize) -> bool {
        self.saved.as_bytes()[at..].starts_with(b"\r\n")
    }
}
