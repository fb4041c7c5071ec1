//! The client against loopback servers.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails its test")]

mod tls;

use std::io::Read;
use std::net::TcpListener;
use std::sync::Mutex;
use std::time::Duration;

use net::{Authority, Client, Error, ErrorKind, Request, Settings, Url};
use testkit::{Response, Server};
use vocab::{Hint, Secret};

fn client(adjust: impl FnOnce(&mut Settings)) -> Client {
    let mut settings = Settings::default();
    settings.backoff = Duration::ZERO;
    adjust(&mut settings);
    Client::new(settings)
}

async fn send(request: Request) -> Result<net::Response, Error> {
    client(|_| {}).send(&request).await
}

fn url(server: &Server) -> Url {
    server.url().parse().unwrap()
}

/// Gives `answers` in turn, and then `200 OK`.
fn scripted(answers: impl IntoIterator<Item = Response>) -> Server {
    let answers = Mutex::new(Vec::from_iter(answers).into_iter());
    Server::start(move |_| answers.lock().unwrap().next().unwrap_or(Response::ok("done")))
}

fn cut_short() -> Response {
    Response::ok("only the start").header("content-length", "100")
}

#[tokio::test]
async fn only_failures_that_may_pass_are_retried() {
    let status = Response::status;
    let get: fn(Url) -> Request = Request::get;
    let post: fn(Url) -> Request = |url| Request::post(url, "{}");
    let query: fn(Url) -> Request = |url| Request::post(url, "{}").repeatable();
    let cases = [
        (get, vec![status(503), status(429), cut_short()], Some(200), 4),
        (get, vec![status(500); 9], Some(500), 4),
        (get, vec![cut_short(); 9], None, 4),
        (get, vec![status(404)], Some(404), 1),
        (get, vec![status(403)], Some(403), 1),
        (get, vec![status(403).header("retry-after", "0")], Some(200), 2),
        (get, vec![status(429).header("retry-after", "3600")], Some(429), 1),
        (post, vec![status(502)], Some(502), 1),
        (post, vec![cut_short()], None, 1),
        (post, vec![status(429)], Some(200), 2),
        (post, vec![status(302).header("location", "/elsewhere")], Some(302), 1),
        (query, vec![status(502)], Some(200), 2),
        (get, vec![status(302).header("location", "/"); 20], None, 11),
    ];
    for (request, answers, expected, requests) in cases {
        let server = scripted(answers.clone());
        let status = send(request(url(&server))).await.ok().map(|response| response.status());
        assert_eq!((status, server.requests().len()), (expected, requests), "{answers:?}");
    }
}

#[tokio::test]
async fn the_pause_that_a_server_asks_for_is_kept() {
    let server = scripted([Response::status(429).header("retry-after", "50")]);
    let waiting =
        tokio::time::timeout(Duration::from_millis(300), send(Request::get(url(&server))));
    assert!(waiting.await.is_err());
    assert!(server.requests().len() <= 1);
}

#[tokio::test]
async fn credentials_follow_a_redirect_within_their_origin_alone() {
    let other = scripted([]);
    let first = scripted([
        Response::status(301).header("location", "/moved"),
        Response::status(307).header("location", &other.url()),
    ]);
    let request = Request::get(url(&first))
        .bearer(&Secret::new("one"))
        .credential("x-api-key", Secret::new("two"))
        .header("accept", "text/plain");
    assert_eq!(send(request).await.unwrap().body(), b"done");

    let (same, foreign) = (&first.requests()[1], &other.requests()[0]);
    let names = ["authorization", "x-api-key", "accept"];
    assert_eq!(names.map(|it| same.header(it)), ["Bearer one", "two", "text/plain"].map(Some));
    assert_eq!(names.map(|it| foreign.header(it)), [None, None, Some("text/plain")]);
}

#[tokio::test]
async fn the_limit_counts_decompressed_bytes() {
    let mut packed = Vec::new();
    let zeros = std::io::repeat(0).take(100_000);
    flate2::read::GzEncoder::new(zeros, flate2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    let server =
        Server::start(move |_| Response::ok(packed.clone()).header("content-encoding", "gzip"));
    let request = Request::get(url(&server));
    assert_eq!(send(request.clone().limit(100_000)).await.unwrap().body().len(), 100_000);
    let error = send(request.limit(99_999)).await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::TooLarge(99_999)), "{error}");
}

#[tokio::test]
async fn a_download_starts_over_and_never_saves_an_error_page() {
    let folder = tempfile::tempdir().unwrap();
    let (path, client) = (folder.path().join("file"), client(|_| {}));
    let server = scripted([Response::status(404).body("not here"), cut_short()]);
    let request = Request::get(url(&server));
    let error = client.download(&request, &path).await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Status(404)) && !path.exists());
    client.download(&request, &path).await.unwrap();
    assert_eq!(fs_err::read(path).unwrap(), b"done");
}

#[tokio::test]
async fn an_error_has_the_address_and_a_hint_but_no_credential() {
    let server = scripted([Response::status(401)]);
    let address = server.url().replace("//", "//me:hunter2@") + "/a?key=hunter2";
    let request = Request::get(address.parse().unwrap());
    let error = send(request.clone()).await.unwrap().success().unwrap_err();
    let expected =
        format!("request to {}/a failed: the server answered with status 401", server.url());
    assert_eq!(error.to_string(), expected);
    assert!(error.hint().unwrap().contains("credentials"));

    drop(server);
    let error = send(request.clone()).await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Unreachable(_)), "{error}");
    assert!(!format!("{error} {error:?} {request:?}").contains("hunter2"));
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", silent.local_addr().unwrap()).parse().unwrap();
    let error = send(Request::get(address).timeout(Duration::from_millis(20))).await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::TimedOut), "{error}");
}

#[tokio::test]
async fn offline_and_bad_settings_send_nothing() {
    let server = scripted([]);
    let request = Request::get(url(&server));
    let trusting = |authority| client(|settings| settings.authorities.push(authority));
    let cases = [
        (client(|settings| settings.offline = true), "offline"),
        (trusting(Authority::File("no-such.pem".into())), "no-such.pem"),
        (trusting(Authority::Pem("junk".into())), "no PEM certificate"),
        (client(|settings| settings.http_proxy = Some(Secret::new("http://["))), "proxy"),
    ];
    for (client, expected) in cases {
        let message = client.send(&request).await.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_proxy_is_used_except_for_the_hosts_named() {
    for (no_proxy, through_proxy) in [(None, 1), (Some("a.example, 127.0.0.1".to_owned()), 0)] {
        let (proxy, server) = (scripted([]), scripted([]));
        let client = client(|settings| {
            settings.http_proxy = Some(Secret::new(proxy.url()));
            settings.no_proxy = no_proxy;
        });
        client.send(&Request::get(url(&server))).await.unwrap();
        let counts = (proxy.requests().len(), server.requests().len());
        assert_eq!(counts, (through_proxy, 1 - through_proxy));
    }
}
