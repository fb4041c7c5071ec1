//! Repairs by a model on loopback, whose replies each test scripts.

use std::sync::Mutex;

use serde_json::Value;
use testkit::{Response, Server, Tool, json, package};
use walkdir::WalkDir;

use crate::world::{NOWHERE, Ran, Story, World, id, moves, remaining};

const KEY: &str = "a-key-of-no-known-shape";
const APP: &str = "const pad = require('pad');\nconst trim = require('trim');\npad(trim());\n";
/// The project's test, under a name that does not say so. It fails if it can see the key.
const VERIFY: &str =
    "if (process.env.OPENAI_API_KEY) throw 1;\nrequire('pad');\nrequire('./src/app');\n";

/// `pad` and `trim` each export a function, and an object from their first fixed release on.
fn world() -> World {
    let mut story = Story::two_fixes();
    story.root = (story.root.script("test", "node verify.js").file("verify.js", VERIFY))
        .file("src/app.js", APP)
        .file("src/local.js", "require('pad'); // kept from git")
        .file(".gitignore", "local.js\n")
        .file(".env", "PAD='pad' # kept from git");
    for name in ["pad", "trim"] {
        let fix = package(&format!("{name}@2.0.0"))
            .file("index.js", &format!("exports.{name} = () => {{}};"))
            .file("index.d.ts", &format!("export function {name}(): void;"))
            .file("CHANGELOG.md", "## 2.0.0\nThe export has a name.");
        story = story.with_flawed(name, "2.0.0", fix);
        let old = story.locked.pop().expect("the flawed release");
        story.locked.push(old.file("index.js", "module.exports = () => {};"));
    }
    World::new(Tool::Bun, story)
}

