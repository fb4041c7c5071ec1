//! Packages a script that shows what reaches it, then unpacks and installs that with real tools.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const PROBE: &str = r#"#!/bin/sh
case $1 in
  --version) echo "lockmend VERSION" ;;
  man | completions) echo "$*" ;;
  wait) trap 'kill $!; exit 7' TERM; sleep 60 & echo ready; wait ;;
  die) kill -INT $$ ;;
  *) printf '[%s]' "$@"; cat; exit 3 ;;
esac
"#;

fn dist(folder: &Path, version: &str) -> Output {
    let probe = folder.join("probe");
    fs_err::write(&probe, PROBE.replace("VERSION", version)).expect("the folder is writable");
    fs_err::set_permissions(&probe, PermissionsExt::from_mode(0o755)).expect("the file is ours");
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.args(["dist", "--binary"]).arg(probe).arg("--out").arg(folder);
    xtask.output().expect("xtask runs")
}

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output();
    let output = output.expect("sh runs");
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn the_archive_unpacks_and_the_packages_launch() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let output = dist(folder, env!("CARGO_PKG_VERSION"));
    assert!(output.status.success(), "{output:?}");
    assert_eq!(shell(folder, "shasum -c SHA256SUMS").matches(": OK").count(), 3);

    let unpacked = "tar -xf *.tar.gz; cd lockmend-*/; ./lockmend man; cat man/* completions/_*";
    assert_eq!(shell(folder, unpacked), "man\nman\ncompletions zsh\n");
    let notices = shell(folder, "cat lockmend-*/LICENSE-MIT lockmend-*/THIRD-PARTY-NOTICES");
    assert!(notices.contains("\ntokio 1.") && !notices.contains("\nproptest "));

    shell(folder, "npm install --offline --cache=cache --ignore-scripts --prefix=app ./*.tgz");
    let launcher = folder.join("app/node_modules/.bin/lockmend");
    let echo = "echo in | app/node_modules/.bin/lockmend 'a b' '' '$x' --help || echo $?";
    assert_eq!(shell(folder, echo), "[a b][][$x][--help]in\n3\n");
    assert_eq!(Command::new(&launcher).arg("die").status().unwrap().signal(), Some(2));

    let mut waiting = Command::new(&launcher).arg("wait").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(waiting.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    shell(folder, &format!("kill -TERM {}", waiting.id()));
    assert_eq!(waiting.wait().unwrap().code(), Some(7));

    shell(folder, "rm -r app/node_modules/lockmend-*");
    let output = Command::new(&launcher).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("is not installed"));
}

#[test]
fn a_binary_of_another_version_is_refused() {
    let output = dist(TempDir::new().unwrap().path(), "0.0.0");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("is `lockmend 0.0.0`, not"));
}
