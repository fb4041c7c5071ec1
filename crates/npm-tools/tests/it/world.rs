//! A user, a project and a copy of it.

use std::path::PathBuf;

use npm_tools::{Config, Error, Host, PackageManager, Ran, read_project, scrub};
use sandbox::Sandbox;
use testkit::{Machine, Package, Registry, TempProject, Tool};
use walkdir::WalkDir;

pub(crate) const TOKEN: &str = "made-up-registry-credential";

pub(crate) struct World {
    pub(crate) machine: Machine,
    pub(crate) project: TempProject,
    pub(crate) host: Host,
    pub(crate) copy: PathBuf,
}

impl World {
    pub(crate) fn new(tool: Tool, registry: &Registry, root: &Package) -> Self {
        let machine = Machine::new(tool, registry);
        let sandbox = Sandbox::detect().unwrap();
        let host = Host::new(machine.env(), machine.home(), machine.scratch("cache"), sandbox);
        let copy = machine.scratch("the cöpy");
        Self { machine, project: TempProject::named("my project", root), host, copy }
    }

    pub(crate) fn locked(tool: Tool, registry: &Registry, root: &Package) -> Self {
        let world = Self::new(tool, registry, root);
        world.machine.lock(world.project.path());
        world
    }

    /// Writes the project's files over the copy's, without their credentials.
    pub(crate) fn sync(&self) {
        if self.copy == self.project.path() {
            return;
        }
        let entries = WalkDir::new(self.project.path()).into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let name = entry.path().strip_prefix(self.project.path()).unwrap();
            let (target, bytes) = (self.copy.join(name), fs_err::read(entry.path()).unwrap());
            fs_err::create_dir_all(target.parent().unwrap()).unwrap();
            fs_err::write(&target, scrub(name.to_str().unwrap(), &bytes)).unwrap();
            fs_err::set_permissions(target, entry.path().metadata().unwrap().permissions())
                .unwrap();
        }
    }

    pub(crate) async fn try_manager(&self) -> Result<PackageManager, Error> {
        self.sync();
        let project = read_project(self.project.path(), None)?;
        let config = Config::read(&self.host, self.project.path(), project.format)?;
        PackageManager::provide(&self.host, &config, &project).await
    }

    pub(crate) async fn manager(&self) -> PackageManager {
        self.try_manager().await.unwrap()
    }

    pub(crate) fn in_copy(&self, path: &str) -> String {
        fs_err::read_to_string(self.copy.join(path)).unwrap()
    }
}

/// The log of a step that must have passed.
#[track_caller]
pub(crate) fn passed(ran: Result<Ran, Error>) -> String {
    let ran = ran.unwrap();
    assert!(ran.passed(), "`{}` {}:\n{}", ran.command(), ran.ending(), ran.log());
    ran.log().to_owned()
}

/// Declares one test of `$check` for each manager.
macro_rules! for_managers {
    ($check:ident) => {
        for_managers!($check: npm Npm, pnpm8 Pnpm8, pnpm10 Pnpm10, pnpm12 Pnpm12, yarn1 Yarn1, berry Berry, bun Bun);
    };
    ($check:ident: $($name:ident $tool:ident),+) => {
        mod $check {
            $(#[tokio::test]
            async fn $name() {
                super::$check(testkit::Tool::$tool).await;
            })+
        }
    };
}
pub(crate) use for_managers;
