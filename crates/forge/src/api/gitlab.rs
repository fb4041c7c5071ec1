//! The calls of GitLab's REST API that lockmend makes.

use net::Request;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use vocab::{Secret, plain_line};

use super::{Api, Edit, Pull, State};
use crate::text::Text;
use crate::{Error, Requested};

const REQUESTS: &str = "merge_requests";
/// A merge request is a draft by its title alone.
const DRAFT: &str = "Draft: ";

#[derive(Deserialize)]
struct Wire {
    iid: u64,
    web_url: Url,
    state: String,
    sha: Option<String>,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    title: String,
    description: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
    #[serde(default)]
    draft: bool,
}

impl From<Wire> for Pull {
    fn from(wire: Wire) -> Self {
        let plain = wire.title.strip_prefix(DRAFT);
        let title = plain.unwrap_or(&wire.title).to_owned();
        Self {
            number: wire.iid,
            url: wire.web_url,
            head: wire.sha.unwrap_or_default(),
            base: wire.target_branch,
            is_draft: wire.draft || plain.is_some(),
            text: Text { title, body: wire.description.unwrap_or_default() },
            labels: wire.labels,
        }
    }
}

pub(super) async fn newest(api: &Api, branch: &str, state: State) -> Result<Option<Pull>, Error> {
    let mut url = api.repository.at(&[REQUESTS]);
    url.query_pairs_mut()
        .append_pair("source_branch", branch)
        .append_pair("state", if state == State::Open { "opened" } else { "all" })
        .append_pair("per_page", "100");
    let all: Vec<Wire> = api.send(Request::get(url)).await?;
    // A fork may have a branch of the same name.
    let is_wanted = |it: &Wire| {
        it.source_branch == branch
            && it.source_project_id == it.target_project_id
            && (it.state == "opened") == (state == State::Open)
    };
    Ok(all.into_iter().find(is_wanted).map(Into::into))
}

pub(super) async fn create(
    api: &Api,
    branch: &str,
    edit: &Edit<'_>,
    requested: &Requested,
) -> Result<Pull, Error> {
    let mut fields = fields(edit, requested.is_draft);
    fields["source_branch"] = branch.into();
    if !requested.labels.is_empty() {
        fields["labels"] = requested.labels.join(",").into();
    }
    if !requested.reviewers.is_empty() {
        fields["reviewer_ids"] = user_ids(api, &requested.reviewers).await?.into();
    }
    let request = Request::post(api.repository.at(&[REQUESTS]), fields.to_string());
    api.send::<Wire>(request).await.map(Into::into)
}

pub(super) async fn update(api: &Api, pull: &Pull, edit: &Edit<'_>) -> Result<Pull, Error> {
    let mut fields = fields(edit, pull.is_draft);
    if edit.state == State::Closed {
        fields["state_event"] = "close".into();
    }
    put(api, pull, &fields).await
}

pub(super) async fn label(api: &Api, pull: &Pull, labels: &[&str]) -> Result<(), Error> {
    put(api, pull, &json!({ "add_labels": labels.join(",") })).await.map(drop)
}

pub(super) async fn user_ids(api: &Api, names: &[String]) -> Result<Vec<u64>, Error> {
    #[derive(Deserialize)]
    struct User {
        id: u64,
    }
    let mut ids = Vec::new();
    for name in names {
        let mut url = api.repository.in_api(&["users"]);
        url.query_pairs_mut().append_pair("username", name);
        let users: Vec<User> = api.send(Request::get(url)).await?;
        ids.push(users.first().ok_or_else(|| Error::NoUser(plain_line(name)))?.id);
    }
    Ok(ids)
}

pub(super) fn signed(request: Request, token: &Secret) -> Request {
    request.credential("private-token", token.clone())
}

/// The message is text, a list of texts, or such lists by field.
pub(super) fn reason(refusal: &[u8]) -> Option<String> {
    let refusal: Value = serde_json::from_slice(refusal).ok()?;
    let said = ["message", "error_description", "error"].iter().find_map(|it| refusal.get(it))?;
    Some(said.as_str().map_or_else(|| said.to_string(), str::to_owned))
}

fn fields(Edit { text, base, .. }: &Edit<'_>, is_draft: bool) -> Value {
    let title = format!("{}{}", if is_draft { DRAFT } else { "" }, text.title);
    json!({ "title": title, "description": text.body, "target_branch": base })
}

async fn put(api: &Api, pull: &Pull, fields: &Value) -> Result<Pull, Error> {
    let url = api.repository.at(&[REQUESTS, &pull.number.to_string()]);
    api.send::<Wire>(Request::put(url, fields.to_string()).repeatable()).await.map(Into::into)
}
