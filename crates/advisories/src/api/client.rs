//! The two calls of the OSV API that lockmend makes.

use std::time::Duration;

use jiff::Timestamp;
use model::{AdvisoryId, PackageName};
use net::{Request, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Api;
use crate::Error;
use crate::osv::{self, Record};
use crate::source::below;

/// The most queries that the API takes in one request.
pub(super) const BATCH_SIZE: usize = 1000;

/// A page holds about a thousand records, so only a server that loops gets this far.
const MOST_PAGES: usize = 100;

/// The API may take a minute to answer, so silence counts as a failure only well after that.
const PATIENCE: Duration = Duration::from_secs(90);

/// The gRPC status in the body of the API's own 404s.
const NOT_FOUND: i32 = 5;

/// A record as a query lists it.
#[derive(Deserialize)]
pub(super) struct Listed {
    pub(super) id: AdvisoryId,
    pub(super) modified: Option<Timestamp>,
}

/// The answer to a request for one record.
pub(super) enum Fetched {
    Record(Record),
    Missing { aliases: Vec<AdvisoryId> },
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

/// The API leaves out empty fields, so `{}` is a package with no records.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    error: Option<IgnoredAny>,
    vulns: Vec<Listed>,
    #[serde(alias = "nextPageToken")]
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    code: i32,
    message: String,
}

impl Api {
    /// All records of each of `names`, in their order.
    pub(super) async fn list(&self, names: &[PackageName]) -> Result<Vec<Vec<Listed>>, Error> {
        let mut listings: Vec<Vec<Listed>> = names.iter().map(|_| Vec::new()).collect();
        let mut open: Vec<_> = (0..names.len()).map(|at| (at, None)).collect();
        for _ in 0..MOST_PAGES {
            let pages = self.query(names, &open).await?;
            for ((at, token), page) in open.iter_mut().zip(pages) {
                listings[*at].extend(page.vulns);
                *token = page.next_page_token.filter(|token| !token.is_empty());
            }
            open.retain(|(_, token)| token.is_some());
            if open.is_empty() {
                return Ok(listings);
            }
        }
        Err(Error::incomplete(format!("it still had more after {MOST_PAGES} pages")))
    }

    /// One page for each of `open`, which are places in `names` with their page tokens.
    async fn query(
        &self,
        names: &[PackageName],
        open: &[(usize, Option<String>)],
    ) -> Result<Vec<Page>, Error> {
        let query = |(at, token): &(usize, Option<String>)| {
            let package =
                json!({ "ecosystem": self.settings.ecosystem.osv_name(), "name": names[*at] });
            match token {
                Some(token) => json!({ "package": package, "page_token": token }),
                None => json!({ "package": package }),
            }
        };
        let body = json!({ "queries": open.iter().map(query).collect::<Vec<_>>() });
        let request = Request::post(below(&self.base, &["v1", "querybatch"]), body.to_string());
        let response = self.send(request.repeatable()).await?.success()?;
        let Batch { results } =
            serde_json::from_slice(response.body()).map_err(Error::incomplete)?;
        let answered = results.iter().filter(|page| page.error.is_none()).count();
        if answered != open.len() || results.len() != open.len() {
            let problem = format!("{answered} results for {} queries", open.len());
            return Err(Error::incomplete(problem));
        }
        Ok(results)
    }

    pub(super) async fn fetch(&self, id: &AdvisoryId) -> Result<Fetched, Error> {
        let request = Request::get(below(&self.base, &["v1", "vulns", id.as_str()]));
        let response = self.send(request).await?;
        if response.status() == 404
            && let Ok(Status { code: NOT_FOUND, message }) = serde_json::from_slice(response.body())
        {
            // The message ends with the ids that the API has in its place, after a colon.
            let (_, aliases) = message.split_once(':').unwrap_or_default();
            let aliases = aliases.split_whitespace().filter_map(|alias| alias.parse().ok());
            return Ok(Fetched::Missing { aliases: aliases.collect() });
        }
        osv::parse_answer(self.settings.ecosystem, id, response.success()?.body())
            .map(Fetched::Record)
    }

    async fn send(&self, request: Request) -> Result<Response, net::Error> {
        self.settings.client.send(&request.timeout(PATIENCE)).await
    }
}

impl Fetched {
    pub(super) fn aliases(&self) -> Vec<AdvisoryId> {
        match self {
            Self::Record(record) => record.aliases().cloned().collect(),
            Self::Missing { aliases } => aliases.clone(),
        }
    }
}
