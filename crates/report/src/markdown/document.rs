//! Writes Markdown in which untrusted text stays text.

use vocab::plain_line;

/// `text` with no power to format, link, mention anyone or end a table cell.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in plain_line(text).replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.").chars()
    {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub links mentions and issue numbers even when they are escaped.
            '@' | '#' => escaped.extend([c, '\u{200b}']),
            c => escaped.push(c),
        }
    }
    escaped
}

/// `text` as a code span that is also safe in a table cell.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", plain_line(text).replace('`', "'").replace('\\', "/").replace('|', r"\|"))
}

/// A step of advice, whose closing command is a code span, so that it can be pasted.
pub(super) fn step(text: &str) -> String {
    let start = text.rfind(": lockmend ").map(|at| at + 2);
    let start = start.or(text.starts_with("lockmend ").then_some(0));
    match start.map(|at| text.split_at(at)) {
        // A name holds neither, so no command of ours does.
        Some((lead, command)) if !command.contains(['`', '|']) => {
            format!("{}`{}`", escaped(lead), plain_line(command))
        }
        _ => escaped(text),
    }
}

/// A sentence that may quote a command of lockmend's in backticks.
pub(super) fn sentence(text: &str) -> String {
    let quoted =
        text.split_once("`lockmend ").and_then(|(lead, it)| Some((lead, it.split_once('`')?)));
    quoted.map_or_else(
        || escaped(text),
        |(lead, (words, rest))| {
            format!("{}{}{}", escaped(lead), code(&format!("lockmend {words}")), escaped(rest))
        },
    )
}

/// Blocks of Markdown. Except for [`Self::block`], its methods take text that is already escaped.
#[derive(Default)]
pub(super) struct Document {
    blocks: Vec<String>,
    /// Whether each [section](Self::section) is closed until the reader opens it.
    pub(super) folds: bool,
}

impl Document {
    /// What `write` adds, under `title`. If it is folded, its `gist` shows beside that.
    pub(super) fn section(&mut self, title: &str, gist: &str, write: impl FnOnce(&mut Self)) {
        if self.folds {
            self.fold(title, gist, write);
        } else {
            write(self.heading(2, title));
        }
    }

    /// A section that is always folded. Neither `title` nor `gist` may be untrusted.
    pub(super) fn fold(&mut self, title: &str, gist: &str, write: impl FnOnce(&mut Self)) {
        let gist = if gist.is_empty() { String::new() } else { format!(": {gist}") };
        write(self.paragraph(&format!("<details><summary><b>{title}</b>{gist}</summary>")));
        self.paragraph("</details>");
    }

    pub(super) fn heading(&mut self, level: usize, text: &str) -> &mut Self {
        self.paragraph(&format!("{} {text}", "#".repeat(level)))
    }

    pub(super) fn paragraph(&mut self, text: &str) -> &mut Self {
        self.blocks.push(format!("{text}\n"));
        self
    }

    pub(super) fn bullets(&mut self, items: impl Iterator<Item = String>) -> &mut Self {
        self.paragraph(&items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn table<const N: usize>(
        &mut self,
        heading: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> &mut Self {
        let top = [heading.join(" | "), ["---"; N].join(" | ")];
        let lines = top.into_iter().chain(rows.map(|row| row.join(" | ")));
        self.paragraph(&lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n"))
    }

    /// Raw lines, inside a fence that none of them can close.
    pub(super) fn block(&mut self, language: &str, raw: &str) -> &mut Self {
        let longest = raw.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let lines: Vec<_> = raw.lines().map(plain_line).collect();
        self.paragraph(&format!("{fence}{language}\n{}\n{fence}", lines.join("\n")))
    }

    pub(super) fn finish(self) -> String {
        self.blocks.join("\n")
    }
}