/// A completion of one edit, which costs 100 tokens in and 10 out.
fn edit(file: &str, find: &str, replace: &str) -> Response {
    let edits = json!({ "edits": [{ "file": file, "find": find, "replace": replace }] });
    Response::json(&json!({
        "choices": [{ "message": { "content": edits.to_string() }, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 100, "completion_tokens": 10 },
    }))
}

fn cure(name: &str) -> Response {
    edit("src/app.js", &format!("const {name} "), &format!("const {{ {name} }} "))
}

fn model(replies: impl IntoIterator<Item = Response>) -> Server {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    Server::start(move |_| {
        replies.lock().expect("no panic").next().unwrap_or(Response::status(418))
    })
}

fn prompts(model: &Server) -> Vec<String> {
    let prompt = |body: Value| body["messages"][1]["content"].as_str().map(str::to_owned);
    model.requests().iter().filter_map(|request| prompt(request.json())).collect()
}

fn with_key(world: &World, args: &[&str]) -> Ran {
    Ran::of(world.command(args).args(["--format", "json"]).env("OPENAI_API_KEY", KEY))
}

fn fix(world: &World, model: &Server, more: &[&str]) -> Ran {
    let asking = ["fix", "--model=small", "--model-api=openai", "--model-url", &model.url()];
    with_key(world, &[&asking, more].concat())
}

#[test]
fn a_reply_is_guarded_paid_for_once_and_marked_for_review() {
    let world = world();
    let cheat = edit("verify.js", "require('./src/app');", "");
    let model = model([cheat, Response::status(401), cure("pad")]);
    let paused = fix(&world, &model, &["--only=pad", "--env=OPENAI_API_KEY"]).exits(1).json();
    assert_eq!((remaining(&paused), prompts(&model).len()), (vec!["pad needs_major".into()], 0));

    // The fault ends the step that had the first reply, before its row.
    with_key(&world, &["approve", id(&paused), "--allow=major"]).refuses("status 401");
    assert_eq!(world.project.read("src/app.js"), APP);
    let run = with_key(&world, &["resume"]).exits(0).json();
    assert_eq!(moves(&run), ["pad 1.0.0 2.0.0 repair"]);
    assert_eq!(world.project.read("src/app.js"), APP.replace("const pad", "const { pad }"));
    assert_eq!(world.project.read("verify.js"), VERIFY);
    let cost = json!({
        "edited": ["src/app.js"], "unrepaired": [],
        "requests": 2, "cassette_replays": 0, "tokens_in": 200, "tokens_out": 20,
    });
    assert_eq!(run["repair"], cost);

    let [first, second, again] = prompts(&model).try_into().expect("three requests");
    for words in ["pad is not a function", "GHSA-pad", "export has a name", "pad(): void", APP] {
        assert!(first.contains(words), "{words}: {first}");
    }
    assert!(!first.contains("kept from git") && !first.contains("/tmp"), "{first}");
    assert!(second.contains("`verify.js` is not one of the source files") && second == again);
    assert_eq!(model.requests()[2].header("authorization"), Some(&*format!("Bearer {KEY}")));

    let files = WalkDir::new(world.state()).into_iter().flatten();
    let stored = files.filter_map(|file| fs_err::read(file.path()).ok());
    let stored: Vec<_> = stored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    assert!(!stored.iter().any(|file| file.contains(KEY)));
    assert_eq!(stored.iter().filter(|file| file.starts_with(r#"{"prompt":"#)).count(), 2);
    let report = world.run(&["show", id(&run), "--format=markdown"]).exits(0).stdout;
    assert!(report.contains("Review them.**\n\n- `src/app.js`"), "{report}");
    let screen = world.run(&["show", id(&run)]).exits(0).stdout;
    assert!(screen.contains("A model wrote the changes to src/app.js."), "{screen}");
}

#[test]
fn edits_that_keep_failing_are_left_out_and_those_that_passed_outlast_an_approval() {
    let world = world();
    let wrong = |name| edit("src/app.js", "trim()", name);
    let model = model([cure("pad"), wrong("trim.a()"), wrong("trim.b()"), cure("trim")]);
    let paused = fix(&world, &model, &["--allow=major", "--only=pad,trim,leaf"]).exits(1).json();
    assert_eq!(moves(&paused), ["leaf 1.0.0 1.0.2 relock", "pad 1.0.0 2.0.0 repair"]);
    assert_eq!(remaining(&paused), ["trim broke_check"]);
    assert_eq!(
        paused["repair"]["unrepaired"][0]["detail"],
        "the tests still failed with the edits"
    );
    let half = APP.replace("const pad", "const { pad }");
    assert_eq!(world.project.read("src/app.js"), half);
    assert!(prompts(&model)[2].contains("trim.a is not a function"));

    let run = with_key(&world, &["approve", id(&paused)]).exits(0).json();
    assert_eq!(world.project.read("src/app.js"), half.replace("const trim", "const { trim }"));
    assert_eq!((&run["repair"]["requests"], prompts(&model).len()), (&json!(4), 4));
}

#[test]
fn what_passed_is_an_example_next_time_and_a_recording_replays_without_a_model() {
    let (world, model) = (world(), model([cure("pad"), cure("pad")]));
    let args = ["--allow=major", "--only=pad", "--patch=../mend.diff", "--cassette=../tape.json"];
    fix(&world, &model, &args).exits(0);
    let asked = world.project.read("../mend.diff");
    fix(&world, &model, &args).exits(0);
    let has_example = |prompt: &String| prompt.contains("passed in an earlier run, for pad from");
    assert_eq!(prompts(&model).iter().map(has_example).collect::<Vec<_>>(), [false, true]);

    let replay = [&["fix"], &args[..]].concat();
    assert_eq!(world.json(&replay, 0)["repair"]["cassette_replays"], 1);
    assert_eq!((world.project.read("../mend.diff"), prompts(&model).len()), (asked, 2));
    world.project.write("src/app.js", format!("{APP}// edited\n"));
    world.run(&replay).refuses("has no reply to the request");
}

#[test]
fn nothing_is_asked_beyond_the_budget_or_without_the_users_word() {
    let (world, model) = (world(), model([]));
    let args = ["--allow=major", "--only=pad", "--attempts=1", "--token-budget=600"];
    let run = fix(&world, &model, &args).exits(1).json();
    let detail = &run["repair"]["unrepaired"][0]["detail"];
    assert_eq!(detail, "the run's token budget leaves no room to ask");

    let refusals: [(&[&str], _); 3] = [
        (&["--model=m", "--model-url=http://me:pass@127.0.0.1:9"], "no user, password or query"),
        (&["--cassette=absent.json"], "absent.json"),
        (&["--model=m", "--model-url", NOWHERE, "--cassette=package.json"], "read the cassette"),
    ];
    for (args, words) in refusals {
        world.run(&[&["fix"], args].concat()).refuses(words);
    }
    world.project.write("lockmend.toml", format!("model-url = '{}'", model.url()));
    world.run(&["fix", "--allow=major"]).refuses("unknown field `model-url`");
    assert_eq!((prompts(&model).len(), world.project.read("src/app.js")), (0, APP.into()));
}

#[test]
fn a_cut_prompt_or_reply_names_what_to_raise() {
    let world = world();
    world.project.write("src/app.js", format!("{APP}{}", "pad(trim(), 'and more');\n".repeat(300)));
    let counted = |tokens: u64, reason: &str| {
        let choices = json!([{ "message": { "content": "{}" }, "finish_reason": reason }]);
        Response::json(&json!({ "choices": choices, "usage": { "prompt_tokens": tokens } }))
    };
    // The first is half of Ollama's smallest context.
    for (reply, cure) in [
        (counted(1026, "stop"), "OLLAMA_CONTEXT_LENGTH"),
        (counted(100, "length"), "--max-reply-tokens"),
    ] {
        let model = model([reply.clone(), reply]);
        let run = fix(&world, &model, &["--only=pad", "--allow=major", "--max-reply-tokens=20000"])
            .exits(1)
            .json();
        assert!(run["repair"]["unrepaired"].to_string().contains(cure), "{run}");
        assert_eq!(model.requests()[0].json()["max_tokens"], 20000);
    }
}
