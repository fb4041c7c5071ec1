//! Which files each manager reads, and which of them wins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use npm_graph::Format;
use yaml_serde::Mapping;

use super::builder::{Access, LayerBuilder};
use super::cooldown::{self, Cooldowns, Medium};
use super::layer::{Author, Layer};
use super::{Credential, Pairs, Settings, berry, bun, npmrc, pnpm, scrub};
use crate::files::{self, read_bounded};
use crate::project::Folder;
use crate::{BadConfig, Error, Host};

const MAX_BYTES: usize = 1 << 20;

/// Every layer, weakest first.
pub(super) struct Stack<'a> {
    host: &'a Host,
    root: &'a Path,
    access: Access,
    /// Stands for the environment in messages.
    environment: PathBuf,
    layers: Vec<(Author, Layer)>,
    pub(super) settings: Settings,
    pub(super) cooldowns: Cooldowns,
    pub(super) credential_files: Vec<PathBuf>,
    pub(super) separate_members: BTreeMap<Arc<str>, Pairs>,
}

pub(super) fn read<'a>(
    host: &'a Host,
    root: &'a Path,
    format: Format,
    access: Access,
) -> Result<Stack<'a>, Error> {
    use Author::{Project, User};

    let environment = PathBuf::from("the environment");
    let mut stack = Stack {
        host,
        root,
        access,
        environment,
        layers: Vec::new(),
        settings: Settings::default(),
        cooldowns: Cooldowns::new(format),
        credential_files: Vec::new(),
        separate_members: BTreeMap::new(),
    };
    let xdg = host.variable("XDG_CONFIG_HOME").map_or(host.home.join(".config"), PathBuf::from);
    stack.general_variables();
    if format == Format::YarnClassic {
        // Yarn 1 asks its own files only for what no `.npmrc` says.
        stack.yarnrc(&host.home.join(".yarnrc"), User)?;
        stack.above(|stack, folder| stack.yarnrc(&folder.join(".yarnrc"), Project))?;
        stack.yarnrc(&root.join(".yarnrc"), Project)?;
    }
    for file in npm_files(host)? {
        stack.npmrc(&file, User)?;
    }
    match format {
        Format::Npm(_) => {
            stack.npmrc(&root.join(".npmrc"), Project)?;
            stack.variables("npm_config_");
        }
        Format::Pnpm(..) => {
            if let Some(file) = pnpm_auth_file(host, root) {
                stack.npmrc(&file, User)?;
            }
            stack.npmrc(&xdg.join("pnpm/rc"), User)?;
            stack.npmrc(&xdg.join("pnpm/auth.ini"), User)?;
            stack.pnpm_yaml(&xdg.join("pnpm/config.yaml"), User)?;
            stack.members_npmrc()?;
            stack.npmrc(&root.join(".npmrc"), Project)?;
            stack.pnpm_yaml(&root.join("pnpm-workspace.yaml"), Project)?;
            stack.variables("npm_config_");
            stack.variables("pnpm_config_");
            stack.pnpm_auth_variable()?;
        }
        Format::YarnClassic => {
            stack.above(|stack, folder| stack.npmrc(&folder.join(".npmrc"), Project))?;
            stack.npmrc(&root.join(".npmrc"), Project)?;
            stack.variables("yarn_");
            stack.variables("npm_config_");
        }
        Format::YarnBerry(_) => {
            stack.variables("npm_config_");
            stack.berry(&host.home.join(".yarnrc.yml"), User)?;
            stack.above(|stack, folder| stack.berry(&folder.join(".yarnrc.yml"), Project))?;
            stack.berry(&root.join(".yarnrc.yml"), Project)?;
            stack.berry_variables();
        }
        Format::Bun(_) => {
            stack.npmrc(&root.join(".npmrc"), Project)?;
            stack.bunfig(&host.home.join(".bunfig.toml"), User)?;
            stack.bunfig(&xdg.join(".bunfig.toml"), User)?;
            stack.bunfig(&root.join("bunfig.toml"), Project)?;
            stack.variables("npm_config_");
            stack.bun_variables();
        }
    }
    stack.overrides();
    Ok(stack)
}

