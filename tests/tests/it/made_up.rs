//! A small npm project, with one dependency for each way that a fix can go.

use std::sync::LazyLock;

use testkit::{AdvisoryFolder, Machine, Package, Registry, TempProject, Tool, advisory, package};

/// The project's name as a fixture.
pub(crate) const APP: &str = "app";

/// Fixed in `leaf@1.0.1`.
pub(crate) const FIXABLE: &str = "CVE-2020-0001";
/// Fixed in `brittle@1.0.1`, which throws when it is loaded.
pub(crate) const FIX_BREAKS_TESTS: &str = "CVE-2020-0002";
/// Fixed in `picky@1.0.1`, which npm will not lock on this platform, and in `picky@1.0.2`.
pub(crate) const FIRST_FIX_IS_REFUSED: &str = "CVE-2020-0003";
/// Fixed in `old@2.0.0`.
pub(crate) const NEEDS_MAJOR: &str = "CVE-2020-0004";
/// In `leaf`, which has a fix, and in `stuck`, which has none.
pub(crate) const HALF_FIXABLE: &str = "CVE-2020-0005";
/// In a package that the project does not use.
pub(crate) const ELSEWHERE: &str = "CVE-2020-0006";

const DEPENDENCIES: [&str; 5] = ["brittle", "leaf", "old", "picky", "stuck"];

/// It holds no address, so it serves every test's own registry.
static LOCKFILE: LazyLock<String> = LazyLock::new(|| {
    let (registry, project) = (Registry::start(locked()), unlocked_project());
    let lock = ["install", "--package-lock-only", "--omit-lockfile-registry-resolved"];
    Machine::new(Tool::Npm, &registry).run(project.path(), &lock);
    project.read(Tool::Npm.lockfile())
});

fn locked() -> [Package; 5] {
    DEPENDENCIES.map(|name| package(&format!("{name}@1.0.0")))
}

fn unlocked_project() -> TempProject {
    let app = package("app@1.0.0").script("test", "node .");
    let app = DEPENDENCIES.iter().fold(app, |app, name| app.dep(&format!("{name}@^1.0.0")));
    TempProject::named(APP, &app)
}

pub(crate) fn project() -> TempProject {
    let project = unlocked_project();
    project.write(Tool::Npm.lockfile(), &*LOCKFILE);
    project
}

pub(crate) fn registry() -> Registry {
    Registry::start(locked().into_iter().chain([
        package("brittle@1.0.1").file("index.js", "throw new Error('brittle broke');"),
        package("leaf@1.0.1"),
        package("old@2.0.0"),
        package("picky@1.0.1").platform("aix", "ppc64"),
        package("picky@1.0.2"),
    ]))
}

pub(crate) fn advisories() -> AdvisoryFolder {
    AdvisoryFolder::new([
        advisory("GHSA-2222-2222-2222", "leaf").fixed("1.0.1").alias(FIXABLE).alias(HALF_FIXABLE),
        advisory("GHSA-3333-3333-3333", "brittle").fixed("1.0.1").alias(FIX_BREAKS_TESTS),
        advisory("GHSA-4444-4444-4444", "picky").fixed("1.0.1").alias(FIRST_FIX_IS_REFUSED),
        advisory("GHSA-5555-5555-5555", "old").fixed("2.0.0").alias(NEEDS_MAJOR),
        advisory("GHSA-6666-6666-6666", "stuck").since("0").alias(HALF_FIXABLE),
        advisory("GHSA-7777-7777-7777", "unused").since("0").alias(ELSEWHERE),
    ])
}
