//! Both clients, against loopback servers that answer as each API's documentation says.

use std::sync::Mutex;
use std::time::Duration;

use repair::{Api, Client, Ending, Endpoint, Error, Reply, Usage};
use serde_json::{Value, json};
use testkit::{Request, Response, Server};
use vocab::{Hint as _, Secret};

use crate::scene::{Scene, said};

const KEY: &str = "a-key-of-no-known-shape";

fn serve(answers: Vec<Response>) -> Server {
    let answers = Mutex::new(answers.into_iter());
    Server::start(move |_| answers.lock().unwrap().next().unwrap_or(Response::status(418)))
}

async fn ask_at(api: Api, base: &str, mut network: net::Settings) -> Result<Reply, Error> {
    network.backoff = Duration::from_millis(1);
    let endpoint = Endpoint::new(api, "small", Some(base.parse().unwrap())).unwrap();
    Client::new(endpoint, Some(Secret::new(KEY)), network, Duration::from_mins(1))
        .ask(&Scene::plain().prompt(), 900)
        .await
}

async fn ask(api: Api, answers: Vec<Response>) -> (Result<Reply, Error>, Vec<Request>) {
    let server = serve(answers);
    (ask_at(api, &server.url(), net::Settings::default()).await, server.requests())
}

fn message(stop_reason: &str) -> Response {
    Response::json(&json!({
        "type": "message",
        "content": [{ "type": "thinking", "thinking": "Hm." }, { "type": "text", "text": "{}" }],
        "stop_reason": stop_reason,
        "usage": {
            "input_tokens": 50,
            "cache_creation_input_tokens": null,
            "cache_read_input_tokens": 20,
            "output_tokens": 9,
        },
    }))
}

fn completion(finish_reason: &str, refusal: Option<&str>) -> Response {
    let message = json!({ "content": refusal.is_none().then_some("{}"), "refusal": refusal });
    Response::json(&json!({
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 70, "completion_tokens": 9, "total_tokens": 79 },
    }))
}

fn error(status: u16, error: &Value) -> Response {
    Response::status(status).body(json!({ "error": error }).to_string())
}

#[tokio::test]
async fn anthropic_is_asked_for_structured_output_through_limits_and_overloads() {
    let limited = error(429, &json!({ "type": "rate_limit_error" })).header("retry-after", "0");
    let overloaded = error(529, &json!({ "type": "overloaded_error" }));
    let (reply, requests) =
        ask(Api::Anthropic, vec![limited, overloaded, message("end_turn")]).await;
    assert_eq!(reply.unwrap(), said("{}"));

    let (request, body) = (&requests[2], requests[2].json());
    assert_eq!(request.path, "/v1/messages");
    assert_eq!(request.header("x-api-key"), Some(KEY));
    assert_eq!(request.header("anthropic-version"), Some("2023-06-01"));
    assert_eq!((&body["model"], &body["max_tokens"]), (&json!("small"), &json!(900)));
    assert_eq!(body["messages"][0]["content"], Scene::plain().prompt().text());
    assert_eq!(body["output_config"]["format"]["type"], "json_schema");
    assert_eq!(body["output_config"]["format"]["schema"]["required"], json!(["edits"]));
}

#[tokio::test]
async fn openai_is_asked_again_if_it_wants_the_newer_name_for_the_limit() {
    let words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    let answers = vec![error(400, &json!({ "message": words })), completion("stop", None)];
    let (reply, requests) = ask(Api::OpenAi, answers).await;
    assert_eq!(reply.unwrap(), said("{}"));

    let (request, body) = (&requests[1], requests[1].json());
    assert_eq!(requests[0].json()["max_tokens"], 900);
    assert_eq!((&body["max_completion_tokens"], body.get("max_tokens")), (&json!(900), None));
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(body["messages"][1]["content"], Scene::plain().prompt().text());
    let format = &body["response_format"]["json_schema"];
    assert_eq!(
        (&format["strict"], &format["schema"]["required"]),
        (&json!(true), &json!(["edits"]))
    );
}

