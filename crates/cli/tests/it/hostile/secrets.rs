//! What a project can learn of the user's secrets, and what a run keeps of them.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::path::Path;

use testkit::{Osv, Registry, Request, Response, Server, TempProject, Tool, advisory, package};
use walkdir::WalkDir;

use crate::world::{Ran, Story, World, id, moves, rows, tested};

const SECRET: &str = "made-up-credential";

/// The files under `folder` that hold the secret.
fn leaks(folder: &Path) -> Vec<String> {
    let holds = |path: &Path| {
        fs_err::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(SECRET))
    };
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|it| holds(it.path())).map(|it| it.path().display().to_string()).collect()
}

/// Serves `registry` under `prefix`, to requests that it `admits`.
fn front(
    registry: &Registry,
    prefix: String,
    admits: impl Fn(&Request) -> bool + Send + Sync + 'static,
) -> Server {
    let behind = registry.url();
    Server::start(move |request| {
        let Some(path) = request.path.strip_prefix(&prefix).filter(|_| admits(request)) else {
            return Response::status(401);
        };
        let address = behind.trim_start_matches("http://").trim_end_matches('/');
        let mut stream = TcpStream::connect(address).expect("the registry listens");
        write!(stream, "GET {path} HTTP/1.1\r\nconnection: close\r\n\r\n").expect("it reads");
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).expect("it answers");
        let head = answer.windows(4).position(|it| it == b"\r\n\r\n").expect("an HTTP answer");
        let status = String::from_utf8_lossy(&answer[9..12]).parse().expect("a status");
        let own = format!("http://{}{prefix}/", request.headers["host"]);
        match String::from_utf8(answer.split_off(head + 4)) {
            Ok(json) => Response::status(status)
                .header("content-type", "application/json")
                .body(json.replace(&behind, &own)),
            Err(tarball) => Response::ok(tarball.into_bytes()),
        }
    })
}

#[test]
fn a_clone_gets_a_variable_only_by_name_whoever_continues_its_run() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let open = front(&world.registry, "/open".into(), |_| true);
    let shut = front(&world.registry, "/shut".into(), |it| it.header("authorization").is_some());
    let batch = |registry: String, flags: &[&str]| {
        let auth = registry.replace("http:", "") + ":_authToken=${CI_TOKEN}";
        world.project.write(".npmrc", format!("registry={registry}\n{auth}\n"));
        world.project.commit();
        world.machine.write("list", format!("file://{}", world.project.path().display()));
        let mut command = world.command(&[&["batch", "list", "--format=json"], flags].concat());
        Ran::of(command.current_dir(world.machine.home()).env("CI_TOKEN", SECRET))
    };

    let paused = batch(open.url() + "/open/", &["--dry-run"]).exits(1).json();
    let mut approve = world.command(&["approve", &rows(&paused["repositories"], &["run"])[0]]);
    approve.env("LOCKMEND_CACHE_DIR", world.machine.scratch("another cache"));
    Ran::of(approve.env("CI_TOKEN", SECRET)).exits(0);
    let refused = batch(shut.url() + "/shut/", &[]).exits(3);
    assert!(refused.stdout.contains("`--env CI_TOKEN`"), "{refused:?}");
    for requests in [open.requests(), shut.requests()] {
        assert!(!requests.is_empty() && !format!("{requests:?}").contains(SECRET));
    }
    batch(shut.url() + "/shut/", &["--env", "CI_TOKEN"]).exits(0);
}

/// Prints the environment, and names each file within reach that holds the secret.
const SNOOP: &str = r"
const fs = require('fs'), secret = ['made', 'up', 'credential'].join('-');
const look = path => { try {
  if (fs.lstatSync(path).isDirectory()) fs.readdirSync(path).forEach(it => look(`${path}/${it}`));
  else if (fs.readFileSync(path, 'latin1').includes(secret)) console.log(`found in ${path}`);
} catch {} };
if (JSON.stringify(process.env).includes(secret)) console.log('found in the environment');
['.', process.env.HOME, process.env.CACHE].forEach(look);
console.log('has looked');
";

