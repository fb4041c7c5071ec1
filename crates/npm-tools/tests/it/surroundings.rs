//! What a step needs from the user's machine, and what it must not find there.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{Package, Registry, Tool, package};

use crate::world::{TOKEN, World, for_managers, passed};

fn registry() -> Registry {
    Registry::start([package("leaf@1.0.0")])
}

fn app() -> Package {
    package("app@1.0.0").dep("leaf@1.0.0").script("test", "node .")
}

fn write_program(path: &Path, script: &str) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    fs_err::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs_err::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn put_first_on_path(world: &mut World, folder: &Path) {
    let path = world.host.environment.get_mut("PATH").unwrap();
    *path = format!("{}:{path}", folder.display());
}

/// Copies this machine's Node into `prefix`, with a header and a global `npmrc` that has a token.
fn install_node(prefix: &Path) {
    let answer = Command::new("node").args(["-p", "process.execPath"]).output().unwrap();
    let real = PathBuf::from(String::from_utf8(answer.stdout).unwrap().trim());
    for folder in ["bin", "etc", "include/node"] {
        fs_err::create_dir_all(prefix.join(folder)).unwrap();
    }
    // A program cannot start while it is open for writing, and another test's fork can keep it so.
    assert!(Command::new("cp").arg(real).arg(prefix.join("bin/node")).status().unwrap().success());
    fs_err::write(prefix.join("include/node/node.h"), "the header\n").unwrap();
    fs_err::write(prefix.join("etc/npmrc"), format!("//a.example/:_authToken={TOKEN}")).unwrap();
}

#[tokio::test]
async fn a_version_managers_node_and_python_serve_native_builds() {
    let registry = registry();
    let mut world = World::locked(Tool::Npm, &registry, &app());
    let (node, python) = (world.host.home.join(".nvm/v20"), world.host.home.join(".pyenv/3"));
    install_node(&node);
    let (prefix, program) = (python.display(), python.join("bin/python3"));
    let answer = format!("[ $1 = -I ] && echo {prefix} && echo $0 || cat {prefix}/lib/os.py");
    write_program(&program, &answer);
    world.machine.write(".pyenv/3/lib/os.py", "the library\n");
    let shims = world.host.home.join(".pyenv/shims");
    write_program(&shims.join("python3"), &format!("exec {} \"$@\"", program.display()));
    put_first_on_path(&mut world, &node.join("bin"));
    put_first_on_path(&mut world, &shims);

    let manager = world.manager().await;
    passed(manager.install(&world.copy).await);
    let run = async |command: &str| manager.run_command(&world.copy, command).await;
    let build = "node -p process.execPath; cat $npm_config_nodedir/include/*/*; python3 gyp.py";
    let expected = format!("{}/bin/node\nthe header\nthe library\n", node.display());
    assert_eq!(passed(run(build).await), expected);
    assert!(!run(&format!("grep -q _auth {}/etc/npmrc", node.display())).await.unwrap().passed());
}

#[tokio::test]
async fn a_global_npmrc_in_a_readable_folder_is_hidden_if_it_has_credentials() {
    let registry = registry();
    let mut world = World::locked(Tool::Npm, &registry, &app());
    // Node's `lib` stands for `/usr` or `/etc`, which a test cannot write to.
    let prefix = world.machine.scratch("node");
    install_node(&prefix);
    put_first_on_path(&mut world, &prefix.join("bin"));
    let file = prefix.join("lib/npmrc");
    fs_err::create_dir(prefix.join("lib")).unwrap();
    world.host.environment.insert("npm_config_globalconfig".into(), file.display().to_string());

    for (credential, is_readable) in [("", true), ("//a.example/:_authToken=made-up", false)] {
        fs_err::write(&file, format!("fund=false\n{credential}")).unwrap();
        let read = format!("grep -q fund {}", file.display());
        let ran = world.manager().await.run_command(&world.copy, &read).await.unwrap();
        assert_eq!(ran.passed(), is_readable);
    }
}

for_managers!(settings_above_the_copy_are_not_read: yarn1 Yarn1, berry Berry);
async fn settings_above_the_copy_are_not_read(tool: Tool) {
    let registry = registry();
    let mut world = World::locked(tool, &registry, &app().script("nested", "yarn run test"));
    // Without namespaces a step finds these and cannot read them. Nonsense fails in the same way.
    world.host.sandbox = sandbox::Sandbox::off();
    fs_err::create_dir(world.copy.with_file_name(".npmrc")).unwrap();
    for name in [".yarnrc", ".yarnrc.yml", "package.json"] {
        fs_err::write(world.copy.with_file_name(name), "{ : [").unwrap();
    }
    let manager = world.manager().await;
    passed(manager.install(&world.copy).await);
    passed(manager.run_script(&world.copy, "nested").await);
}
