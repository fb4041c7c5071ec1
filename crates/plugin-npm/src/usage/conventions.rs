//! What the names of files, scripts and packages mean in JavaScript projects.

use std::path::Path;

use npm_source::is_source;

/// The extensions of the files that can name a package, and are not parsed.
const STYLES_AND_PAGES: &str = "css scss sass less mdx html ejs pug hbs coffee";
/// Settings that say what the application loads when it runs.
const DEPLOYMENT: &str = "Dockerfile Procfile angular.json nuxt.config.js nuxt.config.ts";
const TEST_FOLDERS: &str =
    "test tests __tests__ __mocks__ __fixtures__ spec e2e cypress playwright fixtures";
/// Below these, a folder called `test` is a page.
const ROUTE_FOLDERS: &str = "pages routes app";
/// What a file's name has between two dots, or starts with, if it is for tests.
const TEST_NAMES: &str = "test spec e2e e2e-spec stories story cy bench setupTests test-d";
/// The folders beside a manifest that hold its tools.
const TOOL_FOLDERS: &str = "scripts script tools tasks bench benchmark benchmarks example examples";
const TOOL_FILES: &str = "gulpfile Gruntfile webpack rollup karma jest vitest dangerfile";

/// Frameworks that serve the application, whichever script names them.
pub(super) const FRAMEWORKS: &str = "next nuxt astro @remix-run/serve @react-router/serve \
    @strapi/strapi @keystone-6/core payload sails blitz @sveltejs/kit electron";
/// Packages that a framework's settings name, and that then serve the application.
pub(super) const SERVERS: &str = "@astrojs/node @sveltejs/adapter-node";
/// Commands that only build or watch, even where `start` runs them.
pub(super) const BUILDERS: &str = "react-scripts react-app-rewired @craco/craco vite webpack \
    webpack-cli webpack-dev-server parcel rollup esbuild typescript @angular/cli @nestjs/cli \
    @vue/cli-service nodemon cross-env concurrently npm-run-all rimraf gulp grunt turbo nx lerna";
/// Packages that a compiler or a library loads on the project's behalf: helpers, renderers,
/// database drivers, template engines and adapters.
pub(super) const LOADED_BY_OTHERS: &str = "tslib @babel/runtime @swc/helpers core-js \
    regenerator-runtime react react-dom sharp pg pg-native pg-hstore mysql mysql2 mariadb sqlite3 \
    better-sqlite3 tedious mssql oracledb mongodb ioredis ejs pug jade hbs handlebars nunjucks \
    reflect-metadata rxjs class-validator class-transformer @nestjs/platform-express \
    @nestjs/platform-socket.io swagger-ui-express pino-pretty bufferutil utf-8-validate";
pub(super) const JSX_RUNTIMES: &str = "react preact solid-js";
pub(super) const BUILT_IN: &str = "assert async_hooks buffer child_process cluster console \
    constants crypto dgram diagnostics_channel dns domain events fs http http2 https inspector \
    module net os path perf_hooks process punycode querystring readline repl stream \
    string_decoder sys timers tls tty url util v8 vm wasi worker_threads zlib bun";
/// Packages whose command is not their name.
const COMMANDS: [(&str, &str); 10] = [
    ("typescript", "tsc"),
    ("@angular/cli", "ng"),
    ("@nestjs/cli", "nest"),
    ("@vue/cli-service", "vue-cli-service"),
    ("@remix-run/serve", "remix-serve"),
    ("@react-router/serve", "react-router-serve"),
    ("@keystone-6/core", "keystone"),
    ("@sveltejs/kit", "svelte-kit"),
    ("npm-run-all", "run-s run-p"),
    ("nuxt", "nuxi"),
];

/// Whether `word` is one of `words`, which have spaces between them.
pub(super) fn is_among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|it| it == word)
}

/// Whether the file at `path` may show how a package is used.
pub(crate) fn is_read(path: &Path) -> bool {
    let (name, extension) = name_and_extension(path);
    let is_vendored = path.iter().any(|it| it == "node_modules" || it == ".yarn");
    let is_setting = name == "package.json"
        || (extension == "json" && (name.contains("config") || name.starts_with('.')))
        || (name.starts_with('.')
            && name.split('.').any(|it| it.ends_with("rc"))
            && !name.contains("npmrc"));
    let is_command = extension.is_empty() && path.parent().is_some_and(|it| it.ends_with("bin"));
    let is_code = is_source(name) && !name.starts_with(".pnp");
    !is_vendored
        && (is_code
            || is_command
            || is_setting
            || is_among(STYLES_AND_PAGES, extension)
            || is_deployment(path))
}

pub(super) fn is_deployment(path: &Path) -> bool {
    is_among(DEPLOYMENT, name_and_extension(path).0)
}

/// Whether the file at `path` in a package is a test, a script or a setting, by its name alone.
pub(super) fn is_tooling(path: &Path) -> bool {
    let (name, extension) = name_and_extension(path);
    let mut folders = path.parent().into_iter().flatten().filter_map(|it| it.to_str());
    let (stem, top) = (name.split('.').next().unwrap_or_default(), folders.clone().next());
    let is_test = folders
        .find(|it| is_among(TEST_FOLDERS, it) || is_among(ROUTE_FOLDERS, it))
        .is_some_and(|it| is_among(TEST_FOLDERS, it))
        || path.iter().any(|it| it == "__tests__")
        || name
            .split('.')
            .skip(usize::from(top.is_some() && stem != "setupTests"))
            .any(|it| is_among(TEST_NAMES, it));
    let is_tool = top.map_or_else(
        || name.contains(".config.") || name.contains(".conf.") || is_among(TOOL_FILES, stem),
        |top| top.starts_with('.') || is_among(TOOL_FOLDERS, top),
    );
    is_test || is_tool || name.starts_with('.') || extension == "json"
}

/// The framework whose components have the extension of `path`.
pub(super) fn framework_of(path: &Path) -> Option<&str> {
    Some(name_and_extension(path).1).filter(|it| is_among("vue svelte astro", it))
}

/// Whether a script that has `word` in it runs or loads `package`.
pub(super) fn runs(word: &str, package: &str) -> bool {
    let word =
        word.rsplit_once("node_modules/").map_or(word, |(_, it)| it.trim_start_matches(".bin/"));
    let (scope, name) = package.trim_start_matches('@').split_once('/').unwrap_or(("", package));
    // `@biomejs/biome`, `@babel/cli`, `@playwright/test` and `sequelize-cli` name their commands.
    let command = match name {
        "cli" | "test" => scope,
        _ if scope.is_empty() => name.trim_end_matches("-cli"),
        _ if scope.starts_with(name) || name.contains('-') => name,
        _ => package,
    };
    npm_source::package_of(word) == package
        || word == command
        || COMMANDS.iter().any(|(owner, words)| *owner == package && is_among(words, word))
}

/// Whether tools find `package` by a short name, as linters and compilers do their plugins.
pub(super) fn is_plugin(package: &str) -> bool {
    package.split(['-', '/']).any(|it| is_among("plugin preset config loader parser", it))
}

fn name_and_extension(path: &Path) -> (&str, &str) {
    let [name, extension] =
        [path.file_name(), path.extension()].map(|it| it.and_then(|it| it.to_str()));
    (name.unwrap_or_default(), extension.unwrap_or_default())
}