#[tokio::test]
async fn a_reply_that_is_cut_off_or_refused_says_so() {
    let too_long = |error_body| error(400, &error_body);
    let table = [
        (Api::Anthropic, message("max_tokens"), Ending::Truncated),
        (Api::Anthropic, message("model_context_window_exceeded"), Ending::Truncated),
        (Api::Anthropic, message("refusal"), Ending::Refused),
        (
            Api::Anthropic,
            too_long(json!({ "message": "prompt is too long" })),
            Ending::PromptTooLong,
        ),
        (Api::OpenAi, completion("length", None), Ending::Truncated),
        (Api::OpenAi, completion("content_filter", None), Ending::Refused),
        (Api::OpenAi, completion("stop", Some("No.")), Ending::Refused),
        (
            Api::OpenAi,
            too_long(json!({ "type": "exceed_context_size_error" })),
            Ending::PromptTooLong,
        ),
    ];
    for (api, answer, ending) in table {
        let reply = ask(api, vec![answer]).await.0.unwrap();
        assert_eq!(
            (reply.ending, reply.usage == Usage::default()),
            (ending, ending == Ending::PromptTooLong)
        );
    }
}

#[tokio::test]
async fn a_fault_is_an_error_with_a_remedy_and_without_the_key() {
    let table = [
        (
            error(401, &json!({ "message": format!("Bad key {KEY}") })),
            "401: Bad key [redacted]",
            "OPENAI_API_KEY",
        ),
        (Response::status(429).header("retry-after", "3600"), "429", "lockmend resume"),
        (message("end_turn"), "does not speak the OpenAI", "--model-api"),
    ];
    for (answer, words, remedy) in table {
        let (reply, requests) = ask(Api::OpenAi, vec![answer]).await;
        let error = reply.unwrap_err();
        assert!(
            error.to_string().contains(words) && error.hint().unwrap().contains(remedy),
            "{error}"
        );
        assert_eq!(requests.len(), 1);
    }
}

#[tokio::test]
async fn a_server_that_counts_nothing_is_charged_an_estimate() {
    let answer = Response::json(&json!({ "choices": [{ "message": { "content": KEY } }] }));
    let Reply { text, usage, .. } = ask(Api::OpenAi, vec![answer]).await.0.unwrap();
    assert_eq!((text.as_str(), usage.tokens_out), ("[redacted]", 5));
    assert!(usage.tokens_in > 100);
}

#[tokio::test]
async fn the_key_never_crosses_a_network_in_the_clear() {
    // The proxy stands in for the network, so the other machine's name is never looked up.
    let (proxy, local) = (serve(vec![message("end_turn")]), serve(vec![message("end_turn")]));
    let mut network = net::Settings::default();
    network.http_proxy = Some(Secret::new(proxy.url()));
    ask_at(Api::Anthropic, "http://models.invalid/gateway/v1/", network.clone()).await.unwrap();
    network.offline = true;
    ask_at(Api::Anthropic, &local.url(), network).await.unwrap();

    let [sent] = proxy.requests().try_into().unwrap();
    assert_eq!(sent.path, "http://models.invalid/gateway/v1/messages");
    assert_eq!(
        (sent.header("x-api-key"), local.requests()[0].header("x-api-key")),
        (None, Some(KEY))
    );
}

#[test]
fn an_endpoint_that_cannot_work_or_be_stored_is_refused() {
    let at = |base: &str| Endpoint::new(Api::OpenAi, "small", Some(base.parse().unwrap()));
    for base in ["https://me:pass@models.invalid", "https://models.invalid/?key=1", "file:///v1"] {
        assert!(matches!(at(base), Err(Error::BadAddress)), "{base}");
    }
    assert!(matches!(at("https://models.invalid").unwrap().check(None, true), Err(Error::Offline)));
    assert!(at("http://localhost:8080").unwrap().check(None, true).is_ok());
    let own = Endpoint::new(Api::Anthropic, "large", None).unwrap();
    assert!(matches!(own.check(None, false), Err(Error::NoKey("ANTHROPIC_API_KEY"))));
}
