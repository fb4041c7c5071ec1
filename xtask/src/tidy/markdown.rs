//! The links, headings and code spans of a Markdown page, outside its code blocks.

use std::collections::BTreeSet;

pub(super) struct Link {
    pub(super) line: usize,
    pub(super) target: String,
    pub(super) is_in_table: bool,
}

#[derive(Default)]
pub(super) struct Page {
    pub(super) links: Vec<Link>,
    /// What may follow `#` in a link to this page.
    pub(super) anchors: BTreeSet<String>,
    /// Each code span, with its line.
    pub(super) spans: Vec<(usize, String)>,
}

impl Page {
    pub(super) fn parse(text: &str) -> Self {
        let mut page = Self::default();
        let mut fence: Option<&str> = None;
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
        {
            let marks = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
            match fence {
                Some(opening) if line == marks && marks.starts_with(opening) => fence = None,
                Some(_) => {}
                None if marks.len() >= 3 => fence = Some(marks),
                None => page.add_line(number, line),
            }
        }
        page
    }

    fn add_line(&mut self, number: usize, line: &str) {
        if let Some(title) =
            line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '))
        {
            self.add_heading(title);
        }
        self.spans.extend(line.split('`').skip(1).step_by(2).map(|span| (number, span.to_owned())));

        let prose: String = line.split('`').step_by(2).collect();
        let inline = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        let defined = prose.split_once("]: ").filter(|(label, _)| {
            label.starts_with('[') && !label.starts_with("[^") && !label.contains(']')
        });
        for destination in inline.chain(defined.map(|(_, destination)| destination)) {
            let target = match destination.strip_prefix('<') {
                Some(bracketed) => bracketed.split('>').next(),
                None => destination.split_whitespace().next(),
            };
            let target = target.unwrap_or_default().replace("%20", " ");
            self.links.push(Link { line: number, target, is_in_table: line.starts_with('|') });
        }
    }

    /// Adds the anchor that GitHub gives a heading, numbered if an earlier one has the same.
    fn add_heading(&mut self, title: &str) {
        let kept = title.trim().to_lowercase().replace(' ', "-");
        let slug: String =
            kept.chars().filter(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect();
        let mut anchor = slug.clone();
        let mut repeats = 0;
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{slug}-{repeats}");
        }
    }
}
