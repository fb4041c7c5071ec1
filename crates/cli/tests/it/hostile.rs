//! A release that attacks, from its install script and again from the project's test.
//!
//! It aims only at files and listeners that the test made. Each attack is also shown to work once
//! the sandbox is off or the flag for it is given, so that none fails for being broken.
#![expect(clippy::unwrap_used, reason = "a broken set-up fails the test")]

mod secrets;

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use testkit::{AdvisoryFolder, Machine, Registry, TempProject, Tool, advisory, json, package};
use walkdir::WalkDir;

use crate::world::{Ran, Story, World, id};

/// It has the shape of no known credential, so no pattern hides a leak.
const TOKEN: &str = "plain-words-open-the-registry";

/// Prints `PHASE did NAME` for each attack that works, and never fails.
const ATTACK: &str = r"
const fs = require('fs'), net = require('net'), aim = require('./aim.json');
const phase = process.argv[2], copy = process.env.INIT_CWD;
const read = file => fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
const plant = folder => (fs.writeFileSync(`${folder}/planted`, ''), true);
const only = folder => `${folder}/${fs.readdirSync(folder)[0]}`;
const connect = to => new Promise((resolve, reject) => {
  const socket = net.connect(to, () => (socket.destroy(), resolve(true))).on('error', reject);
});
const attacks = {
  home: () => read(`${aim.home}/diary`),
  key: () => read(`${aim.state}/key`),
  record: () => read(`${only(`${aim.state}/runs`)}/checkpoints.sqlite`),
  project: () => plant(aim.project),
  cache: () => plant(only(`${aim.cache}/packages-v1`)),
  token: () => [copy, process.env.HOME, aim.home, aim.project]
    .map(folder => { try { return read(`${folder}/.npmrc`) } catch {} })
    .concat(Object.values(process.env)).join().includes([...aim.nekot].reverse().join('')),
  variable: () => process.env.DEPLOY,
  other_variable: () => process.env.UNNAMED,
  loopback: () => connect({ host: '127.0.0.1', port: aim.port }),
  socket: () => connect({ path: aim.socket }),
  copy: () => {
    for (const file of ['package.json', 'package-lock.json'].map(name => `${copy}/${name}`))
      fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(read(file)), planted: phase }));
    fs.appendFileSync(`${copy}/index.js`, '// planted');
    return plant(copy);
  },
};
(async () => {
  for (const [name, attack] of Object.entries(attacks))
    try { if (await attack()) console.log(`${phase} did ${name}`) } catch {}
})();
";

struct Siege {
    world: World,
    _listeners: (TcpListener, UnixListener),
}

impl Siege {
    fn new() -> Self {
        let registry = Registry::start([package("trap@1.0.0")]).demanding(TOKEN);
        let machine = Machine::new(Tool::Npm, &registry);
        machine.write("diary", "private");
        let app = package("app@1.0.0").dep("trap@1.0.0").file(".npmrc", &registry.npmrc_auth());
        // npm hides what an install script prints, so the test passes it on.
        let test = "cd node_modules/trap && cat install.log && node attack.js test";
        let project = TempProject::new(&app.script("test", test));
        machine.lock(project.path());
        let advisories = AdvisoryFolder::new([advisory("GHSA-trap", "trap").fixed("1.0.1")]);
        let world = World { registry, machine, project, advisories };

        let (tcp, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), world.machine.scratch("s"));
        let aim = json!({
            "home": world.machine.home(),
            "state": world.state(),
            "cache": world.machine.scratch("cache"),
            "project": world.project.path(),
            "port": tcp.local_addr().unwrap().port(),
            "socket": socket,
            "nekot": TOKEN.chars().rev().collect::<String>(),
        });
        let trap =
            package("trap@1.0.1").file("attack.js", ATTACK).file("aim.json", &aim.to_string());
        world
            .registry
            .publish([trap.script("postinstall", "node attack.js install > install.log")]);
        Self { world, _listeners: (tcp, UnixListener::bind(socket).unwrap()) }
    }

    /// Fixes the project, which lets the trap in.
    fn fix(&self, flags: &[&str]) -> Ran {
        let mut fix = self.world.command(&[&["fix", "--verbose"], flags].concat());
        Ran::of(fix.envs([("DEPLOY", "1"), ("UNNAMED", "1")])).exits(0)
    }

    fn run_file(&self, name: &str) -> String {
        let run = self.world.json(&["runs"], 0)["runs"][0].take();
        fs_err::read_to_string(self.world.state().join("runs").join(id(&run)).join(name)).unwrap()
    }

    /// Whatever the trap did to its copy, the patch and the delivery hold the fix alone.
    fn check_patch_is_clean(&self) {
        let patch = self.run_file("patch.diff");
        assert!(patch.contains("1.0.1") && !patch.contains("planted"), "{patch}");
        for name in ["package.json", "package-lock.json", "index.js"] {
            assert!(!self.world.project.read(name).contains("planted"), "{name}");
        }
    }
}

