//! What a crate's Rust files say, whether or not a `#[cfg]` would compile them.

mod exports;
mod resolve;
mod tokens;
mod visit;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::workspace::{Crate, files_under};

/// A path's segments. A module is such a path from its crate's root.
pub(crate) type Segments = Vec<String>;

/// A function or static, by the type that it belongs to and its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Function {
    pub(crate) owner: Option<String>,
    pub(crate) name: String,
}

/// Where something stands.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) file: Rc<Path>,
    pub(crate) line: usize,
    pub(crate) module: Segments,
    pub(crate) is_test: bool,
    /// The enclosing functions, outermost first.
    pub(crate) functions: Vec<Function>,
}

/// What a path is doing.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Role {
    /// `use`, `extern crate` or a type alias, with the name that it binds.
    Import(String),
    /// `use path::*`.
    Glob,
    /// An expression: it is called, built or read.
    Value,
    /// A method's name.
    Method { on_self: bool },
    /// A macro's name.
    Macro,
    /// A type, a pattern, or tokens whose meaning only a macro knows.
    Other,
}

/// A path in code. Comments and strings hold none.
pub(crate) struct Mention {
    pub(crate) path: Segments,
    /// Whether it starts with `::`, and so can only name a crate.
    pub(crate) is_global: bool,
    pub(crate) role: Role,
    pub(crate) place: Place,
}

impl Mention {
    pub(crate) fn is_import(&self) -> bool {
        matches!(self.role, Role::Import(_) | Role::Glob)
    }
}

/// Code that `#[path]` or `include!` brings in. The file is unknown unless it is a literal.
struct Inclusion {
    file: Option<PathBuf>,
    module: Segments,
    place: Place,
}

/// Everything that the checks ask about one crate's code.
#[derive(Default)]
pub(crate) struct Source {
    pub(crate) mentions: Vec<Mention>,
    pub(crate) functions: BTreeSet<Function>,
    /// The functions that take `self`.
    pub(crate) methods: BTreeSet<Function>,
    /// Where the crate takes in code that is not its own, or that cannot be found.
    pub(crate) escapes: Vec<Place>,
    /// The library's root, and each `#[macro_export]`.
    pub(crate) exports: Vec<(String, Place)>,
    modules: BTreeSet<Segments>,
    test_modules: BTreeSet<Segments>,
    inclusions: Vec<Inclusion>,
    /// Indexes the imports among `mentions`.
    imports: Vec<usize>,
}

impl Source {
    pub(crate) fn read(krate: &Crate) -> Result<Self> {
        let folder = fs_err::canonicalize(krate.folder())?;
        let is_own = |file: &Path| {
            fs_err::canonicalize(file).is_ok_and(|real| {
                real.ancestors().find(|above| above.join("Cargo.toml").exists()) == Some(&folder)
            })
        };
        let mut source = Self::default();
        for place in rust_files(krate)? {
            if !is_own(&place.file) {
                source.escapes.push(place.clone());
            }
            source.add_file(place)?;
        }
        let mut included = BTreeSet::new();
        while let Some(Inclusion { file, module, place }) = source.inclusions.pop() {
            match file.filter(|file| is_own(file)) {
                Some(file) => {
                    let file = fs_err::canonicalize(file)?;
                    if included.insert((file.clone(), place.file.clone(), place.line)) {
                        source.add_file(Place { file: file.into(), module, ..place })?;
                    }
                }
                None => source.escapes.push(place),
            }
        }
        source.finish();
        Ok(source)
    }

    fn add_file(&mut self, place: Place) -> Result<()> {
        let file = place.file.clone();
        self.modules.insert(place.module.clone());
        visit::read(&fs_err::read_to_string(&file)?, place, self)
            .with_context(|| format!("{} is not Rust", file.display()))
    }

    fn finish(&mut self) {
        let mentioned = self.mentions.iter_mut().map(|mention| &mut mention.place);
        for place in mentioned.chain(&mut self.escapes) {
            place.is_test |=
                self.test_modules.iter().any(|module| place.module.starts_with(module));
        }
        self.imports =
            (0..self.mentions.len()).filter(|&at| self.mentions[at].is_import()).collect();
    }
}

/// The start of each Rust file in the crate's folder, and of each target's root wherever it is.
fn rust_files(krate: &Crate) -> Result<Vec<Place>> {
    let targets = &krate.package.targets;
    let mut files: BTreeSet<PathBuf> =
        files_under(krate.folder(), |path| path.join("Cargo.toml").exists())?
            .into_iter()
            .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
            .collect();
    files.extend(targets.iter().map(|target| target.src_path.clone().into()));

    let product = targets.iter().filter(|target| target.is_lib() || target.is_bin());
    let roots: Vec<&Path> = product.map(|target| target.src_path.as_std_path()).collect();
    let start = |file: PathBuf| {
        let in_product = roots.iter().find_map(|root| file.strip_prefix(root.parent()?).ok());
        let relative = in_product.or(file.strip_prefix(krate.folder()).ok()).unwrap_or(&file);
        let mut module: Segments =
            relative.with_extension("").iter().map(|part| part.to_string_lossy().into()).collect();
        let is_test = in_product.is_none()
            && ["tests", "benches", "examples"].iter().any(|folder| relative.starts_with(folder));
        module.pop_if(|stem| ["mod", "lib", "main"].contains(&stem.as_str()));
        if roots.contains(&file.as_path()) {
            module.clear();
        } else if in_product.is_none() {
            // Keeps `tests/` apart from a `mod tests` of the library.
            module.insert(0, String::new());
        }
        Place { file: file.as_path().into(), line: 1, module, is_test, functions: Vec::new() }
    };
    Ok(files.into_iter().map(start).collect())
}
