//! The installed packages in a copy.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use walkdir::WalkDir;

use crate::files::{self, text_or_empty};

/// The scripts that an install runs for any package.
pub(super) const OF_ANY: &[&str] = &["preinstall", "install", "postinstall"];
/// What an install leaves under `.yarn`.
const YARN_STATE: [&str; 3] = ["install-state.gz", "build-state.yml", "unplugged"];

/// Removes all that an earlier install and its scripts left, since managers trust what they find.
///
/// A `node_modules` that is no workspace's own is a fixture, and stays.
pub(super) fn clear(copy: &Path, workspaces: &[Arc<str>]) -> io::Result<()> {
    let copy = fs_err::canonicalize(copy)?;
    let modules = workspaces.iter().map(|folder| (&**folder, "node_modules"));
    for (folder, name) in modules.chain(YARN_STATE.map(|name| (".yarn", name))) {
        // This runs unconfined, and project code may have turned the folder into a link.
        let folder = fs_err::canonicalize(copy.join(folder)).ok();
        if let Some(folder) = folder.filter(|folder| folder.starts_with(&copy)) {
            files::remove(&folder.join(name))?;
        }
    }
    Ok(())
}

/// Edits the files in which managers note where they installed from.
pub(super) fn edit_records(
    copy: &Path,
    workspaces: &[Arc<str>],
    edit: impl Fn(&str) -> String,
) -> io::Result<()> {
    const RECORDS: [&str; 5] = [
        ".modules.yaml",
        ".package-lock.json",
        ".pnpm-workspace-state-v1.json",
        ".pnpm/lock.yaml",
        ".yarn-integrity",
    ];
    for modules in workspaces.iter().map(|folder| copy.join(&**folder).join("node_modules")) {
        let found = RECORDS.iter().filter_map(|name| fs_err::canonicalize(modules.join(name)).ok());
        // This runs unconfined, and project code may have left links.
        for record in found.filter(|record| record.starts_with(copy)) {
            let before = text_or_empty(&record);
            let after = edit(&before);
            if after != before {
                files::replace(&record, after.as_bytes())?;
            }
        }
    }
    Ok(())
}

/// Whether installing with scripts on could do more than installing with scripts off did.
pub(super) fn has_install_scripts(copy: &Path, workspaces: &[Arc<str>]) -> bool {
    const OF_OWN: &[&str] = &["prepublish", "preprepare", "prepare", "postprepare"];
    let declares = |manifest: &Path, events: &[&str]| {
        let text = text_or_empty(manifest);
        events.iter().any(|event| text.contains(&format!("\"{event}\"")))
            && serde_json::from_str::<Value>(&text)
                .is_ok_and(|it| events.iter().any(|event| it["scripts"][event].is_string()))
    };
    // Every linker lays packages out differently, and a false alarm costs only one process.
    let entries = WalkDir::new(copy).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    workspaces.iter().any(|folder| declares(&copy.join(&**folder).join("package.json"), OF_OWN))
        || entries.flatten().any(|entry| match entry.file_name().to_str() {
            Some("package.json") => declares(entry.path(), OF_ANY),
            name => name == Some("binding.gyp"),
        })
}
