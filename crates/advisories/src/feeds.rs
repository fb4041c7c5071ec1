//! EPSS's scores and CISA's list of exploited flaws. They only rank findings, so each may be absent.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use model::{AdvisoryId, Ecosystem, Finding, Threat};
use net::{Client, Request};
use serde::Deserialize;
use url::Url;
use vocab::plain_line;

use crate::Error;
use crate::cache::Cache;
use crate::error::brief;
use crate::lookup::blocking;

const MOST_BYTES: u64 = 256 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BYTE_ORDER_MARK: char = '\u{feff}';

/// A published list of facts about CVE ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Feed {
    /// FIRST's Exploit Prediction Scoring System, as CSV.
    Epss,
    /// CISA's Known Exploited Vulnerabilities, as JSON.
    Kev,
}

/// What the feeds say of some findings.
#[derive(Debug, Default)]
pub struct Threats {
    epss: BTreeMap<String, f64>,
    exploited: Option<BTreeSet<String>>,
}

impl Feed {
    /// Each of them.
    pub const ALL: [Self; 2] = [Self::Epss, Self::Kev];

    /// What people call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Epss => "EPSS's scores",
            Self::Kev => "CISA's list of exploited flaws",
        }
    }

    /// Where its makers publish it.
    #[expect(clippy::missing_panics_doc, reason = "both addresses are constants")]
    pub fn home(self) -> Url {
        let address = match self {
            Self::Epss => "https://epss.empiricalsecurity.com/epss_scores-current.csv.gz",
            Self::Kev => {
                "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json"
            }
        };
        address.parse().expect("the address is a constant")
    }

    /// Downloads it into the cache, and gives its number of entries. An unreadable one is not kept.
    pub async fn sync(self, url: &Url, cache_dir: &Path, client: &Client) -> Result<usize, Error> {
        let request = Request::get(url.clone()).limit(MOST_BYTES);
        let body = client.send(&request).await?.success()?.into_body();
        let (cache, origin) = (cache(cache_dir), url.path().to_owned());
        blocking(move || {
            let mut text = Vec::new();
            let unpacked = unpacked(&*body).and_then(|mut it| it.read_to_end(&mut text));
            let read = unpacked.and_then(|_| Threats::default().add(self, &*text, |_| false));
            let entries = read.map_err(|problem| self.unreadable(&origin, &problem))?;
            cache.replace(self.file(), |out| out.write_all(&text)).map_err(Error::Cache)?;
            Ok(entries)
        })
        .await
    }

    fn file(self) -> &'static str {
        match self {
            Self::Epss => "synced.epss",
            Self::Kev => "synced.kev",
        }
    }

    fn unreadable(self, file: &str, problem: &io::Error) -> Error {
        Error::BadFeed { feed: self, file: plain_line(file), problem: brief(&problem.to_string()) }
    }
}

impl Threats {
    /// Reads each feed from the file that is `named` for it, or else from any synced copy.
    pub fn read<'a>(
        findings: impl Iterator<Item = &'a Finding>,
        named: &BTreeMap<Feed, PathBuf>,
        cache_dir: &Path,
    ) -> Result<Self, Error> {
        let wanted: BTreeSet<_> =
            findings.flat_map(Finding::cves).map(AdvisoryId::as_str).collect();
        let mut threats = Self::default();
        for feed in Feed::ALL {
            let mut read = |path: &Path| {
                let file = unpacked(BufReader::new(fs_err::File::open(path)?))?;
                threats.add(feed, file, |id| wanted.contains(id))
            };
            if let Some(path) = named.get(&feed) {
                read(path).map_err(|problem| feed.unreadable(&path.to_string_lossy(), &problem))?;
            } else {
                // A copy that was never synced, or is damaged, fails no scan.
                let _ = read(&cache(cache_dir).path(feed.file()));
            }
        }
        Ok(threats)
    }

    /// The worst that is said of any CVE id of `finding`.
    pub fn of(&self, finding: &Finding) -> Threat {
        let (ids, mut threat) = (|| finding.cves().map(AdvisoryId::as_str), Threat::default());
        threat.epss = ids().filter_map(|id| self.epss.get(id).copied()).reduce(f64::max);
        threat.is_exploited = self.exploited.as_ref().map(|all| ids().any(|id| all.contains(id)));
        threat
    }

    /// Keeps what `text` says of the `wanted` ids, and counts its entries.
    fn add(
        &mut self,
        feed: Feed,
        text: impl BufRead,
        wanted: impl Fn(&str) -> bool,
    ) -> io::Result<usize> {
        let mut entries = 0;
        let is_kept = |id: &str| {
            entries += 1;
            wanted(id)
        };
        match feed {
            Feed::Epss => self.epss = scores(text, is_kept)?,
            Feed::Kev => self.exploited = Some(exploited(text, is_kept)?),
        }
        if entries == 0 { Err(io::Error::other("it has no entry")) } else { Ok(entries) }
    }
}

/// The feeds are the same for every ecosystem, and stand beside npm's advisories.
fn cache(cache_dir: &Path) -> Cache {
    Cache::new(cache_dir, Ecosystem::NPM)
}

/// EPSS is published gzipped, and browsers and proxies unpack it.
fn unpacked<'a>(mut bytes: impl BufRead + 'a) -> io::Result<impl BufRead + 'a> {
    let is_packed = bytes.fill_buf()?.starts_with(&GZIP_MAGIC);
    let text: Box<dyn Read> =
        if is_packed { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    Ok(BufReader::new(text.take(MOST_BYTES)))
}

fn scores(
    mut csv: impl BufRead,
    mut is_kept: impl FnMut(&str) -> bool,
) -> io::Result<BTreeMap<String, f64>> {
    let (mut scores, mut line, mut has_heading) = (BTreeMap::new(), String::new(), false);
    while csv.read_line(&mut line)? > 0 {
        let mut cells = line.split(',').map(|it| it.trim().trim_matches([BYTE_ORDER_MARK, '"']));
        match (cells.next().unwrap_or_default(), cells.next().unwrap_or_default()) {
            (first, _) if first.is_empty() || first.starts_with('#') => {}
            ("cve", "epss") => has_heading = true,
            _ if !has_heading => return Err(io::Error::other("its heading is not `cve,epss`")),
            (id, score) if is_kept(id) => {
                let score = score.parse().ok().filter(|it| (0.0..=1.0).contains(it));
                let bad = || io::Error::other(format!("the score of {id} is not from 0 to 1"));
                scores.insert(id.to_owned(), score.ok_or_else(bad)?);
            }
            _ => {}
        }
        line.clear();
    }
    Ok(scores)
}

fn exploited(
    json: impl BufRead,
    mut is_kept: impl FnMut(&str) -> bool,
) -> io::Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Catalog {
        vulnerabilities: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        #[serde(rename = "cveID")]
        id: String,
    }
    let json = io::read_to_string(json)?;
    let catalog: Catalog = serde_json::from_str(json.trim_start_matches(BYTE_ORDER_MARK))?;
    Ok(catalog.vulnerabilities.into_iter().map(|it| it.id).filter(|id| is_kept(id)).collect())
}
