//! Changes as a diff that `git apply` takes.

use std::fmt::{self, Formatter};
use std::ops::Range;
use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::binary_diff::{self, ObjectFormat};
use crate::snapshot::Edit;
use crate::{Changes, Error, RelativePath, Snapshot};

const CONTEXT_LINES: usize = 3;

impl Snapshot {
    /// The diff from this snapshot to `changes`, with paths relative to the project.
    ///
    /// It is a plain unified diff, which `git apply` takes in the project's folder. Only when a
    /// binary or empty file needs them does it have git's own headers. Git reads the paths of such
    /// a diff from the top of the repository, so it then needs `--directory` with the
    /// [`folder_in_repository`](Self::folder_in_repository).
    pub fn diff(&self, changes: &Changes) -> Result<String, Error> {
        self.diff_below(Path::new(""), changes)
    }

    /// The same diff, with `folder` before each path.
    pub fn diff_below(&self, folder: &Path, changes: &Changes) -> Result<String, Error> {
        let mut edits = self.edits(changes)?;
        for edit in &mut edits {
            edit.path = RelativePath::new(folder.join(&edit.path))?;
        }
        let needs_git = edits.iter().any(|edit| edit.texts().is_none_or(|(old, new)| old == new));
        let format = ObjectFormat::of(self.base_commit());
        let diff = fmt::from_fn(|f| {
            edits.iter().try_for_each(|edit| {
                if needs_git {
                    edit.write_git_header(f)?;
                }
                match edit.texts() {
                    Some((old, new)) => edit.write_text(f, old, new),
                    None => binary_diff::write(f, format, edit.old_bytes(), edit.new_bytes()),
                }
            })
        });
        Ok(diff.to_string())
    }
}

impl Edit<'_> {
    pub(crate) fn old_bytes(&self) -> Option<&[u8]> {
        self.before.map(|file| &*file.bytes)
    }

    pub(crate) fn new_bytes(&self) -> Option<&[u8]> {
        self.after.map(|bytes| &**bytes)
    }

    /// Both sides, unless either is binary. A missing side is empty.
    fn texts(&self) -> Option<(&str, &str)> {
        let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        text(self.old_bytes().unwrap_or_default()).zip(text(self.new_bytes().unwrap_or_default()))
    }

    fn write_git_header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "diff --git {} {}", quoted("a", &self.path), quoted("b", &self.path))?;
        match (self.before, self.after) {
            (None, _) => writeln!(f, "new file mode 100644"),
            (Some(file), None) if file.executable => writeln!(f, "deleted file mode 100755"),
            (Some(_), None) => writeln!(f, "deleted file mode 100644"),
            (Some(_), Some(_)) => Ok(()),
        }
    }

    fn write_text(&self, f: &mut Formatter<'_>, old: &str, new: &str) -> fmt::Result {
        if old == new {
            return Ok(());
        }
        let label =
            |side, exists| if exists { quoted(side, &self.path) } else { "/dev/null".into() };
        writeln!(f, "--- {}", label("a", self.before.is_some()))?;
        writeln!(f, "+++ {}", label("b", self.after.is_some()))?;

        // Git ends lines at `\n` alone, so a `\r` is part of its line.
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES)
        {
            let steps: Vec<_> = hunk.iter().map(similar::DiffOp::as_tag_tuple).collect();
            let old_span = span(steps.iter().map(|(_, old, _)| old));
            let new_span = span(steps.iter().map(|(_, _, new)| new));
            writeln!(f, "@@ -{old_span} +{new_span} @@")?;
            for (tag, old_lines, new_lines) in steps {
                if tag == DiffTag::Equal {
                    write_lines(f, ' ', &old[old_lines])?;
                } else {
                    write_lines(f, '-', &old[old_lines])?;
                    write_lines(f, '+', &new[new_lines])?;
                }
            }
        }
        Ok(())
    }
}

/// One side of a hunk's header. With context around every change, only an empty file has no lines.
fn span<'a>(ranges: impl Iterator<Item = &'a Range<usize>> + Clone) -> String {
    let first = ranges.clone().find(|range| !range.is_empty()).map_or(0, |range| range.start + 1);
    format!("{first},{}", ranges.map(Range::len).sum::<usize>())
}

fn write_lines(f: &mut Formatter<'_>, sign: char, lines: &[&str]) -> fmt::Result {
    lines.iter().try_for_each(|line| {
        let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        write!(f, "{sign}{line}{ending}")
    })
}

/// `side/path`, in git's C-style quotes if it has any byte that could be misread.
fn quoted(side: &str, path: &RelativePath) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let escape = |&byte: &u8| match byte {
        _ if is_plain(byte) || byte == b' ' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let quote = if path.as_bytes().iter().copied().all(is_plain) { "" } else { "\"" };
    format!("{quote}{side}/{}{quote}", path.as_bytes().iter().map(escape).collect::<String>())
}
