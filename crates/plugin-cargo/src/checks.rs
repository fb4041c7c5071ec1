//! Downloads what a copy locks, and runs its build and tests.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::{Evidence, Gate, Move, Obstacle};
use remediation::{Check, Download, Inspected, Ran};
use sandbox::Ending;
use semver::Version;
use walkdir::WalkDir;

use crate::cargo::{Cargo, Home, cause};
use crate::error::{Error, Stop};
use crate::plugin::Session;
use crate::project::CargoProject;
use crate::{libtest, rules, vendor};

const MOST_LOG_BYTES: u64 = 32 << 20;
const FIRST_TO_KEEP_GOING: Version = Version::new(1, 74, 0);

/// What `gate` gives Cargo, where no setting names another command.
pub(crate) fn command(gate: Gate, may_break: bool) -> Option<&'static str> {
    match gate {
        Gate::Build => Some("build --workspace --locked --offline"),
        Gate::Test => Some("test --workspace --locked --offline --no-fail-fast"),
        // No other gate compiles the features and benchmarks that a breaking upgrade may break.
        Gate::Typecheck if may_break => {
            Some("check --workspace --locked --offline --all-features --all-targets --keep-going")
        }
        Gate::Rescan | Gate::Lockfile | Gate::Install | Gate::Typecheck => None,
    }
}

/// The build output that the probes of one run share, so that each compiles only what differs.
fn target_folder(session: &Session) -> PathBuf {
    session.scratch().join("target")
}

pub(crate) async fn download(session: &Session, copy: &Path) -> Result<Download, Error> {
    let (cargo, command) =
        (Cargo::open(session, copy, Home::Building).await?, "cargo fetch --locked");
    let passed = |ran| Download::Passed { ran, unlisted: Vec::new(), unread: Vec::new() };
    let Some(folder) = session.project().vendored.first().map(|it| copy.join(it)) else {
        let outcome = cargo.online(&["fetch", "--locked"]).await?;
        let ran = Ran::new(command, outcome.ending, without_progress(&outcome.output));
        return Ok(if outcome.succeeded() {
            passed(ran)
        } else {
            Download::Failed(ran, cause(&outcome.output))
        });
    };
    // A snapshot lacks the folder if git ignores it.
    let vendored = if folder.exists() { Ok(()) } else { vendor::fill(&cargo, &folder).await };
    Ok(match Stop::blocked(vendored)? {
        Err(Obstacle::Refused { detail }) => {
            Download::Failed(Ran::new("cargo vendor", Ending::Exited(101), &detail), detail)
        }
        _ => passed(Ran::new("cargo vendor", Ending::Exited(0), "")),
    })
}

pub(crate) async fn run(session: &Session, check: Check<'_>) -> Result<Vec<Ran>, Error> {
    let cargo = Cargo::open(session, check.copy, Home::Building).await?;
    let may_break = rules::may_break(&session.config().policy);
    let (name, mut words, folder) = match (check.command, command(check.gate, may_break)) {
        (Some(own), _) => {
            (own.to_owned(), ["/bin/sh", "-c", own].map(str::to_owned).into(), check.copy)
        }
        (None, Some(command)) => {
            let is_left_out = |word: &str| match word {
                "--no-fail-fast" => check.until_failure,
                "--keep-going" => cargo.toolchain.version < FIRST_TO_KEEP_GOING,
                _ => false,
            };
            let given = command.split(' ').filter(|it| !is_left_out(it));
            (format!("cargo {command}"), cargo.words(given), Path::new("/"))
        }
        (None, None) => return Ok(Vec::new()),
    };
    check.announce(session);
    let (target, link) = (target_folder(session), check.copy.join("target"));
    fs_err::create_dir_all(&target)?;
    // Some tests look for the binary there.
    if link.symlink_metadata().is_err() {
        fs_err::os::unix::fs::symlink(&target, link)?;
    }
    // The sandbox cuts a long log, and two pipes would lose which suite a test belongs to.
    let mut file = tempfile::NamedTempFile::new_in(&target)?;
    if check.gate == Gate::Test {
        let redirect =
            ["/bin/sh", "-c", r#"exec "$@" >>"$0" 2>&1"#, &file.path().to_string_lossy()];
        words.splice(..0, redirect.map(str::to_owned));
    }
    let step = cargo
        .check_step(&words, folder, &[&target])
        .envs([("CARGO_TARGET_DIR", target.to_string_lossy())]);
    let outcome = check.sandbox.run(&step).await?;
    let mut bytes = outcome.output.into_bytes();
    file.as_file_mut().take(MOST_LOG_BYTES).read_to_end(&mut bytes)?;
    let log = String::from_utf8_lossy(&bytes);
    let ran = Ran::new(name, outcome.ending, without_progress(&log));
    Ok(vec![ran.with_reports(libtest::to_tap(&log).into_iter().collect())])
}

/// Progress names every crate, and would make a suspect of each.
fn without_progress(log: &str) -> String {
    let is_progress = |line: &&str| {
        let verb = line.strip_prefix(' ').and_then(|it| it.split_whitespace().next());
        matches!(verb, Some("Compiling" | "Checking" | "Downloading" | "Downloaded"))
            || (line.starts_with("test ") && line.ends_with(" ... ok"))
    };
    log.lines().filter(|line| !is_progress(line)).flat_map(|line| [line, "\n"]).collect()
}

/// Names the new crates, and prepares to say which releases the checks compiled.
///
/// A crate for another platform, or behind a feature that is off, is locked and never built.
pub(crate) fn inspect(session: &Session, project: &CargoProject) -> Inspected {
    let (before, mut inspected) = (&session.project().lockfile, Inspected::default());
    let arrivals = project.lockfile.beyond(before);
    let new = arrivals.filter(|new| before.packages.iter().all(|it| it.id.name != new.id.name));
    inspected.details.new_packages = new.map(|it| it.id.name.clone()).collect();
    // The folder of a vendored crate need not name its version.
    if project.vendored.is_empty() {
        let target = target_folder(session);
        let compiled = LazyLock::new(move || sources_read(&target));
        inspected.evidence = Some(Box::new(move |moved: &Move| {
            match compiled.contains(&format!("/{}-{}/", moved.package, moved.to)) {
                _ if compiled.is_empty() => Evidence::Unknown,
                true => Evidence::Loaded,
                false => Evidence::NotLoaded,
            }
        }));
    }
    inspected
}

/// The sources of each library that was built, from the compiler's lists of what it read.
///
/// A type check makes no library and does not count, since it may have failed before any use.
fn sources_read(target: &Path) -> String {
    let files = WalkDir::new(target).max_depth(4).into_iter().flatten();
    let lists = files
        .filter(|it| it.file_type().is_file() && it.path().extension().is_some_and(|it| it == "d"));
    let texts = lists.filter_map(|it| fs_err::read_to_string(it.path()).ok());
    let makes_library =
        |rule: &&str| [".rlib: ", ".so: ", ".dylib: "].iter().any(|it| rule.contains(it));
    texts.filter_map(|text| text.lines().find(makes_library).map(str::to_owned)).collect()
}
