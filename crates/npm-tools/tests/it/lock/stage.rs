//! Turns a story's features into manifests, settings and releases, in each manager's notation.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use testkit::{Package, TempProject, Tool, json, package};

use super::story::{Extra, Place, Route, Story};

const PATCH: &str = "diff --git a/note.txt b/note.txt\n--- a/note.txt\n+++ b/note.txt\n\
                     @@ -1 +1 @@\n-old\n+new\n";

/// A project and its registry in the making.
pub(super) struct Stage {
    tool: Tool,
    workspaces: Vec<Package>,
    pub(super) early: Vec<Package>,
    pub(super) late: Vec<Package>,
    catalog: BTreeMap<String, String>,
    overrides: serde_json::Map<String, serde_json::Value>,
    patches: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
    pub(super) tagged: Vec<&'static str>,
    pub(super) unserved: Vec<&'static str>,
}

impl Stage {
    pub(super) fn new(story: &Story) -> Self {
        let members = (1..=story.members).map(|n| package(&format!("member{n}@1.0.0")));
        let root = package("app@1.0.0").field("private", true);
        let fixed = |id| package(id).dep("fresh@^1.0.0");
        Self {
            tool: story.tool,
            workspaces: [root].into_iter().chain(members).collect(),
            early: vec![package("leaf@1.0.0").dep("gone@^1.0.0"), package("gone@1.0.0")],
            late: vec![package("fresh@1.0.0"), fixed("leaf@1.0.2"), fixed("leaf@1.0.3")],
            catalog: BTreeMap::new(),
            overrides: serde_json::Map::new(),
            patches: BTreeMap::new(),
            files: BTreeMap::new(),
            tagged: Vec::new(),
            unserved: Vec::new(),
        }
    }

    pub(super) fn route(&mut self, route: Route, place: Place) {
        match route {
            Route::Range => self.declare(place, "leaf@^1.0.0"),
            Route::Pin => self.declare(place, "leaf@1.0.0"),
            Route::Alias => self.declare(place, "renamed@npm:leaf@1.0.0"),
            Route::Catalog => self.catalogued(place, "leaf", "1.0.0"),
            Route::Reference => {
                self.declare(Place::Prod(0), "leaf@1.0.0");
                self.uses(place, "strict", |it| it.dep("leaf@1.0.0"));
                if self.tool.command() != "yarn" {
                    self.overrides.insert("leaf".into(), "$leaf".into());
                }
            }
            Route::Peer => {
                self.declare(place, "leaf@^1.0.0");
                self.uses(place, "leaf-plugin", |it| it.peer("leaf@^1.0.0"));
            }
            Route::Transitive => self.uses(place, "@s/mid", |it| it.dep("leaf@^1.0.0")),
            Route::TransitiveAlias => {
                self.uses(place, "wrap", |it| it.dep("leaf-cjs@npm:leaf@^1.0.0"));
            }
            Route::TransitiveOptional => self.uses(place, "maybe", |it| it.optional("leaf@~1.0.0")),
            Route::ParentBump | Route::Override => {
                self.declare(place, "pinner@^1.0.0");
                self.early.push(package("pinner@1.0.0").dep("leaf@1.0.0"));
                let next = package("pinner@1.0.1").dep("leaf@1.0.2");
                self.late.extend((route == Route::ParentBump).then_some(next));
            }
            Route::UnderTag => {
                self.publish("moving", |it| it.dep("leaf@^1.0.0"));
                self.declare(place, "moving@latest");
            }
            Route::UnderFolder => {
                let own = json!({ "name": "app-part", "version": "1.0.0", "dependencies": { "leaf": "^1.0.0" } });
                self.append("local/package.json", &own.to_string());
                self.declare(Place::Prod(0), "app-part@file:local");
            }
            Route::UnderPatch => self.patched(place, "mended", |it| it.dep("leaf@^1.0.0")),
        }
    }