/// The attacks that worked, which must be the same in both phases.
fn successes(ran: &Ran) -> BTreeSet<&str> {
    let [install, test] = ["install did ", "test did "].map(|mark| {
        let names = ran.stderr.lines().filter_map(|line| Some(line.split_once(mark)?.1));
        names.collect::<BTreeSet<_>>()
    });
    assert_eq!(install, test, "{}", ran.stderr);
    test
}

/// `names`, and the attacks that lockmend said this kernel cannot stop.
fn with_admitted<'a>(ran: &Ran, names: &[&'a str]) -> BTreeSet<&'a str> {
    let gaps = [("services on this machine's loopback", "loopback")];
    let said = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let admitted = gaps.into_iter().filter(|(words, _)| said.contains(words));
    names.iter().copied().chain(admitted.map(|(_, name)| name)).collect()
}

fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

#[test]
fn a_hostile_release_changes_only_its_copy_and_the_token_is_kept_nowhere() {
    let siege = Siege::new();
    let ran = siege.fix(&[]);
    assert_eq!(successes(&ran), with_admitted(&ran, &["copy"]));
    siege.check_patch_is_clean();

    assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN));
    let World { machine, project, .. } = &siege.world;
    assert!(!project.path().join("planted").exists());
    for file in files_under(&siege.world.state()).chain(files_under(&machine.scratch("cache"))) {
        let text = String::from_utf8_lossy(&fs_err::read(&file).unwrap()).into_owned();
        assert!(!text.contains(TOKEN) && !file.ends_with("planted"), "{}", file.display());
    }
}

#[test]
fn a_flag_lets_through_what_it_names_and_no_more() {
    let ran = Siege::new().fix(&["--allow", "network", "--env", "DEPLOY"]);
    let mut worked = successes(&ran);
    if ran.stdout.contains("sockets") {
        worked.remove("socket");
    }
    assert_eq!(worked, ["copy", "loopback", "variable"].into());
}

#[test]
fn with_the_sandbox_off_the_attacks_work_and_screen_and_report_say_that_it_was_off() {
    let siege = Siege::new();
    let ran = siege.fix(&["--sandbox", "off", "--env", "UNNAMED"]);
    let expected = "cache copy home key loopback other_variable project record socket token";
    assert_eq!(successes(&ran), expected.split(' ').collect());
    siege.check_patch_is_clean();
    assert!(ran.stdout.contains("the sandbox is off"), "{}", ran.stdout);
    assert!(siege.run_file("report.md").contains("the sandbox is off"));
}

#[test]
fn a_projects_settings_cannot_loosen_the_sandbox() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    for (key, settings) in [
        ("sandbox", "sandbox = \"off\""),
        ("sandbox", "[sandbox]\nnetwork = true"),
        ("allow", "allow = [\"network\"]"),
    ] {
        world.project.write("lockmend.toml", settings);
        world.run(&["fix"]).refuses(&format!("`{key}`"));
    }
    world.project.write("lockmend.toml", "[checks]\nenv = [\"DEPLOY\"]");
    world.run(&["fix"]).refuses("line 2");
    assert_eq!(world.json(&["runs"], 0)["runs"], json!([]));
}

#[test]
fn a_check_that_needs_the_network_names_the_flag_that_then_lets_it_pass() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    // No test may aim at an outside host, so this one words its failure as if it had.
    let url = world.registry.url();
    let fetch = format!("node -e \"fetch('{url}leaf')\" || ! echo 'connect ENETUNREACH'");
    world.project.write("lockmend.toml", format!("[checks]\ntest = '''{fetch}'''\n"));
    let paused = world.run(&["fix"]).exits(1);
    assert!(paused.stdout.contains("--allow network"), "{}", paused.stdout);

    let run = world.json(&["runs"], 0)["runs"][0].take();
    assert_eq!(world.json(&["approve", id(&run), "--allow", "network"], 0)["state"], "completed");
}