/// npm's builtin, global and user files. Each may say where those before it are.
fn npm_files(host: &Host) -> Result<Vec<PathBuf>, Error> {
    let prefix_of = |program| {
        let program = fs_err::canonicalize(host.programs(program).next()?).ok()?;
        program.ancestors().nth(2).map(Path::to_owned)
    };
    let path_in = |pairs: &Pairs, key: &str| {
        let (_, text) = pairs.iter().rfind(|(name, _)| name == key)?;
        let text = super::expand::expand(text, &host.environment).ok()?;
        Some(host.home.join(text.strip_prefix("~/").unwrap_or(&text)))
    };
    let variables = npmrc::from_environment(&host.environment, "npm_config_");
    let builtin = prefix_of("npm").map(|npm| npm.join("npmrc"));
    let user = path_in(&variables, "userconfig").unwrap_or_else(|| host.home.join(".npmrc"));

    let mut said = Pairs::new();
    for file in builtin.iter().chain([&user]) {
        said.extend(npmrc::parse(&text(file)?));
    }
    said.extend(variables);
    let global = path_in(&said, "globalconfig").or_else(|| {
        let prefix = path_in(&said, "prefix").or_else(|| prefix_of("node"))?;
        Some(prefix.join("etc/npmrc"))
    });
    Ok([builtin, global, Some(user)].into_iter().flatten().collect())
}

/// The file that the user tells pnpm to trust as their own, which may be the project's `.npmrc`.
fn pnpm_auth_file(host: &Host, root: &Path) -> Option<PathBuf> {
    let variables = npmrc::from_environment(&host.environment, "pnpm_config_");
    let (_, text) = variables.iter().rfind(|(key, _)| key == "npmrc-auth-file")?;
    let path = text.strip_prefix("~/").map_or_else(|| text.into(), |rest| host.home.join(rest));
    (path.is_absolute() || !host.is_clone).then(|| root.join(path))
}

/// A file's text, which is empty if there is no such file.
fn text(file: &Path) -> Result<String, Error> {
    let bytes = read_bounded(file, MAX_BYTES)?.unwrap_or_default();
    if bytes.len() > MAX_BYTES {
        let problem = format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(BadConfig::new(&file.to_string_lossy(), problem).into());
    }
    Ok(files::text(&bytes))
}

