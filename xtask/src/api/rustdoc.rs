//! rustdoc's JSON for the stable crates and those below them, joined across crates.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::DependencyKind;
use serde_json::Value;

use super::STABLE;
use crate::workspace::Workspace;

/// An item, with the crate's JSON in which its ids have their meaning.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) krate: &'a Value,
    pub(super) json: &'a Value,
}

impl<'a> Item<'a> {
    pub(super) fn at(self, id: &Value) -> Self {
        Self { json: &self.krate["index"][id.to_string()], ..self }
    }

    pub(super) fn name(self) -> &'a str {
        self.json["name"].as_str().unwrap_or_default()
    }

    pub(super) fn inner(self) -> (&'a str, &'a Value) {
        tagged(&self.json["inner"])
    }
}

/// The tag and the content of an enum's value.
pub(super) fn tagged(value: &Value) -> (&str, &Value) {
    let entry = value.as_object().filter(|it| it.len() == 1).and_then(|it| it.iter().next());
    entry.map_or((value.as_str().unwrap_or_default(), &Value::Null), |(tag, it)| (tag, it))
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Where an item is defined, and its kind. Unlike an id, it means the same in every crate.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Definition(pub(super) Vec<String>, String);

impl Definition {
    fn of(summary: &Value) -> Self {
        let path = list(&summary["path"]).iter().map(|part| tagged(part).0.to_owned());
        Self(path.collect(), summary["kind"].to_string())
    }
}

pub(super) struct Crates {
    crates: Vec<Value>,
    /// Each definition's crate and id.
    places: BTreeMap<Definition, (usize, String)>,
}

impl Crates {
    pub(super) fn document(workspace: &Workspace) -> Result<Self> {
        let mut wanted: Vec<_> =
            workspace.members().filter(|it| STABLE.contains(&it.name())).collect();
        let mut names = Vec::new();
        while let Some(krate) = wanted.pop() {
            if !names.contains(&krate.name()) {
                names.push(krate.name());
                let used = krate
                    .package
                    .dependencies
                    .iter()
                    .filter(|it| it.kind == DependencyKind::Normal);
                wanted.extend(used.filter_map(|it| workspace.target_of(it)));
            }
        }
        let out = tempfile::tempdir()?;
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["test", "--doc", "--quiet"]).current_dir(&workspace.root);
        cargo.env("RUSTDOC", concat!(env!("CARGO_MANIFEST_DIR"), "/src/api/rustdoc-json"));
        cargo.env("API_PACKAGES", names.join(" ")).env("API_OUT", out.path());
        // `cargo run` set these, and a build script that watches one would run again.
        for (name, _) in env::vars_os() {
            if ["CARGO_PKG_", "CARGO_MANIFEST_"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
            {
                cargo.env_remove(name);
            }
        }
        ensure!(cargo.status()?.success(), "the crates do not build");

        let (mut crates, mut places) = (Vec::new(), BTreeMap::new());
        for name in names {
            let file = out.path().join(name.replace('-', "_")).with_extension("json");
            let krate: Value = serde_json::from_slice(&fs_err::read(file)?)?;
            let paths = krate["paths"].as_object().into_iter().flatten();
            for (id, summary) in paths.filter(|(_, summary)| summary["crate_id"] == 0) {
                places.insert(Definition::of(summary), (crates.len(), id.clone()));
            }
            crates.push(krate);
        }
        Ok(Self { crates, places })
    }

    /// The item, unless it is from outside the workspace.
    pub(super) fn get(&self, definition: &Definition) -> Option<Item<'_>> {
        let (krate, id) = self.places.get(definition)?;
        Some(Item { krate: &self.crates[*krate], json: self.crates[*krate]["index"].get(id)? })
    }

    /// What `id` names. A plain alias of a type of the workspace counts as a re-export.
    pub(super) fn resolve(&self, krate: &Value, id: &Value) -> Definition {
        let named = Definition::of(&krate["paths"][id.to_string()]);
        let aliased = self.get(&named).and_then(|alias| {
            let path = alias.json.pointer("/inner/type_alias/type/resolved_path")?;
            path["args"].is_null().then(|| self.resolve(alias.krate, &path["id"]))
        });
        aliased.filter(|target| self.get(target).is_some()).unwrap_or(named)
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.crates.iter().flat_map(|krate| {
            let index = krate["index"].as_object().into_iter().flatten();
            index.map(move |(_, json)| Item { krate, json })
        })
    }

    /// Every path by which a user can name each item.
    pub(super) fn public_paths(&self) -> BTreeMap<Definition, Vec<String>> {
        let roots = self.items().filter(|it| it.json["id"] == it.krate["root"]);
        let mut modules: Vec<_> = roots.map(|root| (root.name().to_owned(), root)).collect();
        let mut paths = BTreeMap::<_, Vec<_>>::new();
        while let Some((prefix, module)) = modules.pop() {
            for child in list(&module.inner().1["items"]).iter().map(|id| module.at(id)) {
                let (kind, inner) = child.inner();
                let named = if kind == "use" { inner } else { child.json };
                let path = format!("{prefix}::{}", tagged(&named["name"]).0);
                let definition = self.resolve(child.krate, &named["id"]);
                match self.get(&definition).filter(|it| it.inner().0 == "module") {
                    Some(module) if inner["is_glob"] == true => {
                        modules.push((prefix.clone(), module));
                    }
                    Some(module) => modules.push((path, module)),
                    None => paths.entry(definition).or_default().push(path),
                }
            }
        }
        paths
    }
}
