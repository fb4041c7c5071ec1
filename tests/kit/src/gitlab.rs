//! A GitLab project: a bare git remote, and on loopback the endpoints that GitLab's REST reference
//! gives for a project's merge requests (`api/merge_requests`) and for finding a user.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::remote::Remote;
use crate::{Request, Response, Server, TempProject};

const REQUESTS: &str = "/api/v4/projects/acme%2Fshop/merge_requests";
const PROJECT_ID: u64 = 3;
const LONGEST_TITLE: usize = 255;

/// A stand-in for the project `acme/shop`. It stops when dropped.
pub struct GitLab {
    server: Server,
    state: Arc<Mutex<State>>,
}

struct State {
    remote: Remote,
    requests: Vec<Value>,
}

impl GitLab {
    /// The one token that it accepts.
    pub const TOKEN: &str = "open-barley";
    /// The name and id of its one user.
    pub const USER: (&str, u64) = ("reviewer", 7);

    /// Becomes the `origin` of `project`, and takes its `main`.
    pub fn hosting(project: &TempProject) -> Self {
        let state =
            Arc::new(Mutex::new(State { remote: Remote::of(project), requests: Vec::new() }));
        let shared = Arc::clone(&state);
        let server = Server::start(move |it| shared.lock().expect("no holder panics").answer(it));
        Self { server, state }
    }

    /// The instance's address.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The address to clone.
    pub fn remote(&self) -> String {
        self.state.lock().expect("no holder panics").remote.address()
    }

    /// Every merge request as the API last showed it, oldest first.
    pub fn merge_requests(&self) -> Vec<Value> {
        self.state.lock().expect("no holder panics").requests.clone()
    }

    /// Changes the newest merge request, as a person would.
    pub fn edit(&self, field: &str, value: impl Into<Value>) {
        let mut state = self.state.lock().expect("no holder panics");
        state.requests.last_mut().expect("there is one")[field] = value.into();
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        if request.header("private-token") != Some(GitLab::TOKEN) {
            return failure(401, &json!("401 Unauthorized"));
        }
        for it in self.requests.iter_mut().filter(|it| it["state"] == "opened") {
            it["sha"] = self.remote.tip(text(&it["source_branch"])).into();
        }
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let query = query.replace("%2F", "/");
        let query: BTreeMap<_, _> = query.split('&').filter_map(|it| it.split_once('=')).collect();
        match (request.method.as_str(), path.strip_prefix(REQUESTS)) {
            ("GET", None) if path == "/api/v4/users" => {
                let (name, id) = GitLab::USER;
                let user = (query.get("username") == Some(&name))
                    .then(|| json!({ "id": id, "username": name }));
                Response::json(&user.into_iter().collect())
            }
            ("GET", Some("")) => {
                let matches = |it: &&Value| {
                    let is = |key| {
                        query.get(key).is_none_or(|wanted| *wanted == "all" || it[key] == *wanted)
                    };
                    is("state") && is("source_branch")
                };
                Response::json(&self.requests.iter().rev().filter(matches).cloned().collect())
            }
            ("POST", Some("")) => self.create(&request.json()),
            ("PUT", Some(iid)) => {
                let found = self.requests.iter_mut().find(|it| format!("/{}", it["iid"]) == iid);
                found.map_or_else(
                    || failure(404, &json!("404 Not found")),
                    |it| change(it, &request.json(), 200),
                )
            }
            _ => failure(404, &json!("404 Project Not Found")),
        }
    }

    fn create(&mut self, fields: &Value) -> Response {
        let ends = ["source_branch", "target_branch"];
        let [Some(sha), Some(_)] = ends.map(|end| self.remote.tip(text(&fields[end]))) else {
            return failure(400, &json!({ "source_branch": ["does not exist"] }));
        };
        if self
            .requests
            .iter()
            .any(|it| it["state"] == "opened" && ends.iter().all(|end| it[end] == fields[end]))
        {
            return failure(
                409,
                &json!(["Another open merge request already exists for this source branch"]),
            );
        }
        let iid = self.requests.len() + 1;
        let mut new = json!({
            "iid": iid,
            "state": "opened",
            "sha": sha,
            "source_branch": fields["source_branch"],
            "source_project_id": PROJECT_ID,
            "target_project_id": PROJECT_ID,
            "labels": [],
            "web_url": format!("https://gitlab.example/acme/shop/-/merge_requests/{iid}"),
        });
        let response = change(&mut new, fields, 201);
        self.requests.push(new);
        response
    }
}

fn change(request: &mut Value, fields: &Value, status: u16) -> Response {
    if text(&fields["title"]).chars().count() > LONGEST_TITLE {
        return failure(400, &json!({ "title": ["is too long (maximum is 255 characters)"] }));
    }
    for name in
        ["title", "description", "target_branch"].into_iter().filter(|it| fields[it].is_string())
    {
        request[name] = fields[name].clone();
    }
    request["draft"] = text(&request["title"]).starts_with("Draft:").into();
    let labels = ["labels", "add_labels"].into_iter().filter_map(|it| fields[it].as_str());
    request["labels"]
        .as_array_mut()
        .expect("it is a list")
        .extend(labels.flat_map(|it| it.split(',')).map(Value::from));
    if let Some(ids) = fields["reviewer_ids"].as_array() {
        request["reviewers"] = ids.iter().map(|id| json!({ "id": id })).collect();
    }
    // A line of the description may be a quick action.
    if fields["state_event"] == "close"
        || text(&fields["description"]).lines().any(|it| it == "/close")
    {
        request["state"] = "closed".into();
    }
    Response::status(status).body(request.to_string())
}

fn failure(status: u16, message: &Value) -> Response {
    Response::status(status).body(json!({ "message": message }).to_string())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
