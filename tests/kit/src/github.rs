//! A GitHub repository: a bare git remote, and the pull request endpoints of GitHub's REST
//! reference (`rest/pulls` and `rest/issues/labels`, with the errors of its troubleshooting page) on loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::remote::Remote;
use crate::{Request, Response, Server, TempProject};

/// The prefix is GitHub Enterprise Server's.
const PULLS: &str = "/api/v3/repos/acme/shop/pulls";
const ISSUES: &str = "/api/v3/repos/acme/shop/issues";
const LONGEST: [(&str, usize); 2] = [("title", 256), ("body", 65_536)];

type Interceptor = Box<dyn FnMut(&Request) -> Option<Response> + Send>;

/// A stand-in for the repository `acme/shop`. It stops when dropped.
pub struct GitHub {
    server: Server,
    state: Arc<Mutex<State>>,
    remote: Arc<Remote>,
}

struct State {
    remote: Arc<Remote>,
    pulls: Vec<Value>,
    interceptor: Interceptor,
}

impl GitHub {
    /// The one token that it accepts. No secret pattern knows its shape.
    pub const TOKEN: &str = "open-sesame";

    /// Becomes the `origin` of `project`, and takes its `main`.
    pub fn hosting(project: &TempProject) -> Self {
        let remote = Arc::new(Remote::of(project));
        let state = State {
            remote: Arc::clone(&remote),
            pulls: Vec::new(),
            interceptor: Box::new(|_| None),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| lock(&shared).answer(request));
        Self { server, state, remote }
    }

    /// The API's base address.
    pub fn url(&self) -> String {
        format!("{}/api/v3", self.server.url())
    }

