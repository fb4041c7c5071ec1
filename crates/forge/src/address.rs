//! Works out where a remote's pull requests are. A remote chooses the repository, never the host.

use std::fmt;

use url::Url;
use vocab::plain_line;

use crate::{Error, Settings};

const GITHUB_HOSTS: [&str; 3] = ["github.com", "www.github.com", "ssh.github.com"];
const GITLAB_HOSTS: [&str; 3] = ["gitlab.com", "www.gitlab.com", "altssh.gitlab.com"];
const GITLAB_API_PATH: &str = "/api/v4";

/// Who keeps the pull requests. GitLab calls them merge requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    /// github.com, or GitHub Enterprise Server.
    GitHub,
    /// gitlab.com, or a self-managed instance.
    GitLab,
}

impl Service {
    /// The one whose public site the git address `remote` is on.
    pub fn hosting(remote: &str) -> Option<Self> {
        let is_on =
            |hosts: [&str; 3]| hosts.iter().any(|it| split(remote).0.eq_ignore_ascii_case(it));
        (is_on(GITHUB_HOSTS).then_some(Self::GitHub))
            .or(is_on(GITLAB_HOSTS).then_some(Self::GitLab))
    }

    fn public_api(self) -> &'static str {
        match self {
            Self::GitHub => "https://api.github.com",
            Self::GitLab => "https://gitlab.com",
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A repository in a service's API.
#[derive(Clone)]
pub(crate) struct Repository {
    pub(crate) service: Service,
    api: Url,
    /// Its owner or groups, and then its name.
    pub(crate) path: Vec<String>,
}

impl Repository {
    /// The repository that the git address `remote` names.
    pub(crate) fn locate(remote: &str, settings: &Settings) -> Result<Self, Error> {
        let remote_name = || plain_line(&settings.remote);
        let ((host, path), public) = (split(remote), Service::hosting(remote));
        let is_on_github = public == Some(Service::GitHub)
            || settings.api.as_ref().is_some_and(|it| it.host_str() == Some(host));
        let (service, mut api) = match (&settings.api, &settings.gitlab_api, public) {
            (_, Some(api), _) if !is_on_github => (Service::GitLab, api.clone()),
            (Some(api), ..) => (Service::GitHub, api.clone()),
            (.., Some(it)) => (it, it.public_api().parse().map_err(|_| Error::BadApi)?),
            // Any other host's token must not reach a public site by default.
            _ => return Err(Error::OtherHost(remote_name())),
        };
        if !may_receive_token(&api) {
            return Err(Error::BadApi);
        }
        let path = path.trim_matches('/');
        let mut path: Vec<_> = path.strip_suffix(".git").unwrap_or(path).split('/').collect();
        if service == Service::GitLab {
            // An instance may be served below a path, which its web addresses then start with.
            let root =
                api.path().trim_end_matches('/').trim_end_matches(GITLAB_API_PATH).to_owned();
            let above: Vec<_> = root.split('/').skip(1).collect();
            if remote.starts_with("http") && path.starts_with(&above) {
                path.drain(..above.len());
            }
            api.set_path(&format!("{root}{GITLAB_API_PATH}"));
        }
        // Only GitLab nests groups, and a folder's path shows none.
        if service == Service::GitHub || host.is_empty() {
            path.drain(..path.len().saturating_sub(2));
        }
        if path.len() < 2 || !path.iter().all(|it| is_name(it)) {
            return Err(Error::NoRepository(remote_name()));
        }
        Ok(Self { service, api, path: path.into_iter().map(str::to_owned).collect() })
    }

    /// The address of `segments` in the API. It is never taken from an answer, which could name
    /// another host.
    pub(crate) fn in_api(&self, segments: &[&str]) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    /// The address of `segments` in the repository.
    pub(crate) fn at(&self, segments: &[&str]) -> Url {
        let whole = self.path.join("/");
        let own = match self.service {
            Service::GitHub => ["repos"].into_iter().chain(whole.split('/')).collect(),
            Service::GitLab => vec!["projects", &whole],
        };
        self.in_api(&[&own, segments].concat())
    }
}

/// The host and path of a URL, of `user@host:path`, or of a local path.
fn split(remote: &str) -> (&str, &str) {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => remote.split_once(':').unwrap_or(("", remote)),
    };
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    (host.split_once(':').map_or(host, |(host, _)| host), path)
}

fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn may_receive_token(api: &Url) -> bool {
    net::is_confidential(api)
        && api.username().is_empty()
        && api.password().is_none()
        && api.query().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(remote: &str, api: Option<&str>) -> Result<String, Error> {
        let settings = Settings { api: api.map(|api| api.parse().unwrap()), ..Settings::default() };
        Repository::locate(remote, &settings).map(|repository| repository.at(&["pulls"]).into())
    }

    #[test]
    fn every_spelling_of_a_remote_names_the_same_repository() {
        for remote in [
            "https://github.com/acme/shop.js",
            "https://GitHub.com/acme/shop.js.git/",
            "https://user:p@ss@github.com/acme/shop.js.git",
            "git@github.com:acme/shop.js.git",
            "ssh://git@ssh.github.com:443/acme/shop.js.git",
        ] {
            let pulls = locate(remote, None).unwrap();
            assert_eq!(pulls, "https://api.github.com/repos/acme/shop.js/pulls", "{remote}");
        }
    }

    #[test]
    fn only_the_user_names_another_host() {
        for remote in [
            "git@git.example:acme/shop.git",
            "https://github.com@git.example/acme/shop",
            "https://github.com.example/acme/shop",
            "/srv/github.com/acme/shop.git",
        ] {
            assert!(matches!(locate(remote, None), Err(Error::OtherHost(_))), "{remote}");
            for api in ["https://api.example/api/v3", "https://api.example/api/v3/"] {
                let pulls = locate(remote, Some(api)).unwrap();
                assert_eq!(pulls, "https://api.example/api/v3/repos/acme/shop/pulls");
            }
        }
    }

    #[test]
    fn a_gitlab_project_is_named_by_its_whole_path() {
        #[rustfmt::skip]
        let table = [
            ("git@gitlab.com:a/b/c.git", None, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
            ("ssh://git@ssh.example:22/a/b", Some("https://x.example"), "https://x.example/api/v4/projects/a%2Fb"),
            ("https://ci:t@x.example/lab/a/b.git", Some("https://x.example/lab/api/v4/"), "https://x.example/lab/api/v4/projects/a%2Fb"),
            ("git@github.com:a/b", Some("https://x.example"), "https://api.github.com/repos/a/b"),
        ];
        for (remote, api, expected) in table {
            let settings =
                Settings { gitlab_api: api.map(|it| it.parse().unwrap()), ..Settings::default() };
            assert_eq!(Repository::locate(remote, &settings).unwrap().at(&[]).as_str(), expected);
        }
    }

    #[test]
    fn unusable_addresses_are_refused() {
        for api in ["http://api.example", "https://me:pw@api.example", "https://a.example?b", "a:b"]
        {
            assert!(matches!(locate("host:acme/shop", Some(api)), Err(Error::BadApi)), "{api}");
        }
        for path in ["", "shop", "../shop", "acme/..", "acme/shop?x", "acme/sh%2Fop"] {
            let found = locate(&format!("https://github.com/{path}"), None);
            assert!(matches!(found, Err(Error::NoRepository(_))), "{path}");
        }
    }
}
