//! Whatever installs frozen can be fixed: some chosen projects, and any number of generated ones.

use std::sync::atomic::{AtomicU64, Ordering};

use testkit::Tool::{self, Berry, Bun, Npm, Pnpm8, Pnpm9, Pnpm10, Pnpm12, Yarn1};

use super::judge::{install_frozen, judge};
use super::story::Place::{self, Dev, Optional, Prod};
use super::story::{Extra, Route, Story};

/// Judges one project for each manager. It has a member if any feature is placed in one.
async fn check(tools: &[Tool], route: (Route, Place), extras: &[(Extra, Place)]) {
    let places = extras.iter().map(|(_, place)| *place).chain([route.1]);
    let members = places.map(Place::workspace).max().unwrap();
    for &tool in tools {
        let story = Story { tool, members, routes: vec![route], extras: extras.to_vec() };
        if let Err(failure) = judge(&story, &story.stage()).await {
            panic!("{tool:?}: {failure}");
        }
    }
}

const BELOW: (Route, Place) = (Route::Transitive, Prod(0));

#[tokio::test]
async fn a_member_keeps_its_development_dependencies() {
    check(&[Yarn1], BELOW, &[(Extra::Plain, Dev(1))]).await;
}

#[tokio::test]
async fn an_optional_package_that_the_registry_lacks_stays_locked() {
    check(&[Pnpm8, Pnpm10, Pnpm12, Npm, Bun], BELOW, &[(Extra::Unserved, Prod(0))]).await;
}

#[tokio::test]
async fn a_lockfile_keeps_the_minor_version_that_it_states() {
    check(&[Pnpm8], BELOW, &[(Extra::Format(1), Prod(0))]).await;
}

#[tokio::test]
async fn a_tag_that_has_moved_on_is_not_followed() {
    let tags = [
        (Extra::Latest, Dev(0)),
        (Extra::Tag, Prod(1)),
        (Extra::AliasedTag, Prod(0)),
        (Extra::CatalogTag, Prod(1)),
        (Extra::TransitiveTag, Prod(0)),
    ];
    check(&[Pnpm9, Pnpm12], (Route::UnderTag, Prod(0)), &tags).await;
}

#[tokio::test]
async fn npm_gets_the_flag_that_the_project_was_locked_with() {
    check(&[Npm], BELOW, &[(Extra::Conflict("--legacy-peer-deps"), Prod(0))]).await;
    check(&[Npm], BELOW, &[(Extra::MissingPeer, Prod(0)), (Extra::Format(1), Prod(0))]).await;
    check(
        &[Npm],
        BELOW,
        &[(Extra::Conflict("--force"), Prod(0)), (Extra::UnprovidedPeer, Prod(0))],
    )
    .await;
}

#[tokio::test]
async fn a_pin_that_an_override_refers_to_is_bumped() {
    check(&[Npm, Pnpm12, Bun], (Route::Reference, Prod(0)), &[]).await;
}

#[tokio::test]
async fn an_injected_member_is_fixed_like_any_other() {
    check(&[Pnpm8], (Route::Range, Prod(1)), &[(Extra::Injected, Prod(0))]).await;
    check(&[Pnpm12], (Route::Pin, Prod(1)), &[(Extra::Injected, Prod(0))]).await;
}

#[tokio::test]
async fn what_a_folder_asks_for_is_moved_within_its_range() {
    check(&[Pnpm8, Pnpm12], (Route::UnderFolder, Prod(0)), &[]).await;
}

/// `SplitMix64`, which no dependency's update can change.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ (mixed >> 31)) >> 32).unwrap() % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn place(&mut self, members: usize) -> Place {
        let workspace = self.below(members + 1);
        self.pick(&[Prod(workspace), Prod(workspace), Dev(workspace), Optional(workspace)])
    }
}

