//! Honest work still succeeds.

use std::os::unix::fs::symlink;

use sandbox::{Gap, Step, looks_like_no_network};

use crate::kernel::{in_every_mode, left_out};
use crate::world::{COPY, HOME, NODE, World, locate, prefix, stdout};

/// Listens on the address in argv, connects to it and prints what it is sent.
const TALK: &str = r#"
    const net = require("net"), [kind] = process.argv.slice(1);
    const at = kind === "tcp" ? { host: "localhost", port: 0 } : { path: process.env.TMPDIR + "/s" };
    const server = net.createServer((peer) => peer.end("hello")).listen(at, () => {
        net.connect({ ...at, port: server.address().port }).on("end", () => server.close()).pipe(process.stdout);
    });"#;

#[test]
fn a_step_reaches_its_own_sockets_or_is_told_that_it_needs_the_network() {
    in_every_mode(async |sandbox| {
        for (kind, needs) in
            [("tcp", &[Gap::OwnLoopback][..]), ("unix", &[Gap::OwnLoopback, Gap::HostSockets])]
        {
            let outcome = sandbox.run(&World::new().node(TALK).args([kind])).await;
            if needs.iter().all(|gap| sandbox.gaps().contains(gap)) {
                let output = outcome.unwrap().output;
                assert!(looks_like_no_network(&output), "{output}");
            } else {
                assert_eq!(stdout(outcome), "hello");
            }
        }
    });
}

#[test]
fn tools_run_from_inside_the_hidden_home_and_through_links() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        let manager = world.path(HOME).join(".nvm");
        fs_err::create_dir_all(manager.join("v1/bin")).unwrap();
        symlink(&*NODE, manager.join("v1/bin/node")).unwrap();
        symlink("v1", manager.join("current")).unwrap();
        symlink(world.path(COPY), world.path("copy-link")).unwrap();

        let script = "const fs = require('fs'); fs.mkdirSync('a'); fs.renameSync('file', 'a/file');
                      require('os').networkInterfaces();
                      process.stdout.write(fs.readFileSync('../cache/file'))";
        let step = Step::new("node", world.path("copy-link"))
            .args(["-e", script])
            .envs([("PATH", manager.join("current/bin").to_str().unwrap())])
            .confined(world.confinement().readable([manager.join("current")]));
        assert_eq!(stdout(sandbox.run(&step).await), "precious");
        assert!(world.path(COPY).join("a/file").exists());
    });
}

#[test]
fn git_make_a_compiler_and_python_work() {
    let Some(python) = locate("python3", &["-c", "import sys; print(sys.executable)"]) else {
        return left_out("Python is not installed");
    };
    if locate("/bin/sh", &["-c", "PATH=/usr/bin:/bin; git --version && make -v && cc -v"]).is_none()
    {
        return left_out("git, make or cc is not in /usr/bin");
    }
    let python = fs_err::canonicalize(python).unwrap();
    let script = r#"set -e
        "$0" -c 'print("int puts(const char *); int main(void) { puts(\"built\"); }")' >addon.c
        make -s addon
        git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a
        ./addon"#;
    in_every_mode(async |sandbox| {
        let world = World::new();
        let confinement = world.confinement().readable([prefix(&python)]);
        let step = world.shell(script).args([&python]).confined(confinement);
        assert_eq!(stdout(sandbox.run(&step).await), "built\n");
    });
}
