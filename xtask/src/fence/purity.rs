//! Pure crates and every `digest()` touch no file, network, environment, clock or randomness.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_metadata::DependencyKind;

use super::Unit;
use crate::layer::Layer;
use crate::source::{Function, Mention, Role, Source};
use crate::violation::Violations;

/// One way to reach outside the process.
struct Effect {
    touches: &'static str,
    /// Crates, modules and items, with everything inside them.
    paths: &'static str,
    /// Functions of any type.
    functions: &'static str,
    /// Methods of any value, unless the crate defines one of that name itself.
    methods: &'static str,
}

const EFFECTS: [Effect; 5] = [
    Effect {
        touches: "files",
        paths: "std::fs std::os std::path::absolute std::io::stdin std::io::stdout std::io::stderr \
                fs_err libc rusqlite rustix sqlx tempfile tokio walkdir",
        functions: "",
        methods: "canonicalize exists is_dir is_file is_symlink metadata read_dir read_link \
                  symlink_metadata try_exists",
    },
    Effect {
        touches: "the network",
        paths: "std::net::TcpListener std::net::TcpStream std::net::ToSocketAddrs \
                std::net::UdpSocket hyper reqwest ureq",
        functions: "",
        methods: "socket_addrs to_socket_addrs",
    },
    Effect {
        touches: "the environment",
        paths: "std::env std::process std::thread::available_parallelism dirs etcetera \
                jiff::tz::TimeZone::system jiff::tz::TimeZone::try_system",
        functions: "",
        methods: "",
    },
    Effect {
        touches: "the clock",
        paths: "std::time::Instant std::time::SystemTime std::time::UNIX_EPOCH std::thread::sleep",
        functions: "now now_local now_utc now_v7",
        methods: "elapsed",
    },
    Effect {
        touches: "randomness",
        paths: "std::hash::RandomState std::collections::hash_map::RandomState std::random \
                fastrand getrandom rand ulid::Generator ulid::Ulid::generate ulid::Ulid::new \
                ulid::Ulid::from_datetime",
        functions: "new_v4",
        methods: "",
    },
];

const REMEDY: &str = "have the caller do that, and take the value as an argument";

pub(super) fn check_crate(Unit { krate, source }: &Unit<'_>, found: &mut Violations) -> Result<()> {
    if !matches!(krate.layer, Some(Layer::Row(row)) if row.is_pure(krate.name())) {
        return Ok(());
    }
    let problem = |touches, name: &str| {
        format!("the pure crate `{}` touches {touches}: `{name}`", krate.name())
    };
    for dependency in
        krate.package.dependencies.iter().filter(|it| it.kind != DependencyKind::Development)
    {
        if let Some(touches) = effect_of_path(&[dependency.name.replace('-', "_")]) {
            found.add(
                krate.manifest(),
                krate.line_of(dependency)?,
                problem(touches, &dependency.name),
                REMEDY,
            );
        }
    }
    for mention in source.mentions.iter().filter(|mention| !mention.place.is_test) {
        if let Some(touches) = effect_of(source, mention) {
            found.at(&mention.place, problem(touches, &mention.path.join("::")), REMEDY);
        }
    }
    Ok(())
}

/// Checks each `digest` of `unit`, and the functions of the workspace that it names.
pub(super) fn check_digests(units: &[Unit<'_>], unit: &Unit<'_>, found: &mut Violations) {
    let digests = unit.source.functions.iter().filter(|function| function.name == "digest");
    let mut pending: Vec<_> = digests.map(|digest| (unit, digest.clone())).collect();
    let mut seen = BTreeSet::new();
    while let Some((unit, function)) = pending.pop() {
        if !seen.insert((unit.krate.name(), function.clone())) {
            continue;
        }
        // A test's helper may share a name with what a `digest` calls.
        let body = unit.source.mentions.iter().filter(|mention| {
            mention.place.functions.contains(&function)
                && (function.name == "digest" || !mention.place.is_test)
        });
        for mention in body {
            if let Some(touches) = effect_of(&unit.source, mention) {
                let through = match function.name.as_str() {
                    "digest" => String::new(),
                    helper => format!(" through `{helper}`"),
                };
                found.at(
                    &mention.place,
                    format!("`digest()` touches {touches}{through}: `{}`", mention.path.join("::")),
                    "gather that when the value is built, and hash the stored copy",
                );
            }
            pending.extend(callees(units, unit, &function, mention));
        }
    }
}

fn callees<'u, 'w>(
    units: &'u [Unit<'w>],
    unit: &'u Unit<'w>,
    caller: &Function,
    mention: &Mention,
) -> Vec<(&'u Unit<'w>, Function)> {
    if mention.role == (Role::Method { on_self: true }) {
        return vec![(
            unit,
            Function { owner: caller.owner.clone(), name: mention.path[0].clone() },
        )];
    }
    let locate = |meaning: Vec<String>| {
        let [root, .., name] = &meaning[..] else { return None };
        let home = match root.as_str() {
            "crate" => unit,
            _ => units.iter().find(|other| other.krate.identifier() == *root)?,
        };
        let owner =
            Some(&meaning[meaning.len() - 2]).filter(|owner| owner.starts_with(char::is_uppercase));
        Some((home, Function { owner: owner.cloned(), name: name.clone() }))
    };
    unit.source.meanings(mention).into_iter().filter_map(locate).collect()
}

fn effect_of(source: &Source, mention: &Mention) -> Option<&'static str> {
    let last = mention.path.last()?;
    if mention.role == Role::Macro && lists("dbg eprint eprintln print println", last) {
        return Some("the terminal");
    }
    let is_own = || source.functions.iter().any(|function| function.name == *last);
    let is_method = matches!(mention.role, Role::Method { .. })
        || mention.path.iter().rev().nth(1).is_some_and(|owner| owner == "Path");
    let by_name = EFFECTS.iter().find(|effect| {
        mention.path.len() > 1 && lists(effect.functions, last)
            || is_method && lists(effect.methods, last) && !is_own()
    });
    let by_path = || source.meanings(mention).iter().find_map(|meaning| effect_of_path(meaning));
    by_name.map(|effect| effect.touches).or_else(by_path)
}

fn effect_of_path(path: &[String]) -> Option<&'static str> {
    let mut prefixes = (1..=path.len()).map(|length| path[..length].join("::"));
    let effect =
        prefixes.find_map(|prefix| EFFECTS.iter().find(|effect| lists(effect.paths, &prefix)));
    effect.map(|effect| effect.touches)
}

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}
