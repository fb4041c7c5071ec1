//! Which files are read for their uses of changed packages, and how each one's imports are loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use npm_source::{Loader, Use, is_script, is_source, uses};
use npm_tools::InstalledPackage;
use serde_json::Value;
use worktree::Snapshot;

use super::MANIFEST;
use crate::tsconfig;

/// Folders, names and suffixes of the files that a package publishes and never loads.
const UNUSED: [&str; 12] = [
    "gulpfile",
    "Gruntfile",
    "test",
    "tests",
    "__tests__",
    "spec",
    "example",
    "examples",
    "demo",
    "bench",
    "benchmark",
    "benchmarks",
];

/// What the project takes from `packages`: by the folder of its package, with the first such file.
pub(super) fn of_project(
    files: &Snapshot,
    workspaces: &BTreeSet<PathBuf>,
    packages: &BTreeSet<String>,
) -> BTreeMap<(PathBuf, Use), String> {
    let text = |path: PathBuf| files.read(path).map(String::from_utf8_lossy);
    let mut styles = BTreeMap::new();
    let mut found = BTreeMap::new();
    for (path, bytes) in files.plain_files() {
        let (file, mut above) = (path.to_string(), path.as_path().ancestors().skip(1));
        // A folder with dependencies of its own is another project.
        let is_package = |folder: &&Path| {
            workspaces.contains(*folder)
                || text(folder.join(MANIFEST)).is_some_and(|it| it.contains("ependencies\""))
        };
        let folder = is_source(&file).then(|| above.find(is_package)).flatten();
        let Some(folder) = folder.filter(|it| workspaces.contains(*it)) else { continue };
        let style = styles.entry(folder).or_insert_with(|| {
            Style::of(
                &text(folder.join(MANIFEST)).unwrap_or_default(),
                module_setting(files, folder),
            )
        });
        for taken in uses(&file, &String::from_utf8_lossy(bytes), style.loader(&file), packages) {
            found.entry((folder.to_owned(), taken)).or_insert_with(|| file.clone());
        }
    }
    found
}

/// What `package` takes from its `dependencies`. Any TypeScript in it is only the source of that.
pub(super) fn of_package(
    package: &InstalledPackage,
    dependencies: &BTreeSet<String>,
) -> io::Result<BTreeSet<Use>> {
    if dependencies.is_empty() {
        return Ok(BTreeSet::new());
    }
    let is_run = |path: &str| {
        // Deeper down, such a file is a part of the tool that the package is.
        let is_setting = !path.contains('/')
            && [".config.js", ".config.mjs", ".conf.js"].iter().any(|it| path.ends_with(it));
        is_script(path)
            && !is_setting
            && !path.starts_with("docs/")
            && !path.split(['/', '.']).any(|part| UNUSED.contains(&part))
    };
    let mut texts = package.texts(|path| path == MANIFEST || is_run(path))?;
    let style = Style::of(&texts.remove(MANIFEST).unwrap_or_default(), None);
    let each = texts.iter().map(|(path, text)| uses(path, text, style.loader(path), dependencies));
    Ok(each.flatten().collect())
}

/// What the TypeScript in `folder` is compiled to.
fn module_setting(files: &Snapshot, folder: &Path) -> Option<String> {
    let (_, module) = tsconfig::option(files, folder.join("tsconfig.json"), "module")?;
    Some(module.as_str()?.to_lowercase())
}

/// How a package's `import` statements are run.
#[derive(Clone, Copy)]
enum Style {
    Modules,
    /// TypeScript compiles them to `require`.
    CompiledToCommonJs,
    Bundled,
}

impl Style {
    /// `module` is what the package's TypeScript is compiled to.
    fn of(manifest: &str, module: Option<String>) -> Self {
        let manifest = serde_json::from_str::<Value>(manifest.trim_start_matches('\u{feff}'));
        if manifest.is_ok_and(|it| it["type"] == "module") {
            Self::Modules
        } else if module.is_some_and(|it| it == "commonjs" || it.starts_with("node")) {
            Self::CompiledToCommonJs
        } else {
            Self::Bundled
        }
    }

    fn loader(self, path: &str) -> Loader {
        match (path.rsplit_once('.').map(|(_, extension)| extension), self) {
            (Some("mjs"), _) | (Some("js") | None, Self::Modules) => Loader::Import,
            (Some("cts"), _) | (Some("ts"), Self::CompiledToCommonJs) => Loader::Interop,
            _ => Loader::Either,
        }
    }
}