    /// The variables that point a client at it, with its token.
    pub fn env(&self) -> [(&'static str, String); 2] {
        [("GITHUB_API_URL", self.url()), ("GH_TOKEN", Self::TOKEN.to_owned())]
    }

    /// The address to clone.
    pub fn remote(&self) -> String {
        self.remote.address()
    }

    /// The commit that a branch holds.
    pub fn tip(&self, branch: &str) -> Option<String> {
        self.remote.tip(branch)
    }

    /// Every pull request as the API shows it, oldest first.
    pub fn pulls(&self) -> Vec<Value> {
        let mut state = lock(&self.state);
        state.follow_branches();
        state.pulls.clone()
    }

    /// Closes every pull request, as a person would.
    pub fn close_all(&self) {
        let mut state = lock(&self.state);
        state.follow_branches();
        for pull in &mut state.pulls {
            pull["state"] = "closed".into();
        }
    }

    /// From now on, sends what `interceptor` returns in place of the usual answer.
    pub fn intercept(
        &self,
        interceptor: impl FnMut(&Request) -> Option<Response> + Send + 'static,
    ) {
        lock(&self.state).interceptor = Box::new(interceptor);
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        if let Some(response) = (self.interceptor)(request) {
            return response;
        }
        if request.header("user-agent").is_none() {
            return failure(403, "Request forbidden by administrative rules.");
        }
        match request.header("authorization").map(|header| header.strip_prefix("Bearer ")) {
            Some(Some(GitHub::TOKEN)) => {}
            Some(_) => return failure(401, "Bad credentials"),
            None => return failure(404, "Not Found"),
        }
        self.follow_branches();
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        match (request.method.as_str(), path.strip_prefix(PULLS)) {
            ("GET", Some("")) => self.list(query),
            ("POST", Some("")) => self.create(&request.json()),
            ("POST", _) => self.add_to(path, &request.json()),
            ("PATCH", Some(number)) => self.update(number, &request.json()),
            _ => failure(404, "Not Found"),
        }
    }

    /// An open pull request shows its branch's present commit.
    fn follow_branches(&mut self) {
        for pull in self.pulls.iter_mut().filter(|pull| pull["state"] == "open") {
            match self.remote.tip(text(&pull["head"]["ref"])) {
                Some(commit) => pull["head"]["sha"] = commit.into(),
                None => pull["state"] = "closed".into(),
            }
        }
    }

    fn list(&self, query: &str) -> Response {
        let query = query.replace("%3A", ":").replace("%2F", "/");
        let query: BTreeMap<_, _> = query.split('&').filter_map(|it| it.split_once('=')).collect();
        let state = query.get("state").copied().unwrap_or("open");
        let pulls = (self.pulls.iter().rev())
            .filter(|pull| state == "all" || pull["state"] == state)
            .filter(|pull| query.get("head").is_none_or(|head| pull["head"]["label"] == *head));
        Response::json(&pulls.take(30).cloned().collect())
    }

    fn create(&mut self, fields: &Value) -> Response {
        let mut pull = json!({ "state": "open", "title": fields["title"], "body": fields["body"] });
        (pull["draft"], pull["labels"]) = ((fields["draft"] == true).into(), json!([]));
        for end in ["head", "base"] {
            let branch = text(&fields[end]);
            let Some(commit) = self.remote.tip(branch) else {
                return invalid(&json!({ "field": end, "code": "invalid" }));
            };
            pull[end] = json!({ "label": format!("acme:{branch}"), "ref": branch, "sha": commit });
        }
        let is_twin = |other: &Value| {
            other["state"] == "open"
                && ["head", "base"].iter().all(|e| other[e]["ref"] == fields[e])
        };
        if self.pulls.iter().any(is_twin) {
            let head = text(&pull["head"]["label"]);
            return custom(&format!("A pull request already exists for {head}."));
        }
        if let Some(refusal) = too_long(fields) {
            return refusal;
        }
        let number = self.pulls.len() + 1;
        pull["number"] = number.into();
        pull["html_url"] = format!("https://github.example/acme/shop/pull/{number}").into();
        let response = Response::status(201).body(pull.to_string());
        self.pulls.push(pull);
        response
    }

    /// Adds labels, which a pull request has as an issue, or requests reviews.
    fn add_to(&mut self, path: &str, fields: &Value) -> Response {
        let named = |list: &str, key: &str| -> Vec<_> {
            fields[list].as_array().into_iter().flatten().map(|it| json!({ key: it })).collect()
        };
        for pull in &mut self.pulls {
            if path == format!("{ISSUES}/{}/labels", pull["number"]) {
                pull["labels"]
                    .as_array_mut()
                    .expect("it is a list")
                    .extend(named("labels", "name"));
                return Response::json(&pull["labels"]);
            } else if path == format!("{PULLS}/{}/requested_reviewers", pull["number"]) {
                pull["requested_reviewers"] = named("reviewers", "login").into();
                pull["requested_teams"] = named("team_reviewers", "slug").into();
                return Response::status(201).body(pull.to_string());
            }
        }
        failure(404, "Not Found")
    }

    fn update(&mut self, path: &str, fields: &Value) -> Response {
        let Some(pull) = self.pulls.iter_mut().find(|it| format!("/{}", it["number"]) == path)
        else {
            return failure(404, "Not Found");
        };
        if let Some(refusal) = too_long(fields) {
            return refusal;
        }
        for name in ["title", "body", "state"].into_iter().filter(|name| fields[name].is_string()) {
            pull[name] = fields[name].clone();
        }
        if fields["base"].is_string() {
            pull["base"]["ref"] = fields["base"].clone();
        }
        Response::json(pull)
    }
}

fn too_long(fields: &Value) -> Option<Response> {
    let (name, most) =
        LONGEST.iter().find(|(name, most)| text(&fields[name]).chars().count() > *most)?;
    Some(custom(&format!("{name} is too long (maximum is {most} characters)")))
}

fn custom(message: &str) -> Response {
    invalid(&json!({ "code": "custom", "message": message }))
}

fn invalid(error: &Value) -> Response {
    let body = json!({ "message": "Validation Failed", "errors": [error] });
    Response::status(422).body(body.to_string())
}

fn failure(status: u16, message: &str) -> Response {
    Response::status(status).body(json!({ "message": message }).to_string())
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no holder panics")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
