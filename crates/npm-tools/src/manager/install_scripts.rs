//! Runs install scripts one package at a time, since a manager stops at the first that fails.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use super::reporter::quoted;
use super::{PackageManager, Ran, tree};
use crate::Error;
use crate::files::text_or_empty;
use crate::provision::Family;

const OF_OWN: &[&str] = &["preinstall", "install", "postinstall", "prepare"];

/// Switches by which popular packages leave out a download that their install script would make.
pub(super) const NO_DOWNLOADS: [(&str, &str); 14] = [
    ("CHROMEDRIVER_SKIP_DOWNLOAD", "true"),
    ("CYPRESS_INSTALL_BINARY", "0"),
    ("EDGEDRIVER_SKIP_DOWNLOAD", "true"),
    ("ELECTRON_SKIP_BINARY_DOWNLOAD", "1"),
    ("GECKODRIVER_SKIP_DOWNLOAD", "true"),
    ("MONGOMS_DISABLE_POSTINSTALL", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("ONNXRUNTIME_NODE_INSTALL", "skip"),
    ("ONNXRUNTIME_NODE_INSTALL_CUDA", "skip"),
    ("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1"),
    ("PUPPETEER_SKIP_CHROMIUM_DOWNLOAD", "true"),
    ("PUPPETEER_SKIP_DOWNLOAD", "true"),
    ("REDISMS_DISABLE_POSTINSTALL", "1"),
    ("SENTRYCLI_SKIP_DOWNLOAD", "1"),
];

impl PackageManager {
    /// Like [`build`](Self::build), but if that fails, each package's scripts run on their own.
    ///
    /// The result is then one entry for each package, unless none of them fails alone.
    pub async fn build_each(&self, copy: &Path) -> Result<Vec<Ran>, Error> {
        let Some(whole) = self.build(copy).await? else { return Ok(Vec::new()) };
        let family = Family::of(self.format);
        // Berry goes on after a failure, and names each package.
        if !matches!(whole.ending, sandbox::Ending::Exited(1..)) || family == Family::Berry {
            return Ok(vec![whole]);
        }
        if family == Family::Bun {
            // bun removes a package whose script fails.
            tree::clear(copy, &self.workspaces)?;
            let _ = self.put_in_place(copy, &["--ignore-scripts"]).await?;
        }
        let own = self.workspaces.iter().rev().map(|folder| (copy.join(&**folder), OF_OWN));
        let mut each = Vec::new();
        for (folder, events) in installed(copy).into_iter().map(|it| (it, tree::OF_ANY)).chain(own)
        {
            let Some((name, command)) = scripts_in(copy, &folder, events) else { continue };
            let ran = self.run_command(copy, &command).await?;
            each.push(Ran { command: format!("install script of {name}"), ..ran });
        }
        Ok(if each.iter().all(Ran::passed) { vec![whole] } else { each })
    }
}

/// The folders of the installed packages, the most deeply nested first. No link is followed.
fn installed(copy: &Path) -> Vec<PathBuf> {
    let is_package = |folder: &PathBuf| {
        let mut above =
            folder.iter().rev().skip(1).skip_while(|it| it.as_encoded_bytes().starts_with(b"@"));
        above.next().is_some_and(|it| it == "node_modules")
    };
    let files = WalkDir::new(copy).sort_by_file_name().into_iter().flatten();
    let manifests = files.filter(|it| it.file_name() == "package.json" && it.file_type().is_file());
    let mut folders: Vec<_> = manifests
        .filter_map(|it| Some(it.path().parent()?.to_owned()))
        .filter(is_package)
        .collect();
    folders.sort_by_key(|folder| Reverse(folder.iter().filter(|it| *it == "node_modules").count()));
    folders
}

/// The name of the package in `folder`, and a command that runs its `events` as a manager would.
fn scripts_in(copy: &Path, folder: &Path, events: &[&str]) -> Option<(String, String)> {
    let manifest: Value =
        serde_json::from_str(&text_or_empty(&folder.join("package.json"))).ok()?;
    let declared = |event: &str| manifest["scripts"][event].as_str();
    let is_native = folder.join("binding.gyp").is_file() && declared("preinstall").is_none();
    let script = |event: &&str| {
        let script =
            declared(event).or((is_native && *event == "install").then_some("node-gyp rebuild"))?;
        Some(format!("npm_lifecycle_event={event} sh -c {}", quoted(script)))
    };
    let scripts: Vec<_> = events.iter().filter_map(script).collect();
    let field = |name: &str| manifest[name].as_str().unwrap_or("the project");
    let folders = folder.ancestors().take_while(|it| it.starts_with(copy));
    let bins: Vec<_> =
        folders.map(|it| it.join("node_modules/.bin").display().to_string()).collect();
    let command = format!(
        "export INIT_CWD=\"$PWD\" PATH={}:\"$PATH\" npm_package_name={} npm_package_version={} && cd {} && {}",
        quoted(&bins.join(":")),
        quoted(field("name")),
        quoted(field("version")),
        quoted(&folder.to_string_lossy()),
        scripts.join(" && ")
    );
    (!scripts.is_empty()).then(|| (vocab::plain_line(field("name")), command))
}
