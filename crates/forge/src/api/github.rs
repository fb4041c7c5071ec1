//! The calls of GitHub's REST API that lockmend makes.

use net::Request;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;
use vocab::Secret;

use super::{Api, Edit, Pull, State};
use crate::text::Text;
use crate::{Error, Requested};

#[derive(Deserialize)]
struct Wire {
    number: u64,
    html_url: Url,
    head: End,
    base: End,
    title: String,
    body: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
    #[serde(default)]
    draft: bool,
}

#[derive(Deserialize)]
struct End {
    sha: String,
    r#ref: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl From<Wire> for Pull {
    fn from(wire: Wire) -> Self {
        Self {
            number: wire.number,
            url: wire.html_url,
            head: wire.head.sha,
            base: wire.base.r#ref,
            text: Text { title: wire.title, body: wire.body.unwrap_or_default() },
            labels: wire.labels.into_iter().map(|it| it.name).collect(),
            is_draft: wire.draft,
        }
    }
}

pub(super) async fn newest(api: &Api, branch: &str, state: State) -> Result<Option<Pull>, Error> {
    let mut url = api.repository.at(&["pulls"]);
    url.query_pairs_mut()
        .append_pair("head", &format!("{}:{branch}", api.repository.path[0]))
        .append_pair("state", if state == State::Open { "open" } else { "closed" });
    let pulls: Vec<Wire> = api.send(Request::get(url)).await?;
    Ok(pulls.into_iter().find(|pull| pull.head.r#ref == branch).map(Into::into))
}

pub(super) async fn create(
    api: &Api,
    branch: &str,
    edit: &Edit<'_>,
    requested: &Requested,
) -> Result<Pull, Error> {
    let Text { title, body } = edit.text;
    let mut fields = json!({ "title": title, "body": body, "base": edit.base, "head": branch });
    if requested.is_draft {
        fields["draft"] = true.into();
    }
    let request = Request::post(api.repository.at(&["pulls"]), fields.to_string());
    api.send::<Wire>(request).await.map(Into::into)
}

pub(super) async fn update(api: &Api, pull: &Pull, edit: &Edit<'_>) -> Result<Pull, Error> {
    let mut fields = json!({ "title": edit.text.title, "body": edit.text.body });
    if pull.base != edit.base {
        fields["base"] = edit.base.into();
    }
    if edit.state == State::Closed {
        fields["state"] = "closed".into();
    }
    let url = api.repository.at(&["pulls", &pull.number.to_string()]);
    api.send::<Wire>(Request::patch(url, fields.to_string()).repeatable()).await.map(Into::into)
}

pub(super) async fn label(api: &Api, pull: &Pull, labels: &[&str]) -> Result<(), Error> {
    let url = api.repository.at(&["issues", &pull.number.to_string(), "labels"]);
    let request = Request::post(url, json!({ "labels": labels }).to_string()).repeatable();
    api.send::<IgnoredAny>(request).await.map(drop)
}

/// A name such as `acme/security` is a team's.
pub(super) async fn request_reviews(api: &Api, pull: &Pull, names: &[String]) -> Result<(), Error> {
    let people: Vec<_> = names.iter().filter(|it| !it.contains('/')).collect();
    let teams: Vec<_> = names.iter().filter_map(|it| Some(it.split_once('/')?.1)).collect();
    let url = api.repository.at(&["pulls", &pull.number.to_string(), "requested_reviewers"]);
    let fields = json!({ "reviewers": people, "team_reviewers": teams });
    api.send::<IgnoredAny>(Request::post(url, fields.to_string()).repeatable()).await.map(drop)
}

pub(super) fn signed(request: Request, token: &Secret) -> Request {
    request
        .header("accept", "application/vnd.github+json")
        .header("x-github-api-version", "2022-11-28")
        .bearer(token)
}

pub(super) fn reason(refusal: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Refusal {
        message: String,
        #[serde(default)]
        errors: Vec<Detail>,
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Detail {
        Custom { message: String },
        Coded { field: String, code: String },
        Plain(String),
    }
    let Refusal { message, errors } = serde_json::from_slice(refusal).ok()?;
    let details = errors.into_iter().map(|detail| match detail {
        Detail::Custom { message } | Detail::Plain(message) => message,
        Detail::Coded { field, code } => format!("`{field}` is {code}"),
    });
    Some([message].into_iter().chain(details).collect::<Vec<_>>().join(": "))
}