impl Stack<'_> {
    pub(super) fn user(&self) -> Layer {
        let layers = self.layers.iter().filter(|(author, _)| *author != Author::Project);
        layers.fold(Layer::default(), |low, (_, high)| low.overlay(high))
    }

    pub(super) fn all(&self) -> Layer {
        self.layers.iter().fold(Layer::default(), |low, (_, high)| low.overlay(high))
    }

    /// A clone's link to a file of the user's would make the credentials in it the clone's own.
    fn text(&self, file: &Path, author: Author) -> Result<String, Error> {
        let top = || self.host.folders_up_from(self.root).pop().unwrap_or(self.root);
        let leads_out = || match [file, top()].map(fs_err::canonicalize) {
            [Ok(file), Ok(root)] => !file.starts_with(root),
            _ => false,
        };
        if author == Author::Project && self.host.is_clone && leads_out() {
            let problem = "it is a link that leads out of the repository";
            return Err(BadConfig::new(&file.to_string_lossy(), problem).into());
        }
        text(file)
    }

    fn npmrc(&mut self, file: &Path, author: Author) -> Result<(), Error> {
        let text = self.text(file, author)?;
        if author != Author::Project && scrub(".npmrc", text.as_bytes()) != text.as_bytes() {
            self.credential_files.push(file.to_owned());
        }
        let pairs = npmrc::parse(&text);
        self.cooldown(Medium::Npm, file, author, &cooldown::from_pairs(&pairs));
        match author {
            Author::Project => self.settings.add_npmrc(&pairs),
            _ => self.settings.add_user_npmrc(&pairs),
        }
        self.layers.push((
            author,
            npmrc::layer(LayerBuilder::new(self.host, file, author, self.access), &pairs),
        ));
        Ok(())
    }

    fn cooldown(&mut self, medium: Medium, file: &Path, author: Author, settings: &Mapping) {
        let is_shared = author == Author::Project && file.parent() == Some(self.root);
        let variables = LayerBuilder::new(self.host, file, author, self.access).variables;
        self.cooldowns.add(medium, settings, is_shared, &variables);
    }

    /// Yarn also reads the folders above a project. The manager gets only their registries and
    /// credentials.
    fn above(&mut self, read: impl Fn(&mut Self, &Path) -> Result<(), Error>) -> Result<(), Error> {
        let own = self.settings.clone();
        let folders = self.host.folders_up_from(self.root);
        folders.iter().skip(1).rev().try_for_each(|folder| read(self, folder))?;
        self.settings = own;
        Ok(())
    }

    /// A member with its own lockfile is installed with its own `.npmrc` as well as the root's.
    fn members_npmrc(&mut self) -> Result<(), Error> {
        // A workspace that cannot be read is reported where the project is.
        for folder in npm_graph::separate_members(&Folder(self.root)).unwrap_or_default() {
            let shared = std::mem::take(&mut self.settings.npmrc);
            self.npmrc(&self.root.join(&*folder).join(".npmrc"), Author::Project)?;
            let own = std::mem::replace(&mut self.settings.npmrc, shared);
            self.separate_members.insert(folder, own);
        }
        Ok(())
    }

    fn yarnrc(&mut self, file: &Path, author: Author) -> Result<(), Error> {
        let pairs = npmrc::parse_yarnrc(&self.text(file, author)?);
        if author == Author::Project {
            self.settings.add_yarnrc(&pairs);
        }
        self.layers.push((
            author,
            npmrc::layer(LayerBuilder::new(self.host, file, author, self.access), &pairs),
        ));
        Ok(())
    }

    fn berry(&mut self, file: &Path, author: Author) -> Result<(), Error> {
        let builder = LayerBuilder::new(self.host, file, author, self.access);
        let settings = berry::parse(&builder, &self.text(file, author)?)?;
        self.cooldown(Medium::File, file, author, &settings);
        match author {
            Author::Project => self.settings.add_berry(&settings),
            _ => self.settings.add_user_berry(&settings),
        }
        self.layers.push((author, berry::layer(builder, &settings)));
        Ok(())
    }

    fn pnpm_yaml(&mut self, file: &Path, author: Author) -> Result<(), Error> {
        let mut builder = LayerBuilder::new(self.host, file, author, self.access);
        let settings = berry::parse(&builder, &self.text(file, author)?)?;
        self.cooldown(Medium::File, file, author, &settings);
        if author == Author::User && settings.contains_key("_auth") {
            self.credential_files.push(file.to_owned());
            pnpm::add_auth(&mut builder, settings.get("_auth"), true);
        }
        self.layers.push((author, pnpm::layer(builder, &settings)));
        Ok(())
    }

    fn pnpm_auth_variable(&mut self) -> Result<(), Error> {
        let mut builder =
            LayerBuilder::new(self.host, &self.environment, Author::Environment, self.access);
        let auth = pnpm::auth_variable(&builder)?;
        pnpm::add_auth(&mut builder, auth.as_ref(), false);
        self.layers.push((Author::Environment, builder.finish()));
        Ok(())
    }

    fn bunfig(&mut self, file: &Path, author: Author) -> Result<(), Error> {
        let builder = LayerBuilder::new(self.host, file, author, self.access);
        let install = bun::parse(&builder, &self.text(file, author)?)?;
        if let Ok(yaml_serde::Value::Mapping(settings)) = yaml_serde::to_value(&install) {
            self.cooldown(Medium::File, file, author, &settings);
        }
        if author == Author::Project {
            self.settings.add_bun(&install);
        }
        self.layers.push((author, bun::layer(builder, &install)));
        Ok(())
    }

    fn environment(&mut self, prefix: &str, fill: impl FnOnce(LayerBuilder<'_>) -> Layer) {
        let mut builder =
            LayerBuilder::new(self.host, &self.environment, Author::Environment, self.access);
        builder.prefix = prefix;
        self.layers.push((Author::Environment, fill(builder)));
    }

    /// The variables that every program honours.
    fn general_variables(&mut self) {
        const NAMES: [&str; 5] =
            ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
        self.environment("", |mut builder| {
            let host = builder.host;
            for name in NAMES {
                let value = host.variable(&name.to_lowercase()).or_else(|| host.variable(name));
                builder.network(name, value.unwrap_or_default());
            }
            builder.finish()
        });
    }

    fn variables(&mut self, prefix: &str) {
        let pairs = npmrc::from_environment(&self.host.environment, prefix);
        self.settings.add_user_npmrc(&pairs);
        let medium = if prefix == "npm_config_" { Medium::Npm } else { Medium::Variables };
        self.cooldowns.add(medium, &cooldown::from_pairs(&pairs), false, &self.host.environment);
        self.environment(prefix, |builder| npmrc::layer(builder, &pairs));
    }

    fn berry_variables(&mut self) {
        let settings = berry::from_pairs(npmrc::from_environment(&self.host.environment, "yarn_"));
        self.settings.add_user_berry(&settings);
        self.cooldowns.add(Medium::Variables, &settings, false, &self.host.environment);
        self.environment("yarn_", |builder| berry::layer(builder, &settings));
    }

    fn bun_variables(&mut self) {
        self.environment("", |mut builder| {
            builder.registry(None, "${BUN_CONFIG_REGISTRY?}");
            for name in ["NPM_CONFIG_TOKEN", "BUN_CONFIG_TOKEN"] {
                if let Some(token) = builder.secret("", &format!("${{{name}}}")) {
                    builder.credential(None, name, Credential::Token(token));
                }
            }
            builder.finish()
        });
    }

    /// What the caller decided.
    fn overrides(&mut self) {
        self.environment("", |mut builder| {
            let host = builder.host;
            if let Some(url) = &host.registry {
                builder.registry(None, url.as_str());
            }
            let mut layer = builder.finish();
            layer.network.offline = host.offline;
            layer
        });
    }
}
