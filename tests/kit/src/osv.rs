//! OSV's API and export on loopback, as `docs/api` and `docs/data.md` of google/osv.dev give them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::{Advisory, Request, Response, Server};

const MOST_QUERIES: usize = 1000;

type Interceptor = Box<dyn FnMut(&Request) -> Option<Response> + Send>;

/// A stand-in for OSV that serves the records it is given. It stops when dropped.
pub struct Osv {
    server: Server,
    state: Arc<Mutex<State>>,
}

struct State {
    records: BTreeMap<String, Value>,
    page_size: usize,
    interceptor: Interceptor,
}

impl Osv {
    /// Starts serving `advisories`.
    pub fn start(advisories: impl IntoIterator<Item = Advisory>) -> Self {
        let interceptor = Box::new(|_: &Request| None);
        let state = State { records: BTreeMap::new(), page_size: 1000, interceptor };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| lock(&shared).answer(request));
        let osv = Self { server, state };
        osv.publish(advisories);
        osv
    }

    /// The API's base address.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The export's folder for npm.
    pub fn export_url(&self) -> String {
        format!("{}/npm/", self.server.url())
    }

    /// Adds records, or replaces those with the same ids. A change needs a later `modified`.
    pub fn publish(&self, advisories: impl IntoIterator<Item = Advisory>) {
        let records = advisories.into_iter().map(|advisory| advisory.json().clone());
        lock(&self.state).records.extend(records.map(|it| (text(&it["id"]).to_owned(), it)));
    }

    /// Lists at most this many records for a package before it hands out a page token.
    pub fn set_page_size(&self, records: usize) {
        lock(&self.state).page_size = records;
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
        let segments: Vec<_> = request.path.split('/').skip(1).collect();
        match (request.method.as_str(), segments.as_slice()) {
            ("POST", ["v1", "querybatch"]) => self.query_batch(&request.json()),
            ("GET", ["v1", "vulns", id]) => self.record(id),
            ("GET", ["npm", "all.zip"]) => Response::ok(self.zip()),
            ("GET", ["npm", "modified_id.csv"]) => Response::ok(self.change_list()),
            ("GET", ["npm", file]) => file
                .strip_suffix(".json")
                .and_then(|id| self.records.get(id))
                .map_or(Response::status(404), Response::json),
            _ => Response::status(404),
        }
    }

    fn query_batch(&self, body: &Value) -> Response {
        let queries = items(&body["queries"]);
        if queries.len() > MOST_QUERIES {
            return failure(400, 3, "Too many queries.");
        }
        let results: Vec<_> = queries.iter().map(|query| self.page(query)).collect();
        Response::json(&json!({ "results": results }))
    }

    /// Empty fields are left out, and so are withdrawn records.
    fn page(&self, query: &Value) -> Value {
        let is_asked = |entry: &Value| {
            ["ecosystem", "name"].iter().all(|key| entry["package"][key] == query["package"][key])
        };
        let start = text(&query["page_token"]).parse().unwrap_or(0);
        let mut listed = (self.records.values())
            .filter(|it| it["withdrawn"].is_null() && items(&it["affected"]).iter().any(is_asked))
            .map(|it| json!({ "id": it["id"], "modified": it["modified"] }))
            .skip(start);
        let mut page = json!({});
        let vulns: Vec<_> = listed.by_ref().take(self.page_size).collect();
        if !vulns.is_empty() {
            page["vulns"] = vulns.into();
        }
        if listed.next().is_some() {
            page["next_page_token"] = (start + self.page_size).to_string().into();
        }
        page
    }

    fn record(&self, id: &str) -> Response {
        if let Some(record) = self.records.get(id) {
            return Response::json(record);
        }
        let others =
            self.records.iter().filter(|(_, it)| items(&it["aliases"]).contains(&id.into()));
        let aliases: Vec<_> = others.map(|(id, _)| id.as_str()).collect();
        if aliases.is_empty() {
            return failure(404, 5, "Bug not found.");
        }
        let aliases = aliases.join(" ");
        failure(404, 5, &format!("Bug not found, but the following aliases were: {aliases}"))
    }

    fn change_list(&self) -> String {
        let line = |(id, record): (_, &Value)| format!("{},{id}\n", text(&record["modified"]));
        let mut lines: Vec<_> = self.records.iter().map(line).collect();
        lines.sort_by(|a, b| b.cmp(a));
        lines.concat()
    }

    /// A zip of stored entries, as PKWARE's APPNOTE lays one out.
    fn zip(&self) -> Vec<u8> {
        let short = |n: usize| u16::try_from(n).expect("a small export").to_le_bytes();
        let long = |n: usize| u32::try_from(n).expect("a small export").to_le_bytes();
        let (mut entries, mut directory) = (Vec::new(), Vec::new());
        for (id, record) in &self.records {
            let (name, body) = (format!("{id}.json").into_bytes(), record.to_string().into_bytes());
            let mut crc = flate2::Crc::new();
            crc.update(&body);
            let (crc, size) = (crc.sum().to_le_bytes(), long(body.len()));
            // Version 2.0, no flags, no compression, midnight on 1 January 1980.
            let fixed: &[u8] = &[20, 0, 0, 0, 0, 0, 0, 0, 0x21, 0];
            let header = [fixed, &crc, &size, &size, &short(name.len()), &[0; 2]].concat();
            let start = long(entries.len());
            directory.extend([&b"PK\x01\x02\x14\0"[..], &header, &[0; 10], &start, &name].concat());
            entries.extend([&b"PK\x03\x04"[..], &header, &name, &body].concat());
        }
        let (count, size) = (short(self.records.len()), long(directory.len()));
        let end =
            [&b"PK\x05\x06\0\0\0\0"[..], &count, &count, &size, &long(entries.len()), &[0; 2]];
        [entries.as_slice(), &directory, &end.concat()].concat()
    }
}

fn failure(status: u16, code: u8, message: &str) -> Response {
    Response::status(status).body(json!({ "code": code, "message": message }).to_string())
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no holder panics")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