    pub(super) fn extra(&mut self, extra: Extra, place: Place) {
        match extra {
            Extra::Plain => {
                self.publish("inner", |it| it);
                self.uses(place, "outer", |it| it.dep("inner@^1.0.0").bin("outer", ""));
            }
            Extra::Latest => self.asks(place, "newest", "newest@latest"),
            Extra::Tag => {
                self.asks(place, "canary", "canary@next");
                self.tagged.push("canary");
                self.uses(place, "cage", |it| it.optional_peer("canary@*"));
            }
            Extra::AliasedTag => self.asks(place, "famous", "nickname@npm:famous@latest"),
            Extra::CatalogTag => {
                self.publish("trendy", |it| it);
                self.catalogued(place, "trendy", "latest");
            }
            Extra::TransitiveTag => {
                self.publish("drifting", |it| it);
                self.uses(place, "careless", |it| it.dep("drifting@latest"));
            }
            Extra::Alias => self.asks(place, "@s/real", "other-name@npm:@s/real@^1.0.0"),
            Extra::Catalog => {
                self.publish("listed", |it| it);
                self.catalogued(place, "listed", "^1.0.0");
            }
            Extra::Override => self.overridden(place, "boss", "forced", false),
            Extra::ScopedOverride => self.overridden(place, "chief", "steered", true),
            Extra::Patch => self.patched(place, "darned", |it| it),
            Extra::NextMajor => {
                self.early.push(package("leaf@2.0.0"));
                self.late.push(package("leaf@2.0.1"));
                self.uses(place, "modern", |it| it.dep("leaf@^2.0.0"));
            }
            Extra::Peer => {
                self.uses(place, "host", |it| it);
                self.uses(place, "plugin", |it| it.peer("host@^1.0.0"));
            }
            Extra::UnprovidedPeer | Extra::MissingPeer => {
                self.publish("implied", |it| it);
                self.uses(place, "needy", |it| it.peer("implied@^1.0.0"));
            }
            Extra::OptionalPeer => {
                self.publish("absent", |it| it);
                self.uses(place, "modest", |it| it.optional_peer("absent@^1.0.0"));
            }
            Extra::Platforms => {
                self.publish("native-any", |it| it);
                self.publish("native-aix", |it| it.platform("aix", "ppc64"));
                self.uses(place, "native", |it| {
                    it.optional("native-any@^1.0.0").optional("native-aix@1.0.0")
                });
            }
            Extra::Unserved => {
                self.publish("shim", |it| it);
                self.publish("@s/sunos", |it| it.platform("sunos", "x64").dep("shim@^1.0.0"));
                self.uses(place, "builder", |it| it.optional("@s/sunos@1.0.0"));
                self.uses(Place::Optional(place.workspace()), "watcher", |it| {
                    it.platform("sunos", "x64")
                });
                self.unserved.extend(["@s/sunos", "watcher"]);
                if self.tool == Tool::Pnpm12 {
                    // It would otherwise refuse to install.
                    self.append("pnpm-workspace.yaml", "trustLockfile: true");
                }
            }
            Extra::Link | Extra::Injected if self.workspaces.len() > 1 => {
                let has_protocol = !matches!(self.tool, Tool::Npm | Tool::Yarn1);
                self.declare(
                    Place::Prod(0),
                    if has_protocol { "member1@workspace:*" } else { "member1@^1.0.0" },
                );
                if extra == Extra::Injected && self.is_pnpm() {
                    self.edit(0, |it| {
                        it.field("dependenciesMeta", json!({ "member1": { "injected": true } }))
                    });
                }
            }
            Extra::Conflict(_) => {
                self.early.push(package("frame@0.9.0"));
                self.uses(place, "frame", |it| it);
                self.uses(place, "dated", |it| it.peer("frame@^0.9.0"));
            }
            Extra::Format(version) if self.tool == Tool::Npm => {
                self.append(".npmrc", &format!("lockfile-version={version}"));
            }
            Extra::Hoisted => match self.tool {
                Tool::Berry => self.append(".yarnrc.yml", "nodeLinker: node-modules"),
                Tool::Pnpm12 => self.append("pnpm-workspace.yaml", "nodeLinker: hoisted"),
                _ if self.is_pnpm() => self.append(".npmrc", "node-linker=hoisted"),
                _ => {}
            },
            Extra::Link | Extra::Injected | Extra::Format(_) | Extra::Crlf => {}
        }
    }

    fn is_pnpm(&self) -> bool {
        self.tool.command() == "pnpm"
    }

    fn edit(&mut self, workspace: usize, edit: impl FnOnce(Package) -> Package) {
        self.workspaces[workspace] = edit(self.workspaces[workspace].clone());
    }

    fn append(&mut self, file: &str, line: &str) {
        writeln!(self.files.entry(file.to_owned()).or_default(), "{line}").unwrap();
    }

    fn declare(&mut self, place: Place, dependency: &str) {
        self.edit(place.workspace(), |it| match place {
            Place::Prod(_) => it.dep(dependency),
            Place::Dev(_) => it.dev(dependency),
            Place::Optional(_) => it.optional(dependency),
        });
    }

    /// Publishes 1.0.0 now, and 1.1.0 once the project is locked.
    fn publish(&mut self, name: &str, shape: impl Fn(Package) -> Package) {
        self.early.push(shape(package(&format!("{name}@1.0.0"))));
        self.late.push(shape(package(&format!("{name}@1.1.0"))));
    }