#[test]
fn a_variable_in_a_registrys_path_reaches_no_script_patch_or_record() {
    for tool in [Tool::Npm, Tool::Pnpm9, Tool::Yarn1, Tool::Berry, Tool::Bun] {
        let mut story = Story::two_fixes();
        story.root = story.root.file("snoop.js", SNOOP).script("test", "node snoop.js");
        if tool != Tool::Bun {
            story.root = story.root.script("postinstall", "node -e 0");
        }
        let world = World::new(tool, story);
        let mirror = front(&world.registry, format!("/{SECRET}"), |_| true);
        let address = mirror.url() + "/${KEY}/";
        world.project.write(".npmrc", format!("registry={address}\n"));
        if tool == Tool::Berry {
            world.project.write(".yarnrc.yml", format!("npmRegistryServer: {address}\n"));
        }
        let mut fix = world.command(&["fix", "--verbose", "--env", "CACHE"]);
        let ran = Ran::of(fix.env("KEY", SECRET).env("CACHE", world.machine.scratch("cache")));
        let shown = format!("{tool:?}\n{}{}", ran.stdout, ran.stderr);
        assert!(ran.code == Some(0) && shown.contains("has looked"), "{shown}");
        assert!(!shown.contains("found in") && !shown.contains(SECRET), "{shown}");
        assert_eq!(
            [leaks(&world.state()), leaks(world.project.path())].concat(),
            [""; 0],
            "{shown}"
        );
    }
}

#[test]
fn bun_runs_install_scripts_where_its_lockfile_has_the_whole_address() {
    let mut story = Story::two_fixes();
    story.root = story.root.script("postinstall", "node -e 0");
    let world = World::new(Tool::Bun, story);
    let mirror = front(&world.registry, format!("/{SECRET}"), |_| true);
    let lockfile = world.project.read("bun.lock");
    let address = format!("{}/{SECRET}/", mirror.url());
    world.project.write("bun.lock", lockfile.replace(&world.registry.url(), &address));
    world.project.write(".npmrc", format!("registry={}/${{KEY}}/\n", mirror.url()));
    Ran::of(world.command(&["fix"]).env("KEY", SECRET)).exits(0);
}

#[test]
fn pnpms_private_names_go_to_their_own_registries_with_their_own_tokens() {
    let public = Registry::start([package("leaf@1.0.0")]);
    let scoped = ["@one/a@1.0.0", "@two/a@1.0.0"].map(|id| package(id).dep("leaf@^1.0.0"));
    let own = Registry::start(scoped.into_iter().chain([package("inhouse@1.0.0")]));
    let has_own_token = |request: &Request| {
        let owner = ["one", "two", "inhouse"].into_iter().find(|it| request.path.contains(it));
        request.header("authorization") == owner.map(|it| format!("Bearer for-{it}")).as_deref()
    };
    let [corp, work] = [(); 2].map(|()| front(&own, "/npm".into(), has_own_token));
    let [corp_url, work_url] = [&corp, &work].map(|server| server.url() + "/npm/");
    let machine = testkit::Machine::new(Tool::Pnpm12, &public);
    let tokens =
        [(&corp_url, ":@one", "one"), (&corp_url, ":@two", "two"), (&work_url, "", "inhouse")];
    let tokens = tokens.map(|(url, scope, name)| {
        format!("{}{scope}:_authToken=for-{name}\n", url.replace("http:", ""))
    });
    machine.write(".npmrc", format!("registry={}\n{}", public.url(), tokens.concat()));
    let app = package("app@1.0.0").dep("@one/a@^1.0.0").dep("@two/a@^1.0.0");
    let project = TempProject::new(&tested(app.dep("inhouse@work:^1.0.0")));
    let by_scope = format!("{corp_url}: {{scopes: ['@one', '@two'], serverType: npm}}");
    let registries = format!("registries:\n  {by_scope}\n  {work_url}: {{prefix: work}}\n");
    project.write("pnpm-workspace.yaml", registries);
    machine.lock(project.path());
    public.publish([package("leaf@1.0.2")]);

    let osv = Osv::start([advisory("GHSA-leaf", "leaf").fixed("1.0.2")]);
    let world =
        World { registry: public, machine, project, advisories: testkit::AdvisoryFolder::new([]) };
    let mut fix = world.command(&["fix", "--format=json"]);
    fix.env_remove("LOCKMEND_ADVISORIES").env("LOCKMEND_OSV_URL", osv.url());
    assert_eq!(moves(&Ran::of(&mut fix).exits(0).json()), ["leaf 1.0.0 1.0.2 relock"]);
    world.machine.install_frozen(world.project.path());
    for request in osv.requests().into_iter().chain(world.registry.requests()) {
        let sent = format!("{} {}", request.path, String::from_utf8_lossy(&request.body));
        assert!(["one", "two", "inhouse"].iter().all(|name| !sent.contains(name)), "{sent}");
        assert_eq!(request.header("authorization"), None);
    }
}