/// The managers take turns. A project has at most one feature of each group, as they would clash.
fn generate(seed: u64) -> Story {
    const DIRECT: &[Route] =
        &[Route::Range, Route::Pin, Route::Catalog, Route::Reference, Route::Peer];
    const OTHER: &[Route] = &[
        Route::Alias,
        Route::Transitive,
        Route::TransitiveAlias,
        Route::TransitiveOptional,
        Route::ParentBump,
        Route::UnderTag,
        Route::UnderPatch,
    ];
    const EXTRAS: &[&[Extra]] = &[
        &[Extra::Plain],
        &[Extra::Latest, Extra::Tag],
        &[Extra::AliasedTag, Extra::CatalogTag, Extra::TransitiveTag],
        &[Extra::Alias],
        &[Extra::Catalog],
        &[Extra::Override, Extra::ScopedOverride],
        &[Extra::Patch],
        &[Extra::NextMajor],
        &[Extra::Peer, Extra::OptionalPeer],
        &[Extra::UnprovidedPeer, Extra::MissingPeer],
        &[Extra::Conflict("--legacy-peer-deps"), Extra::Conflict("--force")],
        &[Extra::Platforms, Extra::Unserved],
        &[Extra::Link, Extra::Injected],
        &[Extra::Format(1), Extra::Format(2)],
        &[Extra::Hoisted],
        &[Extra::Crlf],
    ];
    const TOOLS: [Tool; 9] = [Npm, Bun, Pnpm12, Berry, Yarn1, Npm, Pnpm8, Pnpm9, Pnpm10];

    let mut dice = Dice(seed);
    let tool = TOOLS[usize::try_from(seed % TOOLS.len() as u64).unwrap()];
    let members = dice.below(3);
    let (direct, other, third) = (dice.pick(DIRECT), dice.pick(OTHER), dice.pick(OTHER));
    let mut routes = match dice.below(8) {
        0 => vec![Route::Override],
        1 => vec![direct],
        2 => vec![other],
        3 | 4 => vec![other, third],
        _ => vec![direct, other],
    };
    routes.dedup();
    let mut extras = Vec::new();
    for group in EXTRAS {
        let extra = (dice.pick(group), dice.place(members));
        extras.extend((dice.below(3) == 0).then_some(extra));
    }
    extras.retain(|(extra, _)| match (tool, extra) {
        // Its older lockfiles override every copy or none, so that fix is refused.
        (Bun, Extra::NextMajor) => routes != [Route::Override],
        // That format cannot hold a workspace.
        (Npm, Extra::Format(1)) => members == 0,
        // It downloads every platform's packages, and so cannot install.
        (Yarn1, Extra::Unserved) => false,
        _ => true,
    });
    let routes = routes.into_iter().map(|route| (route, dice.place(members))).collect();
    Story { tool, members, routes, extras }
}

/// How one seed ended. A project that its manager cannot install as it stands proves nothing.
fn verdict(story: &Story) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let Err(failure) = runtime.block_on(judge(story, &story.stage())) else { return "ok".into() };
    match install_frozen(story, &story.stage()) {
        Ok(()) => format!("FAILED\n{story:?}\n{failure}"),
        Err(why) => format!("void, as it never installed\n{story:?}\n{why}"),
    }
}

/// `cargo xtask locks` runs this with many more seeds.
#[test]
fn every_generated_project_is_fixed() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first: u64 = setting("LOCKMEND_LOCKS_FROM", 1);
    let end = first + setting("LOCKMEND_LOCKS_SEEDS", 5);
    let [next, failures, void] = [first, 0, 0].map(AtomicU64::new);
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let story = generate(seed);
            let verdict = std::panic::catch_unwind(|| verdict(&story));
            let verdict = verdict.unwrap_or_else(|_| format!("FAILED by a panic\n{story:?}"));
            failures.fetch_add(verdict.starts_with("FAILED").into(), Ordering::Relaxed);
            void.fetch_add(verdict.starts_with("void").into(), Ordering::Relaxed);
            println!("seed {seed}: {:?}, {verdict}", story.tool);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    assert_eq!(failures.into_inner(), 0, "some seeds failed");
    assert!(void.into_inner() * 5 <= end - first, "over a fifth of the seeds prove nothing");
}
