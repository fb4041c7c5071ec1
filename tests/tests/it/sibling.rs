//! A plugin that is registered with one line gets every command.

use std::process::Command;

use serde_json::{Value, json};
use testkit::{AdvisoryFolder, Machine, Registry, TempProject, Tool, advisory, package};

const DOCKERFILE: &str =
    "FROM node:18-alpine AS build\r\nFROM --platform=linux/amd64 nginx:1.24.0\r\n";

struct Shop {
    advisories: AdvisoryFolder,
    machine: Machine,
    _registry: Registry,
}

impl Shop {
    fn new() -> Self {
        let flaw = |id, name: &str, version: &str| {
            let package = json!({ "ecosystem": "Docker", "name": name });
            advisory(id, name)
                .field("affected", json!([{ "package": package, "versions": [version] }]))
        };
        let registry = Registry::start(["node@1.0.0", "node@1.0.1"].map(package));
        let advisories = AdvisoryFolder::new([
            flaw("GHSA-2222-2222-2222", "node", "18-alpine"),
            flaw("GHSA-3333-3333-3333", "nginx", "1.24.0"),
            advisory("GHSA-4444-4444-4444", "node").fixed("1.0.1"),
        ]);
        Self { advisories, machine: Machine::new(Tool::Npm, &registry), _registry: registry }
    }

    /// Its test refuses `nginx:1.25.0`.
    fn image() -> TempProject {
        let project = TempProject::new(&package("shop@1.0.0"));
        fs_err::remove_file(project.path().join("package.json")).unwrap();
        project.write("Dockerfile", DOCKERFILE);
        project.write("base-images.txt", "node:20-alpine\nnginx:1.25.0\nnginx:1.26.0\n");
        project.write("lockmend.toml", "[checks]\ntest = '! grep 1.25 Dockerfile'\n");
        project.commit();
        project
    }

    #[track_caller]
    fn run(&self, project: &TempProject, line: &str, code: i32) -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lockmend-dockerfile"));
        command.env_clear().envs(self.machine.env()).current_dir(project.path());
        let output = command
            .arg("--advisories")
            .arg(self.advisories.path())
            .args(line.split(' '))
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
        serde_json::from_str(&stdout).unwrap_or(Value::String(stdout))
    }
}

#[test]
fn a_dockerfile_is_scanned_fixed_on_a_branch_approved_and_shown() {
    let (shop, project) = (Shop::new(), Shop::image());
    let scan = shop.run(&project, "scan --format json", 1);
    let mut versions = scan["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["version"].to_string())
        .collect::<Vec<_>>();
    versions.sort();
    assert_eq!(versions, [r#""1.24.0""#, r#""18-alpine""#]);

    let paused = shop.run(&project, "fix --branch images --format json", 1);
    assert_eq!(project.git(&["show", "images:Dockerfile"]), DOCKERFILE.replace("1.24", "1.26"));
    let run = paused["run"].as_str().unwrap();
    shop.run(&project, &format!("approve {run} --allow major"), 0);
    let fixed = DOCKERFILE.replace("1.24", "1.26").replace("18-", "20-");
    assert_eq!(project.git(&["show", "images:Dockerfile"]), fixed);
    assert_eq!(project.read("Dockerfile"), DOCKERFILE);

    let shown = shop.run(&project, &format!("show {run} --format openvex"), 0).to_string();
    assert!(shown.contains("pkg:docker/node@18-alpine") && !shown.contains("pkg:npm"), "{shown}");
    shop.run(&project, &format!("verify {run}"), 0);
}

#[test]
fn a_batch_gives_each_project_to_its_plugin() {
    let (shop, image) = (Shop::new(), Shop::image());
    let app = TempProject::new(&package("app@1.0.0").dep("node@1.0.0"));
    shop.machine.lock(app.path());
    app.write("Dockerfile", DOCKERFILE);
    app.write("base-images.txt", "");
    let list = shop.machine.scratch("list");
    fs_err::write(&list, format!("{}\n{}\n", image.path().display(), app.path().display()))
        .unwrap();

    shop.run(&image, &format!("batch {} --allow major", list.display()), 0);

    assert!(image.read("Dockerfile").starts_with("FROM node:20-alpine "));
    assert!(app.read("package.json").contains("1.0.1"));
    shop.run(&app, "scan", 0);
    shop.run(&app, "scan --manager docker", 1);
}