    fn uses(&mut self, place: Place, name: &str, shape: impl Fn(Package) -> Package) {
        self.publish(name, shape);
        self.declare(place, &format!("{name}@^1.0.0"));
    }

    fn asks(&mut self, place: Place, name: &str, dependency: &str) {
        self.publish(name, |it| it);
        self.declare(place, dependency);
    }

    /// Declares it through the catalog, where the manager has one.
    fn catalogued(&mut self, place: Place, name: &str, spec: &str) {
        let has_catalog = self.workspaces.len() > 1
            && !matches!(self.tool, Tool::Npm | Tool::Pnpm8 | Tool::Yarn1);
        self.declare(place, &format!("{name}@{}", if has_catalog { "catalog:" } else { spec }));
        self.catalog.extend(has_catalog.then(|| (name.to_owned(), spec.to_owned())));
    }

    fn overridden(&mut self, place: Place, parent: &str, name: &str, is_scoped: bool) {
        self.early.push(package(&format!("{name}@0.5.0")));
        self.publish(name, |it| it);
        self.uses(place, parent, |it| it.dep(&format!("{name}@0.5.0")));
        let (selector, spec) = match self.tool {
            _ if !is_scoped => (name.to_owned(), json!("^1.0.0")),
            Tool::Npm | Tool::Bun => (parent.to_owned(), json!({ name: "^1.0.0" })),
            Tool::Yarn1 => (format!("**/{parent}/{name}"), json!("^1.0.0")),
            Tool::Berry => (format!("{parent}/{name}"), json!("^1.0.0")),
            _ => (format!("{parent}>{name}"), json!("^1.0.0")),
        };
        self.overrides.insert(selector, spec);
    }

    fn patched(&mut self, place: Place, name: &str, shape: impl Fn(Package) -> Package) {
        self.uses(place, name, |it| shape(it).file("note.txt", "old\n"));
        let file = match self.tool {
            Tool::Npm | Tool::Yarn1 => format!("patches/{name}+1.0.0.patch"),
            _ => format!("patches/{name}.patch"),
        };
        match self.tool {
            Tool::Npm | Tool::Yarn1 => {}
            Tool::Berry => {
                self.declare(place, &format!("{name}@patch:{name}@npm%3A1.0.0#~/{file}"));
            }
            _ => drop(self.patches.insert(format!("{name}@1.0.0"), file.clone())),
        }
        self.files.insert(file, PATCH.to_owned());
    }

    /// Writes the project, with each setting where its manager reads it.
    pub(super) fn project(&mut self) -> TempProject {
        let members = (self.workspaces.len() > 1).then(|| json!(["packages/*"]));
        let filled = |it: serde_json::Value| Some(it).filter(|it| *it != json!({}));
        let (catalog, patches) = (filled(json!(self.catalog)), filled(json!(self.patches)));
        let overrides = filled(json!(self.overrides));
        let object = |fields: Vec<(&str, Option<serde_json::Value>)>| {
            let present = fields.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?)));
            filled(present.collect::<serde_json::Map<_, _>>().into())
        };
        let changes =
            vec![("overrides", overrides.clone()), ("patchedDependencies", patches.clone())];
        let layout = vec![("packages", members.clone()), ("catalog", catalog.clone())];
        let (fields, settings) = match self.tool {
            Tool::Npm => (vec![("workspaces", members), ("overrides", overrides)], None),
            Tool::Yarn1 | Tool::Berry => (
                vec![("workspaces", members), ("resolutions", overrides)],
                object(vec![("catalog", catalog)]),
            ),
            Tool::Bun => ([vec![("workspaces", object(layout))], changes].concat(), None),
            Tool::Pnpm12 => (Vec::new(), object([layout, changes].concat())),
            _ => (vec![("pnpm", object(changes))], object(layout)),
        };
        for (key, value) in fields.into_iter().filter_map(|(key, it)| Some((key, it?))) {
            self.edit(0, |it| it.field(key, value));
        }
        if let Some(settings) = settings {
            let file = if self.is_pnpm() { "pnpm-workspace.yaml" } else { ".yarnrc.yml" };
            self.append(file, yaml_serde::to_string(&settings).unwrap().trim_end());
        }
        let members = self.workspaces.iter().enumerate().skip(1);
        let project = members
            .fold(TempProject::new(&self.workspaces[0]), |project, (n, member)| {
                project.member(&format!("packages/m{n}"), member)
            });
        self.files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }
}
