//! Servers for the checks: the project's own, and the user's.

use testkit::{Response, Server, Tool};

use crate::world::{Ran, Story, World, id, moves, remaining};

fn with_settings(settings: &str) -> World {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.write("lockmend.toml", settings);
    world
}

#[test]
fn setup_and_checks_reach_a_service_that_the_host_cannot() {
    let world = with_settings(
        r#"[checks]
        services = ["node server.js &"]
        setup = ["node client.js put"]
        test = "node client.js get"
        [checks.env]
        PORT = 4123"#,
    );
    let server = "let seen = '';
        require('http').createServer((request, response) => response.end(seen += request.url))
            .listen(process.env.PORT)";
    let client = "fetch(`http://127.0.0.1:${process.env.PORT}/${process.argv[2]}`)
        .then(it => it.text()).then(it => process.exit(['/put', '/put/get'].includes(it) ? 0 : 1))";
    world.project.write("server.js", server);
    world.project.write("client.js", client);
    // The same port is taken on the host.
    let _taken = std::net::TcpListener::bind("127.0.0.1:4123");
    world.run(&["fix", "--strict"]).exits(0).says("install and test.");
}

#[test]
fn a_service_that_stops_fails_the_install_with_its_log() {
    let world = with_settings("[checks]\nservices = ['echo no such database; exit 3']");
    world.run(&["fix", "--strict"]).exits(1).says("| no such database");
}

#[test]
fn lint_judges_a_fix_like_any_check() {
    let world = with_settings("[checks]\nlint = 'grep -q 1.0.0 node_modules/leaf/package.json'");
    let run = world.json(&["fix", "--attempts=1"], 1);
    assert_eq!(moves(&run), ["direct 1.0.0 1.0.1 bump"]);
    assert_eq!(remaining(&run), ["leaf broke_check"]);
}

#[test]
fn a_project_cannot_open_an_address_or_set_a_variable_without_a_name() {
    with_settings("[checks]\nallow-host = ['localhost:1']").run(&["fix"]).refuses("unknown field");
    with_settings("[checks.env]\n'A=B' = 'c'").run(&["fix"]).refuses("name of a variable");
}

/// Passes if it reaches `OPEN`, and cannot reach `SHUT`.
const CLIENT: &str = "const { OPEN, SHUT } = process.env;
const reach = url => new Promise((yes, no) => require('http').get(url, yes).on('error', no));
reach(OPEN).then(() => reach(SHUT).then(() => process.exit(1), () => process.exit(0)));";

#[test]
fn approval_opens_the_one_address_that_a_pause_names() {
    let [open, shut] = [(); 2].map(|()| Server::start(|_| Response::ok("")));
    let (open_url, shut_url) = (open.url(), shut.url());
    let world = with_settings(&format!(
        "[checks]\ntest = 'node client.js'\nenv = {{ OPEN = '{open_url}', SHUT = '{shut_url}' }}"
    ));
    world.project.write("client.js", CLIENT);
    let run = world.json(&["fix"], 1);
    let address = open_url.replace("http://127.0.0.1", "localhost");
    let command = format!("lockmend approve {} --allow-host {address}", id(&run));
    assert_eq!(run["remaining"][0]["next_step"], command);
    assert!(open.requests().is_empty());
    world.run(&command.split(' ').skip(1).collect::<Vec<_>>()).exits(0);
    assert_eq!((open.requests().len(), shut.requests().len()), (1, 0));
}

#[test]
fn an_allowed_host_is_reached_by_its_name_through_the_users_proxy() {
    let proxy = Server::start(|_| Response::status(403));
    let world = with_settings("[checks]\ntest = 'node client.js'");
    let client = "for (const host of ['files.test', 'other.test', '192.0.2.7'])
        require('http').get({ host, port: 8080 }).on('error', () => {})";
    world.project.write("client.js", client);
    let mut fix = world.command(&["fix", "--allow-host=files.test:8080,192.0.2.7:8080"]);
    Ran::of(fix.env("HTTPS_PROXY", proxy.url()).env("NO_PROXY", "127.0.0.1")).exits(0);
    let mut asked: Vec<_> =
        proxy.requests().iter().map(|it| format!("{} {}", it.method, it.path)).collect();
    asked.sort();
    assert_eq!(asked, ["CONNECT 192.0.2.7:8080", "CONNECT files.test:8080"]);
}

#[cfg(with_servers)]
#[test]
fn tests_use_a_real_postgresql() {
    let world = with_settings(
        r#"[checks]
        services = ["initdb -A trust -U postgres .db && postgres -D .db -k /tmp"]
        setup = "psql -c 'CREATE TABLE shop AS SELECT 42 AS stock'"
        test = "psql -tc 'SELECT stock FROM shop' | grep 42"
        env = { PGHOST = "127.0.0.1", PGUSER = "postgres" }"#,
    );
    world.run(&["fix", "--strict"]).exits(0).says("install and test.");
}
