//! Cargo workspaces, with the real Cargo and a loopback registry.

mod checks;
mod conflicts;
mod mixed;
mod planning;
mod publishing;
mod scanning;
mod sources;

use testkit::{
    Advisory, AdvisoryFolder, Crate, CrateRegistry, Machine, Registry, TempProject, Tool, advisory,
};

use crate::world::World;

/// A manifest with these lines as its dependencies. Further tables may follow them.
fn manifest(dependencies: &str) -> String {
    format!(
        "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\nrust-version = \"1.80\"\n\n[lib]\ndoctest = false\n\n[dependencies]\n{dependencies}\n"
    )
}

fn app(dependencies: &str) -> TempProject {
    TempProject::of_files([("Cargo.toml", &*manifest(dependencies)), ("src/lib.rs", "")])
}

/// The flaw `RUSTSEC-{name}`, which the crate `name` has below `fixed`.
fn flaw(name: &str, fixed: &str) -> Advisory {
    advisory(&format!("RUSTSEC-{name}"), name).on_crate().fixed(fixed)
}

/// A user whose settings name `crates` as a mirror.
fn world(
    project: TempProject,
    crates: &CrateRegistry,
    flaws: impl IntoIterator<Item = Advisory>,
) -> World {
    let registry = Registry::start([]);
    let machine = Machine::new(Tool::Bun, &registry).with_cargo(&crates.as_mirror());
    World { registry, machine, project, advisories: AdvisoryFolder::new(flaws) }
}

/// The same, once `project` has locked what is `published`.
fn locked(
    project: TempProject,
    published: impl IntoIterator<Item = Crate>,
    flaws: impl IntoIterator<Item = Advisory>,
) -> (World, CrateRegistry) {
    let crates = CrateRegistry::start(published, None);
    let world = world(project, &crates, flaws);
    world.cargo(&["generate-lockfile"]);
    (world, crates)
}

impl World {
    fn cargo(&self, args: &[&str]) -> String {
        self.machine.cargo(self.project.path(), args)
    }

    /// Each `name version` that Cargo.lock has from a registry or git.
    fn locked_crates(&self) -> Vec<String> {
        let text = self.project.read("Cargo.lock");
        let entries = text.split("[[package]]").filter(|it| it.contains("source = "));
        entries
            .map(|it| it.split('"').skip(1).step_by(2).take(2).collect::<Vec<_>>().join(" "))
            .collect()
    }
}
