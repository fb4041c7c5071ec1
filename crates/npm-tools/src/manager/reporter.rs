//! Has the test runners of one step report each test, without changing the project's command.
//!
//! A script may reach its runner through any number of other programs. So every Node of the step
//! preloads `reporter.js`, and `reporter.sh` stands for Node on its `PATH`.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Ran;
use super::session::Session;
use crate::files;

const MOST_BYTES: usize = 64 << 20;
/// The first Node whose own test runner takes reporters in every release.
const FIRST_WITH_REPORTERS: u64 = 20;

impl Session<'_> {
    pub(super) fn add_reporter(&mut self) -> io::Result<()> {
        let (node, script) = (&self.manager.node, self.path("reporter.js"));
        fs_err::create_dir(self.path("results"))?;
        fs_err::write(&script, include_str!("reporter.js"))?;
        fs_err::write(self.path("jasmine.js"), include_str!("jasmine.js"))?;
        let folder = script.parent().unwrap_or(&script);
        let [node_path, folder] = [&*node.program, folder].map(|it| quoted(&it.to_string_lossy()));
        let has_reporters = node.version().major() >= FIRST_WITH_REPORTERS;
        let settings = format!("node={node_path} folder={folder} has_reporters={has_reporters}");
        let stand_in = self.path("bin/node");
        // dash drops variables with names such as `INPUT_A-B`, which tests give to a child.
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        let text = format!("#!{shell}\n{settings}\n{}", include_str!("reporter.sh"));
        files::replace(&stand_in, text.as_bytes())?;
        fs_err::set_permissions(stand_in, PermissionsExt::from_mode(0o700))?;
        self.preload(&script);
        Ok(())
    }

    /// Has the runners stop at their first failure. The reporter looks for this file.
    pub(super) fn stop_at_failure(&self) -> io::Result<()> {
        fs_err::write(self.path("until_failure.js"), include_str!("until_failure.js"))
    }

    /// Adds to `ran` what the runners wrote, and takes the reporter's stack frames out of its log.
    pub(super) fn collect_reports(&self, ran: &mut Ran) {
        let frame = format!("{}:", self.path("reporter.js").display());
        ran.log = ran.log.split_inclusive('\n').filter(|line| !line.contains(&frame)).collect();
        // Project code may have left links there, and none is followed.
        let walk =
            walkdir::WalkDir::new(self.path("results")).follow_root_links(false).max_depth(1);
        let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let bytes = files.filter_map(|entry| files::read_bounded(entry.path(), MOST_BYTES).ok()?);
        ran.reports = bytes.map(|bytes| files::text(&bytes)).collect();
    }
}

/// `text` as one word of a shell command.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