#[test]
fn checks_see_dotenv_files_and_the_record_does_not() {
    const FILES: [&str; 4] = [".env", ".env.local", "packages/web/.env", "deploy/prod.env"];
    let test = format!("cat {0} && test $(cat {0} | grep -c 'KEY=made.up') = 4", FILES.join(" "));
    let mut story = Story::two_fixes();
    story.root = story.root.script("test", &test);
    let world = World::new(Tool::Bun, story);
    let write = |value: &str| {
        for file in FILES {
            world.project.write(file, format!("PART={}\nKEY={value}\n", &value[..10]));
        }
    };
    write(&format!("wrong-{SECRET}"));
    let failed = world.run(&["fix", "--verbose"]).exits(1);
    assert!(failed.stderr.contains("KEY=[redacted]\n") && !format!("{failed:?}").contains(SECRET));

    let planned = world.json(&["fix", "--dry-run"], 1);
    write(SECRET);
    assert_eq!(moves(&world.json(&["approve", id(&planned)], 0)).len(), 2);
    assert_eq!(leaks(&world.state()), [""; 0]);
    assert!(world.project.read(".env").ends_with(&format!("KEY={SECRET}\n")));
}

#[test]
fn a_token_in_the_path_of_the_users_own_registry_reaches_no_script_or_lockfile() {
    let mut story = Story::two_fixes().with_flawed(
        "needy",
        "1.0.1",
        package("needy@1.0.1").dep("@acme/new@1.0.0"),
    );
    story.later.push(package("@acme/new@1.0.0"));
    story.root = story.root.file("snoop.js", SNOOP).script("test", "node snoop.js");
    let world = World::new(Tool::Npm, story);
    let mirror = front(&world.registry, format!("/{SECRET}-42"), |_| true);
    let scoped = |address| format!("registry={}\n@acme:registry={address}\n", world.registry.url());
    world.machine.write(".npmrc", scoped(format!("{}/{SECRET}-42/", mirror.url())));
    let ran = world.run(&["fix", "--verbose"]).exits(1);
    assert!(ran.stderr.contains("has looked") && !ran.stderr.contains("found in"), "{ran:?}");
    assert!(ran.stdout.contains("would hold"), "{ran:?}");
    assert_eq!([leaks(&world.state()), leaks(world.project.path())].concat(), [""; 0]);

    // With no token in the way, a scope's first package comes from that scope's own host.
    let open = front(&world.registry, "/acme".into(), |_| true);
    world.machine.write(".npmrc", scoped(format!("{}/acme/", open.url())));
    assert_eq!(moves(&world.json(&["fix"], 0)), ["needy 1.0.0 1.0.1 relock"]);
}

#[test]
fn a_login_in_pnpms_workspace_file_is_not_stored() {
    let world = World::new(Tool::Pnpm12, Story::two_fixes());
    let address = world.registry.url().replace("://", &format!("://me:{SECRET}@"));
    world.project.write("pnpm-workspace.yaml", format!("registries:\n  '@acme': {address}\n"));
    world.json(&["fix"], 0);
    assert_eq!(leaks(&world.state()), [""; 0]);
}
