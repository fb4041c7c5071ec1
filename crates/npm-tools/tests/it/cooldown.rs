//! The cooldown that lockmend reads, against what each real manager then locks.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use npm_graph::Cooldown;
use npm_tools::read_project;
use testkit::{Package, Registry, Tool, package};

use crate::world::World;

pub(crate) const AGE: SignedDuration = SignedDuration::from_hours(5);
const NAMES: [&str; 3] = ["leaf", "@s/a", "@t/b"];

/// A release that was published [`AGE`] ago.
pub(crate) fn young(id: &str) -> Package {
    package(id).published(&format!("{:.3}", Timestamp::now() - AGE))
}

/// Lines to add to files, which are the user's if they start with `~/`, or variables after `$`.
/// `URL` stands for the registry. Then the packages whose young release is taken.
type Case = (&'static [(&'static str, &'static str)], &'static [&'static str]);

async fn check(tool: Tool, cases: &[Case]) {
    let releases = NAMES.map(|it| [package(&format!("{it}@1.0.0")), young(&format!("{it}@1.0.1"))]);
    let registry = Registry::start(releases.into_iter().flatten());
    let app = NAMES.iter().fold(package("app@1.0.0"), |app, it| app.dep(&format!("{it}@^1.0.0")));
    for (settings, expected) in cases {
        let mut world = World::new(tool, &registry, &app);
        let mut command = world.machine.command(world.project.path());
        for (place, text) in *settings {
            if let Some(name) = place.strip_prefix('$') {
                command.env(name, text);
                world.host.environment.insert(name.to_owned(), (*text).to_owned());
            } else if let Some(file) = place.strip_prefix("~/") {
                let old = fs_err::read_to_string(world.machine.home().join(file));
                world.machine.write(file, format!("{}{text}\n", old.unwrap_or_default()));
            } else {
                world.project.write(place, text.replace("URL", &registry.url()));
            }
        }
        let output = command.arg("install").output().unwrap();
        assert!(output.status.success(), "{settings:?}: {output:?}");

        let graph = read_project(world.project.path(), None).unwrap().graph;
        let locked = graph.packages().into_iter().filter(|it| it.version.patch() == 1);
        let locked: BTreeSet<_> = locked.map(|it| it.name.as_str()).collect();
        assert_eq!(locked, expected.iter().copied().collect(), "the manager, with {settings:?}");
        let (cooldown, version) = (world.manager().await.cooldown(), "1.0.1".parse().unwrap());
        let is_ripe = |name: &&str| cooldown.age_for(&name.parse().unwrap(), &version) <= AGE;
        assert_eq!(locked, NAMES.into_iter().filter(is_ripe).collect(), "{settings:?}");

        world.host.waives_cooldown = true;
        assert_eq!(world.manager().await.cooldown(), Cooldown::default());
    }
}

#[tokio::test]
async fn npm() {
    const LIST: &str =
        "min-release-age=1\nmin-release-age-exclude[]=@s/*\nmin-release-age-exclude[]=leaf";
    let cases: [Case; _] = [
        (&[], &NAMES),
        (&[(".npmrc", LIST)], &["leaf", "@s/a"]),
        (&[("~/.npmrc", LIST), (".npmrc", "min-release-age-exclude=*, @t/b")], &["leaf", "@t/b"]),
        (&[(".npmrc", LIST), ("$npm_config_min_release_age", "0.2")], &NAMES),
    ];
    check(Tool::Npm, &cases).await;
}

const WORKSPACE: &str = "pnpm-workspace.yaml";
const OWN_PNPM: &str = "~/.config/pnpm/config.yaml";
const TWICE: &str = "minimumReleaseAge: 310\nminimumReleaseAgeExclude: [leaf@1.0.0, leaf@1.0.1, '@s/a@0.1.0 || 1.0.1']";

#[tokio::test]
async fn pnpm_10() {
    let cases: [Case; _] = [
        (&[(OWN_PNPM, "minimumReleaseAge: 310")], &NAMES),
        (&[("~/.npmrc", "minimum-release-age=310\nminimum-release-age-exclude[]=@t*")], &["@t/b"]),
        (&[(WORKSPACE, TWICE), ("$npm_config_minimum_release_age", "0")], &["@s/a"]),
    ];
    check(Tool::Pnpm10, &cases).await;
}

#[tokio::test]
async fn pnpm_12() {
    let cases: [Case; _] = [
        (&[(".npmrc", "minimum-release-age=0")], &[]),
        (&[(WORKSPACE, "minimumReleaseAge: 290")], &NAMES),
        (&[(WORKSPACE, TWICE)], &["leaf", "@s/a"]),
        (&[(OWN_PNPM, TWICE), (WORKSPACE, "minimumReleaseAgeExclude: ['*b']")], &["@t/b"]),
        (&[(WORKSPACE, TWICE), ("$pnpm_config_minimum_release_age", "0")], &NAMES),
    ];
    check(Tool::Pnpm12, &cases).await;
}

#[tokio::test]
async fn berry() {
    const RC: &str = ".yarnrc.yml";
    const OWN: (&str, &str) = ("~/.yarnrc.yml", "npmPreapprovedPackages: ['@s/*']");
    let cases: [Case; _] = [
        (&[], &[]),
        (
            &[(RC, "npmMinimalAgeGate: 290\nnpmScopes: { t: { npmRegistryServer: 'URL' } }")],
            &["leaf", "@s/a"],
        ),
        (&[OWN, (RC, "npmPreapprovedPackages: [leaf@^1.0.1, '@t/b@2']")], &["leaf", "@s/a"]),
        (
            &[(
                RC,
                "npmMinimalAgeGate: 4h\nnpmScopes: { s: { npmRegistryServer: 'URL', npmMinimalAgeGate: 1w } }",
            )],
            &["leaf", "@t/b"],
        ),
        (&[(RC, "npmMinimalAgeGate: 3d"), ("$YARN_NPM_MINIMAL_AGE_GATE", "0")], &NAMES),
    ];
    check(Tool::Berry, &cases).await;
}

#[tokio::test]
async fn bun() {
    const LIST: &str =
        "[install]\nminimumReleaseAge = 19000\nminimumReleaseAgeExcludes = ['leaf', '@s/*']";
    let cases: [Case; _] = [
        (&[(".npmrc", "min-release-age=1")], &NAMES),
        (&[("bunfig.toml", LIST)], &["leaf"]),
        (
            &[("~/.bunfig.toml", LIST), ("bunfig.toml", "[install]\nminimumReleaseAge = 17000")],
            &NAMES,
        ),
    ];
    check(Tool::Bun, &cases).await;
}
