//! A project that lockmend and its own manager both work on: a given one, or one that is made up.

use std::env;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{Package, Registry, TempProject, advisory, package};

use super::lab::Lab;
use super::project::{Manager, Project};
use super::table::left_out;
use super::timing::{Side, Step};

/// How many packages of a made-up project have a flaw, and a fix.
pub(super) const FLAWED: usize = 32;
/// How many source files each package has.
const FILES: usize = 16;
const MEMBERS: usize = 4;

pub(super) struct Subject {
    pub(super) folder: PathBuf,
    manager: Manager,
    advisories: PathBuf,
    cache: PathBuf,
    environment: Vec<(&'static str, String)>,
    _made_up: Option<(Registry, TempProject, TempDir)>,
}

impl Subject {
    /// `project`, which must be npm's or Yarn 1's.
    pub(super) fn given(lab: &Lab, project: &Project) -> Result<Self> {
        let lockfile = fs_err::read_to_string(project.folder.join(project.lockfile))?;
        if project.manager != Manager::Npm && !lockfile.contains("# yarn lockfile v1") {
            return Err(left_out("it needs npm's or Yarn 1's lockfile"));
        }
        Ok(Self {
            folder: project.folder.clone(),
            manager: project.manager,
            advisories: lab.advisories()?.to_owned(),
            cache: lab.cache().to_owned(),
            environment: environment(lab, project.manager, lab.cache())?,
            _made_up: None,
        })
    }

    /// A project whose test loads all of its `packages`. Under Yarn it is a workspace.
    pub(super) fn made_up(lab: &Lab, manager: Manager, packages: usize) -> Result<Self> {
        let registry = Registry::start((0..packages).map(|it| release(it, "1.0.0", packages)));
        let uses = |package: Package, step, first| {
            let numbers = (first..FLAWED).step_by(step);
            numbers.fold(package, |it, number| it.dep(&format!("{}@^1.0.0", name(number))))
        };
        let root = uses(package("app@1.0.0"), 1, 0).field("private", true);
        let root = root.script("test", "node index.js");
        let project = if manager == Manager::Yarn {
            (0..MEMBERS).fold(
                TempProject::new(&root.field("workspaces", ["packages/*"])),
                |it, at| {
                    let member = uses(package(&format!("member-{at}@1.0.0")), MEMBERS, at);
                    it.member(&format!("packages/{at}"), &member)
                },
            )
        } else {
            TempProject::new(&root)
        };

        // Caches go by the registry's address, which no later run has.
        let own = tempfile::tempdir_in(lab.scratch())?;
        let mut environment = environment(lab, manager, own.path())?;
        environment.extend(["npm_config_registry", "YARN_REGISTRY"].map(|it| (it, registry.url())));
        let advisories = own.path().join("advisories");
        fs_err::create_dir(&advisories)?;
        for number in 0..FLAWED {
            let flaw = advisory(&format!("GENERATED-{number}"), &name(number)).fixed("1.0.1");
            fs_err::write(advisories.join(format!("{number}.json")), flaw.json().to_string())?;
        }
        let (folder, cache) = (project.path().to_owned(), own.path().to_owned());
        let subject = Self { folder, manager, advisories, cache, environment, _made_up: None };
        let lock = match manager {
            Manager::Yarn => {
                "yarn install --non-interactive && rm -rf node_modules packages/*/node_modules"
            }
            _ => "npm install --package-lock-only --omit-lockfile-registry-resolved=false",
        };
        subject.shell(lab, lock).run_in(&subject.folder, lab.scratch())?;
        registry.publish((0..FLAWED).map(|it| release(it, "1.0.1", packages)));
        Ok(Self { _made_up: Some((registry, project, own)), ..subject })
    }

    pub(super) fn manager(&self) -> Manager {
        self.manager
    }

    pub(super) fn lockmend(&self, lab: &Lab, args: &[&str]) -> Step {
        self.lockmend_with(lab, args, &self.cache.join("lockmend"))
    }

    pub(super) fn lockmend_with(&self, lab: &Lab, args: &[&str], cache: &Path) -> Step {
        self.aim(lab.lockmend_with(args, &self.advisories, cache))
    }

    pub(super) fn shell(&self, lab: &Lab, command: &str) -> Step {
        self.aim(lab.shell(command))
    }

    /// The manager's frozen install, with more `flags`.
    pub(super) fn frozen_install(&self, lab: &Lab, flags: &str) -> Step {
        let command = match self.manager {
            Manager::Yarn => "yarn install --frozen-lockfile --non-interactive",
            _ => "npm ci",
        };
        self.shell(lab, &format!("{command} {flags}"))
    }

    pub(super) fn side(&self, name: &str, steps: impl IntoIterator<Item = Step>) -> Side {
        let steps = steps.into_iter().collect();
        Side { name: name.to_owned(), project: self.folder.clone(), steps }
    }

    fn aim(&self, step: Step) -> Step {
        self.environment.iter().fold(step, |step, (name, value)| step.env(name, value))
    }
}

/// The seconds that a run's report gives for one `phase`.
pub(super) fn spent(report: &Value, phase: &str) -> f64 {
    report["time"][phase].as_f64().unwrap_or(0.0)
}

/// What makes the manager, and lockmend, take a folder in `cache` for the user's own cache.
fn environment(lab: &Lab, manager: Manager, cache: &Path) -> Result<Vec<(&'static str, String)>> {
    let within = |name| cache.join(name).display().to_string();
    let mut all = vec![("npm_config_cache", within("npm"))];
    if manager == Manager::Yarn {
        all.extend([
            ("PATH", format!("{}:{}", lab.yarn()?.display(), env::var("PATH")?)),
            ("YARN_CACHE_FOLDER", within("yarn")),
            ("YARN_DISABLE_SELF_UPDATE_CHECK", "true".to_owned()),
        ]);
    }
    Ok(all)
}

fn name(number: usize) -> String {
    format!("generated-{number:04}")
}

/// The flawed packages are the direct ones, and each heads a chain of the others.
fn release(number: usize, version: &str, packages: usize) -> Package {
    let source = (0..60).fold(String::new(), |mut text, line| {
        writeln!(text, "exports.f{line} = (x) => x + {number};").expect("it is in memory");
        text
    });
    let bare = package(&format!("{}@{version}", name(number)));
    let whole = (0..FILES).fold(bare, |it, file| it.file(&format!("lib/{file}.js"), &source));
    match number + FLAWED {
        next if next < packages => whole.field("dependencies", json!({ name(next): "^1.0.0" })),
        _ => whole,
    }
}
