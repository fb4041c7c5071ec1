//! Every real manager can lock, install and run a project from the loopback registry.

use testkit::{Machine, Registry, TempProject, Tool, package};

#[test]
fn every_manager_installs_what_it_locked_from_a_private_registry() {
    for tool in Tool::ALL {
        let top = package("@acme/top@1.0.0").dep("leaf@^1.0.0").bundle(&package("inner@2.0.0"));
        let registry = Registry::start([top, package("leaf@1.0.0"), package("inner@2.0.0")])
            .demanding("s3cret");
        let app = package("app@1.0.0")
            .dep("@acme/top@^1.0.0")
            .script("show", "node -p \"JSON.stringify(require('./index.js'))\"");
        let project = TempProject::new(&app);
        let machine = Machine::new(tool, &registry);

        machine.lock(project.path());
        assert!(!project.path().join("node_modules").exists(), "{tool:?}");
        registry.publish([package("leaf@1.0.1")]);
        machine.install_frozen(project.path());

        let shown = machine.run(project.path(), &["run", "show"]);
        assert!(shown.contains(r#""name":"leaf","version":"1.0.0""#), "{tool:?}: {shown}");
        assert!(shown.contains(r#""name":"inner","version":"2.0.0""#), "{tool:?}: {shown}");
    }
}
